"""Policies that stay on one route, set out by model and effort."""

from dataclasses import dataclass

from simlab.analysis.analysis import Analysis
from simlab.plan.fakes import EFFORT_ORDER, Route
from simlab.report.formats import percent, usd
from simlab.scenario.scenario import Scenario
from simlab.scenario.schema.fakes import TIERS


@dataclass(frozen=True)
class Cell:
    policy: str
    success: str
    cost: str
    shade: float
    """From 0 for the least successful cell to 1 for the most."""


@dataclass(frozen=True)
class Matrix:
    efforts: list[str]
    rows: dict[str, list[Cell | None]]


def tier_by_effort(analysis: Analysis, best_first: list[str]) -> Matrix | None:
    """Of the largest family of policies that differ only in their route, if there is one.

    Across families, a cell would credit its route with what another setting did.
    """
    scenario = analysis.scenario
    families: dict[str, dict[tuple[str, str], tuple[str, Route]]] = {}
    for name in best_first:
        if (route := _only_route(scenario, name)) is not None:
            rest = scenario.spec.policies[name].model_copy(
                update={"route": None, "description": None}
            )
            families.setdefault(repr(rest), {}).setdefault(
                (_model(route), route.effort), (name, route)
            )
    family = max(families.values(), key=len, default={})
    if len(family) < 2:
        return None
    rates = {
        name: analysis.policies[name]["success_rate"].value or 0.0 for name, _ in family.values()
    }
    least, most = min(rates.values()), max(rates.values())
    cells = {
        key: Cell(
            name,
            percent(rates[name]),
            usd(analysis.policies[name]["cost_per_success"].value),
            (rates[name] - least) / max(most - least, 0.1),  # Small gaps mustn't look stark.
        )
        for key, (name, _) in family.items()
    }
    routes = [route for _, route in family.values()]
    by_effort = sorted(routes, key=_effort_order)
    by_tier = sorted(routes, key=lambda route: (route.model.tier, route.model.index))
    efforts = list(dict.fromkeys(route.effort for route in by_effort))
    rows = {model: [cells.get((model, each)) for each in efforts] for model in map(_model, by_tier)}
    return Matrix(efforts, rows)


def _only_route(scenario: Scenario, policy: str) -> Route | None:
    if scenario.is_agent(policy):
        return None
    rules = scenario.plan(policy).policy
    routing, steering = rules.routing, rules.steering
    if routing.rules or routing.function or routing.default is None:
        return None
    if steering and (steering.moves or steering.bounds or steering.downshift):
        return None
    rung, *higher = routing.default.rungs
    if higher or rung.steps or rung.ensemble or len(rung.choice.routes) > 1:
        return None
    return rung.choice.routes[0]


def _model(route: Route) -> str:
    name, tier = route.model.name, route.model.tier
    return name if tier < 0 or TIERS[tier] == name else f"{name} ({TIERS[tier]})"


def _effort_order(route: Route) -> tuple[int, int]:
    """Known names, then thinking budgets, then the rest as they were written."""
    if route.effort in EFFORT_ORDER:
        return 0, EFFORT_ORDER.index(route.effort)
    return (1, int(route.effort)) if route.effort.isdecimal() else (2, route.index)
