import pytest
from worlds import agent_run, agent_world, summary

import simlab

pytestmark = pytest.mark.usefixtures("agents")

SHAPES = [
    "wrapped",
    "closing_call",
    "polished",
    "retrieves_first",
    "one_field",
    "hands_off",
    "asks_an_expert",
]
ANSWERS = {"answers": {"right": 'Sure.\nThe "total" is 42', "wrong": 'Sure.\nThe "total" is 7'}}
HANDOFFS = {"handoffs": ["transfer_to_*", "ask_expert"]}


@pytest.mark.parametrize("fixtures", [{}, ANSWERS], ids=["invented", "supplied"])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_sound_agent_scores_as_the_reference_loop_does(shape, fixtures):
    model, job = {"accuracy": 0.6}, {"tool_calls": 2} | fixtures
    own = simlab.run(agent_world(f"common_shapes:{shape}", model, job, HANDOFFS), tasks=12)["p"]
    reference = summary(model, job, {"limits": {"attempts": 1}}, workload={"tasks": 12})
    for metric in ("success_rate", "first_attempt_rate", "tool_calls_per_run"):
        assert own[metric] == reference[metric]
    assert (own.causes, own.violations) == (reference.causes, {})


def test_an_agent_that_simlab_cannot_follow_is_told_what_to_name():
    result = simlab.run(agent_world("common_shapes:hands_off", job={"tool_calls": 1}), tasks=2)
    assert "tools that the scenario lacks: transfer_to_expert" in str(result)


def test_sampling_again_is_no_retry():
    assert (
        simlab.run(agent_world("common_shapes:samples_in_turn"), tasks=2)["p"][
            "retries_per_run"
        ].value
        == 0
    )


def test_an_unseeded_generator_follows_the_seed():
    assert (
        0 < agent_run("common_shapes:jitters").seconds == agent_run("common_shapes:jitters").seconds
    )


def test_tool_definitions_are_billed():
    run = agent_run("common_shapes:describes_its_tools", policy={"with": {"words": 8000}})
    assert run.spans[0].seen["input_tokens"] == pytest.approx(10_000, abs=60)


@pytest.mark.parametrize(
    ("agent", "given"), [("common_shapes:embeds", {}), ("odd_agents:once", {"n": 3})]
)
def test_what_is_not_simulated_is_no_finding_against_the_agent(agent, given):
    with pytest.raises(simlab.ScenarioError, match="simlab does not simulate"):
        agent_run(agent, policy={"with": given})


@pytest.mark.parametrize("passed_on", ["None", "Error: 'str' object has no attribute 'json'"])
def test_a_result_that_the_agent_drops_is_no_evidence(passed_on):
    policy = {"with": {"how": passed_on}, "horizon": {"requests": 5}}
    assert (
        agent_run("odd_agents:manages_history", None, {"tool_calls": 1}, policy).stop_reason
        == "runaway"
    )
