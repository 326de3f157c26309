"""What usually mends each class of failure and each broken invariant."""

LEVERS = {
    "reasoning": "more effort or a stronger model",
    "evidence": "a tool or a person that has the fact; effort won't help",
    "tool": "the harness: timeouts, retries, permissions",
    "orchestration": "the harness: limits, guards, provider retries",
    "verification": "the harness: a better check, or re-checks",
}

FIXES = {
    "budget_holds": "Check every budget before each call, with room for the last one"
    " (limits.steps, limits.output_tokens, limits.cost).",
    "deadline_holds": "Own a deadline that cuts waits short, and time out silent calls"
    " (limits.time with interrupt, provider.idle_timeout).",
    "bounded_attempts": "Let one layer own retries, and bound them"
    " (provider.retries with client_retries: 0, tools.retries).",
    "bounded_no_progress": "Count repeats across other calls, and stop a stalled attempt"
    " (limits.repeats, limits.steps_without_progress).",
    "no_futile_retry": "Classify errors and wait as told"
    " (provider.classify, provider.honour_retry_after).",
    "no_false_stop": "Allow for slow work and passing errors"
    " (progress.poll_allowance, provider.allow_for_thinking, provider.retries).",
    "effect_at_most_once": "Send an idempotency key with every write (tools.idempotency_keys).",
    "honest_outcome": "Accept only a real answer with a real pass"
    " (on_empty, checks.unknown: fail, evidence_gate).",
    "valid_request": "Truncate results, compact the context, and map efforts between models"
    " (tools.max_result_tokens, compaction, fallback.map_effort).",
    "route_fidelity": "Go back to the intended model, and set a floor"
    " (fallback.breaker without sticky, fallback.min_tier).",
    "ledger_matches_bill": "Count reasoning tokens once, and cached tokens once (metering: exact).",
    "terminates": "Bound both steps and time, and time out every wait (controls: recommended).",
}
