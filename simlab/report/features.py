"""The parts of a report that only some scenarios have."""

from collections.abc import Callable, Mapping

from simlab.analysis.analysis import Analysis
from simlab.analysis.intervals import Estimate
from simlab.report.blocks import Bullets, Section, Table
from simlab.report.formats import number, percent, seconds, signed_with_interval, usd, with_interval

_Show = Callable[[Estimate], str]


def sections(analysis: Analysis) -> list[Section]:
    return [section(analysis) for section in (_routing, _children, _trajectories, _capacity)]


def _metric_table(
    analysis: Analysis, title: str, columns: Mapping[str, tuple[str, _Show]], note: str
) -> Section:
    """Of the policies for which the first metric is defined."""
    first = next(iter(columns.values()))[0]
    rows = [
        [name, *(show(policy[metric]) for metric, show in columns.values())]
        for name, policy in analysis.policies.items()
        if policy[first].value is not None
    ]
    return Section(title, [Table(["policy", *columns], rows)], note)


def _trajectories(analysis: Analysis) -> Section:
    titles = ("Mean@K", "Pass@K", "Vote@K", "Heavy-Mean@N", "Heavy-Pass@N")
    metrics = ("mean_at_k", "pass_at_k", "vote_at_k", "heavy_mean", "heavy_pass")

    def show(estimate: Estimate) -> str:
        return percent(estimate.value)

    columns = {title: (metric, show) for title, metric in zip(titles, metrics, strict=True)}
    note = (
        "Of K parallel trajectories: the share that are right, whether any is, and whether their"
        " vote is. Of N deliberations over them: the share that are right, and whether any is."
    )
    return _metric_table(analysis, "Trajectories", columns, note)


def _capacity(analysis: Analysis) -> Section:
    columns: dict[str, tuple[str, _Show]] = {
        "successes a minute": ("throughput_per_minute", lambda each: with_interval(each, number)),
        "queued": ("queue_mean", lambda each: with_interval(each, seconds)),
        "mean latency": ("latency_mean", lambda each: with_interval(each, seconds)),
        "429s a run": ("throttled_per_run", lambda each: number(each.value)),
    }
    note = "Runs compete for the same rate limits and pools. A 429 is a request that was refused."
    return _metric_table(analysis, "Shared capacity (95% intervals)", columns, note)


def _routing(analysis: Analysis) -> Section:
    lines = []
    for name, policy in analysis.policies.items():
        if policy.regret is not None:
            cost = signed_with_interval(policy.regret.cost_per_success_change, "%")
            success = signed_with_interval(policy.regret.success_rate_difference, " points")
            lines.append(
                f"{name} misroutes {percent(policy['misrouting_rate'].value)}."
                f" Against a perfect, free router: cost per success {cost}, success {success}."
            )
        if policy.router_failures:
            lines.append(
                f"{name}'s router failed {policy.router_failures:,} times; the route stayed."
            )
    return Section("Routing", [Bullets(lines)], "What the router's mistakes and fees cost.")


def _children(analysis: Analysis) -> Section:
    groups = [
        (name, group) for name, policy in analysis.policies.items() for group in policy.spawns
    ]
    rows = [
        [
            name,
            each.role,
            each.complexity,
            each.route or "none",
            f"{each.per_run:.1f}",
            usd(each.cost_per_run),
            percent(each.right_rate),
        ]
        for name, each in groups
    ]
    header = ["policy", "role", "complexity", "route", "a run", "cost a run", "right"]
    notes = [
        f"{name} ran the trivial {each.role} on {each.route}, for {usd(each.cost_per_run)} a run;"
        " give it a route under subagent_defaults."
        for name, each in groups
        if each.is_overserved
    ]
    return Section(
        "Children",
        [Table(header, rows, text_columns=4), Bullets(notes)],
        "Sub-agents, by role and route.",
    )
