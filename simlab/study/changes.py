"""How one policy differs between two results."""

import math
from dataclasses import dataclass, replace

import numpy as np

from simlab.analysis.compare import COMPARED, Comparable, Direction, Measure, Verdict, compare_pair
from simlab.analysis.intervals import ALPHA, Bounds, Estimate, critical_value
from simlab.analysis.metrics import METRICS, Ratio
from simlab.study.saved_results import SavedResult


@dataclass(frozen=True)
class PolicyChange:
    """After against before. The verdict and directions allow for the number of policies."""

    verdict: Verdict
    cost_direction: Direction
    success_direction: Direction
    cost_per_success_change: Estimate
    """Relative: -0.12 is 12% cheaper."""
    differences: dict[str, Estimate]
    """For each other metric that both have: after less before."""
    before: dict[str, Estimate]
    after: dict[str, Estimate]


@dataclass(frozen=True)
class _Reported:
    """Known by its own interval, parameter draws included. Two add their arms in quadrature."""

    value: float
    down: float
    up: float
    units: int

    @staticmethod
    def of(estimate: Estimate, name: str, units: int) -> _Reported:
        ends = np.array([math.nan if estimate.value is None else estimate.value, *estimate.bounds])
        with np.errstate(divide="ignore", invalid="ignore"):
            value, low, high = (np.log(ends) if name == "cost_per_success" else ends).tolist()
        return _Reported(value, value - low, high - value, units)

    def minus(self, other: _Reported, *alphas: float) -> tuple[float, list[Bounds]]:
        difference, units = self.value - other.value, min(self.units, other.units)
        if not math.isfinite(difference):
            return difference, [(difference, difference)] * len(alphas)
        down, up = math.hypot(self.down, other.up), math.hypot(self.up, other.down)
        stretches = (critical_value(each, units) / critical_value(ALPHA, units) for each in alphas)
        return difference, [(difference - down * by, difference + up * by) for by in stretches]


def change_of(
    policy: str, before: SavedResult, after: SavedResult, is_paired: bool, looks: int, margin: float
) -> PolicyChange:
    was, now = before.reported[policy], after.reported[policy]
    shared = [name for name in METRICS if None not in (was[name].value, now[name].value)]
    old, new = (
        {name: _measure(result, policy, name, is_paired) for name in {*COMPARED, *shared}}
        for result in (before, after)
    )
    forward = compare_pair("after", "before", new, old, ALPHA / looks, margin)
    backward = compare_pair("before", "after", old, new, ALPHA / looks, margin)
    differences = {}
    for name in shared:
        if name != "cost_per_success":
            value, (bounds,) = new[name].minus(old[name], ALPHA)
            differences[name] = Estimate.of(value, bounds)
    return PolicyChange(
        verdict=_two_way(forward.verdict, backward.verdict),
        cost_direction="higher" if backward.cost_direction == "lower" else forward.cost_direction,
        success_direction=forward.success_direction,
        cost_per_success_change=forward.cost_per_success_change,
        differences=differences,
        before=was,
        after=now,
    )


def _two_way(forward: Verdict, backward: Verdict) -> Verdict:
    """Verdicts speak for the cheaper side, and swapping the two results must mirror them."""
    if forward == "inconclusive" and backward == "better":
        return "worse"
    return "inconclusive" if (forward, backward) == ("worse", "inconclusive") else forward


def _measure(result: SavedResult, policy: str, name: str, is_paired: bool) -> Comparable:
    sample, metric = result.samples[policy], METRICS[name]
    if not (is_paired and isinstance(metric, Ratio)):  # A quantile has no errors by unit.
        return _Reported.of(result.reported[policy][name], name, sample.units)
    measure = Measure.of(sample, name)
    return replace(measure, unseen=1 / sample.observations) if metric.is_rate else measure
