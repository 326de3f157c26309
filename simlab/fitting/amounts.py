"""The totals of an attempt: their means, their tails and their tie to difficulty."""

import math
from dataclasses import dataclass, replace

import numpy as np

from simlab.analysis.intervals import Floats
from simlab.fitting.attempts import Attempts, Indices
from simlab.fitting.coverage import Coverage
from simlab.fitting.jackknife import Jackknife, ratio
from simlab.fitting.outcomes import Outcomes
from simlab.fitting.values import ENOUGH, Value, amount_value, log_of, rate_value
from simlab.scenario.schema.values import MAX_SIGMA

# The slope on difficulty, as a share of the spread. On SWE-bench it is about 0.4.
_TIE_PRIOR = (0.3, 0.35)
_USUAL_SIGMA = 0.7
_MISFIT = 0.3  # How far real costs stray from a lognormal, as a share of the variance.
_UNMET_FACTOR = 3.0  # Tasks that a route never met may take so many times more, or less.
_SELECTION_DOUBT = 0.3  # As a share of the spread. Chosen on cascades of SWE-bench's records.
_MOST_SLOPE = 2.3


@dataclass(frozen=True)
class Amount:
    """One total of one route."""

    means: list[Value]  # By class.
    sigma: Value
    per_difficulty: Value
    on_retry: Value | None


@dataclass(frozen=True)
class _Shape:
    slope: Floats  # By replicate, like `variance`.
    slope_error: float
    variance: Floats
    size: int
    is_tied: bool


