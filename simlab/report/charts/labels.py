"""Put names beside points so that none covers another. Vega's own way needs a canvas."""

import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from simlab.report.formats import printable

Spot = tuple[float, float]  # Pixels from the top left.

FONT_SIZE = 12
_HEIGHT = 15
_DOT = 4
_CLEARING = 11
_DISTANCES = (18, 30, 44, 60, 80)
_ANGLES = (-145, 35, -35, 145, -115, 65, -65, 115, -165, 15, -15, 165)  # Off the interval bars.


@dataclass(frozen=True)
class _Box:
    left: float
    top: float
    width: float
    height: float

    def meets(self, other: _Box) -> bool:
        return (
            -self.width < self.left - other.left < other.width
            and -self.height < self.top - other.top < other.height
        )


@dataclass(frozen=True)
class Label:
    text: str
    anchor: Spot
    align: str
    """Which end of the text is at the anchor."""
    leader: tuple[Spot, Spot]
    """From the point to the label's edge."""


def shortened(name: str, most: int) -> str:
    """From the middle, as names in a family tend to differ at one end."""
    name, half = printable(name), (most - 1) // 2
    return name if len(name) <= most else f"{name[:half]}…{name[-half:]}"


def place(named: list[tuple[str, Spot]], points: list[Spot], size: Spot) -> list[Label]:
    """Earlier names choose first. One that finds no room is left out.

    A label keeps well clear of other points, and its leader crosses nothing, so that it can't be
    read as another point's.
    """
    clearings = {spot: _around(spot, _CLEARING) for spot in points}
    taken: list[_Box] = []
    labels = []
    for text, spot in named:
        others = [other for other in clearings if math.dist(other, spot) > _DOT]
        no_label = [*taken, *(clearings[other] for other in others)]
        near = (other for other in others if math.dist(other, spot) < _DISTANCES[-1] + _DOT)
        no_leader = [*taken, *(_around(other, _DOT) for other in near)]
        for box, edge in _choices(spot, _width(text)):
            fits = 0 <= box.left <= size[0] - box.width and -_HEIGHT <= box.top <= size[1] - _HEIGHT
            if not fits or any(map(box.meets, no_label)):
                continue
            leader = _along(spot, edge)
            if not any(step.meets(other) for step in leader for other in no_leader):
                align, gap = ("left", 1) if edge[0] > spot[0] else ("right", -1)
                labels.append(
                    Label(text, (edge[0] + gap, box.top + _HEIGHT / 2), align, (spot, edge))
                )
                taken += [box, *leader]
                break
    return labels


def _around(spot: Spot, reach: float) -> _Box:
    return _Box(spot[0] - reach, spot[1] - reach, 2 * reach, 2 * reach)


def _choices(spot: Spot, width: float) -> Iterator[tuple[_Box, Spot]]:
    for distance in _DISTANCES:
        for angle in map(math.radians, _ANGLES):
            across, down = math.cos(angle), math.sin(angle)
            x, y = spot[0] + distance * across, spot[1] + distance * down
            left = x if across > 0 else x - width
            top = y - _HEIGHT / 2 + down * _HEIGHT / 2
            yield _Box(left, top, width, _HEIGHT), (x, y)


def _along(start: Spot, end: Spot) -> list[_Box]:
    steps = int(math.dist(start, end) // 6)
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
        return 0.34 if char in "ijlft.,:;' /[]()-|" else 0.75 if char.isupper() else 0.56

    return FONT_SIZE * sum(map(ems, text)) + 2
