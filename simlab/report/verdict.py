"""The verdict in plain words."""

from collections.abc import Mapping
from typing import Protocol

from simlab.analysis.analysis import Analysis
from simlab.analysis.compare import Comparison
from simlab.analysis.intervals import Estimate
from simlab.report.formats import BOUNDLESS, a_few, percent, plural, usd

_ALL_PAIRS_UP_TO = 6
_MOST_SENTENCES = 8
_MOST_GAINS = 3


class _Metrics(Protocol):
    def __getitem__(self, metric: str) -> Estimate: ...


class Standings(Protocol):
    """Of simulated runs, or of logged ones."""

    @property
    def policies(self) -> Mapping[str, _Metrics]: ...
    @property
    def comparisons(self) -> list[Comparison]: ...
    @property
    def margin(self) -> float: ...
    @property
    def winner(self) -> str | None: ...


def verdict(analysis: Analysis) -> list[str]:
    """The conclusion, then a sentence for each pair that bears on it."""
    pairs, volume = analysis.comparisons, analysis.scenario.spec.workload.volume
    if not pairs:
        return [alone(analysis, volume)]
    cheapest = pairs[0].policy
    told = worth_telling(pairs, cheapest)
    # The first policy is usually today's, so whatever beats it, or yet may, is news.
    first = next(iter(analysis.policies))
    others = [pair for pair in pairs if pair.against == first and pair not in told]
    gains = [pair for news in ("better", "inconclusive") for pair in others if pair.verdict == news]
    sentences = (sentence(pair, analysis, volume) for pair in told + gains[:_MOST_GAINS])
    return [conclusion(analysis, cheapest), *sentences]


def worth_telling(pairs: list[Comparison], cheapest: str) -> list[Comparison]:
    if len(pairs) <= _ALL_PAIRS_UP_TO:
        return pairs
    return [pair for pair in pairs if cheapest in (pair.policy, pair.against)][:_MOST_SENTENCES]


def alone(analysis: Standings, volume: float | None = None) -> str:
    ((name, policy),) = analysis.policies.items()
    cost = policy["cost_per_success"]
    if cost.value is None:
        return f"{name} never succeeded, so it has no cost per success."
    interval = "unbounded" if cost.high is None else f"{usd(cost.low)} to {usd(cost.high)}"
    text = (
        f"{name} costs {usd(cost.value)} per success, 95% interval {interval},"
        f" and succeeds in {percent(policy['success_rate'].value)} of runs."
    )
    if volume:
        spend = (policy["cost_per_run"].value or 0) * volume
        text += f" At {plural(volume, 'task')} a month, that is {usd(spend)} a month."
    return text


def conclusion(analysis: Standings, cheapest: str) -> str:
    policies = analysis.policies
    if policies[cheapest]["cost_per_success"].value is None:
        return "No policy ever succeeded."
    if analysis.winner is not None:
        return f"{analysis.winner} is the best policy here."
    against_cheapest = [pair for pair in analysis.comparisons if pair.policy == cheapest]
    if any(pair.is_confounded for pair in against_cheapest):
        return "Inconclusive: these models were measured on different tasks."
    if all(pair.verdict == "equivalent" for pair in analysis.comparisons):
        return f"No winner: the policies are equivalent within {analysis.margin * 100:g}%."
    level = [pair.against for pair in against_cheapest if pair.cost_direction != "lower"]
    # In a log, the order may turn on the tasks that a pair has in common.
    level += [pair.policy for pair in analysis.comparisons if pair.against == cheapest]
    if level:
        return f"No winner: {cheapest} is not clearly cheaper per success than {a_few(level)}."
    ahead = [pair.against for pair in against_cheapest if pair.verdict == "trade_off"]
    if not ahead:
        return f"No winner yet: {cheapest} is cheapest per success, but may succeed less often."
    strongest = max(ahead, key=lambda name: policies[name]["success_rate"].value or 0)
    return f"A trade-off: {cheapest} is cheapest per success, and {strongest} succeeds more often."


def _hundredths(share: float, decimals: int) -> str:
    return "unbounded" if abs(share) > BOUNDLESS else f"{share * 100:z.{decimals}f}"


def _range(estimate: Estimate) -> str:
    return " to ".join(
        "unbounded" if abs(end) > BOUNDLESS else f"{end * 100:+.0f}" for end in estimate.bounds
    )


def _cost(pair: Comparison, analysis: Standings) -> str:
    if pair.cost_direction == "same":
        return f"costs the same per success as {pair.against}, within {analysis.margin * 100:g}%"
    saving = -pair.cost_per_success_change
    low, high = saving.bounds
    value, least, most = (
        _hundredths(each, 1 if high - low < 0.03 else 0) for each in (saving.value or 0, low, high)
    )
    interval = f"95% interval {least} to {most}"
    cheaper = f"{value}% cheaper per success than {pair.against}, {interval}"
    if pair.cost_direction == "lower":
        return f"is {cheaper}"
    if float(value) == 0:
        return f"looks level with {pair.against} per success, {interval}% cheaper"
    return f"looks {cheaper}" + f" (too little among {len(analysis.comparisons)} pairs)" * (low > 0)


def _success_differs(pair: Comparison) -> bool:
    return pair.verdict == "trade_off" or pair.success_direction in ("lower", "higher")


def _success(pair: Comparison) -> str:
    difference = pair.success_rate_difference
    value, (low, high) = difference.value or 0.0, difference.bounds
    if _success_differs(pair):
        points = percent(abs(value), "") if abs(value) < 0.03 else _hundredths(abs(value), 0)
        joint, side = ("for", "less") if value < 0 else ("with", "more")
        return f"{joint} {points} points {side} success"
    if pair.success_direction == "same":
        return "with about the same success"
    ends = f"{_hundredths(low, 1)} to {_hundredths(high, 1)}"
    caveat = ", too little among several pairs" if low * high > 0 else ""
    return f"with no clear difference in success ({ends} points{caveat})"


def _monthly(pair: Comparison, volume: float) -> str:
    """Only of gaps that are more than noise."""
    spend = (pair.cost_per_run_difference.value or 0) * volume
    solved = (pair.success_rate_difference.value or 0) * volume
    low, high = pair.cost_per_run_difference.bounds
    clauses = []
    if low > 0 or high < 0:
        clauses.append(f"spends {usd(abs(spend))} a month {'more' if spend > 0 else 'less'}")
    if _success_differs(pair):
        clauses.append(f"solves {abs(solved):,.0f} {'fewer' if solved < 0 else 'more'}")
    return f" At {plural(volume, 'task')} a month it {', and '.join(clauses)}." if clauses else ""


def sentence(pair: Comparison, analysis: Standings, volume: float | None = None) -> str:
    change, label = pair.cost_per_success_change, pair.verdict.replace("_", "-")
    if change.value is None:
        return f"{pair.against} never succeeded, so its cost can't be set against {pair.policy}'s."
    if pair.is_confounded:
        return (
            f"{pair.policy} against {pair.against} is only a range:"
            f" {_range(change)}% in cost per success, and"
            f" {_range(pair.success_rate_difference)} points of success: inconclusive."
        )
    text = f"{pair.policy} {_cost(pair, analysis)}, {_success(pair)}: {label}."
    return text + _monthly(pair, volume) if volume else text
