"""Where a gap changes sign between two simulated values of a setting."""

import math
from dataclasses import dataclass
from statistics import median

lazy from scipy.interpolate import PchipInterpolator

from simlab.analysis.intervals import Estimate
from simlab.study.gaps import Gap
from simlab.study.scales import Scale

ROUNDS = 4
_FINEST = 1 / 400  # Of the range that was tried.


@dataclass(frozen=True)
class Crossing:
    """The gap is clearly below 0 at `start` and clearly above at `end`, whichever is larger.

    The interval's ends are values that were simulated, at which the gap's own 95% interval is off
    zero. So it holds however the gap bends or jumps; interpolation only says where to look.
    """

    gaps: dict[float, Gap]
    start: float
    end: float
    scale: Scale

    def estimate(self) -> Estimate:
        path = self._path()
        before, after = self._edges(path)
        low, high = sorted((path[before], path[after]))
        value = self.scale.rounded(self._root("value", low, high), (high - low) / 3)
        return Estimate(min(max(value, low), high), low, high)

    def worth_trying(self, finished_rounds: int) -> list[float]:
        """Values just outside where the interval's ends are expected to be."""
        path = self._path()
        before, after = self._edges(path)
        sides = [(path[before], path[before + 1]), (path[after], path[after - 1])]
        roots = [self._root("high", *sides[0]), self._root("low", *sides[1])]
        finest = 0.5 if self.scale.is_whole else (max(self.gaps) - min(self.gaps)) * _FINEST
        pad = max(abs(roots[1] - roots[0]) / 8, finest)
        wanted = set()
        for (clear, unclear), root in zip(sides, roots, strict=True):
            if abs(root - clear) > 2 * pad:
                wanted.add(self.scale.rounded(root + math.copysign(pad, clear - root), pad))
                if finished_rounds >= 2:  # Guessing has failed twice, as it does at a jump.
                    wanted.add(self.scale.rounded((clear + unclear) / 2, pad))
        return sorted(wanted - self.gaps.keys())

    def _path(self) -> list[float]:
        low, high = sorted((self.start, self.end))
        return sorted((at for at in self.gaps if low <= at <= high), reverse=self.start > self.end)

    def _edges(self, path: list[float]) -> tuple[int, int]:
        """The last of the clear values that the path opens with, and the first that close it."""
        signs = [self.gaps[at].sign() for at in path]
        before = min(index for index, sign in enumerate(signs) if sign >= 0) - 1
        return before, max(index for index, sign in enumerate(signs) if sign <= 0) + 1

    def _root(self, part: str, one: float, other: float) -> float:
        low, high = sorted((one, other))
        heights = {at: getattr(self.gaps[at], part) for at in sorted(self.gaps)}
        finite = {at: height for at, height in heights.items() if math.isfinite(height)}
        if low not in finite or high not in finite:
            return (low + high) / 2
        roots = PchipInterpolator([*finite], [*finite.values()]).roots(extrapolate=False)
        return float(median([root for root in roots if low <= root <= high] or [(low + high) / 2]))
