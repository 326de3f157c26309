"""The metrics of one policy."""

import math
from dataclasses import dataclass

import numpy as np

from simlab.analysis import intervals
from simlab.analysis.intervals import ALPHA, Bounds, Estimate, Floats
from simlab.engine.batches import Columns
from simlab.scenario.unsure import DRAWS


@dataclass(frozen=True)
class Ratio:
    """One column's sum over another's."""

    numerator: str
    denominator: str = "runs"
    is_rate: bool = False


@dataclass(frozen=True)
class LatencyQuantile:
    share: float


METRICS: dict[str, Ratio | LatencyQuantile] = {
    "verified_rate": Ratio("verified", is_rate=True),
    "success_rate": Ratio("success", is_rate=True),
    "escape_rate": Ratio("escaped", is_rate=True),
    "first_attempt_rate": Ratio("first_attempt", is_rate=True),
    "handoff_rate": Ratio("handed_off", is_rate=True),
    "test_pass_rate": Ratio("tests_passed", "tests_run", is_rate=True),
    "retries_per_run": Ratio("retries"),
    "cost_per_call": Ratio("model_cost", "model_calls"),
    "cost_per_run": Ratio("cost"),
    "cost_per_success": Ratio("cost", "success"),
    "cost_per_verified": Ratio("cost", "verified"),
    "latency_mean": Ratio("seconds"),
    "latency_p50": LatencyQuantile(0.5),
    "latency_p95": LatencyQuantile(0.95),
    "model_calls_per_run": Ratio("model_calls"),
    "tool_calls_per_run": Ratio("tool_calls"),
}


def column(columns: Columns, name: str) -> np.ndarray:
    match name:
        case "runs":
            values = np.ones(len(columns["cost"]), bool)
        case "escaped":
            values = columns["verified"] & ~columns["success"]
        case "first_attempt":
            values = columns["success"] & (columns["retries"] == 0)
        case "model_cost":
            values = columns["input_cost"] + columns["reasoning_cost"] + columns["output_cost"]
        case _:
            values = columns[name]
    return values


def _sums(columns: Columns, name: str, groups: int) -> Floats:
    sums: Floats = column(columns, name).reshape(groups, -1).sum(axis=1, dtype=float)
    return sums


class Sample:
    """One policy's runs, grouped into tasks: the trials of a task are not independent."""

    def __init__(self, columns: Columns, tasks: int, probe: Columns | None) -> None:
        self.columns = columns
        self.tasks = tasks
        self._probe = probe

    def estimate(self, name: str, alpha: float = ALPHA) -> Estimate:
        metric = METRICS[name]
        if isinstance(metric, LatencyQuantile):
            by_task = self.columns["seconds"].reshape(self.tasks, -1)
            value, noise = intervals.quantile_bounds(by_task, metric.share, alpha)
        else:
            value, noise = self._ratio_bounds(metric, alpha)
        if math.isnan(value):
            return Estimate()
        probed = self.probed(name)
        deviations = None if probed is None else probed[1] - probed[0]
        low, high = intervals.widened(value, noise, deviations, alpha)
        is_rate = isinstance(metric, Ratio) and metric.is_rate
        return Estimate.of(value, (max(low, 0.0), min(high, 1.0) if is_rate else high))

    def errors(self, name: str) -> tuple[float, Floats]:
        metric = METRICS[name]
        assert isinstance(metric, Ratio)
        return intervals.ratio_errors(*self._by_task(metric))

    def probed(self, name: str) -> tuple[float, Floats] | None:
        """The metric over all parameter draws together, and under each."""
        metric = METRICS[name]
        if self._probe is None:
            return None
        if isinstance(metric, LatencyQuantile):
            seconds = self._probe["seconds"].reshape(DRAWS, -1)
            return float(np.quantile(seconds, metric.share)), np.quantile(
                seconds, metric.share, axis=1
            )
        numerators = _sums(self._probe, metric.numerator, DRAWS)
        denominators = _sums(self._probe, metric.denominator, DRAWS)
        with np.errstate(divide="ignore", invalid="ignore"):
            pooled = numerators.sum() / denominators.sum()
            return float(pooled) if np.isfinite(pooled) else math.nan, numerators / denominators

    def _by_task(self, metric: Ratio) -> tuple[Floats, Floats]:
        return (
            _sums(self.columns, metric.numerator, self.tasks),
            _sums(self.columns, metric.denominator, self.tasks),
        )

    def _ratio_bounds(self, metric: Ratio, alpha: float) -> tuple[float, Bounds]:
        numerators, denominators = self._by_task(metric)
        value, errors = intervals.ratio_errors(numerators, denominators)
        if math.isnan(value):
            return value, (value, value)
        if metric.is_rate:
            size = intervals.effective_size(value, errors, denominators)
            return value, intervals.wilson(value, size, alpha)
        if value == 0:
            return value, (0.0, 0.0 if self.tasks > 1 else math.inf)
        # On the log scale, where amounts with a long right tail are closer to normal.
        per_outcome = metric.denominator in ("success", "verified")
        unseen = 1 / np.count_nonzero(denominators) if per_outcome else 0.0
        half = intervals.margin(errors / value, alpha, float(unseen))
        return value, (value * math.exp(-half), value * math.exp(half) if half < 500 else math.inf)
