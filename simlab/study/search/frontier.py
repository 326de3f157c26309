"""A spread of policies that trade cost, success and latency, measured again on fresh tasks."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from simlab.analysis.intervals import Floats
from simlab.scenario.document import Data, as_flow, dotted
from simlab.scenario.planning.totals import lacks_latency
from simlab.study.search.combining import efficient_rows, families
from simlab.study.search.evidence import Evidence
from simlab.study.search.simulator import COST, SECONDS, SUCCESS, Ints, plan_policies
from simlab.study.search.space import BY_CLASS, FIRST, Pick

CLOSE_CALL = "Close call: "
_CHEAP, _FAST = 6, 3


@dataclass(frozen=True)
class Point:
    label: str
    policy: Data
    runs: int
    cost_per_success: float
    success_rate: float
    latency_p95: float
    """NaN if one of its routes has no latency."""
    is_on_frontier: bool


def measure_frontier(evidence: Evidence, named: dict[Pick, str], units: Ints) -> list[Point]:
    """From the least successful up. Of those that others beat, only the `named` are kept."""
    space, simulator = evidence.space, evidence.simulator
    spread = [*_spread(evidence, COST, _CHEAP), *_spread(evidence, SECONDS, _FAST)]
    picks = list(dict.fromkeys([*named, *spread]))
    policies = [space.policy(pick) for pick in picks]
    figures = np.array([_figures(runs) for runs in simulator.run([(p, units) for p in policies])])
    for at, plan in enumerate(plan_policies(simulator.scenario, policies)):
        if any(map(lacks_latency, plan.routes_used)):
            figures[at, 2] = math.inf
    points = []
    for at in np.lexsort((figures[:, 0], -figures[:, 1])).tolist():
        no_worse = (figures <= figures[at]).all(axis=1)
        is_beaten = (no_worse & (figures < figures[at]).any(axis=1)).any()
        cost, failure, p95 = figures[at].tolist()
        is_efficient = bool(math.isfinite(cost) and not is_beaten)
        if picks[at] in named or (is_efficient and not no_worse[:at].any()):
            label = named.get(picks[at]) or describe(space.changes(picks[at]))
            runs, p95 = len(units) * simulator.unit_size, p95 if p95 < math.inf else math.nan
            points.append(Point(label, policies[at], runs, cost, 1 - failure, p95, is_efficient))
    return points


def _figures(runs: Floats) -> tuple[float, float, float]:
    """Lower is better."""
    successes = runs[..., SUCCESS].sum()
    cost = runs[..., COST].sum() / successes if successes else math.inf
    return cost, 1 - runs[..., SUCCESS].mean(), float(np.quantile(runs[..., SECONDS], 0.95))


def _spread(evidence: Evidence, spent: int, count: int) -> list[Pick]:
    """Those that spend least, at even steps from the thriftiest up to the most successful."""
    arms = sorted(arm for arm in evidence.runs if arm[1] != FIRST)
    hopes, scores = np.zeros((2, len(arms), 2))
    for at, arm in enumerate(arms):
        runs = evidence.runs[arm]
        values, size = runs[..., [spent, SUCCESS]].mean(axis=1), runs[..., 0].size
        # Most arms were dropped early, and the best-looking of those were lucky.
        (amount, success), errors = values.mean(axis=0), values.std(axis=0) / len(values) ** 0.5
        failure = min(1.0, 1 - success + 2 * errors[1] + 2 / size)
        share = evidence.strata[arm[0]].share
        hopes[at] = share * amount, share * (success + 2 * errors[1])
        scores[at] = share * (amount + 2 * errors[0]), share * failure
    blocks = [efficient_rows(family, scores) for family in families(evidence, arms)]
    if not blocks:
        return []
    rows = np.concatenate(blocks)
    amounts, failures = scores[rows].sum(axis=1).T
    mean_amounts, successes = hopes[rows].sum(axis=1).T
    thriftiest = (mean_amounts / np.maximum(successes, 1e-12)).argmin()
    steps = np.linspace(failures[thriftiest], failures.min(), count)
    chosen = [np.where(failures <= most + 1e-12, amounts, np.inf).argmin() for most in steps]
    return [evidence.pick_of(arms[at] for at in rows[row]) for row in chosen]


def describe(changes: dict[tuple[str, ...], Any]) -> str:
    """What differs from the first policy, briefly."""

    def short(value: Any) -> str:
        if isinstance(value, dict) and list(value) == ["ladder"]:
            return " > ".join(map(short, value["ladder"]))
        return value if isinstance(value, str) else as_flow(value)

    keys_by_value: dict[str, list[str]] = {}
    others = []
    for path, value in changes.items():
        if path[:2] == BY_CLASS and len(path) == 3:
            keys_by_value.setdefault(short(value), []).append(path[2])
        else:
            key = dotted(path[1:] if path[0] in ("limits", "subagent_defaults") else path)
            others.append(
                short(value) if path == ("route",) else f"{key or path[0]}: {short(value)}"
            )
    routes = [f"{', '.join(keys)}: {value}" for value, keys in keys_by_value.items()]
    return "; ".join([*routes, *others]) or "unchanged"
