"""Confidence intervals over independent units."""

import math
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import stdtrit  # Takes 0.3 s to import.

Floats = NDArray[np.float64]
Whole = NDArray[np.int64]
Bounds = tuple[float, float]

ALPHA = 0.05
_NORMAL_ENOUGH = 500


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval; None where undefined."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    @staticmethod
    def of(value: float, bounds: Bounds) -> Estimate:
        if not math.isfinite(value):
            return Estimate()
        low, high = (float(bound) if math.isfinite(bound) else None for bound in bounds)
        return Estimate(float(value), low, high)

    @property
    def bounds(self) -> Bounds:
        """An undefined end is infinite."""
        return (
            -math.inf if self.low is None else self.low,
            math.inf if self.high is None else self.high,
        )

    def __neg__(self) -> Estimate:
        ends = (self.value, self.high, self.low)
        return Estimate(*(None if end is None else 0.0 - end for end in ends))


@lru_cache(maxsize=256)
def critical_value(alpha: float, units: float = math.inf) -> float:
    """Two-sided, from Student's t."""
    if units >= _NORMAL_ENOUGH:
        return NormalDist().inv_cdf(1 - alpha / 2)
    return float(stdtrit(units - 1, 1 - alpha / 2)) if units > 1 else math.inf


def ratio_errors(numerators: Floats, denominators: Floats) -> tuple[float, Floats]:
    """A ratio of sums, and each unit's part in its error. Their squares sum to its variance."""
    total = float(denominators.sum())
    if total == 0:
        return math.nan, np.zeros_like(numerators)
    ratio = float(numerators.sum()) / total
    return ratio, (numerators - ratio * denominators) / total


def margin(errors: Floats, alpha: float, unseen: float = 0.0) -> float:
    """`unseen` is the size of one event that the sample may just have missed."""
    units = len(errors)
    if units < 2:
        return math.inf
    variance = float(np.square(errors).sum()) * units / (units - 1) + unseen**2
    return critical_value(alpha, units) * math.sqrt(variance)


def wilson(rate: float, size: float, alpha: float) -> Bounds:
    z = critical_value(alpha)
    centre = (rate + z * z / (2 * size)) / (1 + z * z / size)
    half = z * math.sqrt(rate * (1 - rate) / size + z * z / (4 * size * size)) / (1 + z * z / size)
    return max(0.0, min(rate, centre - half)), min(1.0, max(rate, centre + half))


def effective_size(rate: float, errors: Floats, denominators: Floats) -> float:
    """How many independent observations would give the same variance."""
    units, observations = int(np.count_nonzero(denominators)), float(denominators.sum())
    variance = float(np.square(errors).sum())
    if units == observations or units < 2 or not 0 < rate < 1:
        return float(units)
    # Korn and Graubard's allowance for a variance that rests on few units.
    variance *= units / (units - 1) * (critical_value(ALPHA, units) / critical_value(ALPHA)) ** 2
    return min(observations, rate * (1 - rate) / variance) if variance > 0 else observations


def quantile_bounds(by_unit: Floats, share: float, alpha: float) -> tuple[float, Bounds]:
    """Woodruff's method: an interval for the share of runs below the value, mapped back."""
    value = float(np.quantile(by_unit, share))
    units, trials = by_unit.shape
    if units < 2:
        return value, (-math.inf, math.inf)
    sizes = np.full(units, float(trials))
    below, errors = ratio_errors((by_unit <= value).sum(axis=1).astype(float), sizes)
    low, high = wilson(share, effective_size(below, errors, sizes), alpha)
    # The rank of an order statistic is half a run off the share below it.
    shares = np.clip([low - 0.5 / by_unit.size, high + 0.5 / by_unit.size], 0, 1)
    lowest, highest = np.quantile(by_unit, shares, method="hazen")
    if share**by_unit.size > alpha and lowest < highest:
        highest = math.inf  # Even the slowest of so few runs is often below the true quantile.
    return value, (min(value, float(lowest)), max(value, float(highest)))


def uneven_quantile_bounds(
    values: Floats, unit_of: Whole, share: float, alpha: float
) -> tuple[float, Bounds]:
    """For units of any size: as many evenly spaced values as would be as telling if independent."""
    ordered = np.sort(values)
    value, sizes = float(np.quantile(ordered, share)), np.bincount(unit_of).astype(float)
    below, errors = ratio_errors(np.bincount(unit_of, values <= value).astype(float), sizes)
    size = max(1, int(effective_size(below, errors, sizes)))
    thinned = ordered[((np.arange(size) + 0.5) * len(ordered) / size).astype(int)]
    _, (low, high) = quantile_bounds(thinned[:, None], share, alpha)
    return value, (min(low, value), max(high, value))


def widened(
    value: float, noise: Bounds, deviations: Floats | None, alpha: float, is_bell: bool = False
) -> Bounds:
    """Add the spread between parameter draws to the simulation noise, each side in quadrature."""
    if deviations is None:
        return noise
    finite = np.nan_to_num(deviations, nan=1e150, posinf=1e150, neginf=-1e150)
    down, up = np.quantile(finite, [alpha / 2, 1 - alpha / 2], method="hazen")
    if is_bell:
        # A fit's errors have tails beyond the last draw, so each side is half a normal curve.
        sides = np.square([np.minimum(finite, 0.0), np.maximum(finite, 0.0)]).mean(axis=1)
        down, up = critical_value(alpha) * np.sqrt(2 * sides) * [-1, 1]
    below = math.hypot(value - noise[0], min(down, 0.0)) if down > -1e100 else math.inf
    above = math.hypot(noise[1] - value, max(up, 0.0)) if up < 1e100 else math.inf
    return value - below, value + above
