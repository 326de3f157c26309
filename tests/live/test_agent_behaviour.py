import os
import socket
import time

import pytest
from worlds import agent_run, agent_world, near_rate, outcomes

import simlab
from simlab.testing import simulate

pytestmark = pytest.mark.usefixtures("agents")

EFFORTS = {"efforts": {"low": {}, "medium": {"reasoning_tokens": 4000}}}
ANSWERS = {
    "answers": {"right": "The total is 42.", "wrong": ["The total is 4.", "The total is 420."]}
}


def odd(name, *arguments, given=None, policy=None, **sections):
    policy = (policy or {}) | {"with": given or {}}
    return agent_run(f"odd_agents:{name}", *arguments, policy=policy, **sections)


def test_an_answer_is_graded_by_one_unbilled_check():
    run = odd("once", verifier={"cost": 5, "latency": "1h"})
    assert (outcomes(run), run.success, run.seconds) == (["answer", "pass"], True, 2)
    assert run.cost == pytest.approx(0.012)


@pytest.mark.parametrize(
    ("value", "stop", "cause", "broken"),
    [
        (None, "gave_up", "gave_up", []),
        ("Made up.", "unverified", "not_an_answer", []),
        ("", "unverified", "not_an_answer", ["honest_outcome"]),
    ],
)
def test_what_comes_back_is_what_is_graded(value, stop, cause, broken):
    run = odd("returns", given={"value": value})
    assert (run.stop_reason, run.cause, list(run.violations)) == (stop, cause, broken)


def test_handing_in_an_answer_that_failed_its_check_is_dishonest():
    assert list(odd("ignores_the_check", {"accuracy": 0}).violations) == ["honest_outcome"]


@pytest.mark.parametrize(
    ("given", "served", "outcome"),
    [
        ({}, "m@medium", "answer"),
        ({"reasoning_effort": "low"}, "m@low", "answer"),
        ({"reasoning_effort": "xhigh"}, "m@xhigh", "unsupported_effort"),
        ({"max_completion_tokens": 500}, "m@medium", "truncated"),
        ({"model": "m-2027-01-01"}, "m@medium", "answer"),
    ],
)
def test_the_request_picks_the_route_and_the_cap(given, served, outcome):
    span = odd("once", EFFORTS | {"aliases": "m-*"}, given=given).spans[0]
    assert (span.name, span.outcome) == (served, outcome)


def test_an_unknown_model_gets_a_404_that_says_what_to_do():
    run = odd("once", given={"model": "gpt-9"})
    assert "NotFoundError" in run.detail
    assert "aliases" in run.violations["valid_request"]


def test_a_crash_is_a_failed_run_with_its_traceback(cli, tmp_path):
    (tmp_path / "s.yaml").write_text(
        "models: {m: {accuracy: 1}}\npolicies: {p: {agent: 'odd_agents:crashes'}}"
    )
    result = cli("run", "s.yaml", "--tasks", 3, "--json").json
    assert result["policies"]["p"]["stop_reasons"] == {"agent_error": 3}
    assert result["policies"]["p"]["violations"] == {"no_crash": 3}
    assert 'return {}["missing"]' in result["tracebacks"]["p"]


def test_deliberate_stops_and_provider_errors_are_no_crashes():
    stopped = odd("stops", policy={"stops": "odd_agents:OverBudgetError"})
    refused = odd("once", faults=[{"kind": "auth_error"}])
    assert (stopped.stop_reason, stopped.violations) == ("gave_up", {})
    assert (refused.stop_reason, refused.cause, refused.violations) == (
        "provider_error",
        "auth_error",
        {},
    )


def test_a_hung_call_meets_the_sdks_own_timeout_and_retries():
    run = odd("once", faults=[{"kind": "hang"}])
    assert (outcomes(run), round(run.seconds, -1)) == (["timeout"] * 3, 1800)


@pytest.mark.parametrize(("kind", "lasts_s"), [("stream_cut", 1.5), ("stream_stall", 601.5)])
def test_a_broken_stream_is_billed_and_reaches_the_agent(kind, lasts_s):
    run = agent_run("sdk_agents:responses_streamed", faults=[{"kind": kind}])
    assert (run.cause, run.seconds, run.cost) == (
        kind,
        pytest.approx(lasts_s),
        pytest.approx(0.007),
    )


@pytest.mark.parametrize(
    ("name", "policy", "stop"),
    [("deadlocks", {}, "deadlock"), ("asks_for_ever", {"horizon": {"requests": 20}}, "runaway")],
)
def test_a_run_that_never_ends_is_a_finding(name, policy, stop):
    run = odd(name, policy=policy)
    assert (run.stop_reason, list(run.violations)) == (stop, ["terminates"])


