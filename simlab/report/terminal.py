"""A result as text, 100 columns wide."""

from simlab.analysis.analysis import Analysis
from simlab.report.advice import LEVERS
from simlab.report.caveats import assumptions, limits_reached
from simlab.report.formats import (
    bullets,
    percent,
    plural,
    seconds,
    size_of,
    table,
    usd,
    verbatim,
    with_interval,
    wrap,
)
from simlab.report.sections import capacity, children, routing, trajectories
from simlab.report.verdict import verdict


def render(analysis: Analysis) -> str:
    scenario = analysis.scenario
    conclusion, *pairs = verdict(analysis)
    sections = [
        wrap(f"{scenario.name}: {size_of(scenario)}, seed {scenario.seed}")
        + (f"\n{wrap(scenario.spec.description)}" if scenario.spec.description else ""),
        _benchmark(analysis),
        bullets(wrap(conclusion), pairs) or wrap(conclusion),
        _spend(analysis),
        *(section(analysis) for section in (routing, children, trajectories, capacity)),
        _failures(analysis),
        bullets("Limits that ended many runs", limits_reached(analysis)),
        bullets("Invariants", _invariants(analysis)),
        *map(verbatim, analysis.tracebacks.values()),
        bullets("Assumptions", assumptions(analysis)),
    ]
    return "\n\n".join(section for section in sections if section)


def _benchmark(analysis: Analysis) -> str:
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
    return table(list(columns), [list(row) for row in zip(*columns.values(), strict=True)])


def _spend(analysis: Analysis) -> str:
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
    return "Work, and shares of the spend\n" + table(header, rows)


def _failures(analysis: Analysis) -> str:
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
    return bullets("Failed runs, by class and most common cause", lines)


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
