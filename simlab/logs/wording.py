"""The benchmark of real runs, as text."""

from collections.abc import Mapping

from simlab.analysis.intervals import Estimate
from simlab.logs.benchmark import Benchmark, LoggedPolicy
from simlab.logs.log import how_it_was_read
from simlab.logs.pairs import Pair
from simlab.report import verdict as words
from simlab.report.formats import (
    NOT_MEASURED,
    a_few,
    bullets,
    format_of,
    percent,
    plural,
    table,
    usd,
    with_interval,
    wrap,
)

_WORK = {
    "escapes": "escape_rate",
    "per verified": "cost_per_verified",
    "first try": "first_attempt_rate",
    "retries": "retries_per_run",
    "model calls": "model_calls_per_run",
    "tool calls": "tool_calls_per_run",
    "children": "children_per_run",
    "p50": "latency_p50",
    "p95": "latency_p95",
}
_UNPAIRED = {
    "random": "Policies with few tasks in common are compared unpaired, on your word that tasks"
    " were assigned at random.",
    "class": "Policies with few tasks in common are compared within the classes where each has two"
    " tasks or more, on your word that assignment was random within a class.",
}


def render(report: Benchmark) -> str:
    runs = sum(policy.runs for policy in report.policies.values())
    conclusion, *pairs = verdict(report)
    sections = [
        wrap(f"{a_few(report.sources)}: {plural(runs, 'run')} of {plural(report.tasks, 'task')}"),
        _headline(report.policies),
        bullets(wrap(conclusion), pairs) or wrap(conclusion),
        _work(report.policies),
        bullets("Assumptions", report.assumptions),
        bullets("How the log was read", how_it_was_read(report.left_out, report.notes)),
    ]
    return "\n\n".join(section for section in sections if section)


def _headline(policies: dict[str, LoggedPolicy]) -> str:
    rows = []
    for name, policy in policies.items():
        success, cost = policy["success_rate"], policy["cost_per_run"]
        has_success, has_cost = success.value is not None, cost.value is not None
        per_success = with_interval(policy["cost_per_success"], usd)
        rows.append(
            [
                name,
                f"{policy.runs:,}",
                with_interval(success, percent) if has_success else NOT_MEASURED,
                per_success if has_success and has_cost else NOT_MEASURED,
                usd(cost.value) if has_cost else NOT_MEASURED,
            ]
        )
    return table(["policy", "runs", "success (95%)", "per success (95%)", "per run"], rows)


def _work(policies: dict[str, LoggedPolicy]) -> str:
    shown = {
        title: metric
        for title, metric in _WORK.items()
        if any(policy[metric].value is not None for policy in policies.values())
    }
    if all(each["cost_per_verified"] == each["cost_per_success"] for each in policies.values()):
        shown.pop("per verified", None)
    rows = [
        [name, *(format_of(metric)(policy[metric].value) for metric in shown.values())]
        for name, policy in policies.items()
    ]
    return table(["policy", *shown], rows) if shown else ""


def verdict(report: Benchmark) -> list[str]:
    """The conclusion, then a sentence for each pair that bears on it."""
    first, policy = next(iter(report.policies.items()))
    if not report.pairs:
        return [_alone(first, policy, report)]
    by_names = {pair.names: pair for pair in report.pairs}
    shown = words.worth_telling(report.comparisons, first)
    sentences = [_sentence(by_names[each.policy, each.against], report) for each in shown]
    return [_conclusion(report, first), *sentences]


def _alone(name: str, policy: LoggedPolicy, report: Benchmark) -> str:
    success, cost = policy["success_rate"], policy["cost_per_run"]
    if success.value is None:
        return f"{name} has no outcomes, so it has no success rate or cost per success."
    if cost.value is None:
        return f"{name} succeeds in {with_interval(success, percent)} of runs, at an unknown cost."
    return words.alone(report)


def _conclusion(report: Benchmark, cheapest: str) -> str:
    open_pairs = [pair for pair in report.pairs if cheapest in pair.names and not pair.is_judged]
    if not open_pairs or report.winner is not None:
        return words.conclusion(report, cheapest)
    if any(pair.basis == "none" for pair in open_pairs):
        return (
            "Inconclusive: these were not run on the same tasks. Run them on the same ones or, if"
            " tasks were assigned at random or by class, say so with `--assignment`."
        )
    lacking = "outcomes" if any("success_rate" in p.unmeasured for p in open_pairs) else "costs"
    return f"No winner: cost per success can't be compared where {lacking} are not logged."


def _sentence(pair: Pair, report: Benchmark) -> str:
    comparison, (one, other) = pair.comparison, pair.names
    if pair.is_judged:
        return words.sentence(comparison, report)
    if pair.obstacle is not None:
        return f"{one} can't be set against {other}: {pair.obstacle}."
    if "success_rate" not in pair.unmeasured:
        direction = {
            "higher": "succeeds more often than",
            "lower": "succeeds less often than",
            "same": "succeeds about as often as",
            "unknown": "shows no clear difference in success from",
        }[comparison.success_direction]
        difference = comparison.success_rate_difference
        points = _signed(difference, 100, ".1f")
        is_apart = (difference.low or 0) * (difference.high or 0) > 0
        is_weak = is_apart and comparison.success_direction == "unknown"
        caveat = ", too little among several pairs" if is_weak else ""
        return f"{one} {direction} {other}: {points} points{caveat}."
    if "cost_per_run" not in pair.unmeasured:
        dollars = _signed(comparison.cost_per_run_difference, 1, ".3g")
        return f"{one} against {other}: {dollars} USD a run."
    return f"{one} can't be set against {other}: outcomes and costs are not logged for both."


def _signed(estimate: Estimate, scale: float, form: str) -> str:
    value, low, high = (
        "unbounded" if amount is None else f"{amount * scale:+{form}}"
        for amount in (estimate.value, estimate.low, estimate.high)
    )
    return f"{value} ({low} to {high})"


def bases(pairs: list[Pair], policies: Mapping[str, LoggedPolicy]) -> list[str]:
    """What the comparisons rest on, where that isn't simply the same tasks."""
    sentences = [text for basis, text in _UNPAIRED.items() if any(p.basis == basis for p in pairs)]
    partial = [
        pair
        for pair in pairs
        if pair.basis == "paired" and pair.tasks < max(policies[name].tasks for name in pair.names)
    ]
    if partial:
        fewest = min(partial, key=lambda pair: pair.tasks)
        sentences.append(
            "A pair is compared on the tasks with an outcome for both, so it may differ from the"
            f" table. The fewest are {fewest.tasks:,}, for {' and '.join(fewest.names)}."
        )
    return sentences
