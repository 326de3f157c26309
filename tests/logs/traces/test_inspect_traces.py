import json

import pytest
from made_traces import rows_of, stamp, write_lines

import simlab
from simlab.logs.traces.inspect_logs import zipfile
from simlab.logs.traces.reading import read_trace_log

HEADER = {"eval": {"task": "quiz", "model": "openai/gpt-4o-mini", "dataset": {}}}


def event(kind, at, **fields):
    return {"event": kind, "timestamp": stamp(at), **fields}


def model(at, tokens, **fields):
    usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
    called = {"model": "openai/gpt-4o-mini", "output": {"usage": usage}, "completed": stamp(at + 1)}
    return event("model", at, **called | fields)


def sample(events, score="C", epoch=1):
    return {"id": 3, "epoch": epoch, "events": events, "scores": {"match": {"value": score}}}


def log_of(tmp_path, *samples):
    return write_lines(tmp_path / "log.json", HEADER | {"samples": samples})


@pytest.mark.parametrize(
    "grading",
    [
        [
            event("span_begin", 2, id="all", type="scorers", name="scorers"),
            event("span_begin", 2, id="inner", parent_id="all", type="agent", name="judge"),
            model(2, 9000, span_id="inner"),
        ],
        [
            event("step", 2, action="begin", type="scorer"),
            model(2, 9000),
            event("step", 3, action="end", type="scorer"),
        ],
    ],
)
def test_a_graders_calls_are_not_the_agents(tmp_path, grading):
    path = log_of(tmp_path, sample([model(0, 100), *grading]))
    assert rows_of(path, "model_calls", "seconds", "cost_usd") == [
        (1, 1, pytest.approx(100 * 0.15e-6 + 10 * 0.6e-6))
    ]


def test_epochs_are_trials_and_only_full_credit_passes(tmp_path):
    scores = ["C", "I", "P", "N", 1, 0.5, True, 7, {"a": 1}]
    samples = [sample([model(0, 1)], score, epoch) for epoch, score in enumerate(scores, start=1)]
    passed = [True, False, False, False, True, False, True, None, None]
    assert rows_of(log_of(tmp_path, *samples), "task", "trial", "success") == [
        ("quiz/3", str(epoch), outcome) for epoch, outcome in enumerate(passed, start=1)
    ]


@pytest.mark.parametrize(("logged", "whole"), [(1000, 1000), (400, 1000)])
def test_the_total_tells_whether_input_includes_the_cache(tmp_path, logged, whole):
    usage = {"input_tokens": logged, "output_tokens": 10, "total_tokens": 1010}
    call = model(0, 0, output={"usage": usage | {"input_tokens_cache_read": 600}})
    assert rows_of(log_of(tmp_path, sample([call])), "input_tokens") == [(whole,)]


def test_agents_in_tools_and_attempts(tmp_path):
    events = [
        model(0, 100),
        event("span_begin", 1, id="t", type="tool", name="ask"),
        event("tool", 1, span_id="t", id="c1", function="ask", arguments={}, completed=stamp(3)),
        model(1, 7, span_id="t"),
        event("score", 4, intermediate=True),
        model(5, 200),
        event("score", 7, intermediate=True),
    ]
    columns = ("role", "input_tokens", "tool_calls", "attempts")
    assert rows_of(log_of(tmp_path, sample(events)), *columns) == [
        (None, 300, 1, 2),
        ("ask", 7, 0, 1),
    ]


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
def test_an_archive_reads_as_its_json_does(tmp_path, compression):
    path, one = tmp_path / "log.eval", sample([model(0, 100)])
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("_journal/start.json", json.dumps(HEADER))
        archive.writestr("samples/3_epoch_1.json", json.dumps(one))
    assert read_trace_log(path).rows.equals(read_trace_log(log_of(tmp_path, one)).rows)
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(simlab.ScenarioError, match="not a whole Inspect archive"):
        read_trace_log(path)
