import math

import numpy as np
import pytest
from scipy import stats
from worlds import near, near_rate, one_run, summary, world

import simlab

ONCE = {"limits": {"attempts": 1}}
RESTART = {"retry": "restart"}
Z = stats.norm.ppf


def both_below(first, second, correlation):
    return stats.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]]).cdf(
        [first, second]
    )


def test_cost_per_success_is_all_spend_over_successes():
    result = summary({"accuracy": 0.4}, policy=ONCE)
    assert result["cost_per_run"].value == pytest.approx(0.012)
    assert result["success_rate"].value == near_rate(0.4)
    assert result["cost_per_success"].value == pytest.approx(0.012 / result["success_rate"].value)
    assert result.cost_by_outcome["failed"] == pytest.approx(
        0.012 * (1 - result["success_rate"].value)
    )


def test_input_grows_by_visible_output_and_results_but_not_by_reasoning():
    run = one_run({"reasoning_tokens": 3000}, {"tool_calls": 2})
    assert [span.seen["input_tokens"] for span in run.spans_of("model")] == [1000, 3000, 5000]
    assert run.cost == pytest.approx(9000 * 2e-6 + 3 * 4000 * 10e-6)
    assert run.seconds == pytest.approx(3 * (1 + 4) + 2 * 5)


def test_a_flaky_verifier_follows_the_geometric_series():
    p, reject, accept = 0.5, 0.3, 0.2
    passes = p * (1 - reject) + (1 - p) * accept
    attempts = (1 - (1 - passes) ** 3) / passes
    verifier = {"false_reject": reject, "false_accept": accept, "cost": 0.01}
    result = summary({"accuracy": p}, policy=RESTART, verifier=verifier)
    assert result["success_rate"].value == near_rate(p * (1 - reject) * attempts)
    assert result["escape_rate"].value == near_rate((1 - p) * accept * attempts)
    assert result["first_attempt_rate"].value == near_rate(p * (1 - reject))
    assert attempts - 1 == near(result["retries_per_run"])
    assert attempts * 0.022 == near(result["cost_per_run"])


@pytest.mark.parametrize(("second", "correlation"), [("m", 0.7), ("other", 0.5)])
def test_attempts_are_correlated_by_default_and_more_so_on_one_model(second, correlation):
    data = world({"accuracy": 0.5}, policy={"route": {"ladder": ["m", second]}} | RESTART)
    data["models"]["other"] = {"accuracy": 0.5}
    data["workload"] = {"tasks": 12_000}
    rate = simlab.run(data, workers=1)["p"]["success_rate"].value
    assert rate == near_rate(1 - both_below(0, 0, correlation), 12_000)


def test_trials_of_a_task_share_its_difficulty():
    data = world({"accuracy": 0.6}, policy=ONCE, trials=2, workload={"correlation": {"task": 0.8}})
    success = simlab.run(data, workers=1).table()["success"].to_numpy().reshape(-1, 2)
    assert success.all(axis=1).mean() == near_rate(both_below(Z(0.6), Z(0.6), 0.8))


def test_classes_mix_by_share_difficulty_and_accuracy():
    classes = {"job": {"share": "75%"}, "hard": {"difficulty": 1}}
    result = summary(
        {"accuracy": {"job": 0.9, "default": 0.6}}, policy=ONCE, workload={"classes": classes}
    )
    assert result["success_rate"].value == near_rate(0.75 * 0.9 + 0.25 * stats.norm.cdf(Z(0.6) - 1))


@pytest.mark.parametrize(("retry", "second_try"), [("continue", 0.7), ("restart", 0.4)])
def test_findings_close_a_share_of_the_gap_only_while_in_context(retry, second_try):
    policy = {"retry": retry, "limits": {"attempts": 2}}
    result = summary({"accuracy": 0.4}, policy=policy, verifier={"feedback": "50%"})
    assert result["success_rate"].value == near_rate(0.4 + 0.6 * second_try)


@pytest.mark.parametrize(("idempotent", "tries"), [(True, 3), (False, 1)])
def test_tool_timeouts_cost_time_and_calls(idempotent, tries):
    result = summary(
        job={"tool_calls": 1},
        policy={"tools": {"timeout": "30s", "retries": 2}},
        tools={"read": {"idempotent": idempotent}},
        faults=[{"kind": "tool_timeout", "rate": 0.5}],
    )
    asks = 1 / (1 - 0.5**tries)
    assert asks == near(result["tool_calls_per_run"])
    assert asks - 1 == near(result["retries_per_run"])
    assert 2 * (asks + 1) + 30 + 5 == near(result["latency_mean"])


def test_a_slow_try_fails_at_the_timeout():
    result = summary(
        job={"tool_calls": 1},
        policy={"tools": {"timeout": "6s"}},
        tools={"read": {"latency": {"median": "2s", "p95": "6s"}}},
    )
    assert result["first_attempt_rate"].value == near_rate(0.95)


def test_latency_quantiles_of_a_lognormal():
    result = summary({"first_token": {"median": "10s", "p95": "40s"}, "output_tokens": 0})
    assert near(result["latency_p50"]) == 10
    assert near(result["latency_p95"]) == 40
    assert 10 * math.exp((math.log(4) / Z(0.95)) ** 2 / 2) == near(result["latency_mean"])


