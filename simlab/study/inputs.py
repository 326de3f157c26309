"""Find the guesses in a scenario."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from simlab.analysis.blind_spots import routes_used
from simlab.analysis.intervals import Bounds
from simlab.result import Result
from simlab.scenario import units
from simlab.scenario.document import dotted
from simlab.scenario.errors import KeyPath
from simlab.scenario.fit_errors import FitErrors
from simlab.scenario.scenario import Scenario
from simlab.study.cells import Variant
from simlab.study.fitted_ranges import fitted_factors, fitted_level
from simlab.study.pinning import exactly, unsure_range
from simlab.study.plausible import FACTORS, GUESSES, Amount, Level, Need
from simlab.study.scales import FACTOR, Scale

_NOT_AMOUNTS = {"sigma", "per_difficulty", "on_retry", "above", "source"}


@dataclass(frozen=True)
class Input:
    """For an amount, the three numbers are multiples of what the scenario says."""

    name: str
    low: float
    guess: float
    high: float
    scale: Scale
    settings: Callable[[float], Mapping[str, Any]]

    @property
    def ends(self) -> list[float]:
        return [end for end in (self.low, self.high) if end != self.guess]


def find_inputs(written: Scenario, baseline: Result) -> list[Input]:
    """`baseline` is the result of `written`, pinned. What no run can meet is left out."""
    scenario = baseline.scenario
    data, present = scenario.to_dict(), _what_is_present(baseline)
    found: dict[KeyPath, Input | None] = {}
    for guess in GUESSES:
        for path, value in _settings(data, guess) if guess.needs in (None, *present) else ():
            if _is_used(scenario, path):
                found[path] = _input(path, value, guess, written.fit_errors)
    for path in written.unsure:
        found[path] = _unsure(written, scenario, path)
    inputs = (_within_what_is_valid(scenario, each) for each in found.values() if each)
    return [each for each in inputs if each.ends]


def _what_is_present(baseline: Result) -> set[Need]:
    scenario, policies = baseline.scenario, baseline.policies.values()
    # Time costs nothing unless something queues, expires or runs out of it.
    slowest = max(each["latency_p95"].value or 0 for each in policies)
    patience = min(policy.limits.time for policy in scenario.spec.policies.values())
    is_hurried = any("time_limit" in each.stop_reasons for each in policies)
    present: dict[Need, bool] = {
        "ensembles": any(each["mean_at_k"].value is not None for each in policies),
        "timing": scenario.shares_capacity or is_hurried or slowest * FACTORS[1] > patience,
        "totals": any(route.totals is not None for route in routes_used(scenario)),
    }
    return {need for need, is_there in present.items() if is_there}


def _is_used(scenario: Scenario, path: KeyPath) -> bool:
    if path[0] == "verifier" and path[1] in ("false_reject", "false_accept"):
        return not scenario.spec.verifier.checks
    if path[0] != "models" or any(map(scenario.is_agent, scenario.policies)):
        return True
    efforts = [route.effort for route in routes_used(scenario) if route.model.name == path[1]]
    can_change_effort = any(
        each.escalation.model_fields_set or each.floor or each.ceiling or each.on_empty != "stop"
        for each in scenario.spec.policies.values()
    )
    return bool(efforts) and (path[2] != "efforts" or path[3] in efforts or can_change_effort)


def _settings(data: Any, guess: Level | Amount) -> Iterator[tuple[KeyPath, Any]]:
    defaults = guess.default_from if isinstance(guess, Level) else None
    for place in guess.places:
        for path, node in _matching(data, place.split("."), ()):
            for key in node if guess.keys == "*" else guess.keys.split():
                value = node.get(key, defaults and defaults.model_fields[key].default)
                if value is not None:
                    yield (*path, key), value


def _matching(node: Any, parts: list[str], path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    if parts[:1] == ["#"]:  # A single item may stand for a list of one.
        items = enumerate(node) if isinstance(node, list) else []
        for at, item in [((*path, index), item) for index, item in items] or [(path, node)]:
            yield from _matching(item, parts[1:], at)
    elif isinstance(node, dict) and not parts:
        yield path, node
    elif isinstance(node, dict):
        name = parts[0].rstrip("?")
        for key in node if name == "*" else [name]:
            is_implied = node.get(key) is None and parts[0][-1] in "*?"
            yield from _matching({} if is_implied else node.get(key), parts[1:], (*path, key))


def _input(path: KeyPath, value: Any, guess: Level | Amount, fit: FitErrors) -> Input | None:
    if isinstance(guess, Amount):
        return _amount(path, value, guess, fitted_factors(fit, path) or FACTORS)
    if isinstance(value, dict):  # By class; each class is an input of its own.
        return None
    scale, name = guess.scale, dotted(path)
    number = scale.parse(value)
    span = fitted_level(fit, path, number, scale) or guess.span(number)
    low, high = (scale.rounded(end, abs(end - number) / 10) for end in span)
    return Input(name, low, number, high, scale, lambda at: {name: scale.write(at)})


def _amount(path: KeyPath, value: Any, guess: Amount, factors: Bounds) -> Input | None:
    parse = units.factor if path[-1] == "step_factor" else guess.parse

    def times(factor: float, part: Any) -> Any:
        if isinstance(part, dict):
            return {k: v if k in _NOT_AMOUNTS else times(factor, v) for k, v in part.items()}
        if isinstance(part, list):
            return [times(factor, item) for item in part]
        amount = None if part is None else float(f"{parse(part) * factor:.10g}")
        return f"{amount}/s" if parse is units.per_second else amount

    if times(1, value) == times(2, value):
        return None
    name = dotted(path)
    low, high = (FACTOR.rounded(end, abs(end - 1) / 10) for end in factors)
    return Input(name, low, 1.0, high, FACTOR, lambda at: {name: times(at, value)})


def _unsure(written: Scenario, scenario: Scenario, path: KeyPath) -> Input:
    scale, low, middle, high = unsure_range(written, path)
    return Input(
        dotted(path), low, middle, high, scale, lambda at: exactly(scenario, path, scale.write(at))
    )


def _within_what_is_valid(scenario: Scenario, each: Input) -> Input:
    """Correlations can't add up to more than 1, nor a prompt be shorter than its shared prefix."""

    def furthest(end: float) -> float:
        reach = end - each.guess
        for tenths in range(10, 0, -1) if reach else ():
            nearer = each.scale.rounded(each.guess + reach * tenths / 10, abs(reach) / 50)
            at = end if tenths == 10 else nearer
            if Variant(scenario, each.settings(at)).is_valid():
                return at
        return each.guess

    return replace(each, low=furthest(each.low), high=furthest(each.high))
