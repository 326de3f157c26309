"""A policy's routes and controls."""

import math

from simlab.plan import policy as plan
from simlab.plan.fakes import EFFORT_ORDER, Person
from simlab.plan.plan import Promises
from simlab.scenario.errors import KeyPath, SettingError
from simlab.scenario.planning.fakes import pool_of, tier_rank
from simlab.scenario.planning.names import Names
from simlab.scenario.planning.routes import Routes
from simlab.scenario.planning.routing import build_child_routing, build_routing, given_attempts
from simlab.scenario.planning.steering import build_steering
from simlab.scenario.planning.workload import Given
from simlab.scenario.schema.policy import (
    HandoffSpec,
    PolicySpec,
    PromisesSpec,
    ToolRulesSpec,
)


def build_policy(spec: PolicySpec, routes: Routes, given: Given, path: KeyPath) -> plan.Policy:
    if spec.route is None and spec.agent is None:
        raise SettingError(path, "needs a `route`, such as `model@low`, or an `agent`")
    names, limits, provider, progress = routes.names, spec.limits, spec.provider, spec.progress
    watches_progress = (
        min(limits.repeats, limits.steps_without_progress) < math.inf or progress.poll_backoff > 0
    )
    held_back = {
        names.source_index(name, (*path, "tools", "held_back")) for name in spec.tools.held_back
    }
    all_tools = (1 << len(names.tools) + (spec.clarify or len(names.tools) in held_back)) - 1
    children = spec.subagents
    return plan.Policy(
        routing=build_routing(spec, routes, given, path),
        subagents=plan.SubagentRules(
            routing=build_child_routing(spec, routes, given, path),
            attempts=given_attempts(children),
            max_depth=children.max_depth,
            max_fanout=children.max_fanout,
            verify=children.verify,
            share_budget=children.share_budget,
            cancel=children.cancel,
        ),
        steering=build_steering(spec, routes, given, path),
        reserve=spec.reserve,
        restart=spec.retry == "restart",
        limits=plan.Limits(
            steps=limits.steps,
            output_tokens=limits.output_tokens,
            time_s=limits.time,
            cost=limits.cost,
            repeats=limits.repeats,
            steps_without_progress=limits.steps_without_progress,
            same_check=limits.same_check,
        ),
        deadline_s=limits.time if spec.interrupt else math.inf,
        tools=_tool_rules(spec, names, (*path, "tools")),
        offered_tools=all_tools - sum(1 << tool for tool in held_back),
        all_tools=all_tools,
        provider=plan.ProviderRules(
            retries=provider.retries,
            client_retries=provider.client_retries,
            backoff=plan.Backoff(provider.backoff, provider.max_backoff),
            jitter=provider.jitter,
            classify=provider.classify,
            honour_retry_after=provider.honour_retry_after,
            timeout_s=provider.timeout,
            idle_timeout_s=provider.idle_timeout,
            allow_for_thinking=provider.allow_for_thinking,
        ),
        fallback=_fallback_rules(spec),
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
        compaction=_compaction_rules(spec, routes),
        on_empty=plan.OnEmpty[spec.on_empty.upper()],
        evidence_gate=spec.evidence_gate,
        metering=plan.Metering[spec.metering.upper()],
        person=_person("approvals", spec.person, spec.person.approval_rate),
        handoff=None if spec.handoff is None else _person("handoffs", spec.handoff, 1.0),
    )


def _person(name: str, spec: HandoffSpec, approval_rate: float) -> Person:
    return Person(spec.delay, spec.cost, approval_rate, pool_of(name, spec.pool))


def build_promises(spec: PromisesSpec, routes: Routes, path: KeyPath) -> Promises:
    for route in routes.used.values():
        if spec.tier is not None and route.model.tier < 0:
            raise SettingError((*path, "tier"), f"the model `{route.model.name}` has no `tier`")
    trivial = (
        len(EFFORT_ORDER)
        if spec.trivial_effort is None
        else EFFORT_ORDER.index(spec.trivial_effort)
    )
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
        trivial_effort=trivial,
    )


def _fallback_rules(policy: PolicySpec) -> plan.FallbackRules | None:
    spec = policy.fallback
    if spec is None:
        # An attempt after a provider's error must still remember its wait hint or spent quota.
        goes_on = policy.escalation.provider_error or (policy.route and policy.route.function)
        return plan.FallbackRules(False, math.inf, 0.0) if goes_on else None
    if spec.breaker is None:
        return plan.FallbackRules(spec.sticky, math.inf, 0.0)
    return plan.FallbackRules(spec.sticky, float(spec.breaker.failures), spec.breaker.cooldown)


def _compaction_rules(spec: PolicySpec, routes: Routes) -> plan.CompactionRules | None:
    rules = spec.compaction
    if (
        rules is None
        or all(route.is_whole_attempt for route in routes.used.values())
        or min(rules.at_tokens, *(route.model.context_window for route in routes.fakes.routes))
        == math.inf
    ):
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
    for_person = ToolRulesSpec(
        permission="allow" if spec.clarify or spec.tools.held_back else "deny"
    )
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
