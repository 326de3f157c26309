"""Rows from CSV and JSONL files, as people save them."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from simlab.scenario.errors import ScenarioError, unknown
from simlab.scenario.yaml_reader import read_text

MAX_FILE_BYTES = 50_000_000

_FENCE = re.compile(r"\A\s*```\w*|```\s*\Z")  # Left over from a chat or a README.
_TOTAL = re.compile(r"(grand )?(totals?|sum|average|mean):?", re.IGNORECASE)

Row = tuple[str, dict[Any, Any]]  # Where it was written, and its cells.


class Columns:
    def __init__(self, names: Iterable[str], other_names: dict[str, str]) -> None:
        self.names = list(names)
        self._other_names = other_names

    def known(self, header: object) -> str | None:
        name = re.sub(r"[\s-]+", "_", str(header).strip().lower())
        name = self._other_names.get(name, name)
        return name if name in self.names else None

    def meant_by(self, header: object, place: str) -> str | None:
        """Columns of the user's own are passed over, unless they look like a slip for ours."""
        column = self.known(header)
        hint = unknown("column", header, self.names, cutoff=0.82)
        if column is None and hint.endswith("?"):
            raise ScenarioError(f"{place}: {hint}")
        return column


def read_rows(path: Path, columns: Columns) -> Iterator[Row]:
    text = io.StringIO(read_text(path, MAX_FILE_BYTES), newline=None).read()
    text = _FENCE.sub("", text)
    is_json = text.lstrip()[:1] in ("{", "[")
    return _json_rows(text, path) if is_json else _csv_rows(text, path, columns)


def _json_rows(text: str, path: Path) -> Iterator[Row]:
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        place = f"{path}:{number}"
        try:
            row = json.loads(line, object_pairs_hook=_without_duplicates)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", error)
            raise ScenarioError(f"{place}: expected one JSON object a line: {reason}") from None
        if not isinstance(row, dict):
            raise ScenarioError(f"{place}: expected one JSON object a line")
        yield place, row


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("a key appears twice")
    return mapping


def _find_header(lines: list[str], path: Path, columns: Columns) -> tuple[int, str]:
    """The line among the first 30, and the separator, that give the most known columns."""
    candidates = [
        (
            sum(columns.known(cell.strip(' "')) is not None for cell in line.split(separator)),
            -at,
            separator,
        )
        for at, line in enumerate(lines[:30])
        for separator in ",;\t|"
    ]
    known, negated_line, separator = max(candidates, key=lambda c: c[:2], default=(0, 0, ","))
    if not known:
        raise ScenarioError(f"{path}: no header row; name columns among {', '.join(columns.names)}")
    return -negated_line, separator


def _csv_rows(text: str, path: Path, columns: Columns) -> Iterator[Row]:
    lines = list(io.StringIO(text))
    start, separator = _find_header([line.rstrip("\n") for line in lines[:30]], path, columns)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    try:
        header = next(reader)
        used = [
            column for name in header if (column := columns.meant_by(name, f"{path}:{start + 1}"))
        ]
        if len(set(used)) < len(used):
            raise ScenarioError(f"{path}:{start + 1}: a column appears twice")
        for cells in reader:
            place = f"{path}:{start + reader.line_num}"
            if "".join(cells[len(header) :]).strip():
                raise ScenarioError(
                    f"{place}: more cells than columns; quote any with `{separator}`"
                )
            first = next((cell.strip() for cell in cells if cell.strip()), "")
            is_total = _TOTAL.fullmatch(first) and not "".join(
                lines[start + reader.line_num :]
            ).strip(f"\n {separator}")
            if first and cells != header and not is_total:
                yield place, dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise ScenarioError(f"{path}:{start + reader.line_num}: not valid CSV: {error}") from None
