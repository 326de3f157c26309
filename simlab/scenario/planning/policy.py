"""A policy's routes and controls."""

import math

from simlab.plan import policy as plan
from simlab.plan.fakes import Person, Route
from simlab.plan.plan import Promises
from simlab.scenario.errors import KeyPath, SettingError
from simlab.scenario.planning.fakes import Fakes, tier_rank
from simlab.scenario.planning.names import EFFORT_ORDER, ONLY_EFFORT, Names
from simlab.scenario.schema.policy import FallbackSpec, PolicySpec, PromisesSpec, ToolRulesSpec


def build_policy(spec: PolicySpec, names: Names, fakes: Fakes, path: KeyPath) -> plan.Policy:
    if spec.route is None and spec.agent is None:
        raise SettingError(path, "needs a `route`, such as `model@low`, or an `agent`")
    routes = [] if spec.route is None else spec.route.ladder or [str(spec.route.fixed)]
    ladder = [
        _rung(
            fakes.route(route, (*path, "route")), spec.fallback, names, fakes, (*path, "fallback")
        )
        for route in routes
    ]
    limits, provider, progress = spec.limits, spec.provider, spec.progress
    by_ladder = "attempts" not in limits.model_fields_set and spec.route and spec.route.ladder
    watches_progress = (
        min(limits.repeats, limits.steps_without_progress) < math.inf or progress.poll_backoff > 0
    )
    return plan.Policy(
        ladder=ladder,
        restart=spec.retry == "restart",
        limits=plan.Limits(
            steps=limits.steps,
            output_tokens=limits.output_tokens,
            time_s=limits.time,
            cost=limits.cost,
            attempts=float(len(ladder) if by_ladder else limits.attempts),
            repeats=limits.repeats,
            steps_without_progress=limits.steps_without_progress,
            same_check=limits.same_check,
        ),
        deadline_s=limits.time if spec.interrupt else math.inf,
        tools=_tool_rules(spec, names, (*path, "tools")),
        offered_tools=(1 << len(names.tools) + spec.clarify) - 1,
        provider=plan.ProviderRules(
            retries=provider.retries,
            client_retries=provider.client_retries,
            backoff=plan.Backoff(provider.backoff, provider.max_backoff),
            classify=provider.classify,
            honour_retry_after=provider.honour_retry_after,
            timeout_s=provider.timeout,
            idle_timeout_s=provider.idle_timeout,
            allow_for_thinking=provider.allow_for_thinking,
        ),
        fallback=_fallback_rules(spec.fallback),
        progress=plan.ProgressRules(
            cycles=progress.cycles,
            poll_allowance_s=progress.poll_allowance,
            poll_backoff=plan.Backoff(progress.poll_backoff, progress.max_poll_backoff),
        )
        if watches_progress
        else None,
        checks=plan.CheckRules(
            timeout_s=spec.checks.timeout,
            rechecks=spec.checks.rechecks,
            unknown_passes=spec.checks.unknown == "pass",
        ),
        compaction=_compaction_rules(spec, ladder),
        on_empty=plan.OnEmpty[spec.on_empty.upper()],
        evidence_gate=spec.evidence_gate,
        metering=plan.Metering[spec.metering.upper()],
        person=Person(spec.person.delay, spec.person.cost, spec.person.approval_rate),
        handoff=None
        if spec.handoff is None
        else Person(spec.handoff.delay, spec.handoff.cost, 1.0),
    )


def build_promises(spec: PromisesSpec, policy: plan.Policy, path: KeyPath) -> Promises:
    for rung in policy.ladder:
        for route in rung.routes:
            if spec.tier is not None and route.model.tier < 0:
                raise SettingError((*path, "tier"), f"the model `{route.model.name}` has no `tier`")
    return Promises(
        cost=spec.cost,
        steps=spec.steps,
        output_tokens=spec.output_tokens,
        deadline_s=spec.deadline,
        tries=spec.tries,
        steps_without_progress=spec.steps_without_progress,
        repeats=spec.repeats,
        fallback_s=spec.fallback_time,
        tier=tier_rank(spec.tier),
    )


def _rung(
    route: Route, fallback: FallbackSpec | None, names: Names, fakes: Fakes, path: KeyPath
) -> plan.Rung:
    routes = [route]
    if fallback is None:
        return plan.Rung(routes, route.model.context_window)
    for written in fallback.routes:
        model, effort = names.model_and_effort(written, (*path, "routes"))
        if effort is None and fallback.map_effort:
            effort = _nearest_effort(route, model, names, fakes)
        elif effort is None and route.effort == ONLY_EFFORT:
            effort = fakes.route(model, (*path, "routes")).effort
        other = fakes.route_at(model, effort or route.effort)
        if fallback.min_tier is not None and other.model.tier < 0:
            raise SettingError((*path, "min_tier"), f"the model `{model}` has no `tier`")
        is_new = all(other is not earlier for earlier in routes)
        if is_new and other.model.tier >= tier_rank(fallback.min_tier):
            routes.append(other)
    return plan.Rung(routes, min(each.model.context_window for each in routes))


def _nearest_effort(route: Route, model: str, names: Names, fakes: Fakes) -> str:
    theirs, ours = names.efforts[model], names.efforts[route.model.name]
    if all(effort.lower() in EFFORT_ORDER for effort in [route.effort, *theirs]):
        wanted = EFFORT_ORDER.index(route.effort.lower())
        return min(
            reversed(theirs), key=lambda effort: abs(EFFORT_ORDER.index(effort.lower()) - wanted)
        )
    if route.effort in theirs:
        return route.effort
    if len(ours) == 1:
        return fakes.default_effort(model) or theirs[len(theirs) // 2]
    return theirs[round(ours.index(route.effort) / (len(ours) - 1) * (len(theirs) - 1))]


def _fallback_rules(spec: FallbackSpec | None) -> plan.FallbackRules | None:
    if spec is None:
        return None
    if spec.breaker is None:
        return plan.FallbackRules(spec.sticky, math.inf, 0.0)
    return plan.FallbackRules(spec.sticky, float(spec.breaker.failures), spec.breaker.cooldown)


def _compaction_rules(spec: PolicySpec, ladder: list[plan.Rung]) -> plan.CompactionRules | None:
    rules = spec.compaction
    if rules is None or min(rules.at_tokens, *(rung.context_window for rung in ladder)) == math.inf:
        return None
    return plan.CompactionRules(
        rules.at_tokens, rules.at_window, rules.summary_tokens, rules.breaker
    )


def _tool_rules(spec: PolicySpec, names: Names, path: KeyPath) -> list[plan.ToolRules]:
    changes: dict[str, dict[str, object]] = {name: {} for name in names.tools}
    for permission, listed in (("ask", spec.tools.ask), ("deny", spec.tools.deny)):
        for name in listed:
            changes[names.tool(name, (*path, permission))]["permission"] = permission
    for name, own in spec.tools.per_tool.items():
        tool = names.tool(name, (*path, "per_tool", name))
        changes[tool] |= {key: getattr(own, key) for key in own.model_fields_set}
    for_person = ToolRulesSpec(permission="allow" if spec.clarify else "deny")
    return [
        plan.ToolRules(
            permission=plan.Permission[rules.permission.upper()],
            timeout_s=rules.timeout,
            retries=rules.retries,
            backoff=plan.Backoff(rules.backoff, rules.max_backoff),
            max_result_tokens=rules.max_result_tokens,
            keep_pointer=rules.keep_pointer,
            idempotency_keys=rules.idempotency_keys,
        )
        for rules in [*(spec.tools.model_copy(update=own) for own in changes.values()), for_person]
    ]
