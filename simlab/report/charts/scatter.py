"""Success against cost: of a scenario's policies, and of a search's candidates."""

import math
from dataclasses import dataclass
from itertools import chain

from simlab.analysis.analysis import Analysis
from simlab.report.charts import labels, palette, vega
from simlab.report.charts.palette import Key
from simlab.report.charts.vega import Plot, Scale, Size, Spec, layer
from simlab.report.figures import Candidate, Frontier
from simlab.report.formats import plural, seconds

_MOST_NAMES = 40
_FAST_TO_SLOW = ("#56b4e9", "#0072b2", "#1b2a5c")


@dataclass(frozen=True)
class _Point:
    name: str
    cost: float
    success: float
    colour: str


def frontier_of(analysis: Analysis) -> list[str]:
    """From the cheapest: the policies that no other beats on both counts, by their estimates."""
    figures = [
        (cost, -(policy["success_rate"].value or 0.0), name)
        for name, policy in analysis.policies.items()
        if (cost := policy["cost_per_success"].value) is not None
    ]
    kept: list[tuple[float, float, str]] = []
    for each in sorted(figures):
        if not kept or each[1] < kept[-1][1] or each[:2] == kept[-1][:2]:
            kept.append(each)
    return [name for *_, name in kept]


def by_merit(analysis: Analysis) -> list[str]:
    """The frontier, then the rest from the cheapest."""

    def cost(name: str) -> float:
        value = analysis.policies[name]["cost_per_success"].value
        return math.inf if value is None else value

    return list(dict.fromkeys([*frontier_of(analysis), *sorted(analysis.policies, key=cost)]))


def policies(analysis: Analysis) -> Plot | None:
    """Of those that ever succeeded, if any did."""
    frontier, points, costs, rates = frontier_of(analysis), [], [], []
    for name in by_merit(analysis):
        cost, rate = (analysis.policies[name][key] for key in ("cost_per_success", "success_rate"))
        if cost.value is not None and rate.value is not None:
            colour = palette.BLUE if name in frontier else palette.GREY
            points.append(_Point(name, cost.value, rate.value, colour))
            costs.append((cost.low, cost.high))
            rates.append((rate.low, rate.high))
    if not points:
        return None
    x = Scale.around((p.cost for p in points), chain(*costs), "cost_per_success")
    y = Scale.around((p.success for p in points), chain(*rates), "success_rate")
    whole: list[Spec] = []
    cut: list[Spec] = []
    for point, cost_ends, rate_ends in zip(points, costs, rates, strict=True):
        (left, right), (bottom, top) = x.cut(*cost_ends), y.cut(*rate_ends)
        across = {"x": left, "x2": right, "y": point.success, "y2": point.success}
        upright = {"x": point.cost, "x2": point.cost, "y": bottom, "y2": top}
        (whole if (left, right) == cost_ends else cut).append(across | {"colour": point.colour})
        whole.append(upright | {"colour": point.colour})
    steps = [{"x": each.cost, "y": each.success} for each in points[: len(frontier)]]
    behind = [
        layer(
            "line",
            steps,
            interpolate="step-after",
            color=palette.SKY,
            strokeWidth=1.5,
            strokeDash=[5, 4],
        ),
        layer("rule", whole, strokeWidth=1.5, opacity=max(0.2, min(0.8, 12 / len(points)))),
        layer("rule", cut, strokeWidth=1.5, strokeDash=[2, 3]),
    ]
    legend = [Key("on the frontier", palette.BLUE, "dot")]
    legend += [Key("behind it", palette.GREY, "dot")] * (len(points) > len(frontier))
    legend += [Key("95% interval", palette.GREY, "line")]
    legend += [Key("interval runs off the chart", palette.GREY, "line", "2 3")] * bool(cut)
    winners = [each for each in points if each.name == analysis.winner]
    return _scatter(points, winners, x, y, behind, legend)


def candidates(figure: Frontier) -> Plot | None:
    drawn = [c for c in figure.candidates if math.isfinite(c.cost_per_success + c.success_rate)]
    if not drawn:
        return None
    best = [each for each in drawn if each.is_on_frontier]
    times = sorted(each.latency_p95 for each in best if 0 < each.latency_p95 < math.inf)
    limits = sorted({times[math.ceil(len(times) * third / 3) - 1] for third in (1, 2, 3) if times})
    bands = dict(zip(limits, _FAST_TO_SLOW, strict=False))

    def point(each: Candidate) -> _Point:
        hues = (hue for limit, hue in bands.items() if each.latency_p95 <= limit)
        colour = next(hues, palette.GREY) if each.is_on_frontier else palette.PALE
        return _Point(each.label, each.cost_per_success, each.success_rate, colour)

    points = [*map(point, sorted(drawn, key=lambda each: not each.is_winner))]
    x = Scale.around((each.cost for each in points), [], "cost_per_success")
    y = Scale.around((each.success for each in points), [], "success_rate")
    keys = [Key(f"frontier, p95 up to {seconds(at)}", hue, "dot") for at, hue in bands.items()]
    keys += [Key("frontier", palette.GREY, "dot"), Key("off the frontier", palette.PALE, "dot")]
    legend = [key for key in keys if any(each.colour == key.colour for each in points)]
    return _scatter(points, points[: sum(each.is_winner for each in drawn)], x, y, [], legend)


def _scatter(
    points: list[_Point],
    winners: list[_Point],
    x: Scale,
    y: Scale,
    behind: list[Spec],
    legend: list[Key],
) -> Plot:
    named = points[:_MOST_NAMES]

    def rows(some: list[_Point]) -> list[Spec]:
        return [{"x": each.cost, "y": each.success, "colour": each.colour} for each in some[::-1]]

    def layers_at(size: Size) -> list[Spec]:
        def spot(point: _Point) -> labels.Spot:
            return x.share(point.cost) * size[0], (1 - y.share(point.success)) * size[1]

        def at(pixel: labels.Spot, suffix: str = "") -> Spec:
            return {
                f"x{suffix}": x.value(pixel[0] / size[0]),
                f"y{suffix}": y.value(1 - pixel[1] / size[1]),
            }

        longest = 56 if size[0] == vega.WIDE[0] else 22
        names = [(labels.shortened(each.name, longest), spot(each)) for each in named]
        placed = labels.place(names, [*map(spot, points)], size)
        leads = [at(each.leader[0]) | at(each.leader[1], "2") for each in placed]
        texts = [at(each.anchor) | {"text": each.text, "align": each.align} for each in placed]
        rings = [row | {"colour": palette.ORANGE} for row in rows(winners)]
        return [
            *behind,
            layer("rule", leads, color=palette.INK, strokeWidth=0.7),
            layer(
                "circle",
                rows(points),
                size=90 if len(points) < 20 else 55,
                opacity=1,
                stroke="white",
                strokeWidth=1,
            ),
            layer("point", rings, size=240, strokeWidth=2.5, opacity=1),
            layer(
                "text",
                texts,
                fontSize=labels.FONT_SIZE,
                color=palette.INK,
                align={"expr": "datum.align"},
            ),
        ]

    return vega.plot(
        layers_at,
        x.channel("x", "Cost per success", vega.axis_for("cost_per_success", x)),
        y.channel("y", "Success rate", vega.axis_for("success_rate", y)),
        [Key("winner", palette.ORANGE, "ring")] * bool(winners) + legend,
        f"Success against cost per success: {plural(len(points), 'point')}, as in the table.",
        is_crowded=len(named) > 12,
    )
