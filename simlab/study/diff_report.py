"""The comparison of two saved results, as text."""

import textwrap
from typing import Any

from simlab.report import formats
from simlab.report.formats import listed, signed_with_interval
from simlab.study.changes import PolicyChange
from simlab.study.grid import label_of
lazy from simlab.study.diffs import Diff

_MOST_SETTINGS = 30
_LONGEST_VALUE = 120


def render(diff: Diff) -> str:
    rows = [row for name, change in diff.policies.items() for row in _rows(name, change)]
    header = ["policy", "metric", "before", "after", "change (95%)"]
    own = {key: each for key, each in diff.settings.items() if not key.startswith("uncertainty.")}
    settings = ["uncertainty: see --json"] * (own != diff.settings) + _described(own) or [
        "Nothing."
    ]
    if len(settings) > _MOST_SETTINGS:
        settings[_MOST_SETTINGS:] = [f"{len(settings) - _MOST_SETTINGS:,} more; see --json."]
    sections = [
        formats.headed(conclusions(diff)),
        formats.table(header, rows, text_columns=2) if rows else "",
        formats.bullets("Changed in the scenario", settings),
        formats.bullets("Changed versions", _described(diff.versions)),
        formats.bullets("Method", diff.notes),
    ]
    return "\n\n".join(filter(None, sections))


def conclusions(diff: Diff) -> list[str]:
    """The main finding first."""
    phrases = {
        "worse": "Worse",
        "better": "Better",
        "trade_off": "A trade-off between cost per success and success",
        "inconclusive": "Inconclusive",
        "equivalent": f"The same within {diff.margin * 100:g}%",
    }
    groups = (
        f"{phrase}: {listed(names)}."
        for verdict, phrase in phrases.items()
        if (names := [name for name, each in diff.policies.items() if each.verdict == verdict])
    )
    sentences = [" ".join(groups) or "The two results have no policy in common."]
    if diff.leaves_out_draws:
        sentences.append(
            "That allows for simulation noise only, not for the unsure or fitted settings. To allow"
            " for those, run before and after as two policies of one scenario."
        )
    sentences += [_sentence(name, change) for name, change in diff.policies.items()]
    sentences += [f"Only after: {listed(diff.added)}."] if diff.added else []
    return sentences + ([f"Only before: {listed(diff.removed)}."] if diff.removed else [])


def _sentence(name: str, change: PolicyChange) -> str:
    if change.before == change.after:
        return f"{name} gave exactly the same figures."
    cost, success = (
        {
            "lower": f"{what} fell",
            "higher": f"{what} rose",
            "same": f"{what} stayed within the margin",
            "unknown": f"{what} shows no clear change",
        }[direction]
        for what, direction in (
            ("cost per success", change.cost_direction),
            ("success", change.success_direction),
        )
    )
    return f"{name}: {cost}, and {success}."


def _rows(name: str, change: PolicyChange) -> list[list[str]]:
    def points(metric: str) -> str:
        return signed_with_interval(change.differences[metric], " points")

    def amounts(metric: str, show: Any) -> str:
        value, low, high = (
            "unbounded" if at is None else "+-"[at < 0] + show(abs(round(at, 9)))
            for at in vars(change.differences[metric]).values()
        )
        return f"{value} ({low} to {high})"

    cost = signed_with_interval(change.cost_per_success_change, "%")
    shown: list[tuple[str, str, Any, str]] = [
        ("per success", "cost_per_success", formats.usd, cost),
        ("success", "success_rate", formats.percent, points("success_rate")),
    ]
    escapes = change.before["escape_rate"].value or change.after["escape_rate"].value
    if escapes and "escape_rate" in change.differences:
        shown.append(("escapes", "escape_rate", formats.percent, points("escape_rate")))
    for title, metric, show in (
        ("per run", "cost_per_run", formats.usd),
        ("p95", "latency_p95", formats.seconds),
    ):
        if metric in change.differences:
            shown.append((title, metric, show, amounts(metric, show)))
    return [
        [
            "" if index else name,
            title,
            show(change.before[metric].value),
            show(change.after[metric].value),
            text,
        ]
        for index, (title, metric, show, text) in enumerate(shown)
    ]


def _described(changes: dict[str, dict[str, Any]]) -> list[str]:
    def side(change: dict[str, Any], which: str) -> str:
        text = label_of(change[which]) if which in change else "left out"
        return textwrap.shorten(text, _LONGEST_VALUE, placeholder=" ...")

    return [
        f"{key}: {side(each, 'before')} -> {side(each, 'after')}" for key, each in changes.items()
    ]
