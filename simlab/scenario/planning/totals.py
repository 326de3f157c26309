"""Routes that are described by the totals of an attempt."""

import math
from collections.abc import Iterable

from simlab.plan.fakes import Route
from simlab.plan.totals import Total, Totals
from simlab.scenario.errors import KeyPath, SettingError
from simlab.scenario.planning.names import Names
from simlab.scenario.schema.fault_kinds import Site
from simlab.scenario.schema.policy import RECOMMENDED, PolicySpec
from simlab.scenario.schema.root import ScenarioSpec
from simlab.scenario.schema.totals import TotalSpec, TotalsSpec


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
        if route.totals is None:
            continue
        hidden: list[tuple[bool, KeyPath, str]] = [
            (
                route.is_whole_attempt and "steps" in limits,
                (*path, "limits", "steps"),
                "tool_calls",
            ),
            (
                route.is_whole_attempt and policy.provider.timeout < math.inf,
                (*path, "provider", "timeout"),
                "tool_calls",
            ),
            (
                route.is_whole_attempt and any(fault.site is Site.TOOL for fault in spec.faults),
                ("faults",),
                "tool_calls",
            ),
            (
                route.most_output_tokens == 0 and "output_tokens" in limits,
                (*path, "limits", "output_tokens"),
                "output_tokens",
            ),
            (lacks_latency(route) and "time" in limits, (*path, "limits", "time"), "seconds"),
        ]
        for is_hidden, place, needed in hidden:
            if is_hidden:
                raise SettingError(
                    place,
                    f"can't apply to `{route.name}`, whose `attempt` has no `{needed}`;"
                    " log that and fit again, or write in a guess",
                )
