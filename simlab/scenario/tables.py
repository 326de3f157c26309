"""Rows from CSV and JSONL files, as people save them."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from simlab.scenario.errors import ScenarioError, unknown
from simlab.scenario.yaml_reader import read_text

MAX_FILE_BYTES = 50_000_000

TOTAL = r"(?i)^(?:grand )?(?:totals?|sum|average|mean):?$"

_FENCE = re.compile(r"\s*```\w*")  # Left over from a chat or a README.
_HEADER_WITHIN = 30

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
    text = table_text(path, MAX_FILE_BYTES)
    if is_json(text, path):
        return ((f"{path}:{line}", row) for line, row in json_records(text, path))
    return _csv_rows(text, path, columns)


def table_text(path: Path, max_bytes: int) -> str:
    text = read_text(path, max_bytes).replace("\r\n", "\n").replace("\r", "\n")
    if fence := _FENCE.match(text):
        text = text[fence.end() :]
    return text.rstrip().removesuffix("```") if "```" in text[-100:] else text


def is_json(text: str, path: Path) -> bool:
    """A table's title may start with a bracket too."""
    is_named = path.suffix.lower() in (".json", ".jsonl", ".ndjson")
    return is_named or re.match(r'\s*(\{|\[\s*[{\["\]])', text) is not None


def json_records(text: str, path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each with its line number."""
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
        yield number, row


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("a key appears twice")
    return mapping


def find_header(text: str, is_known: Callable[[str], object]) -> tuple[int, str] | None:
    """The index of the early line, and the separator, that give the most known columns."""
    candidates = [
        (sum(bool(is_known(cell.strip(' "'))) for cell in line.split(separator)), -at, separator)
        for at, line in enumerate(text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN])
        for separator in ",;\t|"
    ]
    known, negated_line, separator = max(candidates, key=lambda candidate: candidate[:2])
    return (-negated_line, separator) if known else None


def csv_records(
    lines: Iterable[str], separator: str, path: Path, skipped: int
) -> Iterator[tuple[int, list[str]]]:
    """The header, then the rows, each with its line number. `skipped` lines came before."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    width = None
    try:
        for cells in reader:
            width = width or len(cells)
            if len(cells) > width and "".join(cells[width:]).strip():
                place = f"{path}:{skipped + reader.line_num}"
                raise ScenarioError(
                    f"{place}: more cells than columns; quote any with `{separator}`"
                )
            yield skipped + reader.line_num, cells
    except csv.Error as error:
        raise ScenarioError(f"{path}:{skipped + reader.line_num}: not valid CSV: {error}") from None


def _csv_rows(text: str, path: Path, columns: Columns) -> Iterator[Row]:
    if (found := find_header(text, columns.known)) is None:
        raise ScenarioError(f"{path}: no header row; name columns among {', '.join(columns.names)}")
    start, separator = found
    lines = list(io.StringIO(text))
    records = csv_records(lines[start:], separator, path, start)
    _, header = next(records)
    used = [column for name in header if (column := columns.meant_by(name, f"{path}:{start + 1}"))]
    if len(set(used)) < len(used):
        raise ScenarioError(f"{path}:{start + 1}: a column appears twice")
    for line, cells in records:
        first = next((cell.strip() for cell in cells if cell.strip()), "")
        is_total = re.match(TOTAL, first) and not "".join(lines[line:]).strip(f"\n {separator}")
        if first and cells != header and not is_total:
            yield f"{path}:{line}", dict(zip(header, cells, strict=False))