class AmountFit:
    """Of one total, for each route in turn."""

    def __init__(
        self, name: str, attempts: Attempts, jackknife: Jackknife, outcomes: Outcomes
    ) -> None:
        self._attempts = attempts
        self._jackknife = jackknife
        self._outcomes = outcomes
        self._values = attempts.totals[name]
        self._offset = 1.0 if name == "tool_calls" else 0.0  # Many attempts call no tool.
        self._residuals = np.full(len(self._values), np.nan)

    def of_route(self, coverage: Coverage) -> Amount | None:
        rows = np.concatenate([coverage.first, coverage.later])
        rows = rows[~np.isnan(self._values[rows])]
        if not self._values[rows].any():
            return None
        shape = self._shape(rows)
        means, sizes = coverage.mean(self._values, self._jackknife, lambda x, _: log_of(x), np.exp)
        growth = self._growth(rows, shape.slope[0])
        sums, counts = self._jackknife.by_class(rows, np.where(growth > 0, self._values, np.nan))
        is_indirect = coverage.after_failures | (np.isnan(means[0]) & (counts[0] > 0))
        means = np.where(is_indirect, ratio(sums, self._jackknife.by_class(rows, growth)[0]), means)
        sizes = np.where(is_indirect, counts[0], sizes)
        variance = shape.variance
        if not (coverage.links or coverage.unknown.any() or is_indirect.any()):
            variance = self._matched_to_the_median(coverage.first, means, variance)

        average = float(self._values[rows].mean())
        stretch = min(2.0, 1 + self._offset / average)
        sigma = np.minimum(np.sqrt(variance) * stretch, MAX_SIGMA)
        slope = np.clip(shape.slope * stretch, -_MOST_SLOPE, _MOST_SLOPE).clip(-sigma, sigma)
        values, selection = [], _SELECTION_DOUBT * sigma[0]
        for at, unknown in enumerate(coverage.unknown):
            doubt = sigma[0] * min(1.0, 2 / max(sizes[at], 1))  # A few understate their spread.
            mean = amount_value(means[:, at], sizes[at], self._jackknife, doubt)
            if is_indirect[at]:
                mean = self._with_selection(mean, -selection)
            values.append(_bounded(Value(average), 1.0) if math.isnan(mean.value) else mean)
            values[-1] = _bounded(values[-1], unknown)
        tied = shape.size if shape.is_tied else 0
        per_difficulty = amount_value(np.exp(slope), tied, self._jackknife, shape.slope_error)
        if share := sizes[is_indirect].sum() / max(sizes.sum(), 1):
            per_difficulty = self._with_selection(per_difficulty, share * selection)
        return Amount(
            values,
            amount_value(sigma, shape.size, self._jackknife, 1 / max(shape.size, 2)),
            per_difficulty,
            self._on_retry(coverage.later, np.where(is_indirect, np.nan, means), growth),
        )

    def size_correlation(self) -> Value | None:
        """Between what difficulty leaves unexplained in two attempts at a task."""
        rows = np.flatnonzero(~np.isnan(self._residuals))
        tasks, task = np.unique(self._attempts.task[rows], return_inverse=True)
        residuals, counts = self._residuals[rows], np.bincount(task).astype(float)
        products = np.bincount(task, residuals) ** 2 - np.bincount(task, residuals**2)
        if (size := int((counts > 1).sum())) < ENOUGH:
            return None
        sums, pairs = (
            self._jackknife.of_tasks(tasks, each.astype(float), np.zeros_like(tasks), 1)[:, 0]
            for each in (products, counts * (counts - 1))
        )
        return rate_value(ratio(sums, pairs), size, self._jackknife)

    def _with_selection(self, value: Value, error: float) -> Value:
        """For a route that only met failed tasks, which may be harder than they are taken to be.

        Then the correlation is higher, the slope steeper and the mean lower, all at once: what the
        route spent on those tasks is known.
        """
        of_correlation = self._outcomes.latent.task(0).deviations
        deviations = of_correlation * error / np.linalg.norm(of_correlation)
        deviations[: len(value.deviations)] += value.deviations
        return replace(value, deviations=deviations)

    def _shape(self, rows: Indices) -> _Shape:
        """A regression of the logarithm on the difficulty that the task's outcomes point to."""
        attempts, outcomes, total = self._attempts, self._outcomes, self._jackknife.total
        rows = rows[outcomes.is_sampled[rows] & (self._values[rows] + self._offset > 0)]
        is_later = ~attempts.is_first[rows]
        keys = attempts.task_class[rows] * 2 + is_later
        groups, group = np.unique(keys, return_inverse=True)
        ones = np.ones(self._jackknife.groups + 1)
        if (freedom := len(rows) - len(groups)) < 2:
            return _Shape(
                ones * _TIE_PRIOR[0] * _USUAL_SIGMA, 0.2, ones * _USUAL_SIGMA**2, 0, False
            )

        def centred(values: Floats) -> Floats:
            return values - (np.bincount(group, values) / np.bincount(group))[group]

        logs = centred(np.log(self._values[rows] + self._offset))
        hardness, spread = centred(outcomes.hardness[rows]), math.sqrt(logs @ logs / freedom)
        if spread < 1e-6:
            return _Shape(0 * ones, 0.0, 0 * ones, len(rows), True)
        weight = _TIE_PRIOR[1] ** -2
        precision = total(rows, hardness**2) + weight
        slope = (total(rows, hardness * logs) + weight * _TIE_PRIOR[0] * spread) / precision
        residuals = logs - slope[0] * hardness
        self._residuals[rows] = residuals / max(float(residuals.std()), 1e-9)

        # A retry that continues has a spread of its own.
        is_used = ~is_later if np.count_nonzero(~is_later) >= ENOUGH else np.ones(len(rows), bool)
        used, count = rows[is_used], total(rows[is_used])
        variance = ratio(total(used, residuals[is_used] ** 2), count) * len(rows) / freedom
        variance += slope**2 * (1 - outcomes.hardness_variance[used].mean()).clip(0)
        slope_error = spread * math.sqrt(weight) / precision[0]
        return _Shape(slope, slope_error, variance, len(used), precision[0] > 2 * weight)

    def _growth(self, rows: Indices, slope: float) -> Floats:
        """For each sampled row, how much more than usual its task should have taken."""
        outcomes, growth = self._outcomes, np.full(len(self._values), np.nan)
        rows = rows[outcomes.is_sampled[rows]]
        shrinkage = slope * (outcomes.hardness_variance[rows] - 1) / 2
        growth[rows] = np.exp(slope * (outcomes.hardness[rows] + shrinkage))
        return growth

    def _matched_to_the_median(self, rows: Indices, means: Floats, variance: Floats) -> Floats:
        """Caps turn on the middle of the distribution, so a large sample's median is matched."""
        rows = rows[~np.isnan(self._values[rows])]
        classes, total = self._attempts.task_class[rows], self._jackknife.total
        centres = means + self._offset
        if variance[0] <= 0 or not centres[0, classes].all():
            return variance
        shares = (self._values[rows] + self._offset) / centres[0, classes]
        if (median := float(np.median(shares))) <= 0:
            return variance
        below = ratio(total(rows, 1.0 * (shares <= median)), total(rows))
        log_median = math.log(median) - (below - below[0]) * math.sqrt(2 * math.pi * variance[0])
        log_median -= log_of(ratio(total(rows, shares), total(rows)))
        trust = 1 / (1 + 2.25 / (len(rows) * variance[0] * _MISFIT**2))
        matched: Floats = variance + trust * (-2 * log_median - variance)
        return matched.clip(variance / 4)

    def _on_retry(self, rows: Indices, means: Floats, growth: Floats) -> Value | None:
        expected = means[0, self._attempts.task_class[rows]] * growth[rows]
        rows = rows[expected > 0]
        if len(rows) < ENOUGH:
            return None
        spent = self._jackknife.total(rows, self._values[rows])
        usual = np.nansum(self._jackknife.by_class(rows, growth)[0] * means, axis=1)
        return amount_value(ratio(spent, usual).clip(max=1000), len(rows), self._jackknife)


def _bounded(mean: Value, unknown: float) -> Value:
    if not unknown or mean.range:
        return mean
    low, high = (1 + unknown * (factor - 1) for factor in (1 / _UNMET_FACTOR, _UNMET_FACTOR))
    return replace(mean, range=(mean.value * low, mean.value * high))
