"""The per-run table, with names in place of codes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from simlab.engine.batches import Columns, Runs
from simlab.engine.trace import cause_name, invariant_names
from simlab.plan.faults import Cause
from simlab.scenario.planning.names import Names
from simlab.scenario.scenario import Scenario
from simlab.scenario.unsure import DRAWS
from simlab.world.blame import class_of
from simlab.world.operations import Stop

_CODED = ("task", "trial", "task_class", "stop", "cause", "fault", "violated", "exercised")


def run_table(scenario: Scenario, runs: Runs) -> pl.DataFrame:
    frames = [_frame(scenario, policy, columns) for policy, columns in runs.policies.items()]
    return pl.concat(frames, rechunk=False)


def write_csv(table: pl.DataFrame, path: Path) -> None:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    text = pl.col(pl.Categorical).cast(pl.String).str.replace(r"^([=+\-@\t\r])", "'$1")
    table.lazy().with_columns(text).sink_csv(path)


def _decoded(codes: NDArray[Any], name_of: Callable[[int], str | None]) -> pl.Series:
    used = np.unique(codes)
    names = pl.Series([name_of(int(code)) for code in used], dtype=pl.Categorical)
    return names.gather(np.searchsorted(used, codes))


def _frame(scenario: Scenario, policy: str, columns: Columns) -> pl.DataFrame:
    classes = list(Names(scenario.spec).classes.items())
    task, listed = columns["task"], scenario.task_rows
    cause_and_stop = columns["cause"].astype(np.int32) * 100 + columns["stop"]
    named: dict[str, Any] = {
        "policy": _decoded(np.zeros(len(task), np.int8), lambda _: policy),
        "task": task,
        "trial": columns["trial"],
        "class": _decoded(columns["task_class"], lambda index: classes[index][0]),
        "risk": _decoded(columns["task_class"], lambda index: classes[index][1].risk),
        "stop_reason": _decoded(columns["stop"], lambda code: Stop(code).name.lower()),
        "failure_class": _decoded(
            columns["cause"], lambda code: class_of(Cause(code)).name.lower() if code else None
        ),
        "cause": _decoded(
            cause_and_stop,
            lambda code: cause_name(Cause(code // 100), Stop(code % 100)) if code >= 100 else None,
        ),
        "blamed_fault": pl.Series(columns["fault"]).replace(-1, None),
        "violations": _decoded(
            columns["violated"],
            lambda bits: " ".join(invariant_names(bits)) or None,
        ),
    }
    if listed:
        rows = task % len(listed)
        named["task_id"] = _decoded(rows, lambda row: listed[row].get("id"))
        own_risk = _decoded(rows, lambda row: listed[row].get("risk"))
        named["risk"] = own_risk.fill_null(pl.Series(named["risk"]))
    if scenario.unsure:
        named["draw"] = task % DRAWS
    return pl.DataFrame(named | {name: columns[name] for name in columns if name not in _CODED})
