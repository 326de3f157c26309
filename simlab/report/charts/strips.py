"""Charts with a row for each name. The page lays them out, so long names fold on any screen."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import cycle

from simlab.analysis.analysis import Analysis
from simlab.report import sections
from simlab.report.advice import LEVERS
from simlab.report.charts import palette
from simlab.report.charts.palette import Key
from simlab.report.figures import Tornado
from simlab.report.formats import percent, signed, usd


@dataclass(frozen=True)
class Bar:
    """Lengths are shares of the strip. It hangs from `top`, as a share of the height."""

    start: float
    end: float
    colour: str
    tip: str = ""
    top: float = 0.0
    bottom: float = 1.0


@dataclass(frozen=True)
class Strip:
    label: str
    bars: list[Bar]
    figure: str = ""
    rules: list[tuple[float, str]] = field(default_factory=list)
    """Thin upright lines: where, and in what colour."""


@dataclass(frozen=True)
class Strips:
    rows: list[Strip]
    legend: list[Key]
    ticks: list[tuple[float, str]] = field(default_factory=list)
    is_tall: bool = False


def _stacked(
    amounts: dict[str, list[float]], legend: list[Key], show: Callable[[float], str]
) -> Strips:
    longest = max(map(sum, amounts.values())) or 1.0
    rows = []
    for name, parts in amounts.items():
        bars, start = [], 0.0
        for key, amount in zip(legend, parts, strict=True):
            end = start + amount / longest
            bars += [Bar(start, end, key.colour, f"{key.label}: {show(amount)}")] * (amount > 0)
            start = end
        rows.append(Strip(name, bars, show(sum(parts))))
    return Strips(rows, legend)


def spend(analysis: Analysis, names: list[str]) -> Strips:
    spenders = sections.paid_for(analysis)
    amounts = {
        name: [analysis.policies[name].cost_by_call.get(each, 0.0) for each in spenders]
        for name in names
    }
    return _stacked(amounts, [*map(Key, spenders, cycle(palette.SPENDERS))], usd)


def failures(analysis: Analysis, names: list[str]) -> Strips:
    classes, colours = (
        sections.failure_classes(analysis),
        dict(zip(LEVERS, palette.FAILURES, strict=True)),
    )
    policies = {name: analysis.policies[name] for name in names}
    shares = {
        name: [policy.failure_classes.get(each, 0) / policy.runs for each in classes]
        for name, policy in policies.items()
    }
    return _stacked(shares, [Key(each, colours[each]) for each in classes], percent)


def tornado(figure: Tornado) -> Strips:
    ends = [0.0, figure.baseline, *(end for s in figure.swings for end in (s.at_low, s.at_high))]
    least, most = min(ends), max(ends)

    def at(change: float) -> float:
        return 0.04 + 0.92 * (change - least) / (most - least or 1)

    base, rows = at(figure.baseline), []
    for swing in figure.swings:
        halves = [
            (swing.at_low, swing.low_label, palette.SKY, 0.0),
            (swing.at_high, swing.high_label, palette.ORANGE, 0.5),
        ]
        bars = [
            Bar(
                min(base, at(end)),
                max(base, at(end)),
                colour,
                f"{label}: {signed(end)}",
                top,
                top + 0.5,
            )
            for end, label, colour, top in halves
        ]
        label = f"{swing.setting}, {swing.low_label} to {swing.high_label}"
        rules = [(base, palette.INK), (at(0.0), palette.RED)]
        rows.append(Strip(label, bars, "flips" * swing.flips, rules))
    legend = [
        Key("low end", palette.SKY),
        Key("high end", palette.ORANGE),
        Key(f"as written, {signed(figure.baseline)}", palette.INK, "tick"),
        Key("same cost as the rival", palette.RED, "tick"),
    ]
    far_ends = [end for end in (least, most) if abs(at(end) - at(0.0)) > 0.14]
    ticks = [(at(0.0), "0"), *((at(end), signed(end)) for end in far_ends)]
    return Strips(rows, legend, ticks, is_tall=True)
