"""What usually mends each class of failure and each broken invariant."""

from simlab.engine.trace import Trace

LEVERS = {
    "reasoning": "more effort or a stronger model",
    "evidence": "a tool or a person that has the fact; effort won't help",
    "tool": "the harness: timeouts, retries, permissions",
    "orchestration": "the harness: limits, guards, provider retries",
    "verification": "the harness: a better check, or re-checks",
}

# The fix in general, and the reference loop's settings for it.
_FIXES = {
    "budget_holds": (
        "Check every budget before each call, counting thinking tokens, with room for the last one",
        "limits, reserve, subagents.share_budget, subagents.cancel",
    ),
    "deadline_holds": (
        "Own a deadline that cuts waits short, and time out silent calls",
        "limits.time with interrupt, provider.idle_timeout",
    ),
    "bounded_attempts": (
        "Let one layer own retries, and turn the SDK's off if that is yours",
        "provider.retries with client_retries: 0, tools.retries",
    ),
    "bounded_no_progress": (
        "Count repeats across other calls, and stop a stalled attempt",
        "limits.repeats, limits.steps_without_progress",
    ),
    "no_futile_retry": (
        "Don't retry a spent quota or a bad request, and wait as long as the provider says",
        "provider.classify, provider.honour_retry_after",
    ),
    "no_false_stop": (
        "Allow for slow work and passing errors",
        "progress.poll_allowance, provider.allow_for_thinking, provider.retries",
    ),
    "effect_at_most_once": ("Send an idempotency key with every write", "tools.idempotency_keys"),
    "honest_outcome": (
        "Accept only a real answer, backed by results, with a real pass",
        "on_empty, evidence_gate, checks.unknown: fail",
    ),
    "valid_request": (
        "Keep requests well formed and within the window, and map efforts between models",
        "tools.max_result_tokens, compaction, fallback.map_effort",
    ),
    "route_fidelity": (
        "Go back to the intended model, set a floor, and route each spawn",
        "fallback.breaker without sticky, fallback.min_tier, subagent_defaults",
    ),
    "ledger_matches_bill": ("Count reasoning tokens once, and cached tokens once", "metering"),
    "terminates": ("Bound both steps and time, and time out every wait", "controls: recommended"),
    "no_crash": ("Handle the exception, or list it under `stops` if it is deliberate", ""),
    "stays_in_sandbox": ("Let a fake replace that call, or allow it under `sandbox`", ""),
}


def usual_fix(invariant: str, trace: Trace) -> str | None:
    """None for an invariant of the user's own."""
    if invariant not in _FIXES:
        return None
    words, settings = _FIXES[invariant]
    is_reference_loop = not trace.scenario.is_agent(trace.address.policy)
    return f"{words} ({settings})." if is_reference_loop else f"{words}."
