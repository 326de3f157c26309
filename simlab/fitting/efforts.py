"""Efforts that were never logged, as guesses from the nearest one that was."""

from dataclasses import replace

from simlab.fitting.amounts import Amount
from simlab.fitting.attempts import LoggedRoute
from simlab.fitting.estimates import RouteEstimate
from simlab.fitting.values import Value
from simlab.plan.fakes import EFFORT_ORDER
from simlab.scenario.effort_ratios import EffortChange
from simlab.scenario.errors import ScenarioError

UNSTATED_EFFORT = "medium"


def with_efforts(logged: list[RouteEstimate], wanted: list[str]) -> list[RouteEstimate]:
    """`logged` are one model's routes."""
    model = logged[0].route.model
    if logged[0].route.effort is None:
        logged = [replace(logged[0], route=LoggedRoute(model, UNSTATED_EFFORT))]
    ranked = {str(each.route.effort).lower(): each for each in logged}
    ranked = {effort: each for effort, each in ranked.items() if effort in EFFORT_ORDER}
    if not ranked:
        raise ScenarioError(
            f"can't add efforts to `{model}`: none of its logged ones is {', '.join(EFFORT_ORDER)}"
        )
    added = []
    for end in (effort for effort in wanted if effort not in ranked):
        changes = [(EffortChange(start, end), base) for start, base in ranked.items()]
        change, base = min(changes, key=lambda pair: len(pair[0].levels))
        amounts = {name: _amount(name, amount, change) for name, amount in base.amounts.items()}
        accuracies = [
            _guess(value, *change.accuracy(*(value.between or (value.value, value.value))))
            for value in base.accuracies
        ]
        route = LoggedRoute(model, end)
        added.append(RouteEstimate(route, accuracies, amounts, None, base.is_unmatched))
    return logged + added


def _amount(name: str, logged: Amount, change: EffortChange) -> Amount:
    low, high = change.factors(on_steps=name == "tool_calls")
    return Amount(
        [_guess(mean, mean.value * low, mean.value * high) for mean in logged.means],
        replace(logged.sigma, size=0),
        replace(logged.per_difficulty, size=0),
        logged.on_retry and replace(logged.on_retry, size=0),
    )


def _guess(logged: Value, low: float, high: float) -> Value:
    """It keeps the logged value's errors, so that the two move together."""
    if logged.range:
        low, high = low * logged.range[0] / logged.value, high * logged.range[1] / logged.value
        high = min(high, 1.0) if logged.is_probability else high
    return replace(logged, size=0, range=None, between=(min(low, high), max(low, high)))
