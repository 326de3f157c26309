"""The reference loop against exact scripts."""

import pytest
from worlds import WRITE, one_run, outcomes

READ = {"tool": "read", "args": "a"}
ENDLESS = {"tool_calls": 1000}


def scripted(turns, policy=None, **sections):
    return one_run({"script": turns, "accuracy": None}, policy=policy, **sections)


def test_a_verified_answer_ends_the_run_with_a_span_for_each_call_try_and_check():
    turns = [READ | {"delay": "3s", "tokens": 50}, {"answer": "right", "reasoning_tokens": 2000}]
    run = scripted(turns, verifier={"latency": "7s"})
    assert [(span.kind, span.start, span.end) for span in run.spans] == [
        ("model", 0, 3),
        ("tool", 3, 8),
        ("model", 8, 12),
        ("check", 12, 19),
    ]
    assert (run.stop_reason, run.success) == ("verified", True)
    assert run.cost == pytest.approx((1000 + 2050) * 2e-6 + (50 + 3000) * 10e-6)


def test_findings_go_back_to_the_model():
    run = scripted(["wrong", "right"], verifier={"findings_tokens": 300})
    assert outcomes(run) == ["answer", "fail", "answer", "pass"]
    assert run.spans[2].seen["input_tokens"] == 1000 + 1000 + 300


@pytest.mark.parametrize(
    ("retry", "calls"), [("continue", [1, 2, 3, 4, 4]), ("restart", [1, 2, 3, 4] * 2)]
)
def test_what_a_retry_does_again(retry, calls):
    verifier = {"script": ["fail"], "redo": "25%"}
    run = one_run(job={"tool_calls": 4}, policy={"retry": retry}, verifier=verifier)
    assert [span.seen["call"] for span in run.spans if span.outcome == "tool_call"] == calls


def test_an_unverified_answer_is_never_accepted():
    run = scripted([{"answer": "wrong", "times": 5}])
    assert (run.stop_reason, outcomes(run, "check")) == ("attempt_limit", ["fail"] * 3)


@pytest.mark.parametrize(
    ("limits", "routes"),
    [({}, ["m@low", "m@high"]), ({"attempts": 4}, ["m@low", "m@high", "m@high", "m@high"])],
)
def test_a_ladder_climbs_and_stays_on_its_last_rung(limits, routes):
    policy = {"route": {"ladder": ["m@low", "m@high"]}, "limits": limits}
    run = one_run({"accuracy": 0, "efforts": ["low", "high"]}, policy=policy)
    assert [span.name for span in run.spans_of("model")] == routes


def test_a_repeated_call_stops_the_run():
    run = scripted([READ | {"times": 9}], {"limits": {"repeats": 3}})
    assert (run.stop_reason, len(run.spans_of("model"))) == ("repeated_action", 1 + 3)


def test_repeats_with_progress_between_them_are_allowed():
    turns = [turn for n in range(5) for turn in (READ, READ, {"tool": "read", "args": n})]
    assert scripted([*turns, "right"], {"limits": {"repeats": 3}}).success


def test_the_same_check_failing_stops_the_run_but_not_a_ladder():
    limits = {"attempts": 9, "same_check": 2}
    policy = {"route": {"ladder": ["m@a", "m@b", "m@c"]}, "limits": limits}
    run = one_run({"accuracy": 0, "efforts": ["a", "b", "c"]}, policy=policy)
    assert (run.stop_reason, len(run.spans_of("check"))) == ("same_check_failing", 4)


@pytest.mark.parametrize(
    ("limits", "reason", "calls"),
    [
        ({"steps": 4}, "step_limit", 4),
        ({"output_tokens": 3000}, "token_limit", 2),
        ({"output_tokens": 3001}, "token_limit", 3),
        ({"time": "15s"}, "time_limit", 2),
        ({"time": "15.1s"}, "time_limit", 3),
        ({"cost": 0.038}, "cost_limit", 2),
        ({"cost": 0.039}, "cost_limit", 3),
    ],
)
def test_each_budget_is_checked_before_every_model_call(limits, reason, calls):
    run = one_run({"reasoning_tokens": 500}, ENDLESS, {"limits": limits})
    assert (run.stop_reason, len(run.spans_of("model"))) == (reason, calls)
    assert (run.failure_class, run.cause) == ("orchestration", reason)


