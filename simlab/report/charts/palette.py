"""Colours that stay apart under colour blindness: Okabe and Ito's set, and Paul Tol's muted one."""

from dataclasses import dataclass

BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
SKY, PINK, INK, GREY, PALE = "#56b4e9", "#cc79a7", "#1c2733", "#7b8794", "#c3cbd4"

STEEL = "#9dbdd6"

SERIES = (BLUE, ORANGE, GREEN, PINK, SKY, RED, INK)
FAILURES = (BLUE, INK, SKY, RED, ORANGE)
SPENDERS = (
    "#88ccee",
    "#332288",
    "#44aa99",
    "#ddcc77",
    "#cc6677",
    "#117733",
    "#aa4499",
    "#999933",
    "#882255",
)


@dataclass(frozen=True)
class Key:
    """One entry of a legend. `shape` is box, dot, ring, tick or line."""

    label: str
    colour: str
    shape: str = "box"
    dashes: str = ""
