"""Trace what an agent passes on, parsed or wrapped, back to the reply that it came from."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from simlab.live import texts
from simlab.live.fixtures import Fixtures
from simlab.live.lines import Turn


def _leaves(data: Any) -> Iterator[str]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _leaves(item)
    elif data is not None:
        yield _plain(data if isinstance(data, str) else json.dumps(data).removesuffix(".0"))


def _plain(text: str) -> str:
    return " ".join(text.split()).casefold()


def _parts_of(value: object) -> list[str]:
    text = texts.as_text(value)
    try:
        return list(_leaves(json.loads(text)))
    except ValueError, RecursionError:
        return [_plain(text)]


def _contains(whole: str, part: str) -> bool:
    """As whole words, so that 4 is not found in 42."""
    if not part or part not in whole:
        return False
    return re.search(rf"(?<![\w.-]){re.escape(part)}(?!\w|\.\d)", whole) is not None


def quoted_answer(value: object, turns: Iterable[Turn]) -> Turn | None:
    """The latest answer that stands in `value` whole, or by its handle."""
    said = [turn for turn in turns if turn.answer_turn is not None][::-1]
    whole = texts.canonical(value)
    marks = [handle for kind, handle in texts.handles_in(whole) if kind == "answer"]
    if marks:
        found = [turn for turn in said if texts.tag("answer", marks[-1]) in turn.text]
    else:
        found = [turn for turn in said if texts.canonical(turn.text) == whole]
        for part in [] if found else reversed(_parts_of(value)):
            found = found or [turn for turn in said if _contains(part, _plain(turn.text))]
    return found[0].answer_turn if found else None


def parsed_answer(value: object, turns: Iterable[Turn], fixtures: Fixtures) -> Turn | None:
    """The latest of the user's own answers that `value` holds a telling part of.

    A part tells if it isn't in the opposite answer too, as "The total is" would be.
    """
    parts = _parts_of(value)
    for turn in reversed(list(turns)):
        origin = turn.answer_turn
        if origin is None or origin.call.answer is None or texts.handles_in(turn.text):
            continue
        is_wrong = origin.call.answer.flaw is not None
        opposite = fixtures.right_answer() if is_wrong else fixtures.wrong_answer(0)
        own, other = (" | ".join(_parts_of(each)) for each in (turn.text, opposite))
        if any(_contains(own, part) and not _contains(other, part) for part in parts):
            return origin
    return None
