"""Settings given as `{between: [low, high]}`, and their parameter draws."""

import hashlib
import random
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from simlab.scenario.document import dotted
from simlab.scenario.errors import KeyPath, SettingError

DRAWS = 100


@dataclass(frozen=True)
class Unsure:
    """Both ends as typed, and how far between them this draw lies."""

    low: Any
    high: Any
    position: float
    error: float = 0.0  # Of a fit, on top.
    is_typed: bool = True

    def __str__(self) -> str:
        return f"between {self.low} and {self.high}"


def stable_key(*parts: object) -> int:
    """56 bits that depend on the names alone, in any process and on any machine."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=7).digest(), "big")


@lru_cache(maxsize=4096)
def _positions(seed: int, path: KeyPath, units: int) -> list[float]:
    """One draw in each hundredth of the range. The first `units` are evenly spread too."""
    generator = random.Random(stable_key(seed, dotted(path)))
    first = {int((unit + 0.5) * DRAWS / units) for unit in range(units)}
    order = sorted(range(DRAWS), key=lambda stratum: (stratum not in first, generator.random()))
    return [(stratum + 0.5) / DRAWS for stratum in order]


def find_unsure(data: Any, path: KeyPath = ()) -> dict[KeyPath, Unsure]:
    """Every unsure setting, at its midpoint."""
    if isinstance(data, dict) and "between" in data:
        ends = data["between"]
        if len(data) > 1 or not isinstance(ends, list) or len(ends) != 2:
            raise SettingError(path, "write an unsure setting as `{between: [low, high]}`")
        return {path: Unsure(ends[0], ends[1], 0.5)}
    found: dict[KeyPath, Unsure] = {}
    for key, item in data.items() if isinstance(data, dict) else enumerate(data):
        if isinstance(item, dict | list):
            found |= find_unsure(item, (*path, key))
    return found


def at_draw(
    unsure: dict[KeyPath, Unsure], seed: int, units: int, draw: int
) -> dict[KeyPath, Unsure]:
    return {
        path: Unsure(setting.low, setting.high, _positions(seed, path, min(units, DRAWS))[draw])
        for path, setting in unsure.items()
    }


def substitute(data: Any, values: dict[KeyPath, Unsure]) -> Any:
    for path, value in values.items():
        data = _replace(data, path, value)
    return data


def _replace(node: Any, path: KeyPath, value: Unsure) -> Any:
    if not path:
        return value
    copy = node.copy()
    copy[path[0]] = _replace(node[path[0]], path[1:], value)
    return copy
