"""The verdict in plain words."""

from collections.abc import Mapping
from typing import Protocol

from simlab.analysis.analysis import Analysis
from simlab.analysis.compare import Comparison
from simlab.analysis.intervals import Estimate
from simlab.report.formats import percent, plural, usd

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
    # The first policy is usually today's, so whatever beats it outright is news.
    first = next(iter(analysis.policies))
    gains = [p for p in pairs if p.against == first and p.verdict == "better" and p not in told]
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
    text = (
        f"{name} costs {usd(cost.value)} per success, 95% interval {usd(cost.low)} to"
        f" {usd(cost.high)}, and succeeds in {percent(policy['success_rate'].value)} of runs."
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
        others = ", ".join(level[:3]) + (" and others" if len(level) > 3 else "")
        return f"No winner: {cheapest} is not clearly cheaper per success than {others}."
    ahead = [pair.against for pair in against_cheapest if pair.verdict == "trade_off"]
    if not ahead:
        return f"No winner yet: {cheapest} is cheapest per success, but may succeed less often."
    strongest = max(ahead, key=lambda name: policies[name]["success_rate"].value or 0)
    return f"A trade-off: {cheapest} is cheapest per success, and {strongest} succeeds more often."


def _hundredths(share: float | None, decimals: int) -> str:
    return "unbounded" if share is None else f"{round(share * 100, decimals) + 0.0:.{decimals}f}"


def _saving(change: Estimate) -> tuple[str, str]:
    ends = [None if end is None else -end for end in (change.high, change.value, change.low)]
    narrow = change.high is not None and change.low is not None and change.high - change.low < 0.03
    low, value, high = (_hundredths(end, 1 if narrow else 0) for end in ends)
    return f"{value}%", f"95% interval {low} to {high}"


def _signed(estimate: Estimate) -> str:
    ends = (estimate.low, estimate.high)
    return " to ".join("unbounded" if end is None else f"{end * 100:+.0f}" for end in ends)


def _success(pair: Comparison) -> str:
    difference = pair.success_rate_difference
    value = difference.value or 0.0
    points = _hundredths(abs(value), 1 if abs(value) < 0.03 else 0)
    if pair.verdict == "trade_off" or pair.success_direction == "lower":
        return f"for {points} points less success"
    if pair.success_direction == "higher":
        return f"with {points} points more success"
    if pair.success_direction == "same":
        return "with about the same success"
    ends = f"{_hundredths(difference.low, 1)} to {_hundredths(difference.high, 1)}"
    is_apart = (difference.low or 0) * (difference.high or 0) > 0
    caveat = ", too little among several pairs" if is_apart else ""
    return f"with no clear difference in success ({ends} points{caveat})"


def sentence(pair: Comparison, analysis: Standings, volume: float | None = None) -> str:
    change, label = pair.cost_per_success_change, pair.verdict.replace("_", "-")
    if change.value is None:
        return f"{pair.against} never succeeded, so its cost can't be set against {pair.policy}'s."
    saving, interval = _saving(change)
    if pair.is_confounded:
        return (
            f"{pair.policy} against {pair.against} is only a range:"
            f" {_signed(change)}% in cost per success, and"
            f" {_signed(pair.success_rate_difference)} points of success: inconclusive."
        )
    if pair.cost_direction == "same":
        cost = f"costs the same per success as {pair.against}, within {analysis.margin * 100:g}%"
    elif pair.cost_direction == "lower":
        cost = f"is {saving} cheaper per success than {pair.against}, {interval}"
    else:
        cost = f"looks {saving} cheaper per success than {pair.against}, {interval}"
        if change.high is not None and change.high < 0:
            cost += f" (too little among {len(analysis.comparisons)} pairs)"
    text = f"{pair.policy} {cost}, {_success(pair)}: {label}."
    if volume:
        spend = (pair.cost_per_run_difference.value or 0) * volume
        solved = (pair.success_rate_difference.value or 0) * volume
        text += (
            f" At {plural(volume, 'task')} a month it spends {usd(abs(spend))} a month"
            f" {'more' if spend > 0 else 'less'}, and solves {abs(solved):,.0f}"
            f" {'fewer' if solved < 0 else 'more'}."
        )
    return text
