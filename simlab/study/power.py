"""How often an experiment of some size would tell two policies apart, judging by a pilot."""

import math
from bisect import bisect_left
from statistics import NormalDist

import numpy as np

from simlab.analysis.compare import Comparison, Measure, compare_all
from simlab.analysis.intervals import ALPHA, Estimate, Floats, critical_value
from simlab.analysis.metrics import Sample
from simlab.result import Result

_NORMAL = NormalDist()
_PILOT_CONFIDENCE = 0.95
_CLEAR_Z = 3.0
_REHEARSALS = 1000
_MOST_REHEARSED_RUNS = 20_000  # Beyond so many, and 100 units, the normal curve is close enough.
_MOST_UNITS = 10**9
_COMPARED = ("cost", "success", "seconds")


class Pilot:
    """Two policies' runs on the same units. `ahead` is the one that the metric favours."""

    def __init__(self, result: Result, metric: str) -> None:
        scenario, self._result, self._metric = result.scenario, result, metric
        self.units, self.margin = scenario.units, result.margin
        self.runs_a_unit = scenario.tasks * scenario.trials // self.units
        pair = result.comparisons[0]
        names = [pair.policy, pair.against]
        # Against a policy that never succeeds, the verdict on cost rests on success.
        self._is_on_cost = (
            metric != "success_rate" and pair.cost_per_success_change.value is not None
        )
        if not self._is_on_cost and (pair.success_rate_difference.value or 0) < 0:
            names.reverse()
        self.ahead, self.behind = names
        ahead, behind = self._measures(result)
        self._sign = -1.0 if self._is_on_cost else 1.0
        self.gap = 0.0 if ahead.value == behind.value else self._sign * (ahead.value - behind.value)
        self._parts = self._sign * (ahead.errors - behind.errors) * self.units
        self._spread = math.sqrt(float(np.square(self._parts).sum()) / (self.units - 1))
        self._unseen = max(ahead.unseen, behind.unseen) * self.units
        self._margin = -math.log1p(-result.margin) if self._is_on_cost else 0.0
        if metric == "success_rate":
            self._margin = result.margin

    @property
    def noise(self) -> float:
        """The standard error of `gap`."""
        return math.hypot(self._spread / math.sqrt(self.units), self._unseen / self.units)

    @property
    def is_clear(self) -> bool:
        return self.gap > max(_CLEAR_Z * self.noise, self._margin)

    @property
    def is_within_margin(self) -> bool:
        return self.gap + critical_value(ALPHA, self.units) * self.noise <= self._margin

    def difference(self) -> Estimate:
        """`ahead` against `behind`: relative for cost per success, or else in shares of runs."""
        pair = self._result.comparisons[0]
        if self._metric == "cost_per_success":
            return pair.cost_per_success_change
        lead = pair.success_rate_difference
        return lead if pair.policy == self.ahead else -lead

    def units_by_formula(self, power: float, gap: float) -> int:
        sizes = range(2, _MOST_UNITS)
        return 2 + bisect_left(sizes, power, key=lambda units: self._chance(units, gap))

    def units_needed(self, power: float) -> int:
        """Enough even if the pilot flattered the gap, or missed some of the spread."""
        at_face_value = self._borne_out(self.units_by_formula(power, self.gap), power)
        return self._borne_out(math.ceil(at_face_value * self._allowance()), power)

    def spend(self, units: int) -> Estimate:
        """On both policies, with a range for 95% of such experiments. Escapes do no harm here."""
        columns = self._result.runs.policies.values()
        paid = sum(each["cost"] - each["escape_cost"] for each in columns)
        by_unit = np.reshape(paid, (self.units, -1)).sum(axis=1)
        mean = max(float(by_unit.mean()), 0.0)
        half = critical_value(ALPHA) * by_unit.std() * math.sqrt(1 / units + 1 / self.units)
        reach = math.exp(half / mean) if mean else 1.0
        return Estimate.of(units * mean, (units * mean / reach, units * mean * reach))

    def over_unsure_settings(self, probed: Result, units: int) -> tuple[float, float]:
        """The chance of showing a gap either way, and the share of draws that reverse it."""
        ahead, behind = self._measures(probed)
        assert ahead.deviations is not None and behind.deviations is not None  # noqa: PT018
        gaps: Floats = self.gap + self._sign * (ahead.deviations - behind.deviations)
        chances = [self._chance(units, abs(gap)) for gap in np.nan_to_num(gaps).tolist()]
        return float(np.mean(chances)), float(np.mean(gaps < 0))

    def _measures(self, result: Result) -> list[Measure]:
        names = (self.ahead, self.behind)
        samples = (Sample.of_policy(result.scenario, result.runs, name) for name in names)
        metric = "cost_per_success" if self._is_on_cost else "success_rate"
        return [Measure.of(sample, metric) for sample in samples]

    def _chance(self, units: int, gap: float) -> float:
        """That the interval clears zero, and doesn't lie wholly within the margin."""
        error = self._spread / math.sqrt(units)
        half = critical_value(ALPHA, units) * math.hypot(error, self._unseen / units)
        return _NORMAL.cdf((gap - max(half, self._margin - half)) / max(error, 1e-12))

    def _allowance(self) -> float:
        """Size goes as (spread / gap) squared, whose error follows from each unit's part in it."""
        if self._spread <= 1e-9 * self.gap:
            return 1.0
        in_spreads = self._parts / self._spread
        influence = self._parts / self.gap - (np.square(in_spreads) - 1) / 2
        error = float(influence.std()) / math.sqrt(self.units)
        return max(1 - _NORMAL.inv_cdf(_PILOT_CONFIDENCE) * error, 0.1) ** -2

    def _borne_out(self, units: int, power: float) -> int:
        """Few tasks, or rare and costly runs, are far from the formula's normal curve."""
        wanted = power + math.sqrt(power * (1 - power) / _REHEARSALS)
        while units <= 100 or units * self.runs_a_unit <= _MOST_REHEARSED_RUNS:
            shortfall = wanted - self._rehearsed(units)
            if shortfall <= 0:
                break
            units = math.ceil(units * (1 + max(0.05, 2 * shortfall)))
        return units

    def _rehearsed(self, units: int) -> float:
        """Experiments drawn from the pilot's units, each judged as `simlab run` would."""
        result, generator = self._result, np.random.default_rng(units)
        by_unit = {
            name: {key: columns[key].reshape(self.units, -1) for key in _COMPARED}
            for name, columns in result.runs.policies.items()
        }
        shown = 0
        for _ in range(_REHEARSALS):
            chosen = generator.integers(self.units, size=units)
            samples = {
                name: Sample(
                    {key: column[chosen].ravel() for key, column in columns.items()},
                    units,
                    None,
                    result.scenario.shares_capacity,
                )
                for name, columns in by_unit.items()
            }
            (pair,) = compare_all(samples, result.margin)
            shown += shows_ahead(pair, self._metric) == self.ahead
        return shown / _REHEARSALS


def shows_ahead(pair: Comparison, metric: str) -> str | None:
    """The policy that a verdict shows to be better on this metric, if either."""
    if metric == "cost_per_success":
        return pair.policy if pair.cost_direction == "lower" else None
    return {"higher": pair.policy, "lower": pair.against}.get(pair.success_direction)
