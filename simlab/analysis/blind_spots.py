"""What a fitted profile's log couldn't tell, and a result therefore mustn't claim."""

from simlab.plan.fakes import Route
from simlab.scenario.planning.totals import lacks_latency
from simlab.scenario.scenario import Scenario

_LATENCIES = {"latency_mean", "latency_p50", "latency_p95"}


def routes_used(scenario: Scenario) -> list[Route]:
    return [route for name in scenario.policies for route in scenario.plan(name).routes_used]


def escapes_are_unmeasured(scenario: Scenario) -> bool:
    spec = scenario.spec
    is_stated = any(
        "false_accept" in check.model_fields_set for check in spec.verifier.all_checks().values()
    ) or any(fault.kind == "false_accept" for fault in spec.faults)
    return not (spec.verifier.audited or is_stated)


def unmeasured_metrics(scenario: Scenario, policy: str) -> set[str]:
    names = {"escape_rate"} if escapes_are_unmeasured(scenario) else set()
    is_untimed = any(map(lacks_latency, scenario.plan(policy).routes_used))
    return names | (_LATENCIES if is_untimed else set())


def is_confounded(scenario: Scenario, one: str, other: str) -> bool:
    """They route differently, and among routes that weren't measured on the same tasks."""
    logs = (scenario.spec.uncertainty or {}).values()
    unmatched = {route for log in logs for route in log.unmatched}
    if not unmatched:
        return False
    used = {route.name for name in (one, other) for route in scenario.plan(name).routes_used}
    first, second = (
        (policy.route, policy.subagent_defaults, policy.subagents.route, policy.escalation)
        for policy in (scenario.spec.policies[one], scenario.spec.policies[other])
    )
    return len(used) > 1 and bool(used & unmatched) and first != second
