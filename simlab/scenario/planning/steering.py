"""Escalation, the floor, the ceiling and downshifting, as tables by route."""

import math

from simlab.plan.fakes import EFFORT_ORDER, Route
from simlab.plan.routing import Bounds, Move, Steering, Trouble
from simlab.scenario.errors import KeyPath, SettingError, find_name
from simlab.scenario.planning.fakes import tier_rank
from simlab.scenario.planning.routes import Routes
from simlab.scenario.planning.workload import Given, topic_bits
from simlab.scenario.schema.policy import PolicySpec
from simlab.scenario.schema.routing import CeilingSpec, FloorSpec


def build_steering(
    spec: PolicySpec, routes: Routes, given: Given, path: KeyPath
) -> Steering | None:
    moves = {
        Trouble[trouble.upper()]: [Move[move.upper()] for move in listed]
        for trouble, listed in spec.escalation
        if listed is not None
    }
    is_bounded = spec.floor is not None or spec.ceiling is not None
    if not (moves or is_bounded or spec.downshift or routes.has_router or routes.names.roles):
        return None
    _refuse_idle_moves(spec, {move for listed in moves.values() for move in listed}, routes, path)
    downshift = None
    if spec.downshift is not None:
        limits = spec.limits
        if min(limits.cost, limits.steps, limits.output_tokens, limits.time) == math.inf:
            raise SettingError((*path, "downshift"), "needs a limit on cost, steps, tokens or time")
        downshift = routes.single(spec.downshift.route, (*path, "downshift", "route"))
    # Fallbacks can add routes that the provider refuses, so the tables are made after the rungs.
    plain_rungs = [routes.plain(route) for route in routes.fakes.routes]
    every = list(routes.fakes.routes)
    made = {move for listed in moves.values() for move in listed}
    models = {route.model.index for route in routes.used.values()}
    routes.used |= {
        route.index: route
        for route in every
        if (route.model.tier >= 0 and (is_bounded or Move.RAISE_TIER in made))
        or (route.model.index in models and Move.RAISE_EFFORT in made)
    }
    return Steering(
        plain_rungs=plain_rungs,
        moves=moves,
        higher_effort=[_higher_effort(route, routes) for route in every],
        higher_tier=[_higher_tier(route, routes) for route in every],
        bounds=_bounds(spec, every, routes, given, path) if is_bounded else None,
        downshift=downshift,
        downshift_after=1.0 if spec.downshift is None else spec.downshift.after,
    )


def _refuse_idle_moves(spec: PolicySpec, moves: set[Move], routes: Routes, path: KeyPath) -> None:
    classes, models = routes.names.classes.values(), routes.used.values()
    lacking = {
        Move.GATHER: not spec.tools.held_back and "tools under `tools.held_back`",
        Move.HAND_OFF: spec.handoff is None and "a `handoff`, with its cost",
        Move.DECOMPOSE: not any(each.decomposition for each in classes)
        and "a class with a `decomposition`",
        Move.RAISE_TIER: any(route.model.tier < 0 for route in models) and "a `tier` on each model",
    }
    for move, what in lacking.items():
        if move in moves and what:
            raise SettingError((*path, "escalation"), f"`{move.name.lower()}` needs {what}")


def _higher_effort(route: Route, routes: Routes) -> Route:
    above = (each for each in routes.fakes.routes_of(route.model.name) if each.lower == route.index)
    return next((each for each in above if each is not route), route)


def _higher_tier(route: Route, routes: Routes) -> Route:
    above = [each.model for each in routes.fakes.routes if each.model.tier > route.model.tier]
    model = min(above, key=lambda each: each.tier, default=None)
    return route if model is None else routes.fakes.nearest(model.name, route)


def _bounds(
    spec: PolicySpec, every: list[Route], routes: Routes, given: Given, path: KeyPath
) -> Bounds:
    floor, ceiling, topics = spec.floor, spec.ceiling, given.classifier.topics
    at_floor, at_ceiling = (*path, "floor"), (*path, "ceiling")
    wanted = list(topics if floor is None or floor.topics is None else floor.topics)
    return Bounds(
        floor_topics=0
        if floor is None
        else topic_bits(
            [find_name("topic", name, topics, at_floor) for name in wanted], given.classifier
        ),
        floor=[_bounded(route, floor, 1, routes, at_floor) for route in every] if floor else [],
        ceiling=[_bounded(route, ceiling, -1, routes, at_ceiling) for route in every]
        if ceiling
        else [],
    )


def _bounded(
    route: Route, bound: FloorSpec | CeilingSpec, upwards: int, routes: Routes, path: KeyPath
) -> Route:
    """Each dial moves only as far as it must. `upwards` is 1 for a floor and -1 for a ceiling."""
    if route.model.tier < 0 or (tier_rank(bound.tier) - route.model.tier) * upwards > 0:
        route = routes.fakes.nearest(routes.names.model_of_tier(bound.tier, path), route)
    rank = EFFORT_ORDER.index(bound.effort)
    if (route.effort_rank - rank) * upwards >= 0:
        return route
    efforts = routes.fakes.routes_of(route.model.name)[::upwards]
    return next((each for each in efforts if (each.effort_rank - rank) * upwards >= 0), efforts[-1])
