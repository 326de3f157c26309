"""Explicit tasks, from CSV, JSONL or the scenario itself."""

import os
from collections.abc import Callable, Iterator
from typing import Any

from simlab.plan.workload import COMPLEXITIES, LEVELS
from simlab.scenario import units
from simlab.scenario.document import Data, Document
from simlab.scenario.errors import ScenarioError, SettingError, show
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


def split_off_task_list(data: Data, document: Document) -> tuple[Data, list[Data]]:
    """A long list is checked once, not once for each parameter draw."""
    workload = data.get("workload")
    if not isinstance(workload, dict):
        return data, []
    path = ("workload", "task_list")
    if str(workload.get("tasks")).lower().endswith((".csv", ".jsonl")):
        raise SettingError(("workload", "tasks"), "is a count; name a file under `task_list`")
    workload = dict(workload)
    source, origin = workload.pop("task_list", None), document.origin(path)
    if source is None:
        return data, []
    if isinstance(source, str):
        file = origin.folder / source
        if not os.path.exists(file):
            raise SettingError(path, f"no file `{file}`")
        rows = _parse_rows(read_rows(file, _HEADERS), str(file))
    elif isinstance(source, list) and all(isinstance(row, dict) for row in source):
        places = (f"{document.origin((*path, at))}: task {at + 1}" for at in range(len(source)))
        rows = _parse_rows(zip(places, source, strict=True), str(origin))
    else:
        raise SettingError(path, "expected a file name, or a list of mappings")
    if not workload.get("classes") and any("class" in row for row in rows):
        rows = [{"class": "unclassified"} | row for row in rows]
        spellings = {row["class"].casefold(): row["class"] for row in reversed(rows)}
        workload["classes"] = {name: {} for name in sorted(spellings.values())}
    return data | {"workload": workload}, rows


def _parse_rows(rows: Iterator[Row], source: str) -> list[Data]:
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
