"""Paired differences between policies, and what they allow one to conclude."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Literal, Protocol

import numpy as np

from simlab.analysis import intervals
from simlab.analysis.intervals import ALPHA, Bounds, Estimate, Floats
from simlab.analysis.metrics import Sample

DEFAULT_MARGIN = 0.02

Verdict = Literal["better", "worse", "equivalent", "trade_off", "inconclusive"]
Direction = Literal["lower", "higher", "same", "unknown"]


@dataclass(frozen=True)
class Comparison:
    """`policy` against `against`. Of the two, `policy` has the lower cost per success.

    Intervals are 95% for each pair alone. The verdict and the two directions are stricter: they
    allow for the number of pairs compared.
    """

    policy: str
    against: str
    verdict: Verdict
    cost_direction: Direction
    success_direction: Direction
    cost_per_success_change: Estimate
    """Relative: -0.12 is 12% cheaper."""
    success_rate_difference: Estimate
    cost_per_run_difference: Estimate
    latency_mean_difference: Estimate
    is_confounded: bool = False
    """Their models were measured on different tasks, so the difference may be the tasks' doing."""

    def confounded(self) -> Comparison:
        return replace(
            self,
            verdict="inconclusive",
            cost_direction="unknown",
            success_direction="unknown",
            is_confounded=True,
        )


class Comparable(Protocol):
    """A metric on the scale that it is compared on: the log for cost per success."""

    @property
    def value(self) -> float: ...
    def minus(self, other: Any, *alphas: float) -> tuple[float, list[Bounds]]: ...


@dataclass(frozen=True)
class Measure:
    """Compared unit by unit, with another on the same units."""

    value: float
    errors: Floats
    unseen: float
    deviations: Floats | None
    is_fitted: bool

    @staticmethod
    def of(sample: Sample, name: str) -> Measure:
        value, errors = sample.errors(name)
        probed = sample.probed(name)
        if name != "cost_per_success":
            unseen = 1 / sample.observations if name == "success_rate" else 0.0
            deviations = probed and probed[1] - probed[0]
            return Measure(value, errors, unseen, deviations, sample.is_fitted)
        solved = sample.tasks_solved
        with np.errstate(divide="ignore", invalid="ignore"):
            deviations = probed and np.nan_to_num(
                np.log(probed[1] / probed[0]), nan=0.0, posinf=1e150
            )
            return Measure(
                float(np.log(value)),
                errors / (value or 1),
                1 / max(int(solved), 1),
                deviations,
                sample.is_fitted,
            )

    def minus(self, other: Measure, *alphas: float) -> tuple[float, list[Bounds]]:
        difference = self.value - other.value
        if not math.isfinite(difference):
            return difference, [(difference, difference)] * len(alphas)
        errors, unseen = self.errors - other.errors, max(self.unseen, other.unseen)
        deviations = None
        if self.deviations is not None and other.deviations is not None:
            deviations = self.deviations - other.deviations
        halves = [intervals.margin(errors, alpha, unseen) for alpha in alphas]
        return difference, [
            intervals.widened(
                difference,
                (difference - half, difference + half),
                deviations,
                alpha,
                self.is_fitted,
            )
            for half, alpha in zip(halves, alphas, strict=True)
        ]


COMPARED = ("cost_per_success", "success_rate", "cost_per_run", "latency_mean")


def compare_all(
    samples: Mapping[str, Sample], margin: float = DEFAULT_MARGIN, among: int | None = None
) -> list[Comparison]:
    """`among` is the number of pairs to allow for, where these are only some of them."""
    if len(samples) < 2:
        return []
    measures = {
        policy: {name: Measure.of(sample, name) for name in COMPARED}
        for policy, sample in samples.items()
    }

    def cheapest_first(policy: str) -> tuple[float, float]:
        cost = measures[policy]["cost_per_success"].value
        return math.inf if math.isnan(cost) else cost, -measures[policy]["success_rate"].value

    pairs = list(combinations(sorted(samples, key=cheapest_first), 2))
    strict_alpha = ALPHA / (among or len(pairs))
    return [
        compare_pair(policy, against, measures[policy], measures[against], strict_alpha, margin)
        for policy, against in pairs
    ]


def winner_of(policies: Iterable[str], comparisons: Iterable[Comparison]) -> str | None:
    """The policy that is better than every other, if there is one."""
    wins = dict.fromkeys(policies, 0)
    for pair in comparisons:
        if pair.verdict in ("better", "worse"):
            wins[pair.policy if pair.verdict == "better" else pair.against] += 1
    return next((name for name, won in wins.items() if 0 < won == len(wins) - 1), None)


def regret(policy: str, sample: Sample, oracle: Sample, margin: float) -> Comparison:
    """Against the same policy with a perfect, free router."""
    ours, theirs = (
        {name: Measure.of(each, name) for name in COMPARED} for each in (sample, oracle)
    )
    return compare_pair(policy, "oracle", ours, theirs, ALPHA, margin)


def compare_pair(
    policy: str,
    against: str,
    ours: Mapping[str, Comparable],
    theirs: Mapping[str, Comparable],
    strict_alpha: float,
    margin: float,
) -> Comparison:
    def difference(name: str) -> tuple[float, list[Bounds]]:
        return ours[name].minus(theirs[name], ALPHA, strict_alpha)

    def estimate(name: str) -> Estimate:
        value, (bounds,) = ours[name].minus(theirs[name], ALPHA)
        return Estimate.of(value, bounds)

    log_ratio, (cost_bounds, strict_cost) = difference("cost_per_success")
    success, (success_bounds, strict_success) = difference("success_rate")
    if ours["cost_per_success"].value == theirs["cost_per_success"].value == -math.inf:
        log_ratio, cost_bounds, strict_cost = 0.0, (0.0, 0.0), (0.0, 0.0)  # Both are free.
    cost_direction = _direction(_as_change(strict_cost), margin)
    if math.isnan(theirs["cost_per_success"].value) and strict_success[0] > 0:
        cost_direction = "lower"  # The other never succeeds.
    return Comparison(
        policy=policy,
        against=against,
        verdict=_verdict(cost_direction, _as_change(strict_cost), strict_success, margin),
        cost_direction=cost_direction,
        success_direction=_direction(strict_success, margin),
        cost_per_success_change=Estimate.of(math.expm1(log_ratio), _as_change(cost_bounds)),
        success_rate_difference=Estimate.of(
            success, (max(success_bounds[0], -1.0), min(success_bounds[1], 1.0))
        ),
        cost_per_run_difference=estimate("cost_per_run"),
        latency_mean_difference=estimate("latency_mean"),
    )


def _as_change(log_bounds: Bounds) -> Bounds:
    low, high = log_bounds
    return math.expm1(low), math.inf if high > 500 else math.expm1(high)


def _direction(bounds: Bounds, margin: float) -> Direction:
    low, high = bounds
    if -margin <= low and high <= margin:
        return "same"
    return "lower" if high < 0 else "higher" if low > 0 else "unknown"


def _verdict(
    cost: Direction, cost_bounds: Bounds, success_bounds: Bounds, margin: float
) -> Verdict:
    success = _direction(success_bounds, margin)
    if cost == "lower":
        if success_bounds[1] < 0:
            return "trade_off"
        return "better" if success_bounds[0] >= -margin else "inconclusive"
    if cost == "higher":
        return "trade_off" if success_bounds[0] > 0 else "worse"
    if success == "higher" and cost_bounds[1] <= margin:
        return "better"
    if cost == "same" and success != "unknown":
        return "equivalent" if success == "same" else "worse"
    return "inconclusive"
