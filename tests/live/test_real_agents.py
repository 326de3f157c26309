"""Real SDKs and frameworks, through faults, in the same world as the reference loop."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from worlds import agent_world, near_rate, outcomes

import simlab
from simlab import testing
from simlab.engine.agent_pool import close_workers

pytestmark = pytest.mark.usefixtures("agents")

EXAMPLE = Path(__file__).parents[2] / "examples" / "refunds" / "refunds.yaml"
FAULTS = [
    {"kind": "rate_limit", "calls": 1, "retry_after": "20s"},
    {"kind": "server_error", "calls": 4},
    {"kind": "tool_timeout", "calls": 1},
]
MODEL = {"reasoning_tokens": {"median": 500, "sigma": 0.5}, "price": {"cached_input": 0.2}}
SDKS = ["chat", "responses_streamed", "messages_streamed", "gemini", "interactions", "tool_runner"]
FRAMEWORKS = ["on_openai_agents", "on_pydantic_ai", "on_langgraph"]


@pytest.mark.parametrize(
    ("module", "names", "tools"),
    [
        ("sdk_agents", SDKS, {}),
        ("framework_agents", FRAMEWORKS, {"read": {"replaces": "framework_agents:read"}}),
    ],
    ids=["sdks", "frameworks"],
)
def test_agents_get_through_faults_with_the_same_timeline_twice(module, names, tools):
    data = agent_world("", MODEL, {"tool_calls": 2}, faults=FAULTS, tools=tools)
    data["policies"] = {name: {"agent": f"{module}:{name}"} for name in names}
    data["defaults"] = {"answer_tool": "final_result"}
    first = {name: testing.simulate(data, name) for name in names}
    close_workers()
    for name in reversed(names):
        run = first[name]
        assert (run.success, run.violations, run.detail) == (True, {}, ""), name
        assert outcomes(run) == [
            *("rate_limit", "tool_call", "timeout", "tool_call", "ok"),
            *("server_error", "tool_call", "ok", "answer", "pass"),
        ], name
        assert run.spans[1].start >= 20
        assert run.spans[2].end - run.spans[2].start == pytest.approx(60)
        assert run.cost == pytest.approx(first[names[0]].cost, rel=0.01), name
        assert testing.simulate(data, name).spans == run.spans, name


@pytest.mark.parametrize("retry", ["continue", "restart"])
def test_an_sdk_loop_that_mirrors_the_reference_loop_gets_the_same_runs(retry):
    efforts = {"low": {"accuracy": 0.6}, "high": {"accuracy": 0.8, "reasoning_tokens": 3000}}
    ladder = ["low", "high"]
    data = agent_world(
        "sdk_agents:mirror",
        MODEL | {"efforts": efforts, "output_tokens": {"median": 200, "sigma": 0.5}},
        {"tool_calls": {"samples": [0, 1, 2]}, "prompt_tokens": 2000},
        {"with": {"ladder": ladder, "restart": retry == "restart"}},
        workload={"tasks": 1000, "correlation": {"task": 0.5, "model": 0.2}},
        verifier={
            "false_reject": 0.1,
            "false_accept": 0.1,
            "feedback": 0.3,
            "findings_tokens": 200,
        },
        faults=[
            {"kind": "tool_timeout", "rate": 0.2},
            {"kind": "server_error", "rate": 0.1},
            {"kind": "missing_evidence", "rate": 0.05},
        ],
    )
    data["policies"]["reference"] = {
        "route": {"ladder": [f"m@{effort}" for effort in ladder]},
        "retry": retry,
        "tools": {"timeout": "30s", "retries": 1},
        "provider": {"retries": 2},
    }
    sdk, reference = simlab.run(data, workers=1).runs.policies.values()
    for column in ("success", "verified", "model_calls", "tool_calls", "retries", "fault", "cause"):
        np.testing.assert_array_equal(sdk[column], reference[column], column)
    np.testing.assert_allclose(sdk["cost"], reference["cost"], rtol=0.01)
    assert 0.5 < sdk["success"].mean() < 0.9


def test_fuzz_finds_the_three_bugs_of_the_example_and_passes_the_mended_one(cli):
    report = cli("fuzz", EXAMPLE, "--examples", 450, "--json", "--out", "found").json
    found = {each["invariant"]: each for each in report["findings"]}
    assert {each["policy"] for each in report["findings"]} == {"buggy"}
    assert {"bounded_attempts", "effect_at_most_once", "budget_holds"} <= found.keys()
    assert all(len(each["faults"]) == 1 for each in found.values())
    write = found["effect_at_most_once"]
    assert write["faults"] == [
        {"kind": "tool_timeout", "tool": "refund", "calls": [1], "committed": True}
    ]
    assert "TOOK EFFECT AGAIN" in cli(*shlex.split(write["replay"])[1:]).out
    assert cli("replay", "found/buggy-effect_at_most_once.json").status == 0


def test_the_langgraph_example_passes_its_own_test(pytester):
    folder = EXAMPLE.parents[1] / "langgraph"
    result = pytester.runpytest_subprocess(
        folder, "--simlab-examples=60", "-rP", "-p", "no:cacheprovider"
    )
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["mine: 60 examples, no invariant broken. Never exercised*"])


def test_the_heavy_thinking_example_deliberates_as_the_reference_loop_does():
    skill = {"picks_right": 1, "derives": 0, "spoils": 0}
    settings = {
        "models.solver.deliberation": skill,
        "workload.correlation": {"task": 0, "model": 0},
        "workload.classes.problem.share": 1,
        "models.solver.accuracy": 0.3,
    }
    result = simlab.run(
        EXAMPLE.parents[1] / "heavy-thinking" / "heavy.yaml", settings, tasks=200, workers=1
    )
    assert result["heavy"]["success_rate"].value == near_rate(1 - 0.7**5, 200)
    assert result["once"]["success_rate"].value == near_rate(0.3, 200)
    assert result["heavy"].violations == {}
