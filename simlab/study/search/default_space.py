"""A space made from the scenario's own models, for a user who gives none."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from simlab.analysis.intervals import Floats
from simlab.plan.fakes import Route
from simlab.report.formats import a_few
from simlab.scenario.errors import SettingError
from simlab.scenario.planning.names import Names
from simlab.scenario.planning.totals import lacks_latency
from simlab.scenario.scenario import Scenario
from simlab.study.search.goal import Goal
from simlab.study.search.simulator import COST, SUCCESS, Ints, Simulator, plan_policies
from simlab.study.search.space import BY_CLASS, Dimension, Space
from simlab.study.search.strata import Pool

_MOST_CLASSES = 20
_RUNGS = 6
_ATTEMPTS = (1, 2, 3, 4)
_WIDTHS = (2, 4, 8, 16)
_CAP_QUANTILES = (0.99, 0.9)
_ENSEMBLES = ("heavy", "vote", "best_of")
_FOR_SCREENING = 0.08
_SCREENING_RUNS = (20, 400)


def usable_routes(scenario: Scenario, first: str, goal: Goal) -> tuple[list[str], list[str]]:
    """And why others are left out. A figure that a model lacks would make it seem the best."""
    base, routes = Space(scenario, first, []), scenario.plan(first).routes

    def is_priced(route: Route) -> bool:
        has_rates = scenario.spec.models[route.model.name].price.model_fields_set
        return bool(has_rates or (route.totals and route.totals.cost))

    def objection(route: Route) -> str:
        if not is_priced(route) and any(map(is_priced, routes)):
            return "no price is given"
        if any(route.name in log.unmatched for log in (scenario.spec.uncertainty or {}).values()):
            return "logged on other tasks than the rest"
        if goal.max_p95 is not None and lacks_latency(route):
            return "no latency is given"
        try:
            plan_policies(scenario, [base.changed({("route",): _as_choice(route.name)})])
        except SettingError as problem:
            return str(problem).replace(f"`{route.name}`", "such a route")
        return ""

    by_objection: dict[str, list[str]] = {}
    for route in routes:
        if route.supported:
            by_objection.setdefault(objection(route), []).append(route.name)
    usable = by_objection.pop("", [])
    return usable, [f"Left out {a_few(names)}: {why}." for why, names in by_objection.items()]


def _as_choice(route: str) -> dict[str, Any]:
    """A policy with a router needs a route that chooses."""
    return {"rules": [{"when": {}, "route": route}], "default": route}


def derive_space(
    scenario: Scenario,
    first: str,
    routes: list[str],
    simulator: Simulator,
    pool: Pool,
    pilot: Floats,
    budget: int,
) -> Space:
    """`pilot` holds runs of the first policy."""
    base, names = Space(scenario, first, []), Names(scenario.spec)
    spec = scenario.spec.policies[first]
    by_size = sorted(pool.by_class, key=lambda name: -len(pool.by_class[name]))
    classes = (by_size or list(names.root_classes))[:_MOST_CLASSES]
    places: dict[tuple[str, ...], Ints | None] = {
        (*BY_CLASS, name): pool.by_class.get(name) for name in names.root_classes if name in classes
    }
    if len(names.root_classes) == 1 and spec.router is None:
        places = {("route",): None}
    elif len(by_size or names.root_classes) > _MOST_CLASSES:
        places["route", "default"] = None

    low, high = _SCREENING_RUNS
    runs = min(high, max(low, int(budget * _FOR_SCREENING) // max(1, len(routes) * len(places))))
    count = max(1, runs // simulator.unit_size)
    once = [base.changed({("route",): _as_choice(r), ("limits", "attempts"): 1}) for r in routes]
    written = list(_written_routes(scenario, routes))
    dimensions, screened = [], {}
    for path, units in places.items():
        key = units is not None and path
        if key not in screened:
            sample = (pool.units if units is None else units)[:count]
            screened[key] = _routes_and_ladders(routes, simulator.run([(p, sample) for p in once]))
        dimensions.append(Dimension(path, _distinct([None, *written, *screened[key]])))

    dimensions += [Dimension(("subagent_defaults", role), [None, *routes]) for role in names.roles]
    if names.roles:
        dimensions.append(Dimension(("subagents", "attempts"), [None, 1, 2]))
    own = spec.limits.attempts if "attempts" in spec.limits.model_fields_set else None
    attempts = [count for count in _ATTEMPTS if count != own]
    dimensions.append(Dimension(("limits", "attempts"), [None, *attempts]))
    caps = [float(f"{cap:.2g}") for cap in np.quantile(pilot[..., COST], _CAP_QUANTILES)]
    tighter = [cap for cap in caps if 0 < cap < spec.limits.cost]
    dimensions.append(Dimension(("limits", "cost"), _distinct([None, *tighter])))
    return Space(scenario, first, [each for each in dimensions if len(each.choices) > 1])


def _routes_and_ladders(routes: list[str], tables: list[Floats]) -> list[Any]:
    """Ladders climb in cost through the routes that give the most success for theirs."""
    if not routes:
        return []
    cost, success = np.array([each.mean(axis=(0, 1)) for each in tables]).T[[COST, SUCCESS]]
    by_cost = np.argsort(cost, kind="stable")
    lag = np.maximum.accumulate(success[by_cost]) - success[by_cost]
    chosen = np.flatnonzero(lag == 0)
    if len(chosen) > _RUNGS:
        chosen = chosen[np.linspace(0, len(chosen) - 1, _RUNGS).round().astype(int)]
    else:
        chosen = np.sort(np.argsort(lag, kind="stable")[:_RUNGS])
    rungs = [routes[at] for at in by_cost[chosen]]
    pairs = [list(pair) for pair in combinations(rungs, 2)]
    triples = [*([low, low, high] for low, high in pairs), *map(list, combinations(rungs, 3))]
    others = [routes[at] for at in by_cost[np.argsort(lag, kind="stable")]]
    return [
        *rungs,
        *({"ladder": each} for each in pairs),
        *others,
        *({"ladder": each} for each in triples),
    ]


def _written_routes(scenario: Scenario, usable: list[str]) -> Iterator[Any]:
    """The ladders, stepped routes and ensembles of any policy; ensembles also at other widths."""

    def within(route: Any) -> Iterator[Any]:
        if isinstance(route, dict) and route.keys() & {"ladder", "steps", *_ENSEMBLES}:
            yield route
            for form in route.keys() & _ENSEMBLES:
                yield from ({form: route[form] | {"k": k}} for k in _WIDTHS)
        elif isinstance(route, dict | list):
            for item in route.values() if isinstance(route, dict) else route:
                yield from within(item)

    data = scenario.to_dict()
    for policy in [data.get("defaults"), *data["policies"].values()]:
        for route in within((policy or {}).get("route")):
            try:
                (plan,) = plan_policies(scenario, [{"route": _as_choice(route), "fallback": "off"}])
            except SettingError:
                continue
            if all(each.name in usable for each in plan.routes_used):
                yield route


def _distinct(choices: list[Any]) -> list[Any]:
    return list({repr(choice): choice for choice in choices}.values())
