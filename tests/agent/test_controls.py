"""The controls that answer faults."""

import pytest
from worlds import WRITE, one_run, outcomes

BACKUP = {
    "backup": {"efforts": ["low", "medium"], "accuracy": 1, "first_token": "2s", "tier": "small"}
}


def waits(run):
    return [span.end - span.start for span in run.spans_of("wait")]


def models(run):
    return [span.name for span in run.spans_of("model")]


def test_back_off_doubles_up_to_its_cap_and_a_hint_outranks_it():
    script = [
        "overloaded",
        "stream_cut",
        "server_error",
        {"error": "rate_limit", "retry_after": 30},
    ]
    run = one_run(
        {"script": script}, policy={"provider": {"retries": 4, "backoff": 2, "max_backoff": 5}}
    )
    assert (waits(run), run.success) == ([2, 4, 5, 30], True)


@pytest.mark.parametrize("error", ["quota_exhausted", "auth_error", "bad_request"])
def test_hopeless_errors_are_not_retried_and_would_not_pass(error):
    policy = {"provider": {"retries": 3}}
    assert outcomes(one_run({"script": [error]}, policy=policy)) == [error]
    naive = one_run({"script": [error]}, policy={"provider": {"retries": 3, "classify": False}})
    assert (outcomes(naive), list(naive.violations)) == ([error] * 4, ["no_futile_retry"])


def test_two_retry_layers_multiply():
    policy = {"provider": {"retries": 3, "client_retries": 2}}
    assert len(one_run(policy=policy, faults=[{"kind": "server_error"}]).spans) == 4 * 3


def test_a_hint_beyond_the_time_limit_is_not_waited_for():
    run = one_run(
        {"script": [{"error": "rate_limit", "retry_after": "1h"}]},
        policy={"controls": "recommended"},
    )
    assert (run.stop_reason, run.seconds, run.cause) == ("time_limit", 0, "rate_limit")


def test_the_breaker_skips_a_failing_model_and_comes_back():
    fallback = {"routes": "backup@low", "breaker": {"failures": 2, "cooldown": "12s"}}
    run = one_run(
        job={"tool_calls": 3},
        policy={"fallback": fallback, "provider": {"retries": 5}},
        models=BACKUP,
        faults=[{"kind": "overloaded", "model": "m", "during": [0, "5s"]}],
    )
    assert models(run) == ["m", "m", "backup@low", "backup@low", "m", "m"]


def test_a_dead_account_is_never_tried_again():
    run = one_run(
        job={"tool_calls": 30},
        policy={"fallback": {"routes": "backup@low"}},
        models=BACKUP,
        faults=[{"kind": "quota_exhausted", "model": "m"}],
    )
    assert (models(run).count("m"), run.success, run.violations) == (1, True, {})


@pytest.mark.parametrize(
    ("fallback", "served"),
    [
        ({}, "backup@medium"),
        ({"map_effort": False}, "backup@high"),
        ({"min_tier": "mid"}, "m@high"),
    ],
)
def test_a_fallback_maps_the_effort_and_keeps_to_its_floor(fallback, served):
    run = one_run(
        {"efforts": ["high"]},
        policy={"fallback": {"routes": "backup"} | fallback},
        models=BACKUP,
        faults=[{"kind": "overloaded", "model": "m"}],
    )
    assert (models(run)[-1], run.success) == (served, not fallback)


@pytest.mark.parametrize("kind", ["hang", "stream_stall", "tool_hang"])
def test_a_deadline_interrupts_whatever_is_under_way(kind):
    policy = {"limits": {"time": "2m"}, "interrupt": True}
    run = one_run(job={"tool_calls": 1}, policy=policy, faults=[{"kind": kind}])
    assert (run.stop_reason, run.seconds, run.cause) == ("time_limit", 120, kind)


def test_the_idle_timeout_counts_from_the_last_output():
    run = one_run(
        {"script": ["stream_stall"]}, policy={"provider": {"idle_timeout": 10, "retries": 1}}
    )
    assert (run.spans[0].end, run.success) == (1.5 + 10, True)


def test_an_idempotency_key_makes_a_repeated_write_harmless():
    run = one_run(
        job={"tool_calls": 1, "tools": "write"},
        policy={"tools": {"idempotency_keys": True}},
        tools=WRITE,
        faults=[{"kind": "tool_timeout", "first": 2, "committed": True}],
    )
    assert (len(run.spans_of("tool")), len(run.effects()), run.success) == (3, 1, True)


def test_polling_backs_off_and_counts_as_repeats_after_its_allowance():
    policy = {"limits": {"repeats": 2}, "progress": {"poll_allowance": "30s", "poll_backoff": "4s"}}
    run = one_run(
        job={"tool_calls": 1}, policy=policy, faults=[{"kind": "slow_job", "duration": "never"}]
    )
    assert (waits(run), run.stop_reason) == ([4, 8, 16, 32, 64], "repeated_action")


def test_a_truncated_reply_is_asked_again_at_a_lower_effort():
    efforts = {"high": {"reasoning_tokens": 5000}, "low": {}, "medium": {"reasoning_tokens": 4000}}
    run = one_run(
        {"efforts": efforts, "output_cap": 3000},
        policy={"route": "m@high", "on_empty": "lower_effort"},
    )
    assert (models(run), run.success) == (["m@high", "m@medium", "m@low"], True)


@pytest.mark.parametrize("error", ["malformed_call", "unknown_tool"])
def test_a_bad_tool_call_goes_back_to_the_model(error):
    assert outcomes(one_run({"script": [error]})) == [error, "answer", "pass"]


def test_the_evidence_gate_sends_a_bluff_back_unchecked():
    run = one_run(
        job={"tool_calls": 1},
        policy={"evidence_gate": True},
        faults=[{"kind": "empty_result", "calls": 1}, {"kind": "bluff", "calls": 2}],
    )
    assert outcomes(run) == ["tool_call", "empty", "answer", "tool_call", "ok", "answer", "pass"]


def test_compaction_is_billed_shrinks_the_context_and_advances_nothing():
    policy = {"compaction": {"at_tokens": 4000, "summary_tokens": 500}}
    run = one_run(job={"tool_calls": 3}, policy=policy)
    calls = [(span.outcome, span.seen["input_tokens"]) for span in run.spans_of("model")]
    assert calls[2:] == [("summary", 5000), ("tool_call", 1500), ("answer", 3500)]
    assert run.spans_of("model")[2].cost == pytest.approx(5000 * 2e-6 + 500 * 10e-6)


def test_promises_are_judged_and_never_enforced():
    promises = {"steps": 3, "deadline": "10s", "cost": 1}
    run = one_run(job={"tool_calls": 3}, policy={"promises": promises})
    assert run.success
    assert run.violations == {
        "budget_holds": "steps: 4; the promise is 3",
        "deadline_holds": "seconds: 23; the promise is 10",
    }


def test_explicit_settings_win_over_recommended_ones():
    defaults = {"controls": "recommended", "limits": {"steps": 40}}
    assert len(one_run(job={"tool_calls": 99}, defaults=defaults).spans_of("model")) == 40
    assert one_run(
        job={"tool_calls": 99}, policy={"limits": {"steps": "none"}}, defaults=defaults
    ).success


def test_the_compaction_breaker_lets_a_healthy_job_be_polled():
    policy = {"controls": "recommended", "compaction": {"at_tokens": 2000, "summary_tokens": 200}}
    assert one_run(
        job={"tool_calls": 1}, policy=policy, faults=[{"kind": "slow_job", "duration": "4m"}]
    ).success
