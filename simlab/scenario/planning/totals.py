"""Routes that are described by the totals of an attempt."""

import math
from collections.abc import Iterable, Iterator

from simlab.plan.fakes import Action, Route
from simlab.plan.totals import Total, Totals
from simlab.scenario.errors import KeyPath, SettingError
from simlab.scenario.planning.names import Names
from simlab.scenario.schema.fakes import PriceSpec
from simlab.scenario.schema.fault_kinds import KINDS, Site
from simlab.scenario.schema.policy import RECOMMENDED, PolicySpec
from simlab.scenario.schema.root import ScenarioSpec
from simlab.scenario.schema.totals import TotalSpec, TotalsSpec

# These kinds strike one step. An attempt that is a single call would be paid for all over again.
KINDS_FOR_STEPS = frozenset(
    {"stream_stall", "stream_cut", "stuck_call", "cycle"}
    | {"empty_turn", "malformed_call", "unknown_tool"}
    | {kind for kind, about in KINDS.items() if about.site in (Site.TOOL, Site.COMPACTION)}
)


def build_totals(spec: TotalsSpec | None, names: Names, path: KeyPath) -> Totals | None:
    if spec is None:
        return None
    return Totals(**{name: _total(total, names, (*path, name)) for name, total in spec})


def _total(spec: TotalSpec | None, names: Names, path: KeyPath) -> Total | None:
    if spec is None:
        return None
    growth = math.log(spec.per_difficulty)
    own_sigma = math.sqrt(max(0.0, spec.sigma**2 - growth**2))
    return Total(names.by_class(spec.mean, (*path, "mean")), growth, own_sigma, spec.on_retry)


def most_of_a_call(totals: Totals, total: Total | None, deviations: float) -> float:
    if total is None:
        return 0.0
    sigma, calls = math.hypot(total.own_sigma, total.log_per_difficulty), totals.tool_calls
    most = max(total.means) * max(1.0, total.on_retry) * math.exp(sigma * deviations)
    return most / (1.0 + (0.0 if calls is None else min(calls.means)))


def lacks_latency(route: Route) -> bool:
    is_instant = route.first_token.median == 0 and route.tokens_per_second.median == math.inf
    return route.totals is not None and route.totals.seconds is None and is_instant


def refuse_wrong_bill(totals: TotalsSpec, price: PriceSpec, path: KeyPath) -> None:
    if totals.cost and price.model_fields_set:
        raise SettingError(path, "would be paid on top of `attempt.cost`")
    if totals.input_tokens and not totals.tool_calls and price.long_context:
        raise SettingError(
            path,
            "its `long_context` rates would take a whole attempt for one large request;"
            " write the rates without them, or give `attempt.tool_calls`",
        )


def refuse_without_steps(routes: Iterable[Route], path: KeyPath) -> None:
    for route in routes:
        if route.is_whole_attempt:
            raise _lacking(route, "tool_calls", path)


def _lacking(route: Route, needed: str, path: KeyPath) -> SettingError:
    return SettingError(
        path,
        f"can't apply to `{route.name}`, whose `attempt` has no `{needed}`;"
        " log that and fit again, or write in a guess",
    )


def _needing_steps(spec: ScenarioSpec, route: Route) -> Iterator[KeyPath]:
    aimed = {fault.effect.fault for fault in route.faults}
    for position, fault in enumerate(spec.faults):
        reaches = fault.site is not Site.MODEL or position in aimed
        if reaches and (fault.kind in KINDS_FOR_STEPS or fault.site is Site.TOOL or fault.found_by):
            yield ("faults", position)
    if any(cue.action is Action.CALL_TOOL for cue in route.model.script):
        yield ("models", route.model.name, "script")


def refuse_what_totals_hide(
    spec: ScenarioSpec, policy: PolicySpec, routes: Iterable[Route], path: KeyPath
) -> None:
    """A limit on something that the totals leave out would seem to cost nothing."""
    usual = RECOMMENDED["limits"] if policy.controls == "recommended" else {}
    limits = {
        name
        for name in ("steps", "output_tokens", "time")
        if getattr(policy.limits, name) not in (math.inf, usual.get(name))
    }
    for route in routes:
        if route.is_whole_attempt:
            places = [*_needing_steps(spec, route)]
            places += [(*path, "limits", "steps")] * ("steps" in limits)
            places += [(*path, "provider", "timeout")] * (policy.provider.timeout < math.inf)
            if places:
                raise _lacking(route, "tool_calls", places[0])
        if route.totals and route.most_output_tokens == 0 and "output_tokens" in limits:
            raise _lacking(route, "output_tokens", (*path, "limits", "output_tokens"))
        if lacks_latency(route) and "time" in limits:
            raise _lacking(route, "seconds", (*path, "limits", "time"))
