"""Put names beside points so that none covers another. Vega's own way needs a canvas."""

import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from simlab.report.formats import printable

Spot = tuple[float, float]  # Pixels from the top left.

FONT_SIZE = 12
_HEIGHT = 15
_DOT = 5
_NEAR = 10
_DISTANCES = (_NEAR, 24, 40, 58)
_ANGLES = (-35, -145, 35, 145, 0, 180, -90, 90, -65, -115, 65, 115)


@dataclass(frozen=True)
class _Box:
    left: float
    top: float
    width: float
    height: float

    def meets(self, other: "_Box") -> bool:
        return (
            -self.width < self.left - other.left < other.width
            and -self.height < self.top - other.top < other.height
        )


@dataclass(frozen=True)
class Label:
    text: str
    centre: Spot
    leader: tuple[Spot, Spot]
    """From the point to the label's edge."""


def shortened(name: str, most: int) -> str:
    """From the middle, as names in a family tend to differ at one end."""
    name, half = printable(name), (most - 1) // 2
    return name if len(name) <= most else f"{name[:half]}…{name[-half:]}"


def place(named: list[tuple[str, Spot]], points: list[Spot], size: Spot) -> list[Label]:
    """Earlier names choose first. One that finds no room is left out."""
    taken = [_Box(x - _DOT, y - _DOT, 2 * _DOT, 2 * _DOT) for x, y in set(points)]
    written: list[_Box] = []
    labels = []
    for text, spot in named:
        for box, edge in _choices(spot, _width(text)):
            fits = 0 <= box.left <= size[0] - box.width and 0 <= box.top <= size[1] - box.height
            if not fits or any(map(box.meets, taken)):
                continue
            leader = _along(spot, edge)
            if not any(step.meets(other) for step in leader for other in written):
                labels.append(
                    Label(text, (box.left + box.width / 2, box.top + _HEIGHT / 2), (spot, edge))
                )
                taken += [box, *leader]
                written.append(box)
                break
    return labels


def _choices(spot: Spot, width: float) -> Iterator[tuple[_Box, Spot]]:
    for distance in _DISTANCES:
        for angle in map(math.radians, _ANGLES):
            across, down = round(math.cos(angle), 3), round(math.sin(angle), 3)
            x, y = spot[0] + distance * across, spot[1] + distance * down
            left = x if across > 0 else x - width if across < 0 else x - width / 2
            top = y if down > 0 else y - _HEIGHT if down < 0 else y - _HEIGHT / 2
            yield _Box(left, top, width, _HEIGHT), (x, y)


def _along(start: Spot, end: Spot) -> list[_Box]:
    steps = int(math.dist(start, end) // 8)
    shares = (step / steps for step in range(1, steps))
    return [
        _Box(start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1]), 1, 1)
        for share in shares
    ]


def _width(text: str) -> float:
    """On the generous side, as the reader's font is unknown."""

    def ems(char: str) -> float:
        if char in "mwMW@%…" or unicodedata.east_asian_width(char) in "WF":
            return 1.0
        return 0.34 if char in "ijlft.,:;' /[]()-|" else 0.75 if char.isupper() else 0.58

    return FONT_SIZE * sum(map(ems, text)) + 4
