"""The sections that every report has, and their order."""

from simlab.analysis.analysis import Analysis
from simlab.report import caveats, features, verdict
from simlab.report.advice import LEVERS
from simlab.report.blocks import Bullets, Code, Section, Table, Text
from simlab.report.figures import Findings
from simlab.report.formats import percent, plural, seconds, size_of, usd, with_interval


def size(analysis: Analysis) -> str:
    return f"{size_of(analysis.scenario)}, seed {analysis.scenario.seed}"


def conclusion(analysis: Analysis) -> Section:
    first, *pairs = verdict.verdict(analysis)
    return Section("Verdict", [Text(first), Bullets(pairs)])


def found(findings: Findings) -> Section:
    first, *others = findings.sentences or [""]
    return Section(findings.title, [Text(first), Bullets(others), Code(findings.snippet or "")])


def benchmark(analysis: Analysis) -> Section:
    policies = analysis.policies.values()
    columns = {
        "policy": list(analysis.policies),
        "success (95%)": [with_interval(each["success_rate"], percent) for each in policies],
        "per success (95%)": [with_interval(each["cost_per_success"], usd) for each in policies],
    }
    if any(each["escape_rate"].value for each in policies):
        columns["escapes"] = [percent(each["escape_rate"].value) for each in policies]
        columns["per verified"] = [usd(each["cost_per_verified"].value) for each in policies]
    columns["per run"] = [usd(each["cost_per_run"].value) for each in policies]
    columns["p95"] = [seconds(each["latency_p95"].value) for each in policies]
    return Section("Benchmark", [Table.of_columns(columns)])


def details(analysis: Analysis) -> list[Section]:
    """All that follows the verdict and the benchmark."""
    sections = [
        spend(analysis),
        *features.sections(analysis),
        failures(analysis),
        *warnings(analysis),
        assumptions(analysis),
    ]
    return [section for section in sections if section]


def spend(analysis: Analysis) -> Section:
    policies = analysis.policies
    spenders = next(iter(policies.values())).cost_by_call
    paid_for = [name for name in spenders if any(p.cost_by_call[name] for p in policies.values())]
    rows = []
    for name, policy in policies.items():
        total = policy["cost_per_run"].value or 1.0
        wasted = policy.cost_by_outcome["failed"] + policy.cost_by_outcome["escaped"]
        shares = [*(policy.cost_by_call[spender] for spender in paid_for), wasted]
        rows.append(
            [
                name,
                percent(policy["first_attempt_rate"].value),
                f"{policy['model_calls_per_run'].value:.1f}",
                seconds(policy["latency_p50"].value),
                *(f"{amount / total:.0%}" for amount in shares),
            ]
        )
    header = ["policy", "first try", "calls", "p50", *paid_for, "on failures"]
    return Section("Work, and shares of the spend", [Table(header, rows)])


def failures(analysis: Analysis) -> Section:
    lines = []
    for failure_class, lever in LEVERS.items():
        shares = [
            f"{name} {percent(policy.failure_classes[failure_class] / policy.runs)}"
            + (
                ""
                if failure_class == "reasoning"
                else f" ({next(iter(policy.causes[failure_class]))})"
            )
            for name, policy in analysis.policies.items()
            if failure_class in policy.failure_classes
        ]
        if shares:
            lines.append(f"{failure_class}: {', '.join(shares)}. Lever: {lever}.")
    return Section("Failed runs, by class and most common cause", [Bullets(lines)])


def warnings(analysis: Analysis) -> list[Section]:
    return [
        Section("Limits that ended many runs", [Bullets(caveats.limits_reached(analysis))]),
        Section("Invariants", [Bullets(_invariants(analysis))]),
        Section("Where the agent broke", [*map(Code, analysis.tracebacks.values())]),
    ]


def assumptions(analysis: Analysis) -> Section:
    return Section("Assumptions", [Bullets(caveats.assumptions(analysis))])


def _invariants(analysis: Analysis) -> list[str]:
    policies = analysis.policies
    lines = [
        f"{name} broke {invariant} in {plural(count, 'run')} ({percent(count / policy.runs)})."
        for name, policy in policies.items()
        for invariant, count in policy.violations.items()
    ]
    if lines:
        lines.append("To see one: simlab replay SCENARIO --policy NAME --first INVARIANT")
    first, *others = policies.values()
    idle = [name for name in first.not_exercised if all(name in p.not_exercised for p in others)]
    return (lines or ["None was broken."]) + (
        [f"Never exercised: {', '.join(idle)}."] if idle else []
    )