def test_samples_are_resampled_evenly():
    result = summary({"first_token": {"samples": [0, 0, 0, "8s"]}, "output_tokens": 0})
    assert near(result["latency_mean"]) == 2


@pytest.mark.parametrize(
    ("fault", "policy", "solved"),
    [
        ({}, {}, 0.7),
        ({"guess": "50%"}, {}, 0.85),
        ({"found_by": "docs"}, {}, 1),
        ({"found_by": "docs"}, {"tools": {"deny": "docs"}}, 0.7),
        ({"found_by": "person"}, {}, 0.7),
        ({"found_by": "person"}, {"clarify": True}, 1),
    ],
)
def test_missing_evidence_is_a_wall_unless_the_policy_can_ask(fault, policy, solved):
    faults = [{"kind": "missing_evidence", "rate": 0.3} | fault]
    result = summary(job={"tool_calls": 1}, policy=policy, tools={"docs": {}}, faults=faults)
    assert result["success_rate"].value == near_rate(solved)
    assert set(result.failure_classes) <= {"evidence"}


def test_steps_follow_effort_and_difficulty_and_keep_their_mean():
    model = {"accuracy": 0.5, "step_factor": 1.3, "per_difficulty": {"steps": 1.5}}
    workload = {"tasks": 2000, "correlation": {"task": 1, "model": 0}}
    result = simlab.run(world(model, {"tool_calls": 3}, ONCE, workload=workload), workers=1)
    assert near(result["p"]["tool_calls_per_run"]) == 3.9
    calls = dict(result.table().group_by("success").agg(calls="tool_calls").iter_rows())
    slope = math.log(1.5)
    expected = stats.norm.cdf(slope) / stats.norm.cdf(-slope)
    assert np.mean(calls[False]) / np.mean(calls[True]) == pytest.approx(expected, rel=0.08)


def test_a_route_that_changes_within_an_attempt_averages_the_thresholds():
    data = world(
        {"accuracy": 0.3},
        {"tool_calls": 2},
        ONCE | {"fallback": {"routes": "strong"}},
        faults=[{"kind": "overloaded", "model": "m", "calls": 3}],
    )
    data["models"]["strong"] = {"accuracy": 0.95}
    rate = simlab.run(data, workers=1)["p"]["success_rate"].value
    assert rate == near_rate(stats.norm.cdf((2 * Z(0.3) + Z(0.95)) / 3))


def test_rechecks_cure_false_rejections_but_not_blind_spots():
    verifier = {"false_reject": 0.4, "false_accept": 0.3}
    result = summary(
        {"accuracy": 0.5}, policy=ONCE | {"checks": {"rechecks": 2}}, verifier=verifier
    )
    assert result["success_rate"].value == near_rate(0.5 * (1 - 0.4**3))
    assert result["escape_rate"].value == near_rate(0.5 * 0.3)


@pytest.mark.parametrize(("clustering", "escapes"), [(0, 1 - 0.7**3), (1, 0.3)])
@pytest.mark.parametrize("as_fault", [False, True])
def test_the_same_wrong_answer_meets_the_same_verdict(clustering, escapes, as_fault):
    lenient = (
        {"faults": [{"kind": "false_accept", "rate": 0.3}]}
        if as_fault
        else {"verifier": {"false_accept": 0.3}}
    )
    result = summary({"accuracy": 0}, workload={"clustering": clustering}, **lenient)
    assert result["escape_rate"].value == near_rate(escapes)


def test_checks_run_in_order_and_give_partial_credit():
    checks = {
        "lint": {"false_accept": 0.5, "tests": 1, "cost": 0.1},
        "suite": {"tests": 11, "partial_credit": 0.6, "cost": 1},
    }
    result = summary({"accuracy": 0}, policy=ONCE, verifier={"checks": checks})
    assert near(result["cost_per_run"]) == 0.012 + 0.1 + 0.5
    assert near(result["test_pass_rate"]) == (0.5 * (1 + 6)) / (0.5 * 1 + 0.5 * 12)


def test_a_handoff_adds_cost_and_time_but_no_success():
    result = summary({"accuracy": 0.75}, policy=ONCE | {"handoff": {"cost": 8, "delay": "100s"}})
    failed = 1 - result["success_rate"].value
    assert failed == near_rate(0.25)
    assert result["handoff_rate"].value == pytest.approx(failed)
    assert result.cost_by_call["people"] == pytest.approx(8 * failed)
    assert result["latency_mean"].value == pytest.approx(2 + 100 * failed)


def test_approvals_follow_their_rate():
    person = {"approval_rate": 0.8, "cost": 1}
    result = summary(
        job={"tool_calls": 2}, policy=ONCE | {"tools": {"ask": "read"}, "person": person}
    )
    assert result["success_rate"].value == near_rate(0.8**2)
    assert result.cost_by_call["people"] == pytest.approx(2)


def test_silent_degradation_scales_accuracy_and_takes_only_its_own_blame():
    result = summary(
        {"accuracy": 0.8}, policy=ONCE, faults=[{"kind": "degradation", "factor": 0.5}]
    )
    assert result["success_rate"].value == near_rate(0.4)
    assert result.causes["orchestration"]["degradation"] / 4000 == near_rate(0.4)
    assert result.failure_classes["reasoning"] / 4000 == near_rate(0.2)
