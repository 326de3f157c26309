"""Settings that the rest of the scenario leaves with nothing to do.

One that is inherited may serve other scenarios or policies, so only the user's own are refused.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from simlab.plan.fakes import Route
from simlab.plan.plan import Plan
from simlab.plan.quantity import Quantity
from simlab.scenario.document import Data, Document
from simlab.scenario.errors import KeyPath, SettingError
from simlab.scenario.planning.fakes import effort_settings
from simlab.scenario.schema.fakes import CheckSpec, EffortSpec, ModelSpec
from simlab.scenario.schema.own_code import REMOTE
from simlab.scenario.schema.policy import FOR_THE_REFERENCE_LOOP, PolicySpec
from simlab.scenario.schema.root import ScenarioSpec
from simlab.scenario.schema.values import Spec

Idle = Iterator[tuple[KeyPath, str]]  # Each with the reason.

_ONE_CALL = "an `attempt` with no `tool_calls` is one call, with no steps or tools"
_FIXED_BILL = "`attempt` totals give the cost or the input"
_OVERRIDDEN = "every effort has its own"
_NO_CACHE = "there is no cache without a `cached_input` price"
_ALONE = "runs share nothing without `workload.arrivals`"
_NO_LOOP = "only the reference loop reads it"
_BY_CLIENTS = "a remote agent decides which runs there are, when you use `simlab serve`"
_ELSEWHERE = "a remote agent runs in a process of its own"
_NO_HORIZON = "a served run lasts as long as its client likes; to judge it, use `promises.deadline`"
# A file may well hold a default that nothing inherits, or a size; changing one is a mistake.
_HARMLESS = (_OVERRIDDEN, _BY_CLIENTS)


def refuse_idle(
    spec: ScenarioSpec, plans: Mapping[str, Plan], rows: list[Data], document: Document
) -> None:
    for path, why in find_idle(spec, plans, rows):
        if path in document.own and (why not in _HARMLESS or document.changes_any(path)):
            raise SettingError(path, f"can't apply, since {why}")


def find_idle(spec: ScenarioSpec, plans: Mapping[str, Plan], rows: list[Data]) -> Idle:
    routes = next(iter(plans.values())).routes
    for name, model in spec.models.items():
        yield from _of_model(model, ("models", name))
    if routes:
        yield from _of_correlation(spec, routes)
        yield from _of_work(spec, routes)
    yield from _of_classes(spec, rows)
    yield from _of_capacity(spec, plans.values())
    yield from _of_own_agents(spec)
    yield from _of_remote_agents(spec)
    for name, policy in spec.policies.items():
        if policy.agent is None:
            yield from _of_policy(policy, plans[name], ("policies", name))


def _changed(spec: Spec, path: KeyPath, keys: str, why: str) -> Idle:
    """Of the dotted `keys`, those that aren't at their defaults, which is how to switch one off."""
    for key in keys.split():
        *parents, last = key.split(".")
        holder: Any = spec
        for parent in parents:
            holder = getattr(holder, parent)
        if holder is not None and last in holder.model_fields_set:
            # Not `get_default`, which copies: a compiled quantity can't be copied.
            field = type(holder).model_fields[last]
            default = field.default_factory() if field.default_factory else field.default
            if _as_data(getattr(holder, last)) != _as_data(default):
                yield (*path, *parents, field.alias or last), why


def _as_data(value: object) -> object:
    if isinstance(value, Quantity):
        return value.median, value.samples
    return {key: _as_data(item) for key, item in value} if isinstance(value, Spec) else value


def _replaced_by_totals(effort: EffortSpec) -> dict[str, str]:
    """Settings for each call, with the total that stands in for each."""
    totals = effort.attempt
    if totals is None:
        return {}
    replaced = dict.fromkeys(("step_factor", "per_difficulty.steps"), "attempt")
    if totals.seconds:
        replaced |= dict.fromkeys(("first_token", "tokens_per_second"), "attempt.seconds")
    for key in ("reasoning_tokens", "output_tokens"):
        if getattr(totals, key):
            replaced[key] = f"attempt.{key}"
    if totals.reasoning_tokens and totals.output_tokens:
        replaced["per_difficulty.tokens"] = "attempt"
    return replaced


