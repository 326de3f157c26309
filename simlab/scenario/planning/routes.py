"""From a route as it is written to the choices, rungs and ladders of one policy."""

import math

from simlab.plan.fakes import Route
from simlab.plan.routing import Aggregate, Choice, Condition, Ensemble, Rung, StepRoutes
from simlab.plan.workload import COMPLEXITIES, LEVELS, Workload
from simlab.scenario.errors import KeyPath, SettingError
from simlab.scenario.planning.fakes import Fakes, tier_rank
from simlab.scenario.planning.names import ONLY_EFFORT, Names
from simlab.scenario.planning.totals import refuse_without_steps
from simlab.scenario.schema.policy import FallbackSpec
from simlab.scenario.schema.routing import ConditionSpec, HeavySpec, RouteSpec, StepsSpec, VoteSpec

_ANY = -1


class Routes:
    def __init__(
        self,
        names: Names,
        fakes: Fakes,
        workload: Workload,
        fallback: FallbackSpec | None,
        path: KeyPath,
    ) -> None:
        self.names = names
        self.fakes = fakes
        self.workload = workload
        self.used: dict[int, Route] = {}
        self.has_ensemble = False
        self.has_router = False
        self._fallback = fallback
        self._fallback_path = path
        self._plain: dict[int, Rung] = {}

    def single(self, spec: RouteSpec, path: KeyPath) -> Choice:
        model = spec.model if spec.tier is None else self.names.model_of_tier(spec.tier, path)
        effort = spec.effort or spec.reasoning_effort
        if spec.fixed is None and model is None:
            raise SettingError(path, "must be one plain route here, such as `model@low`")
        route = self.fakes.route(
            spec.fixed or (f"{model}@{effort}" if effort else str(model)), path
        )
        choice = self.plain(route).choice
        self.used |= {each.index: each for each in choice.routes}
        return choice

    def rung(self, spec: RouteSpec, path: KeyPath) -> Rung:
        if spec.steps is not None:
            return self._stepped(spec.steps, (*path, "steps"))
        for form, aggregate in (
            ("heavy", Aggregate.DELIBERATE),
            ("vote", Aggregate.VOTE),
            ("best_of", Aggregate.FIRST_VERIFIED),
        ):
            if (ensemble := getattr(spec, form)) is not None:
                return self._ensemble(ensemble, aggregate, (*path, form))
        if spec.ladder or spec.selects:
            raise SettingError(path, "a ladder's rung can't be a ladder, or choose among routes")
        return self.plain(self.single(spec, path).routes[0])

    def plain(self, route: Route) -> Rung:
        if route.index not in self._plain:
            routes = [route, *self._fallbacks(route)]
            window = min(each.model.context_window for each in routes)
            self._plain[route.index] = Rung(Choice(routes, window), None, None)
        return self._plain[route.index]

    def condition(self, spec: ConditionSpec, path: KeyPath) -> Condition:
        def bits(positions: list[int]) -> int:
            return sum(1 << position for position in set(positions)) or _ANY

        classes = [self.names.class_index(name, (*path, "class")) for name in spec.task_class]
        signals = (spec.verifiability, spec.ambiguity, spec.risk)
        verifiability, ambiguity, risk = (bits([*map(LEVELS.index, each)]) for each in signals)
        complexity = bits([*map(COMPLEXITIES.index, spec.complexity)])
        return Condition(bits(classes), verifiability, ambiguity, risk, complexity)

    def _stepped(self, spec: StepsSpec, path: KeyPath) -> Rung:
        plan = None if spec.plan is None else self.single(spec.plan, (*path, "plan"))
        answer = None if spec.answer is None else self.single(spec.answer, (*path, "answer"))
        every = 0 if spec.replan_every == math.inf else int(spec.replan_every)
        execute = self.single(spec.execute, (*path, "execute"))
        choices = [each for each in (plan, execute, answer) if each is not None]
        refuse_without_steps((each.routes[0] for each in choices), path)
        window = min(each.context_window for each in choices)
        return Rung(
            Choice(execute.routes, window), StepRoutes(plan, spec.plan_steps, every, answer), None
        )

    def _ensemble(self, spec: VoteSpec, aggregate: Aggregate, path: KeyPath) -> Rung:
        self.has_ensemble = True
        thinker = self.single(spec.thinker, (*path, "thinker"))
        heavy = spec if isinstance(spec, HeavySpec) else HeavySpec.model_construct(**dict(spec))
        deliberator = None
        if aggregate is Aggregate.DELIBERATE:
            deliberator = self.single(heavy.deliberator or spec.thinker, (*path, "deliberator"))
        ensemble = Ensemble(
            aggregate=aggregate,
            k=spec.k,
            when=None if spec.when is None else self.condition(spec.when, (*path, "when")),
            deliberator=deliberator,
            deliberations=heavy.deliberations,
            rounds=heavy.rounds,
            keep=int(min(heavy.keep, spec.k)),
            frequent_first=heavy.select == "frequent",
            memory_tokens=heavy.memory_tokens,
            only_on_disagreement=heavy.only_on_disagreement,
        )
        return Rung(thinker, None, ensemble)

    def _fallbacks(self, route: Route) -> list[Route]:
        fallback, path = self._fallback, self._fallback_path
        found = {route.index: route}
        for written in fallback.routes if fallback and route.supported else []:
            assert fallback is not None
            model, effort = self.names.model_and_effort(written, (*path, "routes"))
            if effort is not None or (route.effort == ONLY_EFFORT and not fallback.map_effort):
                other = self.fakes.route(written, (*path, "routes"))
            elif fallback.map_effort:
                other = self.fakes.nearest(model, route)
            else:
                other = self.fakes.route_at(model, route.effort)
            if fallback.min_tier is not None and other.model.tier < 0:
                raise SettingError((*path, "min_tier"), f"the model `{model}` has no `tier`")
            if other.model.tier >= tier_rank(fallback.min_tier):
                found.setdefault(other.index, other)
        return list(found.values())[1:]
