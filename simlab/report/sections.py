"""The sections that every report has, and their order."""

import re
from collections.abc import Callable

from simlab.analysis.analysis import Analysis
from simlab.report import caveats, features, verdict
from simlab.report.advice import LEVERS
from simlab.report.blocks import Block, Bullets, Code, Section, Table, Text
from simlab.report.formats import (
    NOT_MEASURED,
    a_few,
    percent,
    plural,
    seconds,
    size_of,
    usd,
    with_interval,
)

_FOLDER_IN_TRACEBACK = re.compile(r'(?<=File ")(?:[^"\n]*site-packages|[^"\n]*)[/\\]')


def size(analysis: Analysis) -> str:
    return f"{size_of(analysis.scenario)}, seed {analysis.scenario.seed}"


def details(analysis: Analysis) -> list[Section]:
    """All that follows the verdict and the benchmark."""
    sections = [
        work(analysis),
        spend(analysis),
        failures(analysis),
        *features.sections(analysis),
        *warnings(analysis),
        assumptions(analysis),
    ]
    return [section for section in sections if section]


def conclusion(analysis: Analysis) -> Section:
    first, *pairs = verdict.verdict(analysis)
    return Section("Verdict", [Text(first), Bullets(pairs)])


def alarm(analysis: Analysis) -> str:
    """A verdict on cost says nothing of a refund that was paid twice. Empty if all is well."""
    names = [name for name, policy in analysis.policies.items() if policy.violations]
    return f"{a_few(names)} broke an invariant, which the verdict doesn't weigh." if names else ""


def _values(analysis: Analysis, metric: str) -> list[float | None]:
    return [policy[metric].value for policy in analysis.policies.values()]


def _measured(analysis: Analysis, metric: str, show: Callable[[float], str]) -> list[str]:
    """For metrics that are undefined only where a fitted log had nothing to say."""
    return [NOT_MEASURED if value is None else show(value) for value in _values(analysis, metric)]


def benchmark(analysis: Analysis) -> Section:
    policies, escapes = analysis.policies.values(), _values(analysis, "escape_rate")
    columns = {
        "policy": list(analysis.policies),
        "success (95%)": [with_interval(each["success_rate"], percent) for each in policies],
        "per success (95%)": [with_interval(each["cost_per_success"], usd) for each in policies],
    }
    note = "Costs include the runs that failed. A success passed the check"
    note += (
        ", but nobody measured how often that is wrong." if None in escapes else " and is right."
    )
    if any(escapes) or None in escapes:
        columns["escapes"] = _measured(analysis, "escape_rate", percent)
        note += " An escape passed the check but is wrong."
    if any(escapes):
        columns["per verified"] = [*map(usd, _values(analysis, "cost_per_verified"))]
        note += " Production would count it as verified."
    columns["per run"] = [*map(usd, _values(analysis, "cost_per_run"))]
    columns["p95"] = _measured(analysis, "latency_p95", seconds)
    note += " One run in twenty takes longer than p95."
    return Section("Benchmark", [Table.of_columns(columns)], note)


def work(analysis: Analysis) -> Section:
    shown: dict[str, tuple[str, Callable[[float], str]]] = {
        "first try": ("first_attempt_rate", percent),
        "retries": ("retries_per_run", "{:,.2f}".format),
        "model calls": ("model_calls_per_run", "{:,.1f}".format),
        "tool calls": ("tool_calls_per_run", "{:,.1f}".format),
        "handed off": ("handoff_rate", percent),
        "p50": ("latency_p50", seconds),
    }
    columns = {
        title: _measured(analysis, metric, show)
        for title, (metric, show) in shown.items()
        if metric == "first_attempt_rate" or any(_values(analysis, metric))
    }
    table = Table.of_columns({"policy": list(analysis.policies)} | columns)
    note = "First try is success with no retry, and p50 the median time. Counts are means."
    return Section("Work per run", [table], note)


def paid_for(analysis: Analysis) -> list[str]:
    policies = analysis.policies.values()
    spenders = dict.fromkeys(name for policy in policies for name in policy.cost_by_call)
    return [name for name in spenders if any(each.cost_by_call.get(name) for each in policies)]


def spend(analysis: Analysis) -> Section:
    spenders, rows = paid_for(analysis), []
    for name, policy in analysis.policies.items():
        total = policy["cost_per_run"].value or 1.0
        wasted = policy.cost_by_outcome["failed"] + policy.cost_by_outcome["escaped"]
        amounts = [*(policy.cost_by_call.get(spender, 0.0) for spender in spenders), wasted]
        rows.append([name, *(percent(amount / total) for amount in amounts)])
    table = Table(["policy", *spenders, "on failures"], rows)
    note = "Cost a run, by what was paid for. The share on failures bought no right answer."
    return Section("Where the money goes", [table] if spenders else [], note)


def failure_classes(analysis: Analysis) -> list[str]:
    policies = analysis.policies.values()
    return [name for name in LEVERS if any(name in each.failure_classes for each in policies)]


def failures(analysis: Analysis) -> Section:
    classes = failure_classes(analysis)
    rows = [
        [name, *(percent(policy.failure_classes.get(each, 0) / policy.runs) for each in classes)]
        for name, policy in analysis.policies.items()
    ]
    levers = [f"{each}{_causes(analysis, each)}. Lever: {LEVERS[each]}." for each in classes]
    parts: list[Block] = [Table(["policy", *classes], rows if classes else []), Bullets(levers)]
    note = "Shares of all runs, by the earliest cause that a run never recovered from."
    return Section("Why runs fail", parts, note)


def _causes(analysis: Analysis, failure_class: str) -> str:
    """The most common in each policy."""
    by_cause: dict[str, list[str]] = {}
    for name, policy in analysis.policies.items():
        if failure_class in policy.causes:
            by_cause.setdefault(next(iter(policy.causes[failure_class])), []).append(name)
    if len(by_cause) == 1:
        return f", most often {next(iter(by_cause))}"
    return ", most often " + "; ".join(f"{why} in {a_few(who)}" for why, who in by_cause.items())


def warnings(analysis: Analysis) -> list[Section]:
    # Reports get forwarded, so the folders of this machine stay out of them.
    tracebacks = [Code(_FOLDER_IN_TRACEBACK.sub("", each)) for each in analysis.tracebacks.values()]
    return [
        Section("Limits that ended many runs", [Bullets(caveats.limits_reached(analysis))]),
        Section("Invariants", [Bullets(_invariants(analysis))], "Rules that no loop should break."),
        Section("Where the agent broke", tracebacks),
    ]


def assumptions(analysis: Analysis) -> Section:
    note = "The figures are simulated, and only as good as these."
    return Section("Assumptions", [Bullets(caveats.assumptions(analysis))], note)


def _invariants(analysis: Analysis) -> list[str]:
    policies = analysis.policies
    lines = [
        f"{name} broke {invariant} in {plural(count, 'run')} ({percent(count / policy.runs)})."
        for name, policy in policies.items()
        for invariant, count in policy.violations.items()
    ]
    if lines and not analysis.runs.served:
        lines.append("To see one: simlab replay SCENARIO --policy NAME --first INVARIANT")
    first, *others = policies.values()
    idle = [name for name in first.not_exercised if all(name in p.not_exercised for p in others)]
    return (lines or ["None was broken."]) + (
        [f"Never exercised: {', '.join(idle)}."] if idle else []
    )
