"""How one policy differs between two results."""

import math
from dataclasses import dataclass, replace

from simlab.analysis import intervals
from simlab.analysis.compare import COMPARED, Direction, Measure, Verdict, compare_pair
from simlab.analysis.intervals import ALPHA, Bounds, Estimate
from simlab.analysis.metrics import METRICS, Ratio, Sample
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
class _Unpaired(Measure):
    def minus(self, other: Measure, *alphas: float) -> tuple[float, list[Bounds]]:
        difference = self.value - other.value
        if not math.isfinite(difference):
            return difference, [(difference, difference)] * len(alphas)
        # Each side keeps its own Student's t, which errs on the wide side.
        halves = (
            math.hypot(
                *(intervals.margin(each.errors, alpha, each.unseen) for each in (self, other))
            )
            for alpha in alphas
        )
        return difference, [(difference - half, difference + half) for half in halves]


def change_of(
    policy: str, before: SavedResult, after: SavedResult, is_paired: bool, looks: int, margin: float
) -> PolicyChange:
    was, now = before.reported[policy], after.reported[policy]
    shared = [name for name in METRICS if None not in (was[name].value, now[name].value)]
    ratios = {*COMPARED, *(name for name in shared if isinstance(METRICS[name], Ratio))}
    old, new = (
        {name: _measure(result.samples[policy], name, is_paired) for name in ratios}
        for result in (before, after)
    )
    forward = compare_pair("after", "before", new, old, ALPHA / looks, margin)
    backward = compare_pair("before", "after", old, new, ALPHA / looks, margin)
    differences = {}
    for name in shared:
        if name not in ratios:
            differences[name] = _from_intervals(was[name], now[name])
        elif name != "cost_per_success":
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


def _measure(sample: Sample, name: str, is_paired: bool) -> Measure:
    measure, metric = Measure.of(sample, name), METRICS[name]
    if isinstance(metric, Ratio) and metric.is_rate:
        measure = replace(measure, unseen=1 / sample.observations)
    return measure if is_paired else _Unpaired(**vars(measure))


def _from_intervals(before: Estimate, after: Estimate) -> Estimate:
    """For quantiles, which have no errors by unit: the two intervals' arms in quadrature."""
    (was, was_down, was_up), (now, now_down, now_up) = _arms(before), _arms(after)
    down, up = math.hypot(now_down, was_up), math.hypot(now_up, was_down)
    return Estimate.of(now - was, (now - was - down, now - was + up))


def _arms(estimate: Estimate) -> tuple[float, float, float]:
    value = estimate.value or 0.0
    down, up = (
        math.inf if end is None else abs(end - value) for end in (estimate.low, estimate.high)
    )
    return value, down, up
