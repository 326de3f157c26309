"""A setting that can't apply is refused, unless it was inherited."""

import json
import re
from pathlib import Path

import pytest
import yaml
from worlds import agent_world, world

import simlab
from simlab.testing import fuzz

FITTED = Path(__file__).parents[1] / "fitting" / "profile-format-1.yaml"


def totals(**attempt):
    return {
        "models": {"m": {"accuracy": 0.5, "attempt": attempt}},
        "workload": {"classes": {"job": {}}},
        "policies": {"p": {"route": "m"}},
    }


WHOLE = totals(cost=1, seconds=60, output_tokens=100)
STEPPED = totals(cost=1, tool_calls=3)
PLAIN = world()
EFFORTS = world({"accuracy": None, "efforts": {"low": {"accuracy": 1}}})
OWN_CORRELATION = world({"correlation": {"task": 0.3}}) | {"workload": {}}
LISTED = world(workload={"task_list": [{"difficulty": 1}]})
LADDER = world(policy={"escalation": {"failed_check": "iterate"}})


@pytest.mark.parametrize(
    ("data", "key", "value", "reason"),
    [
        (WHOLE, "models.m.first_token", "2s", "`attempt.seconds` replaces it"),
        (WHOLE, "models.m.output_tokens", 500, "`attempt.output_tokens` replaces it"),
        (WHOLE, "models.m.output_cap", 50, "is one call"),
        (WHOLE, "models.m.rate_limits.requests_per_minute", 5, "is one call"),
        (WHOLE, "tools", {"read": {"latency": "5s"}}, "is one call"),
        (WHOLE, "policies.p.tools", {"timeout": "5s"}, "is one call"),
        (WHOLE, "policies.p.limits.repeats", 2, "is one call"),
        (STEPPED, "models.m.step_factor", 2, "`attempt` replaces it"),
        (STEPPED, "workload.classes.job.tool_calls", 9, "count the tool calls"),
        (STEPPED, "workload.classes.job.prompt_tokens", "9k", "give the cost"),
        (STEPPED, "policies.p.tools.max_result_tokens", "1k", "give the cost"),
        (STEPPED, "verifier.redo", 0.1, "count the tool calls"),
        (STEPPED, "policies.p.compaction", {"at_tokens": "1k"}, "give the cost"),
        (EFFORTS, "models.m.accuracy", 0.9, "every effort has its own"),
        (OWN_CORRELATION, "workload.correlation.task", 0.5, "every model has its own"),
        (LISTED, "workload.classes.job.difficulty", 2, "every row"),
        (LADDER, "policies.p.route", {"ladder": ["m", "m"]}, "only the first rung"),
        (PLAIN, "workload.correlation.size", 0.9, "no model has `attempt` totals"),
        (PLAIN, "models.m.cache_ttl", "1h", "`cached_input` price"),
        (PLAIN, "workload.fleet_budget", 5, "`workload.arrivals`"),
        (PLAIN, "tools.read.pool", 1, "`workload.arrivals`"),
        (PLAIN, "policies.p.handoff.pool", 1, "`workload.arrivals`"),
        (PLAIN, "policies.p.compaction", True, "`context_window`"),
        (PLAIN, "policies.p.subagents", {"attempts": 2}, "`spawns`"),
        (PLAIN, "policies.p.interrupt", True, "`limits.time`"),
        (agent_world("a:b"), "models.m.rate_limits.concurrency", 1, "never queues"),
    ],
)
def test_an_idle_setting_is_refused(data, key, value, reason):
    for source in (data, simlab.load(data)):
        with pytest.raises(simlab.ScenarioError, match=f"{key}.*can't apply.*{re.escape(reason)}"):
            simlab.load(source, {key: value})


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("faults", [{"kind": "stream_cut", "rate": 0.1}]),
        ("faults", [{"kind": "malformed_call", "model": "m"}]),
        ("faults", [{"kind": "missing_evidence", "found_by": "person"}]),
        ("defaults.provider.timeout", "1m"),
        ("policies.p.route", {"steps": {"plan": "m", "execute": "m"}}),
    ],
)
def test_what_would_bill_a_whole_attempt_for_one_step_is_refused(key, value):
    simlab.load(STEPPED, {key: value})
    with pytest.raises(simlab.ScenarioError, match="`attempt` has no `tool_calls`"):
        simlab.load(WHOLE, {key: value})


def test_a_whole_attempt_is_not_priced_as_one_large_request():
    price = {"input": 1, "long_context": [{"above": "200k", "input": 2}]}
    with pytest.raises(simlab.ScenarioError, match="`long_context` rates"):
        simlab.load(totals(input_tokens="900k"), {"models.m.price": price})


def test_a_fuzz_leaves_out_the_faults_that_cannot_apply():
    assert fuzz(WHOLE | {"defaults": {"controls": "recommended"}}, examples=10).examples >= 10


def test_the_message_names_the_line(cli):
    own = "policies: {p: {route: cheap}}\nmodels:\n  cheap:\n    step_factor: 2"
    Path("s.yaml").write_text(f"include: {FITTED}\n{own}")
    printed = cli("run", "s.yaml")
    assert printed.status == 2
    assert "s.yaml:5: models.cheap.step_factor: can't apply" in printed.err


def test_inherited_settings_load_do_nothing_and_survive_saving(tmp_path):
    limits = {"output_cap": 50, "context_window": "10k", "first_token": "9s"}
    shared = world(limits, {"tool_calls": 4}, {"compaction": {"at_tokens": 10}})
    (tmp_path / "shared.yaml").write_text(yaml.safe_dump(shared))
    attempt = {"input_tokens": "1M", "output_tokens": "20k", "seconds": 60}
    scenario = simlab.load(
        {
            "include": [tmp_path / "shared.yaml", "flaky-provider"],
            "models": {"m": {"attempt": attempt}},
            "defaults": {"controls": "recommended", "tools": {"timeout": "1s"}},
        },
        {"faults": []},
        tasks=3,
    )
    for source in (scenario, json.loads(json.dumps(scenario.to_dict()))):
        table = simlab.run(source, workers=1).table()
        assert table.select("success", "seconds").unique().rows() == [(True, 60)]
        assert table["cost"].to_list() == pytest.approx([2.2] * 3)


def test_billed_input_beyond_the_window_leaves_the_output_whole():
    data = totals(input_tokens="1M", output_tokens=2000, tool_calls=1)
    table = simlab.run(data, {"models.m.context_window": "100k"}, tasks=20, workers=1).table()
    assert (table["output_tokens"] == 2000 * table["attempts"]).all()


def test_the_default_switches_an_idle_setting_off():
    idle = world(tools={"read": {"pool": 1}})
    assert simlab.load(idle, {"tools.read.pool": "none"}).plan("p").tools[0].pool is None
