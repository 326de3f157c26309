"""The world needs nothing from the reference loop: any loop can drive it by requests alone."""

import math

import pytest
from worlds import world

import simlab
from simlab.testing import simulate
from simlab.world.conversation import Request
from simlab.world.operations import Says, Stop, Verdict
from simlab.world.world import open_world

SCENARIO = simlab.load(
    world(
        {"accuracy": 0.5, "reasoning_tokens": {"median": 500, "sigma": 0.5}},
        {"tool_calls": {"samples": [1, 3]}},
        {"provider": {"retries": 100}},
        verifier={"false_reject": 0.1, "false_accept": 0.1, "feedback": 0.3},
        faults=[{"kind": "tool_timeout", "rate": 0.2}, {"kind": "server_error", "rate": 0.2}],
    )
)


def done(fakes, operation):
    fakes.settle(operation)
    return operation


def minimal_loop(fakes):
    route, history = fakes.plan.routes[0], fakes.open_conversation(1)
    answers = 0
    while answers < 3:
        reply = done(fakes, fakes.send(Request(route, history)))
        history.add_reply(reply)
        if reply.says is Says.TOOL_CALL:
            history.add_result(done(fakes, fakes.try_tool(reply, math.inf, False)), math.inf, False)
        elif reply.says is Says.ANSWER:
            answers += 1
            if (
                done(fakes, fakes.check(fakes.plan.checks[0], reply, math.inf)).verdict
                is Verdict.PASS
            ):
                return fakes.finish(Stop.VERIFIED, reply)
            fakes.add_findings(history)
    return fakes.finish(Stop.ATTEMPT_LIMIT, None)


def test_a_minimal_loop_meets_the_same_runs():
    endings = set()
    for task in range(200):
        fakes = open_world(SCENARIO.plan("p"), task, 0)
        minimal_loop(fakes)
        reference = simulate(SCENARIO, task=task)
        assert (fakes.success, fakes.ledger.cost) == (reference.success, reference.cost)
        assert fakes.now == pytest.approx(reference.seconds)
        endings.add((reference.stop_reason, reference.success))
    assert len(endings) == 3


def test_a_result_counts_only_while_it_is_in_the_request():
    fakes = open_world(simlab.load(world(job={"tool_calls": 1})).plan("p"), 0, 0)
    route, history = fakes.plan.routes[0], fakes.open_conversation(1)
    asked = done(fakes, fakes.send(Request(route, history)))
    result = done(fakes, fakes.try_tool(asked, math.inf, False))
    assert done(fakes, fakes.send(Request(route, history))).says is Says.TOOL_CALL
    history.add_result(result, math.inf, False)
    assert done(fakes, fakes.send(Request(route, history))).says is Says.ANSWER
