from itertools import count

import pytest
from made_traces import rows_of, stamp, write_lines

import simlab
from simlab.logs.traces.reading import read_trace_log

UUIDS = count()


def line(kind, at, **fields):
    ids = {"uuid": f"u{next(UUIDS)}", "parentUuid": None, "sessionId": "s"}
    return ids | {"type": kind, "timestamp": stamp(at)} | fields


def user(at, content, **fields):
    return line("user", at, message={"role": "user", "content": content}, **fields)


def reply(at, name, blocks=(), model="claude-opus-4-5", usage=None, **fields):
    usage = {"input_tokens": 10, "output_tokens": 5} | (usage or {})
    message = {"id": name, "model": model, "content": list(blocks), "usage": usage}
    return line("assistant", at, message=message, **fields)


def use(name, **arguments):
    return {"type": "tool_use", "id": f"use-{name}", "name": name, "input": arguments}


def result(at, name, **fields):
    block = {"type": "tool_result", "tool_use_id": f"use-{name}", "content": "text"}
    return user(at, [block], **fields)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "s.jsonl"


def test_a_reply_over_several_lines_is_billed_once_with_its_cache(file):
    cache = {
        "cache_read_input_tokens": 1000,
        "cache_creation_input_tokens": 300,
        "cache_creation": {"ephemeral_1h_input_tokens": 100},
    }
    write_lines(
        file,
        {"type": "summary", "leafUuid": "x"},
        user(0, "Go"),
        reply(1, "m1", usage=cache),
        reply(2, "m1", [use("Read")], usage=cache | {"output_tokens": 80}),
        result(5, "Read"),
    )
    cost = (10 * 5 + 1000 * 0.5 + 200 * 6.25 + 100 * 10 + 80 * 25) / 1e6
    columns = ("model_calls", "tool_calls", "input_tokens", "output_tokens", "seconds", "cost_usd")
    assert rows_of(file, *columns) == [(1, 1, 1310, 80, 5, pytest.approx(cost))]


def test_each_prompt_is_a_run_and_nothing_else_starts_one(file):
    write_lines(
        file,
        user(0, "<command-name>/model</command-name>"),
        user(1, "First"),
        reply(2, "m1"),
        user(3, "Caveat", isMeta=True),
        user(3, "So far", isCompactSummary=True),
        reply(4, "m2"),
        user(5, [{"type": "text", "text": "[Request interrupted by user]"}]),
        reply(6, "m3", model="<synthetic>"),
        user(600, "Second"),
        reply(602, "m4"),
    )
    assert rows_of(file, "task", "model_calls", "seconds") == [("s", 2, 3), ("s#2", 1, 2)]


def test_api_errors_are_free_calls_that_an_import_keeps(file):
    write_lines(
        file,
        user(0, "Go"),
        line("system", 1, subtype="api_error", error={"status": 529}, retryInMs=2000),
        reply(4, "m1", [use("Read")]),
        result(5, "Read"),
        reply(6, "m2", model="<synthetic>", isApiErrorMessage=True, error="rate_limit"),
    )
    assert rows_of(file, "model", "model_calls", "output_tokens") == [("claude-opus-4-5", 3, 5)]
    run = simlab.import_trace(file).run
    assert [(span.outcome, span.end) for span in run.spans_of("model")] == [
        ("overloaded", 1),
        ("tool_call", 4),
        ("rate_limit", 6),
    ]


@pytest.mark.parametrize("place", ["s.jsonl", "agent-a1.jsonl", "s/subagents/agent-a1.jsonl"])
def test_sub_agents_are_found_wherever_a_version_keeps_them(file, place):
    inside = {"isSidechain": True, "agentId": "a1"}
    child = [user(2, "Look", **inside), reply(3, "m2", usage={"input_tokens": 700}, **inside)]
    main = [
        user(0, "Go"),
        reply(1, "m1", [use("Task", subagent_type="Explore")]),
        result(4, "Task", toolUseResult={"agentId": "a1"}),
    ]
    if place == file.name:
        write_lines(file, *main[:2], *child, main[2])
    else:
        assert "missing" in " ".join(read_trace_log(write_lines(file, *main)).notes)
        assert read_trace_log(write_lines(file.parent / place, *child)).rows.is_empty()
    assert rows_of(file, "parent", "role", "input_tokens") == [
        (None, None, 10),
        (0, "Explore", 700),
    ]
