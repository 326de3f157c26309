"""The metrics of one policy."""

import math
from dataclasses import dataclass

import numpy as np

from simlab.analysis import intervals
from simlab.analysis.intervals import ALPHA, Bounds, Estimate, Floats, Whole
from simlab.drivers.batch import EXTRA_COLUMNS
from simlab.engine.batches import Columns, Runs
from simlab.scenario.scenario import Scenario
from simlab.scenario.unsure import DRAWS

_EXTRAS = {name for name, _ in EXTRA_COLUMNS}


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
    "misrouting_rate": Ratio("misrouted", "routed", is_rate=True),
    "children_per_run": Ratio("children"),
    "mean_at_k": Ratio("thinkers_right", "ensembles", is_rate=True),
    "pass_at_k": Ratio("ensembles_with_right", "ensembles", is_rate=True),
    "vote_at_k": Ratio("votes_right", "ensembles", is_rate=True),
    "heavy_mean": Ratio("heavy_right", "heavy_ensembles", is_rate=True),
    "heavy_pass": Ratio("heavy_with_right", "heavy_ensembles", is_rate=True),
    "throughput_per_minute": Ratio("success", "busy_minutes"),
    "queue_mean": Ratio("queued"),
    "throttled_per_run": Ratio("throttled"),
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
            values = values + column(columns, "flat_cost")
        case _:
            values = columns[name] if name in columns else np.zeros(len(columns["cost"]), bool)
    return values


class Sample:
    """One policy's runs, grouped into independent units: tasks, or replications."""

    def __init__(
        self,
        columns: Columns,
        units: int,
        probe: Columns | None,
        shares_capacity: bool,
        centre: Columns | None = None,
    ) -> None:
        self.columns = columns
        self.units = units
        self.is_fitted = centre is not None
        self._probe = probe
        self._centre = centre or probe
        self._shares_capacity = shares_capacity

    @staticmethod
    def of_policy(scenario: Scenario, runs: Runs, name: str) -> Sample:
        if runs.served is not None:
            return ServedSample(runs.policies[name], runs.served.unit_of)
        return Sample(
            (runs.policies | runs.oracles)[name],
            scenario.units,
            runs.probes.get(name),
            scenario.shares_capacity,
            runs.centres.get(name),
        )

    @property
    def observations(self) -> int:
        """Tasks: one more or fewer success is the least by which a sample can differ."""
        return len(self.columns["cost"]) if self._shares_capacity else self.units

    @property
    def tasks_solved(self) -> int:
        return int(self.columns["success"].reshape(self.observations, -1).any(axis=1).sum())

    def estimate(self, name: str, alpha: float = ALPHA) -> Estimate:
        metric = METRICS[name]
        if isinstance(metric, Ratio) and metric.numerator in _EXTRAS - self.columns.keys():
            return Estimate(0.0, 0.0, 0.0) if metric.denominator == "runs" else Estimate()
        if isinstance(metric, LatencyQuantile):
            value, noise = self._quantile_bounds(metric.share, alpha)
        else:
            value, noise = self._ratio_bounds(metric, alpha)
        if math.isnan(value):
            return Estimate()
        probed = self.probed(name)
        deviations = None if probed is None else probed[1] - probed[0]
        low, high = intervals.widened(value, noise, deviations, alpha, self.is_fitted)
        is_rate = isinstance(metric, Ratio) and metric.is_rate
        return Estimate.of(value, (max(low, 0.0), min(high, 1.0) if is_rate else high))

    def errors(self, name: str) -> tuple[float, Floats]:
        metric = METRICS[name]
        assert isinstance(metric, Ratio)
        return intervals.ratio_errors(*self._by_unit(metric))

    def probed(self, name: str) -> tuple[float, Floats] | None:
        """The metric at the centre of the parameter draws, and under each."""
        metric = METRICS[name]
        if self._probe is None or self._centre is None:
            return None
        if isinstance(metric, LatencyQuantile):
            seconds = self._probe["seconds"].reshape(DRAWS, -1)
            return float(np.quantile(self._centre["seconds"], metric.share)), np.quantile(
                seconds, metric.share, axis=1
            )
        numerators = self._sums(self._probe, metric.numerator, DRAWS)
        denominators = self._sums(self._probe, metric.denominator, DRAWS)
        groups = 1 if self.is_fitted else DRAWS
        with np.errstate(divide="ignore", invalid="ignore"):
            pooled = self._sums(self._centre, metric.numerator, groups).sum()
            pooled /= self._sums(self._centre, metric.denominator, groups).sum()
            return float(pooled) if np.isfinite(pooled) else math.nan, numerators / denominators

    def _by_unit(self, metric: Ratio) -> tuple[Floats, Floats]:
        return (
            self._sums(self.columns, metric.numerator, self.units),
            self._sums(self.columns, metric.denominator, self.units),
        )

    def _quantile_bounds(self, share: float, alpha: float) -> tuple[float, Bounds]:
        by_unit = self.columns["seconds"].reshape(self.units, -1)
        return intervals.quantile_bounds(by_unit, share, alpha)

    def _ratio_bounds(self, metric: Ratio, alpha: float) -> tuple[float, Bounds]:
        numerators, denominators = self._by_unit(metric)
        value, errors = intervals.ratio_errors(numerators, denominators)
        if math.isnan(value):
            return value, (value, value)
        if metric.is_rate:
            size = intervals.effective_size(value, errors, denominators)
            return value, intervals.wilson(value, size, alpha)
        if value == 0:
            return value, (0.0, 0.0 if self.units > 1 else math.inf)
        # On the log scale, where amounts with a long right tail are closer to normal.
        per_outcome = metric.denominator in ("success", "verified")
        events = denominators.sum() if self._shares_capacity else np.count_nonzero(denominators)
        unseen = 1 / events if per_outcome else 0.0
        half = intervals.margin(errors / value, alpha, float(unseen))
        return value, (value * math.exp(-half), value * math.exp(half) if half < 500 else math.inf)

    def _sums(self, columns: Columns, name: str, groups: int) -> Floats:
        if name == "busy_minutes" and self._shares_capacity:
            sums = (columns["arrived"] + columns["seconds"]).reshape(groups, -1).max(axis=1) / 60
        else:
            values = column(columns, name).astype(float, copy=False)
            sums = values if len(values) == groups else values.reshape(groups, -1).sum(axis=1)
        return np.asarray(sums)


class ServedSample(Sample):
    """The clients chose the runs, so a unit has any number of them."""

    def __init__(self, columns: Columns, unit_of: Whole) -> None:
        super().__init__(columns, int(unit_of.max()) + 1, None, False)
        self._unit_of = unit_of

    def _quantile_bounds(self, share: float, alpha: float) -> tuple[float, Bounds]:
        seconds = self.columns["seconds"]
        return intervals.uneven_quantile_bounds(seconds, self._unit_of, share, alpha)

    def _sums(self, columns: Columns, name: str, groups: int) -> Floats:
        return np.bincount(self._unit_of, column(columns, name), groups).astype(float)