def _of_model(model: ModelSpec, path: KeyPath) -> Idle:
    efforts = {name: effort_settings(model, name) for name in model.efforts} or {"": model}
    replaced = {name: _replaced_by_totals(effort) for name, effort in efforts.items()}
    for name, own in model.efforts.items():
        for key, total in replaced[name].items():
            yield from _changed(own, (*path, "efforts", name), key, f"`{total}` replaces it")
    for key in EffortSpec.model_fields:
        if model.efforts and all(key in own.model_fields_set for own in model.efforts.values()):
            yield from _changed(model, path, key, _OVERRIDDEN)
    heirs = list(replaced.values())
    for key, total in heirs[0].items():
        if all(key in each for each in heirs):
            yield from _changed(model, path, key, f"`{total}` replaces it")

    totals = [effort.attempt for effort in efforts.values()]
    if all(each and not each.tool_calls for each in totals):
        keys = "output_cap context_window rate_limits.requests_per_minute"
        yield from _changed(model, path, keys, _ONE_CALL)
    if all(each and (each.cost or each.input_tokens) for each in totals):
        yield from _changed(model, path, "cache_ttl cache_min_tokens", _FIXED_BILL)
    if model.price.cached_input is None:
        yield from _changed(model, path, "cache_ttl cache_min_tokens", _NO_CACHE)


def _of_correlation(spec: ScenarioSpec, routes: list[Route]) -> Idle:
    shared, path = spec.workload.correlation, ("workload", "correlation")
    given = [
        model.correlation.model_fields_set if model.correlation else set()
        for model in spec.models.values()
    ]
    for keys in ({"task"}, {"model", "model_of_rest"}):
        if all(keys & each for each in given):
            for key in sorted(keys & shared.model_fields_set):
                yield (*path, key), "every model has its own, under `models.NAME.correlation`"
    if shared.model is not None:
        yield from _changed(shared, path, "model_of_rest", "`model` wins over it")
    if not any(route.totals for route in routes):
        yield from _changed(shared, path, "size", "no model has `attempt` totals")


def _has_fixed_bill(route: Route) -> bool:
    totals = route.totals
    return totals is not None and (totals.cost is not None or totals.input_tokens is not None)


def _classes(spec: ScenarioSpec, keys: str, why: str) -> Idle:
    for group in ("classes", "roles"):
        for name, each in getattr(spec.workload, group).items():
            yield from _changed(each, ("workload", group, name), keys, why)


def _of_work(spec: ScenarioSpec, routes: list[Route]) -> Idle:
    """What describes an attempt's work, where every model's totals describe it instead."""
    if all(route.totals for route in routes):
        why = "every model has `attempt` totals, which count the tool calls"
        yield from _classes(spec, "tool_calls decomposition.tool_calls", why)
        yield from _changed(spec, (), "verifier.redo", why)
    if all(route.is_whole_attempt for route in routes):
        yield from _classes(spec, "tools step_weights", _ONE_CALL)
        if all(policy.agent is None for policy in spec.policies.values()):
            yield from _changed(spec, (), "tools", _ONE_CALL)
    if all(map(_has_fixed_bill, routes)):
        yield from _classes(spec, "shared_prefix_tokens", _FIXED_BILL)
        sizes = (min(r.model.context_window, r.model.tokens_per_minute) for r in routes)
        if min(sizes) == math.inf:
            yield from _classes(spec, "prompt_tokens", _FIXED_BILL)
            yield from _changed(spec, (), "verifier.findings_tokens", _FIXED_BILL)
            yield from _result_sizes(spec, _FIXED_BILL)


def _result_sizes(spec: ScenarioSpec, why: str) -> Idle:
    if any(fault.kind == "lost_in_truncation" for fault in spec.faults):
        return
    for name, tool in spec.tools.items():
        yield from _changed(tool, ("tools", name), "result_tokens", why)
    for name, policy in spec.policies.items():
        yield from _changed(policy, ("policies", name), "tools.max_result_tokens", why)


def _of_classes(spec: ScenarioSpec, rows: list[Data]) -> Idle:
    for name, role in spec.workload.roles.items():
        why = "only the root's answer can escape"
        yield from _changed(role, ("workload", "roles", name), "escape_cost", why)
    columns = ("difficulty", "tool_calls", "prompt_tokens")
    listed = " ".join(key for key in columns if all(key in row for row in rows))
    for name, each in spec.workload.classes.items() if rows else ():
        yield from _changed(
            each, ("workload", "classes", name), "share", "`task_list` sets the mix"
        )
        why = "every row of `task_list` has its own"
        yield from _changed(each, ("workload", "classes", name), listed, why)


def _checks(spec: ScenarioSpec) -> Iterator[tuple[CheckSpec, KeyPath]]:
    yield spec.verifier, ("verifier",)
    for name, check in spec.verifier.checks.items():
        yield check, ("verifier", "checks", name)


