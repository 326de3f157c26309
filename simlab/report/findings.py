"""A study's findings as sections: its conclusion, and the numbers behind each figure."""

import math
from collections.abc import Callable

from simlab.report.blocks import Bullets, Code, Section, Table, Text
from simlab.report.figures import Curves, Findings, Frontier, Tornado
from simlab.report.formats import format_of, percent, seconds, signed, usd, with_interval


def conclusion(findings: Findings) -> Section:
    first, *others = findings.sentences
    return Section(findings.title, [Text(first), Bullets(others), Code(findings.snippet or "")])


def numbers(figure: Curves | Tornado | Frontier) -> Section:
    match figure:
        case Curves():
            return _of_curves(figure)
        case Tornado():
            return _of_tornado(figure)
        case Frontier():
            return _of_frontier(figure)


def _of_curves(curves: Curves) -> Section:
    show = format_of(curves.metric)
    rows = [
        [name, *(with_interval(each, show) for each in line)] for name, line in curves.lines.items()
    ]
    note = f"At each value of {curves.setting}, with 95% intervals."
    return Section(curves.title, [Table(["policy", *curves.labels], rows)], note)


def _of_tornado(tornado: Tornado) -> Section:
    rows = [
        [
            swing.setting,
            f"{swing.low_label} to {swing.high_label}",
            signed(swing.at_low),
            signed(swing.at_high),
            "yes" if swing.flips else "no",
        ]
        for swing in tornado.swings
    ]
    table = Table(["setting", "range", "at low", "at high", "clearly flips"], rows, text_columns=2)
    note = (
        "The leader's cost per success against its best rival's, as each setting moves alone."
        f" As written it is {signed(tornado.baseline)}; below zero, the leader is cheaper."
    )
    return Section(tornado.title, [table], note)


def _of_frontier(frontier: Frontier) -> Section:
    def cell(value: float, show: Callable[[float | None], str]) -> str:
        return show(value if math.isfinite(value) else None)

    rows = [
        [
            each.label + ("" if each.is_on_frontier else " (off the frontier)"),
            cell(each.success_rate, percent),
            cell(each.cost_per_success, usd),
            cell(each.latency_p95, seconds),
        ]
        for each in frontier.candidates
    ]
    note = (
        "No candidate beats one on the frontier in cost, success and latency at once."
        " These are estimates without intervals, so small gaps may be noise."
    )
    header = [f"changes to {frontier.first}", "success", "per success", "p95"]
    return Section(frontier.title, [Table(header, rows)], note)
