"""Everything that is reported about one policy."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from simlab.analysis.compare import Comparison
from simlab.analysis.intervals import Estimate
from simlab.analysis.metrics import METRICS, Sample, column
from simlab.analysis.spawns import SpawnGroup
from simlab.engine.batches import Columns
from simlab.engine.trace import cause_name, invariant_names
from simlab.plan.faults import Cause
from simlab.world.blame import class_of
from simlab.world.invariants import Invariant
from simlab.world.operations import Stop

_SPENDERS = {
    "input": "input_cost",
    "reasoning": "reasoning_cost",
    "output": "output_cost",
    "calls": "flat_cost",
    "tools": "tool_cost",
    "checks": "check_cost",
    "people": "people_cost",
    "router": "router_cost",
    "escapes": "escape_cost",
}


@dataclass(frozen=True)
class PolicySummary:
    """Index it by a metric's name: `summary["cost_per_success"].value`."""

    runs: int
    model_calls: int
    metrics: dict[str, Estimate]
    stop_reasons: dict[str, int]
    failure_classes: dict[str, int]
    causes: dict[str, dict[str, int]]
    """By failure class."""
    violations: dict[str, int]
    not_exercised: list[str]
    cost_by_call: dict[str, float]
    """USD a run, by what was paid for."""
    cost_by_outcome: dict[str, float]
    """USD a run, by how the run that spent it ended."""
    router_failures: int
    regret: Comparison | None
    spawns: list[SpawnGroup]

    def __getitem__(self, metric: str) -> Estimate:
        return self.metrics[metric]

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        metrics: dict[str, Any] = fields.pop("metrics")
        return {"runs": self.runs, "model_calls": self.model_calls} | metrics | fields


def summarise(
    sample: Sample, regret: Comparison | None, spawns: list[SpawnGroup], unmeasured: set[str]
) -> PolicySummary:
    columns = sample.columns
    runs, cost = len(columns["cost"]), columns["cost"]
    stops, causes = _count_endings(columns)
    exercised = int(np.bitwise_or.reduce(columns["exercised"]))
    broken = {each: int(np.count_nonzero(columns["violated"] & int(each))) for each in Invariant}
    outcomes = {
        "succeeded": columns["success"],
        "escaped": column(columns, "escaped"),
        "failed": ~columns["verified"],
    }
    return PolicySummary(
        runs=runs,
        model_calls=int(columns["model_calls"].sum(dtype=np.int64)),
        metrics={
            name: Estimate() if name in unmeasured else sample.estimate(name) for name in METRICS
        },
        stop_reasons=dict(stops.most_common()),
        failure_classes={name: counts.total() for name, counts in causes.items()},
        causes={name: dict(counts.most_common()) for name, counts in causes.items()},
        violations={each.name.lower(): count for each, count in broken.items() if count},
        not_exercised=invariant_names(~exercised),
        cost_by_call={
            name: float(column(columns, source).mean()) for name, source in _SPENDERS.items()
        },
        cost_by_outcome={name: float(cost[among].sum()) / runs for name, among in outcomes.items()},
        router_failures=int(column(columns, "router_failures").sum()),
        regret=regret,
        spawns=spawns,
    )


def _count_endings(columns: Columns) -> tuple[Counter[str], dict[str, Counter[str]]]:
    stops: Counter[str] = Counter()
    causes: dict[str, Counter[str]] = {}
    counts = np.bincount(columns["cause"].astype(np.int32) * len(Stop) + columns["stop"])
    for code in np.flatnonzero(counts).tolist():
        cause, stop = Cause(code // len(Stop)), Stop(code % len(Stop))
        stops[stop.name.lower()] += int(counts[code])
        if cause is not Cause.NONE:
            of_class = causes.setdefault(class_of(cause).name.lower(), Counter())
            of_class[cause_name(cause, stop)] += int(counts[code])
    return stops, dict(sorted(causes.items(), key=lambda item: -item[1].total()))
