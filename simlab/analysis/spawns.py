"""Children summed up by role and route."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simlab.engine.trace import describe_route
from simlab.plan.fakes import EFFORT_ORDER
from simlab.plan.plan import Plan
from simlab.plan.workload import COMPLEXITIES


@dataclass(frozen=True)
class SpawnGroup:
    role: str
    complexity: str
    route: str | None
    tier: str | None
    effort: str | None
    per_run: float
    cost_per_run: float
    right_rate: float
    is_overserved: bool
    """Trivial work at high effort or above."""


def spawn_groups(spawns: NDArray[Any], plan: Plan, runs: int) -> list[SpawnGroup]:
    codes = (
        (spawns["role"].astype(np.int64) * 4 + spawns["complexity"]) * 2**16 + spawns["route"] + 1
    )
    _, firsts, group_of, counts = np.unique(codes, True, True, True)
    costs, rights = (np.bincount(group_of, spawns[name]) for name in ("cost", "right"))
    groups = []
    for first, count, cost, right in zip(spawns[firsts], counts, costs, rights, strict=True):
        route = int(first["route"])
        is_high = route >= 0 and plan.routes[route].effort_rank >= EFFORT_ORDER.index("high")
        groups.append(
            SpawnGroup(
                plan.workload.classes[first["role"]].name,
                COMPLEXITIES[first["complexity"]],
                *describe_route(plan, route),
                per_run=float(count / runs),
                cost_per_run=float(cost / runs),
                right_rate=float(right / count),
                is_overserved=bool(is_high and first["complexity"] == 0),
            )
        )
    return groups
