"""One group's logged runs, as a sample whose metrics rest on the task."""

import math
from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from simlab.analysis import intervals
from simlab.analysis.intervals import ALPHA, Estimate, Floats, Whole
from simlab.analysis.metrics import METRICS, LatencyQuantile, Ratio, Sample

# Each is a product of means, and each mean is over the runs that logged it. So a blank cost doesn't
# move the success rate, and an audit of some passed runs speaks for all of them.
_FACTORS = {
    "verified_rate": ["verified"],
    "success_rate": ["verified", "right"],
    "escape_rate": ["verified", "wrong"],
    "first_attempt_rate": ["verified_at_once", "right_at_once"],
    "retries_per_run": ["retries"],
    "cost_per_run": ["cost_usd"],
    "latency_mean": ["seconds"],
    "model_calls_per_run": ["model_calls"],
    "tool_calls_per_run": ["tool_calls"],
    "children_per_run": ["children"],
}
_COST_OVER = {"cost_per_success": "success_rate", "cost_per_verified": "verified_rate"}
_NAME_OF = {metric: name for name, metric in METRICS.items()}
MEASURES = list(dict.fromkeys(column for each in _FACTORS.values() for column in each))


class LoggedSample(Sample):
    """Unlike simulated ones, its tasks have any number of runs, and cells may be blank (NaN).

    `units` numbers each run's task from 0. `strata` numbers its class, and `shares` are the weights
    that the classes get, whatever their sizes here.
    """

    def __init__(
        self,
        columns: Mapping[str, Floats],
        units: Whole,
        unit_count: int,
        *,
        weights: Floats | None = None,
        strata: Whole | None = None,
        shares: Floats | None = None,
    ) -> None:
        super().__init__(dict(columns), unit_count, None, False)
        self._unit_of = units
        self._weights = np.ones(len(units)) if weights is None else weights
        self._stratum_of = np.zeros(len(units), np.int64) if strata is None else strata
        self._shares = np.ones(1) if shares is None else shares

    @staticmethod
    def of(runs: pl.DataFrame) -> LoggedSample:
        tasks, units = np.unique(runs["task"].to_numpy(), return_inverse=True)
        return LoggedSample(arrays(runs), units, len(tasks))

    @property
    def observations(self) -> int:
        graded = self._tasks_with(~np.isnan(self.columns["verified"]))
        return max(1, round(graded * self._audited_share("verified", "right")))

    @property
    def tasks_solved(self) -> int:
        return self._tasks_with(self.columns["right"] == 1)

    def estimate(self, name: str, alpha: float = ALPHA) -> Estimate:
        metric = METRICS[name]
        if isinstance(metric, LatencyQuantile):
            return self._quantile(metric.share, alpha)
        if name not in _FACTORS and name not in _COST_OVER:
            return Estimate()
        value, (low, high) = self._ratio_bounds(metric, alpha)
        factors = _FACTORS.get(name, [])
        if len(factors) == 2 and self._audited_share(*factors) < 1 and not math.isnan(value):
            low, high = self._product_bounds(factors, alpha)
        return Estimate.of(value, (low, high))

    def _by_unit(self, metric: Ratio) -> tuple[Floats, Floats]:
        """Sums whose ratio has the metric's value and errors."""
        name = _NAME_OF[metric]
        if name in _COST_OVER:
            cost, cost_errors = self._product(_FACTORS["cost_per_run"])
            rate, rate_errors = self._product(_FACTORS[_COST_OVER[name]])
            if not rate > 0:
                return np.zeros(self.units), np.zeros(self.units)
            value, errors = cost / rate, (cost_errors - cost / rate * rate_errors) / rate
            counted = self.columns[_FACTORS[_COST_OVER[name]][-1]] == 1
        else:
            value, errors = self._product(_FACTORS[name])
            counted = ~np.isnan(self.columns[_FACTORS[name][0]])
        sizes = self._by_task(counted)
        return value * sizes + errors * sizes.sum(), sizes

    def _product(self, factors: list[str]) -> tuple[float, Floats]:
        """By the delta method, within each class."""
        strata = self._stratum_of
        values, residuals = self._means(factors[0])
        for factor in factors[1:]:
            means, own = self._means(factor)
            if factor != "wrong" or not np.isnan(self.columns[factor]).all():
                means[values == 0] = 0.0  # Where nothing passed, there was nothing to audit.
            residuals = residuals * means[strata] + own * values[strata]
            values = values * means
        return float(values @ self._shares), self._by_task(residuals * self._shares[strata])

    def _means(self, name: str) -> tuple[Floats, Floats]:
        """Each class's, and each run's part in its error."""
        strata, count = self._stratum_of, len(self._shares)
        weights = self._weights * ~np.isnan(self.columns[name])
        values = np.nan_to_num(self.columns[name])
        sizes = np.bincount(strata, weights, count)
        with np.errstate(divide="ignore", invalid="ignore"):
            means = np.bincount(strata, weights * values, count) / sizes
            return means, np.nan_to_num(weights * (values - means[strata]) / sizes[strata])

    def _product_bounds(self, factors: list[str], alpha: float) -> intervals.Bounds:
        """From each rate's Wilson interval, since a small audit may have seen no escape at all."""
        rates, bounds = [], []
        for factor in factors:
            rate, errors = self._product([factor])
            sizes = self._by_task(~np.isnan(self.columns[factor]))
            rates.append(rate)
            bounds.append(
                intervals.wilson(rate, intervals.effective_size(rate, errors, sizes), alpha)
            )
        (p, q), (p_bounds, q_bounds) = rates, bounds
        down, up = (math.hypot(q * (p_bounds[at] - p), p * (q_bounds[at] - q)) for at in (0, 1))
        return max(0.0, p * q - down), min(1.0, p * q + up)

    def _quantile(self, share: float, alpha: float) -> Estimate:
        seconds = self.columns["seconds"]
        is_timed = ~np.isnan(seconds)
        if not is_timed.any():
            return Estimate()
        timed = seconds[is_timed], self._unit_of[is_timed]
        return Estimate.of(*intervals.uneven_quantile_bounds(*timed, share, alpha))

    def _audited_share(self, passed: str, audited: str) -> float:
        count = np.count_nonzero(self.columns[passed] == 1)
        return float(np.count_nonzero(~np.isnan(self.columns[audited])) / count) if count else 1.0

    def _by_task(self, values: NDArray[np.generic]) -> Floats:
        return np.bincount(self._unit_of, values.astype(float), self.units).astype(float)

    def _tasks_with(self, runs: NDArray[np.bool_]) -> int:
        return int(np.count_nonzero(self._by_task(runs)))


def arrays(runs: pl.DataFrame) -> dict[str, Floats]:
    return {name: runs[name].cast(pl.Float64).to_numpy() for name in MEASURES}
