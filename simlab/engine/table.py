"""The per-run table, with names in place of codes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from simlab.engine.batches import Columns, Runs, indivisible_runs
from simlab.engine.trace import cause_name, describe_route, invariant_names
from simlab.plan.faults import Cause
from simlab.plan.plan import Plan
from simlab.plan.workload import COMPLEXITIES, LEVELS
from simlab.scenario.scenario import Scenario
from simlab.world.attempts import ATTEMPT_COLUMNS, RUNNING_TOTALS
from simlab.world.blame import class_of
from simlab.world.operations import Stop

_CODED = ("task", "trial", "task_class", "route", "stop", "cause", "fault", "violated", "exercised")


def run_table(scenario: Scenario, runs: Runs) -> pl.DataFrame:
    frames = [_frame(scenario, policy, columns) for policy, columns in runs.policies.items()]
    table = pl.concat(frames, how="diagonal", rechunk=False)
    is_one = runs.served is not None and runs.served.are_one_replication
    return table.with_columns(replication=0) if is_one else table


def spawn_table(scenario: Scenario, runs: Runs) -> pl.DataFrame:
    frames = [_spawn_frame(scenario.plan(name), name, rows) for name, rows in runs.spawns.items()]
    return pl.concat(frames) if frames else pl.DataFrame()


def attempt_table(scenario: Scenario, runs: Runs) -> pl.DataFrame:
    """In the shape that `simlab fit` reads."""
    frames = [
        _attempt_frame(scenario, policy, columns, runs.earlier_attempts.get(policy))
        for policy, columns in runs.policies.items()
    ]
    return pl.concat(frames, rechunk=False)


def _attempt_frame(
    scenario: Scenario, policy: str, last: Columns, earlier: NDArray[Any] | None
) -> pl.DataFrame:
    before = np.zeros(0, np.dtype(ATTEMPT_COLUMNS)) if earlier is None else earlier
    places = before["task"].astype(np.int64) * scenario.trials + before["trial"]

    def merged(name: str) -> NDArray[Any]:
        return np.insert(last[name], places, before[name])

    run = np.insert(np.arange(len(last["cost"])), places, places)
    follows = np.flatnonzero(run[1:] == run[:-1]) + 1

    def own_part(name: str) -> NDArray[Any]:
        amounts = merged(name)
        amounts[follows] -= amounts[follows - 1]
        return amounts

    plan, parts = scenario.plan(policy), {name: own_part(name) for name, _ in RUNNING_TOTALS}
    return pl.DataFrame(
        {
            "policy": _decoded(np.zeros(len(run), np.int8), lambda _: policy),
            "task": merged("task"),
            "trial": merged("trial"),
            "attempt": merged("attempts") - parts["attempts"] + 1,
            "class": _decoded(last["task_class"][run], lambda at: plan.workload.classes[at].name),
            **_model_and_effort(plan, merged("route")),
            "verified": np.insert(last["verified"], places, False),
            "correct": merged("correct"),
            **parts,
        }
    )


def _model_and_effort(plan: Plan, routes: NDArray[Any]) -> dict[str, pl.Series]:
    """Null for an ensemble, and for an effort that the model lacks."""
    known = {route.index: route for route in plan.routes if route.supported}
    efforts = {at: route.effort for at, route in known.items() if route.name != route.model.name}
    return {
        "model": _decoded(routes, lambda at: known[at].model.name if at in known else None),
        "effort": _decoded(routes, efforts.get),
    }


def _spawn_frame(plan: Plan, policy: str, rows: NDArray[Any]) -> pl.DataFrame:
    def of_route(part: int) -> pl.Series:
        return _decoded(rows["route"], lambda index: describe_route(plan, index)[part])

    return pl.DataFrame(
        {
            "policy": _decoded(np.zeros(len(rows), np.int8), lambda _: policy),
            **{name: rows[name].copy() for name in ("task", "trial", "depth")},
            "role": _decoded(rows["role"], lambda index: plan.workload.classes[index].name),
            "complexity": _decoded(rows["complexity"], COMPLEXITIES.__getitem__),
            **{name: of_route(part) for part, name in enumerate(("route", "tier", "effort"))},
            "stop_reason": _decoded(rows["stop"], lambda code: Stop(code).name.lower()),
            **{name: rows[name].copy() for name in ("right", "cost", "seconds")},
        }
    )


def write_csv(table: pl.DataFrame, path: Path) -> None:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    text = pl.col(pl.Categorical).cast(pl.String).str.replace(r"^([=+\-@\t\r])", "'$1")
    table.lazy().with_columns(text).sink_csv(path)


def _decoded(codes: NDArray[Any], name_of: Callable[[int], str | None]) -> pl.Series:
    used = np.unique(codes)
    names = pl.Series([name_of(int(code)) for code in used], dtype=pl.Categorical)
    return names.gather(np.searchsorted(used, codes))


def _frame(scenario: Scenario, policy: str, columns: Columns) -> pl.DataFrame:
    workload = scenario.plan(policy).workload
    classes = workload.classes
    task, listed = columns["task"], scenario.task_rows
    cause_and_stop = columns["cause"].astype(np.int32) * 100 + columns["stop"]
    named: dict[str, Any] = {
        "policy": _decoded(np.zeros(len(task), np.int8), lambda _: policy),
        "task": task,
        "trial": columns["trial"],
        "class": _decoded(columns["task_class"], lambda index: classes[index].name),
        "risk": _decoded(columns["task_class"], lambda index: LEVELS[classes[index].traits.risk]),
        **_model_and_effort(scenario.plan(policy), columns["route"]),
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
        named["risk"] = _decoded(rows, lambda row: LEVELS[workload.listed[row].traits.risk])
    if scenario.unsure:
        named["draw"] = scenario.draw_of(task)
    if scenario.shares_capacity:
        named["replication"] = task // indivisible_runs(scenario)
    return pl.DataFrame(named | {name: columns[name] for name in columns if name not in _CODED})
