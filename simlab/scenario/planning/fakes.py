"""Models, routes, tools and checks."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace

from simlab.plan.fakes import Action, Check, Cue, Model, Pool, Rates, Route, Tool
from simlab.scenario.errors import KeyPath, SettingError
from simlab.scenario.planning.faults import Faults, build_effect
from simlab.scenario.planning.names import Names
from simlab.scenario.planning.totals import build_totals, most_of_a_call, refuse_wrong_bill
from simlab.scenario.schema.correlation import CorrelationSpec
from simlab.scenario.schema.fakes import TIERS, EffortSpec, ModelSpec, PriceSpec
from simlab.scenario.schema.fault_kinds import Site
from simlab.scenario.schema.root import ScenarioSpec
from simlab.scenario.schema.scripts import CueSpec, TurnSpec, VerdictSpec
from simlab.scenario.schema.values import ANY_CLASS
from simlab.scenario.unsure import stable_key
from simlab.world.mind import threshold_of

_Z_9999 = 3.719
_MAX_CUES = 100_000
_ACTIONS = {
    "right": Action.ANSWER_RIGHT,
    "wrong": Action.ANSWER_WRONG,
    "pass": Action.PASS,
    "fail": Action.FAIL,
}


def tier_rank(tier: str | None) -> int:
    return -1 if tier is None else TIERS.index(tier)


def pool_of(name: str, capacity: float) -> Pool | None:
    return Pool(name, int(capacity)) if capacity < math.inf else None


class Fakes:
    def __init__(self, spec: ScenarioSpec, names: Names, faults: Faults) -> None:
        self._spec = spec
        self._names = names
        self._faults = faults
        self.routes: list[Route] = []
        self._by_name: dict[tuple[str, str], Route] = {}
        for index, (name, model) in enumerate(spec.models.items()):
            self._add_model(index, name, model)
        self.tools = [
            Tool(
                name=name,
                index=index,
                latency=tool.latency,
                result_tokens=tool.result_tokens,
                cost=tool.cost,
                idempotent=tool.idempotent,
                is_person=False,
                pool=pool_of(f"tool {name}", tool.pool),
                script=self._script(tool.script, ("tools", name, "script")),
                faults=faults.on(Site.TOOL, name),
            )
            for index, (name, tool) in enumerate(names.tools.items())
        ]
        self.checks = {
            name: Check(
                name=name,
                index=index,
                key=stable_key("check", name),
                false_reject=check.false_reject,
                false_accept=check.false_accept,
                latency=check.latency,
                cost=check.cost,
                tests=check.tests,
                partial_credit=check.partial_credit,
                pool=pool_of(f"check {name}", check.pool),
                script=self._script(check.script, ("verifier",)),
                faults=faults.on(Site.VERIFIER, name),
            )
            for index, (name, check) in enumerate(names.checks.items())
        }

    def route(self, written: str, path: KeyPath) -> Route:
        model, effort = self._names.model_and_effort(written, path)
        effort = effort or self.default_effort(model)
        if effort is None:
            efforts = self._names.efforts[model]
            raise SettingError(
                path,
                f"`{model}` has no `default_effort`; write a route such as `{model}@{efforts[0]}`",
            )
        return self._by_name[model, effort]

    def routes_of(self, model: str) -> list[Route]:
        """From its lowest effort up."""
        return [self._by_name[model, effort] for effort in self._names.efforts[model]]

    def nearest(self, model: str, route: Route) -> Route:
        """That model's effort of the same name, or else of the nearest rank."""
        return min(
            reversed(self.routes_of(model)),
            key=lambda other: (
                other.effort != route.effort,
                abs(other.effort_rank - route.effort_rank),
            ),
        )

    def default_effort(self, model: str) -> str | None:
        default, efforts = self._spec.models[model].default_effort, self._names.efforts[model]
        if default is not None:
            return self._names.effort(model, default, ("models", model, "default_effort"))
        usual = [effort for effort in efforts if len(efforts) == 1 or effort.lower() == "medium"]
        return usual[0] if usual else None

    def route_at(self, model: str, effort: str) -> Route:
        """For an effort that the model lacks, a route that the provider refuses."""
        if (model, effort) not in self._by_name:
            index = len(self.routes)
            sibling = self._by_name[model, self._names.efforts[model][0]]
            name = f"{model}@{effort}"
            self._add(
                replace(
                    sibling, name=name, index=index, effort=effort, supported=False, lower=index
                )
            )
        return self._by_name[model, effort]

    def _add(self, route: Route) -> None:
        self.routes.append(route)
        self._by_name[route.model.name, route.effort] = route

    def _add_model(self, index: int, name: str, spec: ModelSpec) -> None:
        path = ("models", name)
        efforts = {effort: effort_settings(spec, effort) for effort in self._names.efforts[name]}
        has_profile = any(effort.accuracy is not None for effort in efforts.values())
        rates, *long_context_rates = _rates(spec.price)
        limits = spec.rate_limits
        task_weight, model_weight, attempt_weight = self._weights(name, spec.correlation)
        model = Model(
            name=name,
            index=index,
            key=stable_key("model", name),
            tier=tier_rank(spec.tier),
            default_effort=self.default_effort(name),
            task_weight=task_weight,
            model_weight=model_weight,
            attempt_weight=attempt_weight,
            rates=rates,
            long_context_rates=long_context_rates,
            caches=spec.price.cached_input is not None,
            cache_ttl_s=spec.cache_ttl,
            cache_min_tokens=spec.cache_min_tokens,
            context_window=spec.context_window,
            output_cap=spec.output_cap,
            script=self._script(spec.script, (*path, "script")),
            has_profile=has_profile,
            is_rate_limited=min(limits.requests_per_minute, limits.tokens_per_minute) < math.inf,
            requests_per_minute=limits.requests_per_minute,
            tokens_per_minute=limits.tokens_per_minute,
            counts_refused_requests=limits.count_refused,
            pool=pool_of(f"model {name}", limits.concurrency),
            picks_right_below=threshold_of(spec.deliberation.picks_right),
            derives_below=threshold_of(spec.deliberation.derives),
            spoils_below=threshold_of(spec.deliberation.spoils),
        )
        lowest = len(self.routes)
        for effort, settings in efforts.items():
            own = spec.efforts.get(effort)
            at = (
                path
                if own is None or (own.accuracy is None and spec.accuracy)
                else (*path, "efforts", effort)
            )
            if settings.accuracy is None and (has_profile or not spec.script):
                raise SettingError(at, "needs an `accuracy`, such as `70%`")
            if settings.attempt is not None:
                refuse_wrong_bill(settings.attempt, spec.price, (*path, "price"))
            self._add_route(model, effort, settings, lowest, at)

    def _add_route(
        self, model: Model, effort: str, spec: EffortSpec, lowest: int, path: KeyPath
    ) -> None:
        accuracies = self._names.by_class(spec.accuracy or {ANY_CLASS: 0.0}, (*path, "accuracy"))
        totals = build_totals(spec.attempt, self._names, (*path, "attempt"))
        feedback = self._spec.verifier.feedback if spec.feedback is None else spec.feedback
        log_tokens = math.log(spec.per_difficulty.tokens)
        hardest = max(abs(each.difficulty) for each in self._names.classes.values())
        growth = math.exp(abs(log_tokens) * (_Z_9999 + hardest))
        most_thinking = spec.reasoning_tokens.extreme(_Z_9999) * growth
        most_output = most_thinking + spec.output_tokens.extreme(_Z_9999) * growth
        silence_s = spec.first_token.extreme(_Z_9999)
        silence_s += most_thinking / spec.tokens_per_second.extreme(-_Z_9999)
        if totals is not None:
            silence_s = math.inf  # Totals don't say when output begins.
            most_output += most_of_a_call(totals, totals.reasoning_tokens, _Z_9999)
            most_output += most_of_a_call(totals, totals.output_tokens, _Z_9999)
        is_whole_attempt = totals is not None and totals.tool_calls is None
        full_name = f"{model.name}@{effort}"
        route = Route(
            name=full_name if self._spec.models[model.name].efforts else model.name,
            index=len(self.routes),
            key=stable_key("route", model.name, effort),
            model=model,
            effort=effort,
            supported=True,
            thresholds=[threshold_of(accuracy) for accuracy in accuracies],
            thresholds_with_findings=[threshold_of(a + feedback * (1 - a)) for a in accuracies],
            reasoning_tokens=spec.reasoning_tokens,
            output_tokens=spec.output_tokens,
            first_token=spec.first_token,
            tokens_per_second=spec.tokens_per_second,
            step_factor=spec.step_factor,
            log_steps_per_difficulty=math.log(spec.per_difficulty.steps),
            log_tokens_per_difficulty=log_tokens,
            totals=totals,
            is_whole_attempt=is_whole_attempt,
            longest_silence_s=silence_s,
            most_flat_cost=0.0 if totals is None else most_of_a_call(totals, totals.cost, _Z_9999),
            most_output_tokens=min(most_output, math.inf if is_whole_attempt else model.output_cap),
            effort_rank=self._names.effort_rank(model.name, effort),
            lower=max(lowest, len(self.routes) - 1),
            faults=self._faults.on(Site.MODEL, model.name, full_name),
        )
        self._add(route)

    def _weights(self, name: str, own: CorrelationSpec | None) -> list[float]:
        merged: CorrelationSpec = self._spec.workload.correlation
        if own is not None:
            given = {key: getattr(own, key) for key in own.model_fields_set}
            merged = merged.model_copy(
                update={"model": None} | given if "model_of_rest" in given else given
            )
            merged.refuse_more_than_one(("models", name, "correlation"))
        shares = [merged.task, merged.model_share, max(0.0, 1 - merged.task - merged.model_share)]
        return [math.sqrt(share) for share in shares]

    def _script(self, lines: Sequence[CueSpec], path: KeyPath) -> list[Cue]:
        if sum(line.times for line in lines) > _MAX_CUES:
            raise SettingError(path, f"a script can have at most {_MAX_CUES:,} lines")
        return [
            cue
            for position, line in enumerate(lines)
            for cue in [self._cue(line, (*path, position))] * line.times
        ]

    def _cue(self, line: CueSpec, path: KeyPath) -> Cue:
        cue = Cue(
            action=Action.AS_PROFILE,
            effect=None if line.kind is None else build_effect(line.kind, line),
            tool=-1,
            signature=0,
            arguments=None,
            delay=-1.0 if line.delay is None else line.delay,
            tokens=-1 if line.tokens is None else line.tokens,
            reasoning_tokens=-1,
        )
        if isinstance(line, VerdictSpec):
            cue.action = _ACTIONS.get(line.verdict.lower(), Action.AS_PROFILE)
        elif isinstance(line, TurnSpec):
            cue.action = _ACTIONS.get(line.answer or "", Action.AS_PROFILE)
            cue.reasoning_tokens = -1 if line.reasoning_tokens is None else line.reasoning_tokens
            if line.tool is not None:
                cue.action = Action.CALL_TOOL
                cue.tool = self._names.source_index(line.tool, (*path, "tool"))
            if line.args is not None:
                cue.arguments = line.args
                cue.signature = stable_key(
                    cue.tool, json.dumps(line.args, sort_keys=True, default=str)
                )
        return cue


def effort_settings(model: ModelSpec, effort: str) -> EffortSpec:
    """The effort's own, over the model's."""
    own = model.efforts.get(effort)
    if own is None:
        return model
    return model.model_copy(update={key: getattr(own, key) for key in own.model_fields_set})


def _rates(price: PriceSpec) -> list[Rates]:
    rates = []
    current = {
        key: getattr(price, key) for key in ("input", "output", "cached_input", "cache_write")
    }
    larger = sorted(price.long_context, key=lambda tier: tier.above)
    for above, tier in [(0, price), *((tier.above, tier) for tier in larger)]:
        current |= {key: getattr(tier, key) for key in current if getattr(tier, key) is not None}
        per_token = {
            key: (current["input"] if rate is None else rate) / 1e6 for key, rate in current.items()
        }
        rates.append(Rates(above=above, **per_token))
    return rates
