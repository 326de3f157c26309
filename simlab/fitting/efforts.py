"""Efforts that were never logged, from published ratios between effort levels."""

import math
from dataclasses import replace

from simlab.fitting.amounts import Amount
from simlab.fitting.values import Value
from simlab.plan.fakes import EFFORT_ORDER

UNSTATED_EFFORT = "medium"

# For one level up: points of accuracy, and the factors on cost and on steps.
_UP_TO_HIGH = ((0.06, 0.11), (1.5, 2.1), (1.15, 1.45))
_ABOVE_HIGH = ((0.02, 0.04), (1.5, 1.8), (1.15, 1.45))
_FULL_ROOM = 0.22  # Nearer than this to 0 or 100%, accuracy moves less.


def _ratios(start: str, end: str) -> list[tuple[tuple[float, float], ...]]:
    """`none` and `off` are one level."""
    low, high = sorted(max(1, EFFORT_ORDER.index(name)) for name in (start, end))
    return [
        _UP_TO_HIGH if at < EFFORT_ORDER.index("high") else _ABOVE_HIGH for at in range(low, high)
    ]


def _is_up(start: str, end: str) -> bool:
    return EFFORT_ORDER.index(end) > EFFORT_ORDER.index(start)


def nearest_effort(logged: list[str], wanted: str) -> str:
    return min(logged, key=lambda effort: len(_ratios(effort, wanted)))


def accuracy_at(logged: Value, start: str, end: str) -> Value:
    ends = list(logged.between or (logged.value, logged.value))
    for points, _, _ in _ratios(start, end):
        if _is_up(start, end):
            ends = [x + p * min(1, (1 - x) / _FULL_ROOM) for x, p in zip(ends, points, strict=True)]
        else:
            ends = [x - p * min(1, x / _FULL_ROOM) for x, p in zip(ends, points[::-1], strict=True)]
    return _guess(logged, *ends)


def amount_at(name: str, logged: Amount, start: str, end: str) -> Amount:
    ranges = [steps if name == "tool_calls" else cost for _, cost, steps in _ratios(start, end)]
    factors = [math.prod(each[side] for each in ranges) for side in (0, 1)]
    low, high = factors if _is_up(start, end) else [1 / factor for factor in reversed(factors)]
    return Amount(
        [_guess(mean, mean.value * low, mean.value * high) for mean in logged.means],
        replace(logged.sigma, size=0),
        replace(logged.per_difficulty, size=0),
        logged.on_retry and replace(logged.on_retry, size=0),
    )


def _guess(logged: Value, low: float, high: float) -> Value:
    """It keeps the logged value's errors, so that the two move together."""
    if logged.range:
        low, high = low * logged.range[0] / logged.value, high * logged.range[1] / logged.value
        high = min(high, 1.0) if logged.is_probability else high
    return replace(logged, size=0, range=None, between=(min(low, high), max(low, high)))
