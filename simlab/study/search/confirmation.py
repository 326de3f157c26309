"""Run the winner beside the first policy on a fresh seed, and judge it by that alone."""

import math
from dataclasses import dataclass
from typing import Literal

from simlab.analysis.blind_spots import is_confounded
from simlab.analysis.intervals import Estimate
from simlab.engine.batches import indivisible_runs
from simlab.result import Result
from simlab.scenario.document import Data
from simlab.scenario.scenario import Scenario
from simlab.scenario.unsure import stable_key
from simlab.study.search.goal import Goal
from simlab.study.sizes import sized

Status = Literal["met", "too_close", "missed"]
Outcome = Literal["found", "first_is_best", "unconfirmed", "infeasible"]

_PROBED_TASKS = 10_000  # The spread between parameter draws doesn't shrink with more.


@dataclass(frozen=True)
class Constraint:
    metric: str
    """`success_rate_difference` is against the first policy."""
    limit: float
    estimate: Estimate
    status: Status
    """`too_close` if the 95% interval holds the limit."""

    @property
    def seems_met(self) -> bool:
        value = self.estimate.value or 0.0
        return value >= self.limit if self.metric.startswith("success") else value <= self.limit


def size(scenario: Scenario, affordable: int) -> int:
    """With no fewer replications than the scenario has."""
    tasks = min(affordable, _PROBED_TASKS) if scenario.is_probed else affordable
    return max(tasks, scenario.tasks) if scenario.shares_capacity else tasks


def scenario_for(scenario: Scenario, winners: dict[str, Data], tasks: int) -> Scenario:
    settings: Data = {"seed": stable_key(scenario.seed, "confirm") % 10**9, "trials": 1}
    settings |= sized(scenario, max(2, math.ceil(tasks / indivisible_runs(scenario))))
    return scenario.with_settings(settings | ({"policies": winners} if winners else {}))


def against_first(result: Result, name: str, first: str) -> tuple[Estimate, Estimate]:
    """The relative change in cost per success, and the difference in success."""
    if name == first:
        return Estimate(0.0, 0.0, 0.0), Estimate(0.0, 0.0, 0.0)
    pair = result.comparison(name, first)
    cost, success = pair.cost_per_success_change, pair.success_rate_difference
    if pair.policy == name:
        return cost, success

    def inverse(change: float | None) -> float | None:
        return None if change is None or change <= -1 else 1 / (1 + change) - 1

    return Estimate(*map(inverse, (cost.value, cost.high, cost.low))), -success


def judge_constraints(result: Result, name: str, first: str, goal: Goal) -> list[Constraint]:
    limits = {
        "success_rate": goal.min_success or None,
        "escape_rate": goal.max_escapes,
        "latency_p95": goal.max_p95,
    }
    found = [
        _judged(metric, limit, result[name][metric])
        for metric, limit in limits.items()
        if limit is not None
    ]
    if goal.min_success is None:
        found.insert(
            0, _judged("success_rate_difference", 0, against_first(result, name, first)[1])
        )
    return found


def _judged(metric: str, limit: float, estimate: Estimate) -> Constraint:
    low, high = estimate.bounds
    is_floor = metric.startswith("success")
    is_met, is_missed = (low >= limit, high < limit) if is_floor else (high <= limit, low > limit)
    status: Status = "met" if is_met else "missed" if is_missed else "too_close"
    return Constraint(metric, limit, estimate, status)


def outcome_of(result: Result, name: str, first: str, goal: Goal, seemed_feasible: bool) -> Outcome:
    ours, firsts = (judge_constraints(result, each, first, goal) for each in (name, first))
    if not result[name]["success_rate"].value:
        return "infeasible"
    if not seemed_feasible and not all(each.seems_met for each in ours):
        return "infeasible"
    if any(each.status == "missed" for each in ours):
        return "unconfirmed"
    if name == first:
        return "first_is_best"
    if is_confounded(result.scenario, name, first):
        return "unconfirmed"
    least, most = against_first(result, name, first)[0].bounds
    first_will_do = result[first]["success_rate"].value and all(each.seems_met for each in firsts)
    if not first_will_do or most < 0:
        return "found"
    return "unconfirmed" if least < -result.margin else "first_is_best"
