"""Plots with two axes, drawn by Vega-Lite as static SVG, once for a desk and once for a phone."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

lazy import vl_convert  # Starts a JavaScript engine: half a second, and 60 MB.

from simlab.report.charts import labels, palette
from simlab.report.charts.palette import Key

Spec = dict[str, Any]
Size = tuple[int, int]

WIDE: Size = (790, 340)
NARROW: Size = (280, 300)

_CONFIG = {
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "view": {"stroke": None},
    "aria": False,
    "axis": {
        "labelFontSize": labels.FONT_SIZE,
        "labelColor": "#52606d",
        "labelOverlap": "greedy",
        "labelSeparation": 10,
        "titleFontSize": 13,
        "titleFontWeight": "normal",
        "titleColor": palette.INK,
        "titlePadding": 10,
        "gridColor": "#e9edf1",
        "domainColor": palette.PALE,
        "tickColor": palette.PALE,
    },
}


@dataclass(frozen=True)
class Plot:
    wide: str
    narrow: str
    legend: list[Key]
    summary: str
    """For those who can't see it."""


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    is_log: bool = False

    @staticmethod
    def around(values: Iterable[float], ends: Iterable[float | None], metric: str) -> Scale:
        """Intervals that dwarf the values are cut, or they would squash the rest."""
        kept, is_rate = list(values), metric == "success_rate"
        least, most = min(kept), max(kept)
        is_log = not is_rate and 0 < 12 * least < most
        floor, ceiling = least / 3 if is_log else 0.0, 1.0 if is_rate else most * 3
        kept += [min(max(end, floor), ceiling) for end in ends if end is not None]
        low, high = min(kept), max(kept)
        if is_log:
            room = (high / low) ** 0.07
            return Scale(low / room, high * room, True)
        room = max(0.09 * (high - low), 0.02 * high) or 1.0
        return Scale(max(0.0, low - room), min(1.0, high + room) if is_rate else high + room)

    def share(self, value: float) -> float:
        if self.is_log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def value(self, share: float) -> float:
        if self.is_log:
            return self.low * math.pow(self.high / self.low, share)
        return self.low + share * (self.high - self.low)

    def cut(self, low: float | None, high: float | None) -> tuple[float, float]:
        """An interval within the plot. An unbounded end runs to the edge."""
        return max(self.low, low or 0.0), self.high if high is None else min(self.high, high)

    def channel(self, field: str, title: str, axis: Spec) -> Spec:
        kind = "log" if self.is_log else "linear"
        scale = {"type": kind, "domain": [self.low, self.high], "nice": False, "zero": False}
        title += " (log scale)" * self.is_log
        return {
            "field": field,
            "type": "quantitative",
            "scale": scale,
            "axis": {"title": title} | axis,
        }


def axis_for(metric: str, scale: Scale) -> Spec:
    if not scale.is_log:  # Vega finds the number of digits that these ticks need.
        return {"format": "%" if metric == "success_rate" else "$,f", "tickCount": 6}
    powers = range(math.floor(math.log10(scale.low)), math.ceil(math.log10(scale.high)))
    steps = (1, 2, 5) if len(powers) < 5 else (1,)
    digits = "inrange(datum.value, [0.1, 0.9]) ? '$.2f' : '$,.9~r'"
    return {
        "values": [step * 10.0**power for power in powers for step in steps],
        "labelExpr": f"format(datum.value, {digits})",
    }


def layer(mark: str, rows: list[Spec], encoding: Spec | None = None, **style: Any) -> Spec:
    """Rows have `x` and `y`. They may have `x2`, `y2`, `text` and a `colour`."""
    fields = rows[0].keys() if rows else ()
    channels: Spec = {name: {"field": name} for name in ("x2", "y2", "text") if name in fields}
    if "colour" in fields:
        channels["color"] = {"field": "colour", "type": "nominal", "scale": None}
    return {
        "data": {"values": rows},
        "mark": {"type": mark, **style},
        "encoding": channels | (encoding or {}),
    }


def plot(
    layers_at: Callable[[Size], list[Spec]],
    x: Spec,
    y: Spec,
    legend: list[Key],
    summary: str,
    is_crowded: bool = False,
) -> Plot:
    def draw(width: int, height: int) -> str:
        size = width, height * 3 // 2 if is_crowded else height
        spec = {
            "width": size[0],
            "height": size[1],
            "config": _CONFIG,
            "encoding": {"x": x, "y": y},
            "layer": [each for each in layers_at(size) if each["data"]["values"]],
        }
        return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])

    return Plot(draw(*WIDE), draw(*NARROW), legend, summary)
