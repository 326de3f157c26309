"""The server under load, over time, and given nonsense."""

import asyncio
import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from instant import InstantServer
from worlds import world

from simlab.live import remote_runs

ASK = {"model": "m", "input": "Find it out."}


def client(run, path="/v1/responses", body=ASK, *, at=0, patience=None):
    """Gives the status, or None on giving up, and the time."""

    async def play(server):
        await asyncio.sleep(at)
        try:
            async with asyncio.timeout(patience):
                status = (await server.send(run, path, body)).status
        except TimeoutError:
            status = None
        return status, round(asyncio.get_running_loop().time(), 3)

    return play


def test_runs_share_a_rate_limit_that_refills_on_the_servers_clock():
    limits = {"requests_per_minute": 2, "count_refused": False}
    server = InstantServer(world({"rate_limits": limits}))
    replies = server.play(*(client(run, at=at) for run, at in enumerate([0, 0, 0, 29, 31])))
    assert [status for status, _ in replies] == [200, 200, 429, 429, 200]
    assert server.columns()["throttled"].sum() == 2
    assert server.runs.are_one_replication(server.columns())


def test_runs_share_the_fleet_budget():
    server = InstantServer(world(workload={"fleet_budget": 0.02}))
    replies = server.play(*(client(run, at=10 * run) for run in range(3)))
    assert [status for status, _ in replies] == [200, 200, 429]


@pytest.mark.parametrize(
    ("settings", "path", "body", "takes"),
    [
        ({"models.m.rate_limits.concurrency": 2}, "/v1/responses", ASK, 2),
        ({"models.m.rate_limits.concurrency": 2}, "/v1/responses", ASK | {"stream": True}, 2),
        ({"tools.read.pool": 2}, "/simlab/tools/read", {}, 5),
        ({"verifier": {"pool": 2, "latency": "7s"}}, "/simlab/check", {"answer": "42"}, 7),
    ],
)
def test_runs_queue_for_a_pool(settings, path, body, takes):
    server = InstantServer(world(), settings)
    replies = server.play(*(client(run, path, body) for run in range(5)))
    assert replies == [(200, takes * turn) for turn in (1, 1, 2, 2, 3)]
    assert server.columns()["queued"] == pytest.approx([0, 0, takes, takes, 2 * takes], abs=1e-3)
    assert server.runs.are_one_replication(server.columns())


def test_giving_up_in_the_queue_is_free_and_a_hung_holder_keeps_its_slot_until_it_leaves():
    stall = {"kind": "stream_stall", "during": [0, 1]}
    server = InstantServer(world({"rate_limits": {"concurrency": 1}}, faults=[stall]))
    replies = server.play(client(0, patience=50), client(1, at=2, patience=9), client(2, at=3))
    assert replies == [(None, 50), (None, 11), (200, 52)]
    assert server.columns()["cost"][1:] == pytest.approx([0, 0.012])


@pytest.mark.parametrize(("limits", "second"), [({}, 500), ({"requests_per_minute": 99}, 200)])
def test_an_outage_is_on_the_servers_clock_only_where_capacity_is_shared(limits, second):
    outage = {"kind": "server_error", "during": [0, "1m"]}
    server = InstantServer(world({"rate_limits": limits}, faults=[outage]))
    replies = server.play(client(0, at=500), client(1, at=600))
    assert [status for status, _ in replies] == [500, second]


def test_the_time_in_a_long_request_is_not_idle():
    async def solve(server):
        said = json.loads((await server.send(0, "/v1/responses", ASK)).body)["output"][0]
        reply = await server.send(0, "/simlab/finish", {"answer": said["content"][0]["text"]})
        return json.loads(reply.body)["success"]

    assert InstantServer(world({"first_token": 2 * remote_runs.IDLE_S})).play(solve) == [True]


def test_finishing_a_run_that_is_not_open_counts_no_failure():
    async def finish_thrice(server):
        await server.send(0, "/v1/responses", ASK)
        return [await server.send(run, "/simlab/finish", {}) for run in (0, 0, "misnamed")]

    server = InstantServer(world())
    ((first, again, unknown),) = server.play(finish_thrice)
    assert (first.status, again, unknown.status) == (200, first, 404)
    assert len(server.runs.rows) == 1


def test_a_run_that_ends_on_an_invalid_request_keeps_its_latency():
    server = InstantServer(world())
    server.play(client(0), client(0, body={}, at=30))
    assert server.columns()["seconds"] == pytest.approx([30])


def test_a_run_holds_its_history_once_however_many_requests_carried_it():
    steps, result = 40, "x" * 10_000
    tools = [{"type": "function", "name": "read", "description": result}]

    async def solve(server):
        history = [{"role": "user", "content": "Find it out."}]
        tracemalloc.start()
        for _ in range(steps):
            reply = await server.send(0, "/v1/responses", ASK | {"input": history, "tools": tools})
            (call,) = json.loads(reply.body)["output"]
            output = {"type": "function_call_output", "call_id": call["call_id"], "output": result}
            history += [call, output]
        await asyncio.sleep(1)  # The event loop lets go of the last request.
        held, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return held

    (held,) = InstantServer(world(job={"tool_calls": steps})).play(solve)
    assert held < 2 * steps * len(result)


ODD = st.sampled_from([10**400, "\ud83d", "[answer 0]", "[result t0r0n1]", '{"a": 1}', "[" * 999])
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | ODD,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=1), inner),
    max_leaves=4,
)
FIELDS = st.sampled_from(["answer", "arguments", "timeout", "idempotency_key"])
CONTROLS = st.sampled_from(["/simlab/check", "/simlab/finish", "/simlab/tools/read"])
BODIES = st.dictionaries(FIELDS, ANY_JSON, max_size=2) | st.binary(max_size=4)


def test_any_body_for_a_tool_a_check_or_a_finish_is_answered():
    server = InstantServer(world())

    @settings(max_examples=200)
    @given(CONTROLS, BODIES)
    def is_answered(path, body):
        _, (status, _) = server.play(client(0), client(0, path, body, at=10))
        assert status in (200, 400, 504)

    is_answered()
