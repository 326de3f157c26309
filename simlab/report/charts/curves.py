"""A metric against a swept setting, with a line and a band for each policy."""

import json
import math
from statistics import median

from simlab.analysis.intervals import Estimate
from simlab.report.charts import labels, palette, vega
from simlab.report.charts.palette import Key
from simlab.report.charts.vega import Plot, Scale, Spec, layer
from simlab.report.figures import Curves
from simlab.report.formats import format_of, percent, seconds

# So that lines differ in black and white too.
_DASHES: list[list[int]] = [[], [7, 3], [2, 3], [9, 3, 2, 3]]
_BAD_RATES = ("escape_rate", "handoff_rate", "misrouting_rate")


def plot(curves: Curves) -> Plot | None:
    known = [each for line in curves.lines.values() for each in line if each.value is not None]
    if not known:
        return None
    ends = (end for each in known for end in (each.low, each.high))
    y = Scale.around((each.value or 0.0 for each in known), ends, curves.metric)
    is_numeric = curves.positions is not None and all(map(math.isfinite, curves.positions))
    places = (is_numeric and curves.positions) or [*map(float, range(len(curves.labels)))]
    x = _across(places, is_numeric)

    def rows(line: list[Estimate], name: str = "") -> list[Spec]:
        return [
            {"x": place, "y": each.value, "line": name}
            for place, each in zip(places, line, strict=True)
        ]

    leading = _leading(curves)
    rest = [name for name in curves.lines if name not in leading]
    faint = [row for name in rest for row in rows(curves.lines[name], name)]
    bands, lines = (
        [],
        [layer("line", faint, {"detail": {"field": "line"}}, color=palette.PALE, strokeWidth=1)],
    )
    legend = []
    for index, (name, colour) in enumerate(zip(leading, palette.SERIES, strict=False)):
        line, dashes = curves.lines[name], _DASHES[index % len(_DASHES)]
        spans = [
            (None, None) if each.value is None else y.cut(each.low, each.high) for each in line
        ]
        band = [
            {"x": at, "y": low, "y2": high} for at, (low, high) in zip(places, spans, strict=True)
        ]
        if is_numeric and len(places) > 1:
            bands.append(layer("area", band, color=colour, opacity=0.14))
            lines.append(layer("line", rows(line), color=colour, strokeDash=dashes))
        else:
            bands.append(layer("rule", band, color=colour, strokeWidth=2, opacity=0.6))
        lines.append(
            layer("circle", rows(line), color=colour, size=36 if is_numeric else 80, opacity=1)
        )
        legend.append(
            Key(name, colour, "line" if is_numeric else "dot", " ".join(map(str, dashes)))
        )
    evens = [at for at in curves.break_evens if is_numeric and x.low <= at <= x.high]
    upright = [{"x": at, "y": y.low, "y2": y.high} for at in evens]
    bands.append(layer("rule", upright, color=palette.INK))
    legend += [Key(f"{len(rest)} more", palette.PALE, "line")] * bool(rest)
    legend += [Key("break-even", palette.INK, "tick")] * bool(evens)

    # Ticks read as the user typed them.
    typed = json.dumps([labels.shortened(label, 24) for label in curves.labels])
    ticks: Spec = {
        "values": sorted(places),
        "labelExpr": f"{typed}[indexof({places}, datum.value)]",
    }
    if not is_numeric:
        ticks |= {"labelAngle": -40, "labelOverlap": False}
    unit = ", seconds" if format_of(curves.metric) is seconds else ""
    title = curves.metric.replace("_", " ").capitalize() + unit
    return vega.plot(
        lambda _: bands + lines,
        x.channel("x", labels.shortened(curves.setting, 44), ticks),
        y.channel("y", title, vega.axis_for(curves.metric, y)),
        legend,
        f"{title} against {curves.setting}, as in the table.",
    )


def _across(places: list[float], is_numeric: bool) -> Scale:
    low, high = min(places), max(places)
    if is_numeric and 0 < 16 * low <= high and median(places) <= high / 4:
        return Scale(low / 1.1, high * 1.1, is_log=True)
    room = (0.02 * (high - low) if is_numeric else 0.5) or 1.0
    return Scale(low - room, high + room)


def _leading(curves: Curves) -> list[str]:
    """The lines that get a colour: first those that lead somewhere along the sweep."""
    is_rate = format_of(curves.metric) is percent and curves.metric not in _BAD_RATES
    sign = -1 if is_rate or curves.metric.startswith("throughput") else 1
    ranks: dict[str, list[int]] = {name: [] for name in curves.lines}
    for at_one_value in zip(*curves.lines.values(), strict=True):
        scores = (math.inf if each.value is None else sign * each.value for each in at_one_value)
        for rank, (_, name) in enumerate(sorted(zip(scores, curves.lines, strict=True))):
            ranks[name].append(rank)
    best = sorted(ranks, key=lambda name: sorted(ranks[name]))[: len(palette.SERIES)]
    return [name for name in curves.lines if name in best]