def _pools(spec: ScenarioSpec, why: str) -> Idle:
    for name, model in spec.models.items():
        yield from _changed(model, ("models", name), "rate_limits.concurrency", why)
    for name, tool in spec.tools.items():
        yield from _changed(tool, ("tools", name), "pool", why)
    for check, path in _checks(spec):
        yield from _changed(check, path, "pool", why)


def _of_capacity(spec: ScenarioSpec, plans: Iterable[Plan]) -> Idle:
    if spec.workload.arrivals is not None:
        return
    agents = {policy.agent for policy in spec.policies.values()}
    for name, policy in spec.policies.items():
        why = "your own agent's runs never queue for a person" if policy.agent else _ALONE
        yield from _changed(policy, ("policies", name), "handoff.pool", why)
        if None not in agents:
            yield from _changed(spec, (), "defaults.handoff.pool", why)
    if REMOTE in agents:  # A server's runs share everything else.
        return
    if None not in agents:
        why = "your own agent runs one task at a time and never queues, unless it is served"
        yield from _changed(spec, (), "workload.fleet_budget", why)
        yield from _pools(spec, why)
        return
    yield from _changed(spec, (), "workload.fleet_budget", f"{_ALONE}; for one, use `limits.cost`")
    if not any(plan.is_concurrent for plan in plans):
        yield from _pools(spec, _ALONE)


def _of_own_agents(spec: ScenarioSpec) -> Idle:
    for check, path in _checks(spec):
        if not (check.replaces or check.wraps):
            yield from _changed(check, path, "returns", "there is no `replaces` or `wraps`")
    if not all(policy.agent for policy in spec.policies.values()):
        return
    why = f"{_NO_LOOP}; to judge an agent, use `promises`"
    yield from _changed(spec.defaults, ("defaults",), " ".join(sorted(FOR_THE_REFERENCE_LOOP)), why)
    yield from _changed(spec, (), "subagent_defaults workload.roles", _NO_LOOP)
    yield from _classes(spec, "verifiability ambiguity decomposition", _NO_LOOP)
    why = f"{_NO_LOOP}; an agent's parallel answers follow `clustering`"
    yield from _changed(spec, (), "workload.trajectory_clustering", why)


def _of_remote_agents(spec: ScenarioSpec) -> Idle:
    in_process = "options stops reset sandbox wall_timeout"
    for name, policy in spec.policies.items():
        if policy.agent == REMOTE:
            yield from _changed(policy, ("policies", name), in_process, _ELSEWHERE)
            yield from _changed(policy, ("policies", name), "horizon.time", _NO_HORIZON)
            yield ("expect", name), "`simlab check` can't run a remote agent"
    agents = {policy.agent for policy in spec.policies.values()}
    if agents - {None} == {REMOTE}:
        yield from _changed(spec.defaults, ("defaults",), in_process, _ELSEWHERE)
        for name, tool in spec.tools.items():
            yield from _changed(tool, ("tools", name), "replaces wraps raises", _ELSEWHERE)
        for check, path in _checks(spec):
            yield from _changed(check, path, "replaces wraps returns", _ELSEWHERE)
    if agents == {REMOTE}:
        yield from _changed(spec, (), "defaults.horizon.time", _NO_HORIZON)
        yield from _changed(spec, (), "trials workload.tasks", _BY_CLIENTS)


def _of_policy(policy: PolicySpec, plan: Plan, path: KeyPath) -> Idle:
    routes = plan.routes_used
    if all(route.is_whole_attempt for route in routes):
        keys = (
            "tools person progress compaction route.per provider.idle_timeout limits.repeats"
            " limits.steps_without_progress promises.steps promises.steps_without_progress"
        )
        yield from _changed(policy, path, keys, _ONE_CALL)
    if all(map(_has_fixed_bill, routes)):
        yield from _changed(policy, path, "compaction", _FIXED_BILL)
    if plan.policy.compaction is None:
        why = "no model has a `context_window`, and there is no `at_tokens`"
        yield from _changed(policy, path, "compaction", why)
    if not any(each.spawns or each.decomposition for each in plan.workload.classes):
        yield from _changed(policy, path, "subagents", "no class has `spawns`")
    if not plan.is_concurrent:
        yield from _changed(policy, path, "person.pool", _ALONE)
    if policy.limits.time == math.inf:
        yield from _changed(policy, path, "interrupt", "there is no `limits.time`")
    if policy.escalation.failed_check is not None and policy.route and policy.route.ladder[1:]:
        why = "`escalation.failed_check` makes the moves, so only the first rung is used"
        yield (*path, "route", "ladder"), why
