import base64
import json

import pytest
from made_traces import TRACE, agent, chat, in_turn, otlp, rows_of, span, stamp, tool, write_lines

import simlab
from simlab.logs.log import COLUMNS
from simlab.logs.traces import documents
from simlab.logs.traces.reading import read_trace_log

IN, CACHED, OUT = 0.15e-6, 0.075e-6, 0.6e-6  # gpt-4o-mini
USAGE = ("model_calls", "input_tokens", "output_tokens")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "spans.json"


def test_usage_on_three_nested_spans_counts_once(file):
    old_names = {"gen_ai.usage.prompt_tokens": 1000, "gen_ai.usage.completion_tokens": 50}
    write_lines(
        file,
        otlp(
            span(1, 0, 5, agent("a") | {"gen_ai.usage.input_tokens": 1000}),
            span(2, 0, 4, {"gen_ai.request.model": "gpt-4o-mini"} | old_names, parent=1),
            span(3, 0, 4, chat(1000, 50), parent=2),
            span(4, 0, 2, chat(1000, 50), parent=3),
            span(5, 2, 4, tool("search"), parent=3),
        ),
    )
    assert read_trace_log(file).rows.schema == COLUMNS
    assert rows_of(file, "task", *USAGE, "tool_calls", "seconds", "cost_usd") == [
        (TRACE, 1, 1000, 50, 1, 5, pytest.approx(1000 * IN + 50 * OUT))
    ]


def test_an_outer_span_lends_its_usage_to_the_one_try_that_worked(file):
    tries = span(2, 0, 1, chat(), parent=1, error="429"), span(3, 2, 3, chat(), parent=1)
    write_lines(file, otlp(span(1, 0, 3, chat(1000, 50)), *tries))
    assert rows_of(file, *USAGE) == [(2, 1000, 50)]


def test_a_billed_call_counts_under_any_operation_name(file):
    odd = chat(1000, 50) | {"gen_ai.operation.name": "responses"}
    in_turn(file, (1, odd), (1, chat(70, 0) | {"gen_ai.operation.name": "embeddings"}))
    assert rows_of(file, *USAGE) == [(1, 1000, 50)]


def test_resent_spans_and_a_second_tracer_add_nothing(file):
    call = chat(1000, 50) | {"gen_ai.response.id": "r1"}
    write_lines(file, otlp(span(1, 0, 3, call)), otlp(span(1, 0, 3, call), span(2, 0.1, 3, call)))
    assert rows_of(file, *USAGE) == [(1, 1000, 50)]


def test_each_encoding_gives_the_same_row(file):
    plain = span(1, 0, 2, chat(1000, 50))
    in_base64 = plain | {"traceId": base64.b64encode(bytes.fromhex(TRACE)).decode()}
    console = {
        "name": "chat",
        "context": {"trace_state": "[]", "trace_id": f"0x{TRACE}", "span_id": "0x01"},
        "parent_id": None,
        "start_time": stamp(0),
        "end_time": stamp(2),
        "attributes": chat(1000, 50),
    }
    tempo = {"batches": [{"instrumentationLibrarySpans": [{"spans": [in_base64]}]}]}
    for document in (otlp(plain), tempo, {"trace": otlp(in_base64)}, console, [console]):
        file.write_text(json.dumps(document, indent=4), encoding="utf-8-sig", newline="\r\n")
        assert rows_of(file, "task", *USAGE, "seconds") == [(TRACE, 1, 1000, 50, 2)]


@pytest.mark.parametrize(
    ("logged", "total", "whole"), [(1000, None, 1000), (1000, 1850, 1800), (200, None, 1000)]
)
def test_cached_tokens_are_counted_whether_or_not_the_input_has_them(file, logged, total, whole):
    extra = {"gen_ai.usage.cache_read.input_tokens": 800}
    in_turn(
        file, (1, chat(logged, 50) | extra | ({"llm.usage.total_tokens": total} if total else {}))
    )
    cost = (whole - 800) * IN + 800 * CACHED + 50 * OUT
    assert rows_of(file, "input_tokens", "cost_usd") == [(whole, pytest.approx(cost))]


@pytest.mark.parametrize("second", [chat(), chat(5, 5, "in-house"), chat(5, 5, "ollama/gpt-4o")])
def test_a_cost_that_is_partly_unknown_is_unknown(file, second):
    log = read_trace_log(in_turn(file, (1, chat(1000, 50)), (1, second)))
    assert log.rows["cost_usd"].to_list() == [None]
    assert any("unknown" in note for note in log.notes)


def test_a_run_counts_under_the_model_with_most_spend(file):
    log = read_trace_log(in_turn(file, (1, chat(9000, 9)), (1, chat(1000, 9, "gpt-4o"))))
    assert log.rows["model"].to_list() == ["gpt-4o"]
    assert any("several models" in note for note in log.notes)


def test_a_retry_in_code_is_no_new_tool_call(file):
    again = [(1, tool("pay", "1"), "timed out"), (1, tool("pay", "1"))]
    assert rows_of(in_turn(file, (1, chat(1, 1)), *again, (1, tool("pay", "2"))), "tool_calls") == [
        (2,)
    ]


