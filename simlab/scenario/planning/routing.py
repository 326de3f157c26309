"""How a policy picks a ladder: for its root, and for its children."""

import math
from collections.abc import Callable
from itertools import accumulate
from typing import Any

from simlab.plan.routing import Condition, Ladder, RouterProfile, Routing, Rule, Rung, Situation
from simlab.plan.workload import COMPLEXITIES
from simlab.scenario.errors import KeyPath, ScenarioError, SettingError, find_name, unknown
from simlab.scenario.planning.routes import Routes
from simlab.scenario.planning.workload import Given
from simlab.scenario.schema.policy import LimitsSpec, PolicySpec
from simlab.scenario.schema.routing import ConditionSpec, RouterSpec, RouteSpec, SubagentsSpec
from simlab.scenario.user_code import find_function
from simlab.world.routers import RouterFailedError

_DEFAULT = "default"
_MASKS = ("classes", "verifiability", "ambiguity", "risk", "complexity")


def given_attempts(spec: LimitsSpec | SubagentsSpec) -> float | None:
    return float(spec.attempts) if "attempts" in spec.model_fields_set else None


class _Rules:
    """Nested choices become one flat list. Equal routes share one ladder."""

    def __init__(self, routes: Routes, attempts: float | None, without_ladder: int) -> None:
        self.rules: list[Rule] = []
        self._routes = routes
        self._attempts = attempts
        self._without_ladder = without_ladder
        self._ladders: dict[str, Ladder] = {}

    def add(self, spec: RouteSpec, within: Condition | None, path: KeyPath) -> Ladder | None:
        """Returns the ladder for whatever the rules just added leave over, if there is one."""
        if not spec.selects:
            return self._ladder(spec, path)
        if spec.function is not None and within is not None:
            raise SettingError((*path, "function"), "can't be nested in another choice")
        default = spec.default
        for when, route, at in _cases(spec, path):
            if when is None:
                default = route
            else:
                self.add_case(self._routes.condition(when, at), route, within, at)
        return None if default is None else self.add(default, within, (*path, _DEFAULT))

    def add_case(
        self, condition: Condition, route: RouteSpec, within: Condition | None, path: KeyPath
    ) -> None:
        if within is not None:
            condition = Condition(
                *(getattr(condition, mask) & getattr(within, mask) for mask in _MASKS)
            )
        if (rest := self.add(route, condition, path)) is not None:
            self.rules.append(Rule(condition, rest))

    def _ladder(self, spec: RouteSpec, path: KeyPath) -> Ladder:
        places = [(*path, "ladder", position) for position in range(len(spec.ladder))]
        rungs = list(map(self._routes.rung, spec.ladder or [spec], places or [path], strict=True))
        shape = repr((bool(spec.ladder), [id(rung) for rung in rungs]))
        attempts = self._attempts or float(len(spec.ladder) or self._without_ladder)
        return self._ladders.setdefault(shape, Ladder(rungs, attempts, self._attempts or math.inf))


def _cases(spec: RouteSpec, path: KeyPath) -> list[tuple[ConditionSpec | None, RouteSpec, KeyPath]]:
    """A condition of None marks the default."""
    cases: list[tuple[ConditionSpec | None, RouteSpec, KeyPath]] = []
    for form, key in (("by_class", "task_class"), ("by_complexity", "complexity")):
        for name, route in getattr(spec, form).items():
            at = (*path, form, name)
            if name != _DEFAULT and key == "complexity":
                name = find_name("complexity", name, COMPLEXITIES, at)
            when: dict[str, Any] = {"class" if key == "task_class" else key: [name]}
            cases.append(
                (None if name == _DEFAULT else ConditionSpec.model_validate(when), route, at)
            )
    return cases + [
        (rule.when, rule.route, (*path, "rules", at)) for at, rule in enumerate(spec.rules)
    ]


