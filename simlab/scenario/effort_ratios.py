"""Guesses at an effort that was never run. They are illustrative, after public benchmarks."""

import math
from dataclasses import dataclass

from simlab.plan.fakes import EFFORT_ORDER

Ends = tuple[float, float]


@dataclass(frozen=True)
class _Level:
    """What one level up adds to accuracy, and multiplies cost and steps by."""

    points: Ends
    cost: Ends
    steps: Ends = (1.15, 1.45)


_UP_TO_HIGH = _Level(points=(0.06, 0.11), cost=(1.5, 2.1))
_ABOVE_HIGH = _Level(points=(0.02, 0.04), cost=(1.5, 1.8))
_FULL_ROOM = 0.22  # Nearer than this to 0 or 100%, accuracy moves less.


class EffortChange:
    def __init__(self, start: str, end: str) -> None:
        first, last = (
            max(1, EFFORT_ORDER.index(name)) for name in (start, end)
        )  # `none` is `off`.
        high = EFFORT_ORDER.index("high")
        self._is_up = last > first
        self.levels = [
            _UP_TO_HIGH if at < high else _ABOVE_HIGH for at in range(*sorted((first, last)))
        ]

    def accuracy(self, low: float, high: float) -> Ends:
        for level in self.levels:
            least, most = level.points
            if self._is_up:
                low, high = low + least * _room(1 - low), high + most * _room(1 - high)
            else:
                low, high = low - most * _room(low), high - least * _room(high)
        return low, high

    def factors(self, *, on_steps: bool = False) -> Ends:
        """On cost, time and tokens, or else on steps."""
        ranges = [level.steps if on_steps else level.cost for level in self.levels]
        low, high = (math.prod(ends[side] for ends in ranges) for side in (0, 1))
        return (low, high) if self._is_up else (1 / high, 1 / low)


def _room(share: float) -> float:
    return min(1.0, share / _FULL_ROOM)
