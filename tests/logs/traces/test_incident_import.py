import shutil
from pathlib import Path

import pytest
from made_traces import chat, in_turn, otlp, span, tool, write_lines

import simlab
from simlab.testing.gate import check

EXAMPLE = Path(__file__).parents[3] / "examples" / "refunds"
TWICE = "refunded_twice.json"
# Retries in its own code with a key for each of the model's calls: sound, unless asked again.
KEYED = """
import contextlib, json, mended, shop

def run_tool(call):
    order = json.loads(call.function.arguments)["order_id"]
    if call.function.name == "look_up_order":
        return shop.look_up_order(order)
    with contextlib.suppress(TimeoutError):
        return shop.refund(order, call.id)
    return shop.refund(order, call.id)

def solve(task):
    mended.run_tool, theirs = run_tool, mended.run_tool
    try:
        return mended.solve(task)
    finally:
        mended.run_tool = theirs
"""


@pytest.fixture
def shop(cli, tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "spans.json"


def outcomes(run, kind):
    return [span.outcome for span in run.spans_of(kind)]


@pytest.mark.usefixtures("shop")
@pytest.mark.parametrize("source", ["another tracer", "simlab"])
def test_a_double_send_is_red_on_the_buggy_agent_and_green_on_the_mended(cli, source):
    trace = TWICE
    if source == "simlab":
        trace, fault = "own.json", "faults=[{kind: tool_timeout, tool: refund, calls: 1}]"
        assert cli("replay", "refunds.yaml", "buggy:0", "--set", fault, "--otlp", trace).status == 0
    for agent, status in (("buggy", 1), ("mended", 0)):
        assert cli("import", trace, "--agent", f"{agent}:solve", "--tools", "shop").status == 0
        checked = cli("check", "incident.yaml")
        assert checked.status == status
        assert "agent: holds effect_at_most_once" in checked.out
    assert len(simlab.replay("incident.yaml", "agent").effects("refund")) == 1


@pytest.mark.usefixtures("shop")
def test_it_can_be_included_beside_a_scenario_and_survives_different_fixes():
    simlab.import_trace(TWICE, "incident.yaml")
    Path("keyed.py").write_text(KEYED)
    Path("both.yaml").write_text(
        "include: [incident.yaml, refunds.yaml]\npolicies: {keyed: {agent: 'keyed:solve'}}"
    )
    gate = check("both.yaml", tasks=2, workers=1)
    assert {each.policy for each in gate.outcomes if each.status != "pass"} == {"buggy"}
    calls = {name: gate.result[name].model_calls / 2 for name in ("mended", "keyed")}
    assert calls == {"mended": 4, "keyed": 3}  # The model asks again only if it has no result.
    assert all(gate.result[name]["success_rate"].value == 1 for name in calls)


def test_the_reference_loop_shows_the_incident_in_its_own_time(cli):
    assert cli("import", EXAMPLE / TWICE).status == 0
    run = simlab.replay("incident.yaml")
    assert [span.start for span in run.effects("refund")] == pytest.approx([4.1, 34.1])
    assert (run.seconds, list(run.violations)) == (pytest.approx(38.2), ["effect_at_most_once"])
    assert "ASSUMED" in Path("incident.yaml").read_text()
    assert not simlab.import_trace(EXAMPLE / TWICE, idempotent=["refund"]).run.violations


def test_a_plain_run_replays_at_its_cost(file):
    in_turn(file, (1, chat(2000, 40)), (2, tool("read")), (3, chat(2540, 60)))
    run = simlab.import_trace(file).run
    assert (run.seconds, run.cost) == pytest.approx((6, 4540 * 0.15e-6 + 100 * 0.6e-6))


def test_payloads_stay_out_and_equal_arguments_stay_equal(file):
    secret = {"gen_ai.input.messages": "hunter2", "gen_ai.tool.call.result": "hunter2"}
    arguments = ['{"a": "hunter2", "b": 1}', '{"a": "hunter3", "b": 1}', '{"b":1,"a":"hunter2"}']
    steps = [((1, chat(9, 1) | secret), (1, tool("t", each) | secret)) for each in arguments]
    in_turn(file, (1, chat(), "500 hunter2"), *sum(steps, ()), (1, chat(9, 1)))
    incident = simlab.import_trace(file)
    assert "hunter" not in incident.text
    assert [span.truth["took_effect"] for span in incident.run.effects()] == [1, 1, 2]


def test_without_arguments_only_a_call_after_a_failure_is_a_repeat(file):
    turn = (1, chat(9, 1))
    in_turn(file, turn, (1, tool("t")), turn, (5, tool("t"), "timeout"), turn, (1, tool("t")), turn)
    run = simlab.import_trace(file).run
    assert [span.truth["took_effect"] for span in run.effects()] == [1, 1, 2]


@pytest.mark.parametrize(
    ("errors", "recovers", "played"),
    [
        (["HTTP 429", "Overloaded", "ReadTimeout"], True, ["rate_limit", "overloaded", "timeout"]),
        (["401 Unauthorized"], True, ["server_error"]),
        (["insufficient_quota"] * 3, False, ["quota_exhausted"] * 3),
    ],
)
def test_provider_errors_are_played_in_order(file, errors, recovers, played):
    in_turn(file, *((2, chat(), error) for error in errors), *[(1, chat(9, 1))] * recovers)
    run = simlab.import_trace(file).run
    assert outcomes(run, "model") == played + ["answer"] * recovers
    assert run.seconds == pytest.approx(2 * len(errors) + recovers, abs=0.01)


@pytest.mark.parametrize("name", ["stuck-call", "ping-pong", "double-send", "empty-reply"])
def test_simlabs_own_runs_come_back_with_the_same_tool_calls(file, name):
    original = simlab.replay(name)
    played = simlab.import_trace(write_lines(file, original.to_otlp())).run
    assert outcomes(played, "tool") == outcomes(original, "tool")


@pytest.mark.parametrize("name", ["no", "007", "1e3", "null", "a: {b} #c", "größe", "2027-01-01"])
def test_names_stay_text(file, name):
    in_turn(file, (1, chat(9, 1, name)), (5, tool(name), "timeout"), (1, chat(9, 1, name)))
    simlab.import_trace(file, file.with_suffix(".yaml"))
    run = simlab.replay(file.with_suffix(".yaml"))
    assert [span.name for span in run.spans[:2]] == [name, name]


def test_several_runs_are_listed_until_one_is_chosen(cli, file):
    runs = span(1, 0, 1, chat(9, 1), trace="aa01"), span(1, 0, 7, chat(), error="500", trace="bb02")
    write_lines(file, otlp(*runs))
    refused = cli("import", file)
    assert refused.status == 2
    assert refused.err.index("bb02") < refused.err.index("aa01")
    assert cli("import", file, "--run", "cc").status == 2
    assert cli("import", file, "--run", "bb").status == 0
    assert simlab.replay("incident.yaml").seconds == 7


def test_bad_input_is_refused_and_no_other_file_is_replaced(cli):
    Path("mine.yaml").write_text("seed: 1\n")
    for arguments, says in [
        ([EXAMPLE / TWICE, "--out", "mine.yaml"], "not simlab's to replace"),
        (["mine.yaml"], "not a trace"),
        (["absent.json"], "can't read absent.json"),
        ([EXAMPLE / TWICE, "--agent", "solve"], "module:function"),
        ([EXAMPLE / TWICE, "--idempotent", "refnud"], "did you mean `refund`"),
    ]:
        refused = cli("import", *arguments)
        assert (refused.status, says in refused.err) == (2, True)
    assert [file.read_text() for file in Path().iterdir()] == ["seed: 1\n"]


def test_an_optional_turn_needs_arguments():
    model = {"script": [{"tool": "t", "if_missing": True}]}
    with pytest.raises(simlab.ScenarioError, match="needs `args`"):
        simlab.load({"models": {"m": model}, "tools": {"t": {}}, "policies": {"p": {"route": "m"}}})
