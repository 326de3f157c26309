import base64
import json
from pathlib import Path

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData
from worlds import world

import simlab


def test_the_timeline_shows_what_was_seen_beside_what_was_true(cli):
    lines = cli("replay", "double-send", "--first", "effect_at_most_once").out.splitlines()
    (line,) = [line for line in lines if "timeout" in line]
    assert line.split()[1:7] == ["tool", "refund", "timeout", "tool_timeout,", "took", "effect"]
    assert max(map(len, lines)) <= 100


def test_the_first_run_of_a_class_is_the_first_in_the_table():
    table = simlab.run("failure-classes", tasks=200, trials=2).table()
    row = table.filter(failure_class="evidence").row(0, named=True)
    found = simlab.replay("failure-classes", first="evidence", trials=2).address
    assert (found.task, found.trial) == (row["task"], row["trial"])


def test_no_such_run_is_a_clear_error(cli):
    printed = cli("replay", "double-send", "--first", "evidence", "--tasks", 5)
    assert (printed.status, printed.err) == (
        2,
        "error: none of 10 runs ended as `evidence`; try more with --tasks\n",
    )


def test_a_replay_file_needs_nothing_beside_it(tmp_path):
    tasks = tmp_path / "tasks.csv"
    tasks.write_text("id,tool_calls\n" + "".join(f"t{n},{n % 5}\n" for n in range(5000)))
    data = world(
        {"accuracy": {"between": [0.2, 0.9]}}, workload={"task_list": tasks}, include="test-suite"
    )
    run = simlab.replay(data, "p:1234.5", seed=9)
    run.save(tmp_path / "elsewhere" / "run.json")
    tasks.unlink()
    again = simlab.replay(tmp_path / "elsewhere" / "run.json")
    assert (again.spans, again.drift) == (run.spans, None)
    assert (tmp_path / "elsewhere" / "run.json").stat().st_size < 4000


def test_a_run_that_no_longer_replays_says_so(cli):
    cli("replay", "double-send", "--save", "run.json")
    assert cli("replay", "run.json").status == 0
    saved = json.loads(Path("run.json").read_text())
    saved["simlab_version"] = "0.0.1"
    Path("run.json").write_text(json.dumps(saved))
    assert cli("replay", "run.json").status == 0
    saved["spans"][2][3] += 1
    Path("run.json").write_text(json.dumps(saved))
    printed = cli("replay", "run.json")
    assert printed.status == 1
    assert "No longer replays as saved: span 3" in printed.err
    assert "saved by simlab 0.0.1" in " ".join(printed.err.split())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format": "simlab-replay", "format_version": 99}', "upgrade simlab"),
        ('{"format": "simlab-replay", "format_ver', "damaged"),
    ],
)
def test_unreadable_replay_files(cli, content, message):
    Path("run.json").write_text(content)
    printed = cli("replay", "run.json")
    assert (printed.status, message in printed.err) == (2, True)


def test_a_replay_file_of_format_1_opens_and_replays():
    run = simlab.replay(Path(__file__).parent / "replay-format-1.json")
    assert (run.drift, list(run.violations)) == (None, ["effect_at_most_once"])


def test_saving_never_replaces_another_kind_of_file(cli):
    Path("notes.json").write_text("mine")
    assert cli("replay", "double-send", "--save", "notes.json").status == 2
    assert cli("replay", "double-send", "--otlp", "notes.json").status == 2
    assert Path("notes.json").read_text() == "mine"


def test_spans_export_as_valid_otlp(cli):
    for _ in range(2):
        assert cli("replay", "double-send", "--otlp", "spans.json").status == 0
    exported = json.loads(Path("spans.json").read_text())
    for span in exported["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            span[key] = base64.b64encode(bytes.fromhex(span[key])).decode()  # OTLP has hex ids.
    root, *children = ParseDict(exported, TracesData()).resource_spans[0].scope_spans[0].spans
    run = simlab.replay("double-send")
    assert (root.name, len(root.trace_id), len(children)) == (
        "invoke_agent naive",
        16,
        len(run.spans),
    )
    assert {child.parent_span_id for child in children} == {root.span_id}
    assert len({child.span_id for child in children}) == len(children)
    assert root.end_time_unix_nano - root.start_time_unix_nano == round(run.seconds * 1e9)
    assert [child.name for child in children if child.status.code == 2] == ["execute_tool refund"]

    def total(name):
        return sum(
            a.value.int_value
            for s in children
            for a in s.attributes
            if a.key == f"gen_ai.usage.{name}"
        )

    cached = total("cache_read.input_tokens")
    bill = (total("input_tokens") - cached) * 4 + cached * 0.4 + total("output_tokens") * 20
    assert bill / 1e6 == pytest.approx(run.cost)


def test_exported_calls_are_the_same_only_with_the_same_arguments():
    script = [*({"tool": "t", "args": args} for args in "aba"), "right"]
    tools = {"t": {"script": ["error", "ok", "ok"]}}
    data = {"models": {"m": {"script": script}}, "tools": tools, "policies": {"p": {"route": "m"}}}
    spans = simlab.replay(data).to_otlp()["resourceSpans"][0]["scopeSpans"][0]["spans"]
    first, second, third = (
        each["value"]
        for span in spans
        for each in span["attributes"]
        if each["key"].endswith("arguments")
    )
    assert first == third != second
