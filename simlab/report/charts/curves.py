"""A metric against a swept setting, with a line and a band for each policy."""

import json
import math
from statistics import median

from simlab.analysis.intervals import Estimate
from simlab.report.charts import labels, palette, vega
from simlab.report.charts.palette import Key
from simlab.report.charts.vega import Plot, Scale, Spec, layer
from simlab.report.figures import Curves

# So that lines differ in black and white too.
_DASHES: list[list[int]] = [[], [7, 3], [2, 3], [9, 3, 2, 3]]


def plot(curves: Curves) -> Plot | None:
    known = [each for line in curves.lines.values() for each in line if each.value is not None]
    if not known:
        return None
    ends = (end for each in known for end in (each.low, each.high))
    y = Scale.around((each.value or 0.0 for each in known), ends, curves.metric)
    is_numeric = curves.positions is not None
    places = curves.positions or [*map(float, range(len(curves.labels)))]
    x = _across(places, is_numeric)

    leading = _leading(curves)
    rest = [name for name in curves.lines if name not in leading]
    faint = [
        {"x": at, "y": each.value, "line": name}
        for name in rest
        for at, each in zip(places, curves.lines[name], strict=True)
    ]
    back = [layer("line", faint, {"detail": {"field": "line"}}, color=palette.PALE, strokeWidth=1)]
    front, legend = [], []
    for index, (name, colour) in enumerate(zip(leading, palette.SERIES, strict=False)):
        # Settings that aren't numbers have nothing between them: points side by side, and no line.
        aside = 0.0 if is_numeric else (index - (len(leading) - 1) / 2) * 0.09
        dots, band = _rows(curves.lines[name], [at + aside for at in places], y)
        dashes = _DASHES[index % len(_DASHES)]
        if is_numeric:
            back.append(layer("area", band, color=colour, opacity=0.14))
            front.append(layer("line", dots, color=colour, strokeDash=dashes))
        front.append(layer("rule", band, color=colour, opacity=0.3 if is_numeric else 1))
        front.append(layer("circle", dots, color=colour, size=36 if is_numeric else 70, opacity=1))
        legend.append(
            Key(name, colour, "line" if is_numeric else "dot", " ".join(map(str, dashes)))
        )
    evens = [at for at in curves.break_evens if is_numeric and x.low <= at <= x.high]
    upright = [{"x": at, "y": y.low, "y2": y.high} for at in evens]
    back.append(layer("rule", upright, color=palette.INK))
    legend += [Key(f"{len(rest)} more", palette.PALE, "line")] * bool(rest)
    legend += [Key("break-even", palette.INK, "tick")] * bool(evens)

    # Ticks read as the user typed them.
    typed = json.dumps([labels.shortened(label, 24) for label in curves.labels])
    ticks: Spec = {
        "values": sorted(places),
        "labelExpr": f"{typed}[indexof({places}, datum.value)]",
    }
    if not is_numeric:
        is_tight = len(places) * max(map(len, curves.labels)) > 36
        ticks |= {"labelAngle": -40 if is_tight else 0, "labelOverlap": False, "grid": False}
    title = curves.metric.replace("_", " ").capitalize()
    return vega.plot(
        lambda _: back + front,
        x.channel("x", labels.shortened(curves.setting, 44), ticks),
        y.channel("y", title, vega.axis_for(curves.metric, y)),
        legend,
        f"{title} against {curves.setting}, as in the table.",
    )


def _rows(line: list[Estimate], places: list[float], y: Scale) -> tuple[list[Spec], list[Spec]]:
    """The values and their intervals. An undefined one leaves a gap."""
    dots, band = [], []
    for at, each in zip(places, line, strict=True):
        low, high = (None, None) if each.value is None else y.cut(each.low, each.high)
        dots.append({"x": at, "y": each.value})
        band.append({"x": at, "y": low, "y2": high})
    return dots, band


def _across(places: list[float], is_numeric: bool) -> Scale:
    low, high = min(places), max(places)
    if is_numeric and 0 < 16 * low <= high and median(places) <= high / 4:
        return Scale(low / 1.1, high * 1.1, is_log=True)
    room = (0.02 * (high - low) if is_numeric else 0.5) or 1.0
    return Scale(low - room, high + room)


def _leading(curves: Curves) -> list[str]:
    """The lines that get a colour: first those that lead somewhere along the sweep."""
    sign = -1 if curves.metric == "success_rate" else 1
    ranks: dict[str, list[int]] = {name: [] for name in curves.lines}
    for at_one_value in zip(*curves.lines.values(), strict=True):
        scores = (math.inf if each.value is None else sign * each.value for each in at_one_value)
        for rank, (_, name) in enumerate(sorted(zip(scores, curves.lines, strict=True))):
            ranks[name].append(rank)
    best = sorted(ranks, key=lambda name: sorted(ranks[name]))[: len(palette.SERIES)]
    return [name for name in curves.lines if name in best]
