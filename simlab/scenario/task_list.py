"""Explicit tasks, from CSV, JSONL or the scenario itself."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from simlab.plan.workload import COMPLEXITIES, LEVELS
from simlab.scenario import units
from simlab.scenario.document import Data
from simlab.scenario.errors import ScenarioError, show
from simlab.scenario.schema.values import one_of, within
from simlab.scenario.tables import Columns, Row, read_rows

_COLUMNS: dict[str, Callable[[Any], object]] = {
    "id": str,
    "class": str,
    "difficulty": within(units.number, -10, 10),
    "tool_calls": within(units.count, 0, 1e5),
    "prompt_tokens": within(units.count, 0, 1e9),
    "verifiability": one_of(LEVELS),
    "ambiguity": one_of(LEVELS),
    "risk": one_of(LEVELS),
    "complexity": one_of(COMPLEXITIES),
    "prompt": str,
    "right_answer": lambda value: value,
    "wrong_answer": lambda value: value,
}
_HEADERS = Columns(_COLUMNS, {"task": "id", "task_id": "id", "task_class": "class"})


def read_task_list(path: Path) -> list[Data]:
    return parse_rows(read_rows(path, _HEADERS), str(path))


def parse_rows(rows: Iterator[Row], source: str) -> list[Data]:
    tasks: list[Data] = []
    columns: dict[object, str | None] = {}
    first_seen: dict[object, str] = {}
    for place, cells in rows:
        task: Data = {}
        for header, cell in cells.items():
            if header not in columns:
                columns[header] = _HEADERS.meant_by(header, place)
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