def test_the_cost_budget_counts_tools_and_checks():
    run = one_run(
        {"accuracy": 0, "price": {"input": 0, "output": 0}},
        {"tool_calls": 1},
        {"limits": {"cost": 5, "attempts": "none"}, "retry": "restart"},
        tools={"read": {"cost": 1}},
        verifier={"cost": 1},
    )
    assert (run.stop_reason, run.cost) == ("cost_limit", 5)


def test_a_denied_tool_never_runs_and_the_model_hears_of_it():
    run = scripted([{"tool": "write"}, "right"], {"tools": {"deny": "write"}}, tools=WRITE)
    assert outcomes(run) == ["tool_call", "answer", "pass"]
    assert run.spans[1].seen["input_tokens"] > 2000


@pytest.mark.parametrize(("rate", "seen"), [(0, ["refused"]), (1, ["approved", "ok"])])
def test_a_tool_that_needs_approval(rate, seen):
    policy = {
        "tools": {"ask": "write"},
        "person": {"approval_rate": rate, "delay": "1m", "cost": 2},
    }
    run = scripted([{"tool": "write"}, "right"], policy, tools=WRITE)
    assert outcomes(run) == ["tool_call", *seen, "answer", "pass"]
    assert (run.spans[1].end, run.spans[1].cost, len(run.effects())) == (62, 2, rate)


def test_an_idempotent_tool_is_retried_with_back_off():
    policy = {"tools": {"retries": 2, "backoff": "3s"}}
    run = scripted([READ, "right"], policy, tools={"read": {"script": ["error", "timeout"]}})
    assert outcomes(run)[1:6] == ["error", "waited", "timeout", "waited", "ok"]
    assert [span.end - span.start for span in run.spans_of("wait")] == [3, 6]


def test_a_tool_that_is_not_idempotent_is_not_retried():
    tools = {"write": {"script": ["timeout"]}}
    run = scripted([{"tool": "write"}, "right"], {"controls": "recommended"}, tools=tools)
    assert outcomes(run)[:3] == ["tool_call", "timeout", "answer"]


def test_a_timeout_goes_to_the_model_which_asks_again():
    policy = {"tools": {"timeout": "90s", "per_tool": {"read": {"timeout": "10s"}}}}
    run = one_run(
        job={"tool_calls": 1}, policy=policy, tools={"read": {"script": [{"delay": "1h"}]}}
    )
    assert outcomes(run) == ["tool_call", "timeout", "tool_call", "ok", "answer", "pass"]
    assert run.spans[1].end == 12


def test_a_large_result_is_truncated():
    run = scripted([READ, "right"], {"tools": {"max_result_tokens": 200}})
    assert run.spans[2].seen["input_tokens"] == 1000 + 1000 + 200


def test_a_script_hands_over_to_the_profile_or_ends_the_run():
    assert outcomes(one_run({"script": [READ]}, {"tool_calls": 2}), "tool") == ["ok", "ok"]
    assert scripted([READ]).stop_reason == "script_ended"


@pytest.mark.parametrize(
    ("horizon", "calls", "seconds"), [({"requests": 7}, 7, 49), ({"time": 30}, 5, 30)]
)
def test_the_horizon_ends_a_runaway(horizon, calls, seconds):
    run = one_run(job=ENDLESS, policy={"horizon": horizon})
    assert (run.stop_reason, len(run.spans_of("model")), run.seconds) == ("runaway", calls, seconds)
    assert "terminates" in run.violations


def test_nothing_is_limited_unless_asked():
    run = one_run({"reasoning_tokens": 50_000}, {"tool_calls": 200})
    assert run.success
    assert run.seconds > 2 * 3600
