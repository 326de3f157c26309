"""Explicit tasks, from CSV, JSONL or the scenario itself."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from simlab.scenario import units
from simlab.scenario.document import Data
from simlab.scenario.errors import ScenarioError, show, unknown
from simlab.scenario.schema.values import within
from simlab.scenario.schema.workload import RISKS
from simlab.scenario.yaml_reader import read_text

MAX_FILE_BYTES = 50_000_000


def _risk(value: object) -> str:
    if str(value).lower() not in RISKS:
        raise ValueError(unknown("risk", value, RISKS))
    return str(value).lower()


_COLUMNS: dict[str, Callable[[Any], object]] = {
    "id": str,
    "class": str,
    "difficulty": within(units.number, -10, 10),
    "tool_calls": within(units.count, 0, 1e5),
    "prompt_tokens": within(units.count, 0, 1e9),
    "risk": _risk,
    "prompt": str,
    "right_answer": lambda value: value,
    "wrong_answer": lambda value: value,
}
_OTHER_NAMES = {"task": "id", "task_id": "id", "task_class": "class"}

Row = tuple[str, dict[Any, Any]]  # Where it was written, and its cells.


def read_task_list(path: Path) -> list[Data]:
    text = read_text(path, MAX_FILE_BYTES)
    rows = _json_rows(text, path) if text.lstrip()[:1] in ("{", "[") else _csv_rows(text, path)
    return parse_rows(rows, str(path))


def parse_rows(rows: Iterator[Row], source: str) -> list[Data]:
    tasks: list[Data] = []
    columns: dict[object, str | None] = {}
    first_seen: dict[object, str] = {}
    for place, cells in rows:
        task: Data = {}
        for header, cell in cells.items():
            if header not in columns:
                columns[header] = _column(header, place)
            column, value = columns[header], cell.strip() if isinstance(cell, str) else cell
            if column is None or value is None or value == "":
                continue
            try:
                if column in task:
                    raise ValueError("given twice")
                task[column] = _COLUMNS[column](value)
            except ValueError as error:
                raise ScenarioError(f"{place}: {column}: {error}") from None
        if "id" in task and first_seen.setdefault(task["id"], place) != place:
            earlier = first_seen[task["id"]]
            raise ScenarioError(f"{place}: duplicate id {show(task['id'])}, first at {earlier}")
        tasks.append(task)
    if not any(tasks):
        raise ScenarioError(f"{source}: no tasks; expected columns among {', '.join(_COLUMNS)}")
    return tasks


def _known_column(header: object) -> str | None:
    name = re.sub(r"[\s-]+", "_", str(header).strip().lower())
    name = _OTHER_NAMES.get(name, name)
    return name if name in _COLUMNS else None


def _column(header: object, place: str) -> str | None:
    """Columns of the user's own are passed over, unless they look like a slip for one of ours."""
    column = _known_column(header)
    hint = unknown("column", header, _COLUMNS, cutoff=0.82)
    if column is None and hint.endswith("?"):
        raise ScenarioError(f"{place}: {hint}")
    return column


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


def _find_header(lines: list[str], path: Path) -> tuple[int, str]:
    """The line among the first 30, and the separator, that give the most known columns."""
    candidates = [
        (
            sum(_known_column(cell.strip(' "')) is not None for cell in line.split(separator)),
            -at,
            separator,
        )
        for at, line in enumerate(lines[:30])
        for separator in ",;\t|"
    ]
    known, negated_line, separator = max(candidates, key=lambda c: c[:2], default=(0, 0, ","))
    if not known:
        raise ScenarioError(f"{path}: no header row; name columns among {', '.join(_COLUMNS)}")
    return -negated_line, separator


def _csv_rows(text: str, path: Path) -> Iterator[Row]:
    lines = list(io.StringIO(text, newline=None))
    start, separator = _find_header([line.rstrip("\n") for line in lines[:30]], path)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    try:
        header = next(reader)
        columns = [column for name in header if (column := _column(name, f"{path}:{start + 1}"))]
        if len(set(columns)) < len(columns):
            raise ScenarioError(f"{path}:{start + 1}: a column appears twice")
        for cells in reader:
            place = f"{path}:{start + reader.line_num}"
            if "".join(cells[len(header) :]).strip():
                raise ScenarioError(
                    f"{place}: more cells than columns; quote any with `{separator}`"
                )
            if "".join(cells).strip() and cells != header:
                yield place, dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise ScenarioError(f"{path}:{start + reader.line_num}: not valid CSV: {error}") from None
