"""The difference between two policies in one cell, and when it counts as more than noise."""

import math
from dataclasses import dataclass
from typing import Any

from simlab.analysis.intervals import ALPHA, Estimate, critical_value

Cell = dict[str, Any]
"""What `simlab run --json` prints for one scenario, and its number of `units`."""


@dataclass(frozen=True)
class Gap:
    """A paired difference and its 95% interval."""

    value: float
    low: float
    high: float
    units: float = math.inf

    def __neg__(self) -> Gap:
        return Gap(-self.value, -self.high, -self.low, self.units)

    def shifted(self, by: float) -> Gap:
        return Gap(self.value + by, self.low + by, self.high + by, self.units)

    def sign(self, looks: int = 1) -> int:
        """-1 or 1 if that is clear even among so many looks (Bonferroni), or else 0."""
        if not (self.high < 0 or self.low > 0):
            return 0
        stretch = critical_value(ALPHA / looks, self.units) / critical_value(ALPHA, self.units)
        nearer = self.high if self.value < 0 else self.low
        is_clear = math.isinf(nearer) or abs(self.value) > stretch * abs(self.value - nearer)
        return int(math.copysign(is_clear, self.value))


def cheapest(cell: Cell) -> str | None:
    """By cost per success, noise and all. None if no policy succeeded."""
    pairs = cell["comparisons"]
    name: str = pairs[0]["policy"] if pairs else next(iter(cell["policies"]))
    return name if cell["policies"][name]["cost_per_success"]["value"] is not None else None


def cost_gap(cell: Cell, policy: str, against: str) -> Gap:
    """The log of the ratio of costs per success: below 0, `policy` is cheaper."""
    pair = _pair(cell, policy, against)
    change = pair["cost_per_success_change"]
    if change["value"] is None:  # The dearer one never succeeded.
        is_clear = pair["cost_direction"] == "lower"
        gap = Gap(-math.inf, -math.inf, -math.inf if is_clear else math.inf)
    else:
        value, low, high = (
            math.log1p(part) if part > -1 else -math.inf for part in _bounded(change)
        )
        gap = Gap(value, low, high, cell["units"])
    return _seen_from(policy, pair, gap)


def success_gap(cell: Cell, policy: str, against: str) -> Gap:
    pair = _pair(cell, policy, against)
    gap = Gap(*_bounded(pair["success_rate_difference"]), cell["units"])
    return _seen_from(policy, pair, gap)


def _seen_from(policy: str, pair: dict[str, Any], gap: Gap) -> Gap:
    if pair["is_confounded"]:  # However narrow the interval, it may be the tasks' doing.
        gap = Gap(gap.value, -math.inf, math.inf)
    return gap if pair["policy"] == policy else -gap


def _bounded(estimate: dict[str, Any]) -> tuple[float, float, float]:
    return estimate["value"], *Estimate(**estimate).bounds


def _pair(cell: Cell, one: str, other: str) -> dict[str, Any]:
    pairs: list[dict[str, Any]] = cell["comparisons"]
    return next(pair for pair in pairs if {pair["policy"], pair["against"]} == {one, other})