def test_sub_agents_have_rows_of_their_own(file):
    write_lines(
        file,
        otlp(
            span(1, 0, 9, agent("lead") | {"task.id": "t7", "task.success": True}),
            span(2, 0, 1, chat(100, 1), parent=1),
            span(3, 1, 8, tool("ask"), parent=1),
            span(4, 1, 8, agent("reader"), parent=3),
            span(5, 1, 8, chat(700, 7), parent=4),
        ),
    )
    assert rows_of(file, "task", "run", "parent", "role", "input_tokens", "success") == [
        ("t7", 0, None, None, 100, True),
        ("t7/1", 1, 0, "reader", 700, None),
    ]


def test_a_batch_in_one_trace_is_split_by_task(file):
    tasks = [span(n, n, n + 1, chat(n, 1) | {"task.id": f"t{n}"}, parent=1) for n in (2, 3)]
    write_lines(file, otlp(span(1, 0, 9, {}), *tasks, span(9, 0, 1, {}, trace="ab")))
    assert rows_of(file, "task", "input_tokens") == [("t2", 2), ("t3", 3)]
    assert read_trace_log(file).left_out.total() == 1


def test_the_nodes_of_a_graph_traced_by_openllmetry_are_one_run(file):
    """The model asks for a refund again, after a timeout."""

    def refund(step):
        logged = {"input_str": "{'id': 7}", "inputs": {"id": 7}, "metadata": {"step": step}}
        return tool("refund", json.dumps(logged | {"kwargs": {"tool_call_id": f"call{step}"}}))

    spans = [span(1, 0, 5, agent("LangGraph"))]
    for n, call in enumerate([chat(9, 1), refund(1), chat(9, 1), refund(3), chat(9, 1)]):
        node = {"traceloop.span.kind": "task", "gen_ai.task.id": f"node{n}"}
        spans.append(span(10 + n, n, n + 1, node | {"gen_ai.operation.name": "execute_task"}, 1))
        spans.append(span(20 + n, n, n + 1, call, 10 + n, "timed out" if n == 1 else None))
    write_lines(file, otlp(*spans))
    assert rows_of(file, "task", *USAGE, "tool_calls") == [(TRACE, 3, 27, 3, 2)]
    assert list(simlab.import_trace(file).run.violations) == ["effect_at_most_once"]


@pytest.mark.parametrize(
    "effort",
    [
        {"reasoning_effort": "high"},
        {"reasoning": {"effort": "high"}},
        {"reasoning": None, "output_config": {"effort": "high"}},
    ],
)
def test_openinference_names(file, effort):
    call = {
        "openinference.span.kind": "LLM",
        "llm.model_name": "gpt-4o-mini",
        "llm.invocation_parameters": json.dumps(effort),
        "llm.token_count.prompt": 1000,
        "llm.token_count.prompt_details.cache_read": 800,
        "llm.token_count.completion": 50,
    }
    pay = {"openinference.span.kind": "TOOL", "tool.name": "pay", "input.value": "order 7"}
    cut = call | {"llm.finish_reason": "length"}
    in_turn(file, (1, cut), (1, call), (1, pay, "TimeoutError()"), (1, pay), (1, call))
    cost = 3 * (200 * IN + 800 * CACHED + 50 * OUT)
    assert rows_of(file, "effort", *USAGE, "tool_calls", "cost_usd") == [
        ("high", 3, 3000, 150, 1, pytest.approx(cost))
    ]
    run = simlab.import_trace(file).run
    assert (run.spans[0].outcome, list(run.violations)) == ("empty", ["effect_at_most_once"])


@pytest.mark.parametrize("name", ["double-send", "flaky-check", "dead-quota"])
def test_simlabs_own_export_gives_the_run_back(file, name):
    run = simlab.replay(name)
    write_lines(file, run.to_otlp())
    assert rows_of(file, "policy", "success", "model_calls", "cost_usd", "seconds") == [
        pytest.approx(
            (run.address.policy, run.verified, len(run.spans_of("model")), run.cost, run.seconds)
        )
    ]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "task,model\n1,a\n",
        '{"task": 1, "span_id": "a", "batches": [3], "eval": {"score": 1}}\n',
        '[{"task": 1, "model": "a"}]',
        '{"task": 1, "mod',
    ],
)
def test_tables_are_left_to_their_own_reader(file, text):
    file.write_text(text)
    assert read_trace_log(file) is None


def test_bad_files_are_refused_with_the_place(file, monkeypatch):
    good = otlp(span(1, 0, 1, chat(1, 1)))
    file.write_text(f"{json.dumps(good)}\n{json.dumps(good)[:90]}")
    with pytest.raises(simlab.ScenarioError, match=r"spans.json:2: not valid JSON.*cut short"):
        read_trace_log(file)
    for bad in (otlp({"name": "x"}), otlp(span(1, 0, 1, chat(-5, 1))), otlp(7)):
        with pytest.raises(simlab.ScenarioError, match=r"spans.json:1: can't read this as Open"):
            read_trace_log(write_lines(file, bad))
    monkeypatch.setattr(documents, "MAX_BYTES", 10)
    with pytest.raises(simlab.ScenarioError, match="fewer runs"):
        read_trace_log(file)