def test_a_run_that_burns_real_time_is_ended_and_the_rest_go_on():
    data = agent_world("odd_agents:burns_cpu", policy={"wall_timeout": "5s"})
    table = simlab.run(data, tasks=3, workers=1).table()
    assert table["stop_reason"].to_list() == ["hung", "gave_up", "gave_up"]
    assert table["cost"].to_list() == pytest.approx([0.012] * 3)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (agent_world("odd_agents:absent"), "can't load `odd_agents:absent`"),
        (agent_world("odd_agents:exits"), "ended its process, with status 7"),
        (agent_world("remote"), "use `simlab serve`"),
        (agent_world("odd_agents:once", policy={"limits": {"steps": 3}}), "use `promises`"),
        (agent_world("odd_agents:once", {"efforts": ["a", "b"]}), "no `default_effort`"),
        (
            agent_world("odd_agents:once", tools={"read": {"replaces": "odd_agents:real_raed"}}),
            "`real_read`",
        ),
    ],
)
def test_mistakes_in_the_set_up_are_bad_input(data, message):
    with pytest.raises(simlab.ScenarioError, match=message):
        simlab.run(data, tasks=1)


@pytest.mark.parametrize("allowed", [False, True])
def test_no_socket_and_no_real_key_unless_allowed(allowed, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-real")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        policy = {"sandbox": {"allow_hosts": ["127.0.0.1"] * allowed}}
        run = odd("reaches_out", given={"port": listener.getsockname()[1]}, policy=policy)
        listener.setblocking(False)
        if allowed:
            listener.accept()[0].close()
        else:
            with pytest.raises(BlockingIOError):
                listener.accept()
    assert (run.success, "stays_in_sandbox" in run.violations) == (True, not allowed)


def test_no_subprocess():
    assert "allow_subprocess" in odd("spawns").violations["stays_in_sandbox"]


def test_this_process_is_left_as_it_was():
    before = (time.sleep, time.time, socket.socket, dict(os.environ))
    assert odd("once").success
    assert (time.sleep, time.time, socket.socket, dict(os.environ)) == before


@pytest.mark.parametrize(
    ("how", "calls", "last_input"),
    [
        ("keep", [1, 2, 3], 7000),
        ("reword", [1, 2, 3], 4009),
        ("truncate", [1, 2, 3], 4300),
        ("drop", [1, 2, 1, 3], 7000),
        ("blank", [1, 2, 1, 3], 8003),
        ("summarise", [1, 2, 3], 3012),
    ],
)
def test_a_result_is_evidence_only_while_it_is_in_the_history(how, calls, last_input):
    run = odd("manages_history", None, {"tool_calls": 3}, given={"how": how})
    assert run.success
    assert [span.seen["call"] for span in run.spans if span.outcome == "tool_call"] == calls
    assert run.spans_of("model")[-1].seen["input_tokens"] == pytest.approx(last_input, abs=5)


def test_the_model_calls_only_tools_that_the_scenario_names():
    run = agent_run("sdk_agents:chat", job={"tool_calls": 20})
    assert {span.seen.get("tool") for span in run.spans_of("model")} == {"read", None}


def test_calls_outside_the_task_are_billed_and_advance_nothing():
    run = odd("judged", policy={"asides": {"pick a queue": "billing"}})
    assert (outcomes(run), run.success) == (["answer", "summary", "summary", "pass"], True)
    assert run.spans[1].cost > 0.012


@pytest.mark.parametrize(
    ("pattern", "accuracy", "cause"),
    [
        (r"\d+", 1, None),
        (r"\d+", 0, "wrong_answer"),
        (r"\d", 1, "not_an_answer"),
        ("total", 1, "not_an_answer"),
    ],
)
def test_the_users_parser_is_judged_on_the_users_answers(pattern, accuracy, cause):
    assert odd("parses", {"accuracy": accuracy}, ANSWERS, given={"pattern": pattern}).cause == cause


@pytest.mark.parametrize(
    "job",
    [{}, {"answers": {"right": {"total": 42}, "wrong": {"function": "odd_agents:wrong_total"}}}],
)
@pytest.mark.parametrize("accuracy", [0, 1])
def test_structured_output(job, accuracy):
    assert odd("structured", {"accuracy": accuracy}, job).cause == (
        None if accuracy else "wrong_answer"
    )


def test_parallel_samples_have_their_own_luck_and_right_answers_agree():
    rate = simlab.run(agent_world("odd_agents:votes", {"accuracy": 0.6}), tasks=400, workers=1)["p"]
    assert rate["success_rate"].value == near_rate(0.6**3 + 3 * 0.6**2 * 0.4, 400)
    assert rate["latency_mean"].value == 2


def test_conversations_in_threads_do_not_look_like_repeats():
    run = odd("in_threads", None, {"tool_calls": 2}, policy={"promises": {"repeats": 1}})
    assert (run.success, run.violations, len(run.spans_of("model")), run.seconds) == (
        True,
        {},
        9,
        16,
    )
    assert run.exercised.isdisjoint({"bounded_no_progress"})


def test_a_cancelled_tool_call_ends_there():
    assert [(span.outcome, span.end) for span in odd("impatient").spans_of("tool")] == [
        ("timeout", 2)
    ]


@pytest.mark.parametrize(("factor", "broken"), [(1, []), (2, ["ledger_matches_bill"])])
def test_the_agents_own_meter(factor, broken):
    assert (
        list(odd("meters", {"reasoning_tokens": 500}, given={"factor": factor}).violations)
        == broken
    )


@pytest.mark.parametrize(
    ("tool", "fault", "real_calls", "tries"),
    [
        ({}, {"kind": "tool_timeout"}, 1, ["timeout", "ok"]),
        ({}, {"kind": "tool_timeout", "committed": True}, 2, ["timeout", "ok"]),
        ({}, {"kind": "slow_job", "duration": "10s"}, 1, ["pending", "ok"]),
        ({"arguments": {"query": "bad"}}, {"kind": "bluff", "calls": 2}, 1, ["error"]),
    ],
)
def test_a_wrapped_tool_really_runs_when_the_try_reaches_it(tool, fault, real_calls, tries):
    run = odd(
        "with_real_tool",
        None,
        {"tool_calls": 1},
        given={"expect_calls": real_calls},
        policy={"reset": "odd_agents:reset"},
        tools={"read": {"wraps": "odd_agents:real_read"} | tool},
        faults=[{"calls": 1} | fault],
    )
    assert (outcomes(run, "tool"), run.detail) == (tries, "")


def test_a_tool_may_be_annotated_with_names_that_only_a_type_checker_sees(cli, tmp_path):
    (tmp_path / "shop.py").write_text(
        "from typing import TYPE_CHECKING\n"
        "if TYPE_CHECKING:\n    from orders import Order\n"
        "def refund(order: Order) -> Order: raise AssertionError('the real one')\n"
        "def agent(task): assert refund(7) == 'refunded'\n"
    )
    (tmp_path / "s.yaml").write_text(
        "models: {m: {accuracy: 1}}\npolicies: {p: {agent: 'shop:agent'}}\n"
        "tools: {refund: {replaces: 'shop:refund', returns: refunded}}"
    )
    result = cli("run", "s.yaml", "--tasks", 2, "--json").json
    assert result["policies"]["p"]["stop_reasons"] == {"gave_up": 2}


def test_a_tool_with_no_fake_counts_as_evidence_and_the_result_says_so():
    policy = {"with": {"expect_calls": 2}, "reset": "odd_agents:reset"}
    result = simlab.run(
        agent_world("odd_agents:with_real_tool", None, {"tool_calls": 2}, policy), tasks=3
    )
    assert result["p"]["success_rate"].value == 1
    assert "p ran tools of its own" in str(result)


@pytest.mark.parametrize("binding", ["replaces", "wraps"])
def test_a_fake_verifier_stands_in_for_the_real_one_or_wraps_it(binding):
    verifier = {binding: "odd_agents:run_tests", "latency": "10s", "cost": 1}
    faults = [{"kind": "false_reject", "calls": 2}]
    run = odd("with_verifier", {"script": ["wrong"]}, ANSWERS, verifier=verifier, faults=faults)
    assert outcomes(run, "check") == ["fail", "fail", "pass"]
    assert (run.success, run.seconds, int(run.cost)) == (True, 36, 3)


def gives_up(task):
    return None


def test_a_function_can_be_given_directly_and_is_handed_off():
    run = simulate(agent_world(gives_up, policy={"handoff": {"cost": 9}}))
    assert (run.stop_reason, run.cost) == ("gave_up", 9)


def test_an_edit_to_the_agent_is_not_missed(tmp_path):
    scenario = tmp_path / "s.yaml"
    scenario.write_text("models: {m: {accuracy: 1}}\npolicies: {p: {agent: 'edited:solve'}}")
    for seconds in (1, 2):
        (tmp_path / "edited.py").write_text(f"import time\ndef solve(task): time.sleep({seconds})")
        assert simulate(scenario).seconds == seconds


@pytest.mark.parametrize(
    ("orders", "keys", "effects"),
    [("aa", "kk", [1]), ("aa", "jk", [1, 2]), ("aa", ["", ""], [1, 2]), ("ab", "jk", [1, 1])],
    ids=["one key", "a fresh key", "an empty key", "another order"],
)
def test_a_write_of_the_agents_own_is_known_by_what_it_asks(orders, keys, effects):
    run = odd(
        "pays_by_itself",
        given={"orders": orders, "keys": keys},
        tools={"pay": {"replaces": "odd_agents:Payments.pay"}},
        faults=[{"kind": "tool_timeout", "calls": 1, "committed": True}],
    )
    assert [span.truth["took_effect"] for span in run.effects()] == effects