def build_routing(spec: PolicySpec, routes: Routes, given: Given, path: KeyPath) -> Routing:
    if spec.route is None:
        return Routing([], None, None, None, False)
    rules = _Rules(routes, given_attempts(spec.limits), spec.limits.default_attempts)
    default = rules.add(spec.route, None, (*path, "route"))
    router = spec.router
    children_route = spec.subagents.route
    if router is not None and not (
        spec.route.selects or (children_route and children_route.selects)
    ):
        raise SettingError((*path, "router"), "needs a route that chooses, such as `by_class`")
    if default is None and (
        spec.route.function or (router is not None and router.failure_rate > 0)
    ):
        raise SettingError((*path, "route"), "needs a `default`, for when the router fails")
    routing = _routing(spec.route, rules.rules, default, spec, routes, given, (*path, "route"))
    if default is None:
        classes = [
            each.traits
            for each in routes.workload.classes
            if each.name in routes.names.root_classes
        ]
        for traits in [*classes, *(task.traits for task in given.listed)]:
            if routing.ladder_for(traits) is None:
                name = list(routes.names.classes)[traits.task_class]
                raise SettingError(
                    (*path, "route"), f"nothing covers some `{name}` tasks; add a `default`"
                )
        routing.default = rules.rules[0].ladder
    return routing


def build_child_routing(spec: PolicySpec, routes: Routes, given: Given, path: KeyPath) -> Routing:
    settings, names = spec.subagents, routes.names
    rules = _Rules(routes, given_attempts(settings), 1)
    for role, route in spec.subagent_defaults.items():
        at = (*path, "subagent_defaults", role)
        # One table of roles may serve many scenarios, so a role that this one lacks is passed over.
        hint = unknown("role", role, names.roles, cutoff=0.85)
        if role in names.roles or hint.endswith("?"):
            only = ConditionSpec.model_validate(
                {"class": [find_name("role", role, names.roles, at)]}
            )
            rules.add_case(routes.condition(only, at), route, None, at)
    if settings.route is None:
        return Routing(rules.rules, None, None, None, False)
    at_route = (*path, "subagents", "route")
    default = rules.add(settings.route, None, at_route)
    return _routing(settings.route, rules.rules, default, spec, routes, given, at_route)


def _routing(
    route: RouteSpec,
    rules: list[Rule],
    default: Ladder | None,
    spec: PolicySpec,
    routes: Routes,
    given: Given,
    path: KeyPath,
) -> Routing:
    router = function = None
    if spec.router is not None and route.selects:
        router = _router(spec.router, routes, (*path[:2], "router"))
    if route.function is not None:
        function = _function(route.function, routes, given, (*path, "function"))
        if route.per == "step" and default and any(r.ensemble or r.steps for r in default.rungs):
            raise SettingError((*path, "per"), "`step` needs a `default` of plain routes")
    routes.has_router |= router is not None or function is not None
    return Routing(rules, default, router, function, route.per == "step")


def _router(spec: RouterSpec, routes: Routes, path: KeyPath) -> RouterProfile:
    """Classes are mistaken for classes, and roles for roles."""
    names = routes.names
    given = {
        find_name("class", true, names.classes, (*path, "confusion", true)): row
        for true, row in spec.confusion.items()
    }
    rows = []
    for true in names.classes:
        peers = names.roles if true in names.roles else names.root_classes
        at = (*path, "confusion", true)
        row = {name: (1 - spec.accuracy) / (len(peers) - 1) for name in peers if name != true}
        if true in given:
            row = {
                find_name("class", seen, peers, at): share for seen, share in given[true].items()
            }
        total = sum(row.values())
        if total > 1.011 or (true in row and total < 0.989):
            raise SettingError(at, f"the chances add up to {total:.1%}, not 100%")
        row.setdefault(true, max(0.0, 1 - total))
        total = sum(row.values())
        rows.append(
            [
                running / total
                for running in accumulate(row.get(name, 0.0) for name in names.classes)
            ]
        )
    return RouterProfile(rows, spec.cost, spec.latency, spec.failure_rate)


def _function(
    reference: str, routes: Routes, given: Given, path: KeyPath
) -> Callable[[Situation], Rung | None]:
    choose = find_function(reference, [given.folder], path)
    routes.used |= {route.index: route for route in routes.fakes.routes}
    rungs: dict[str, Rung] = {}

    def rung_for(situation: Situation) -> Rung | None:
        try:
            chosen = choose(situation)
        except Exception as error:
            raise RouterFailedError from error
        if chosen is not None and str(chosen) not in rungs:
            try:
                rungs[str(chosen)] = routes.plain(routes.fakes.route(str(chosen), ()))
            except SettingError as problem:
                raise ScenarioError(f"`{reference}` returned {chosen!r}: {problem}") from None
        return None if chosen is None else rungs[str(chosen)]

    return rung_for
