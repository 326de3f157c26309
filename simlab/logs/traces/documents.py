"""The JSON objects in a trace file, and errors that say where a bad one is."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from simlab.scenario.errors import ScenarioError

MAX_BYTES = 250_000_000
_NOT_SPACE = re.compile(r"\S")

Json = dict[str, Any]
Placed = tuple[str, Json]


def refuse_if_large(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ScenarioError(
            f"{path} holds {size / 1e6:,.0f} MB, and a trace file can have {MAX_BYTES / 1e6:g} MB;"
            " export fewer runs to a file"
        )


@contextmanager
def reading(place: object, what: str) -> Iterator[None]:
    """Whatever a reader trips over in there is the file's fault."""
    try:
        yield
    except ScenarioError:
        raise
    except OSError as error:
        raise ScenarioError(f"can't read {place}: {error.strerror or error}") from None
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:200]
        raise ScenarioError(f"{place}: can't read this as {what}: {problem}") from None
    except RecursionError:
        raise ScenarioError(f"{place}: nested too deeply for {what}") from None


def objects_in(path: Path) -> Iterator[Placed]:
    """One JSON value or many in a row, each an object or an array of them."""
    with reading(path, "JSON in UTF-8"):
        refuse_if_large(path, path.stat().st_size)
        text = path.read_text(encoding="utf-8-sig")
    decoder, end, counted_to, line = json.JSONDecoder(), 0, 0, 1
    while found := _NOT_SPACE.search(text, end):
        line += text.count("\n", counted_to, found.start())
        counted_to = found.start()
        place = f"{path}:{line}"
        with reading(place, "JSON"):
            try:
                value, end = decoder.raw_decode(text, found.start())
            except json.JSONDecodeError as error:
                raise ScenarioError(
                    f"{path}:{error.lineno}: not valid JSON ({error.msg.removesuffix(' at')}); if"
                    " the file was cut short, export it again or remove the unfinished record"
                ) from None
        for item in value if isinstance(value, list) else [value]:
            if not isinstance(item, dict):
                raise ScenarioError(f"{place}: expected a JSON object")
            yield place, item


def seconds_at(stamp: str) -> float:
    moment = datetime.fromisoformat(stamp)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
