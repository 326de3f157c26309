import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from worlds import one_run

import simlab
from simlab.testing import fault_schedules, simulate

CLASSES = ["reasoning", "tool", "orchestration", "verification", "evidence"]


@pytest.mark.parametrize("failure_class", CLASSES)
def test_each_class_is_one_command_away_and_goes_with_its_cause(cli, failure_class):
    found = cli("replay", "failure-classes", "--first", failure_class, "--json").json
    assert found["failure_class"] == failure_class
    remedy = f"faults.{found['blamed_fault']}.rate=0"
    if failure_class == "reasoning":
        assert found["blamed_fault"] is None
        remedy = "models.main.efforts.high.accuracy=100%"
    mended = cli("replay", "failure-classes", found["address"], "--set", remedy, "--json").json
    assert mended["failure_class"] != failure_class


def test_without_the_one_fault_that_it_blames_a_capable_agent_succeeds():
    scenario = simlab.load("failure-classes", {"models.main.efforts.high.accuracy": 1}, tasks=500)
    failed = simlab.run(scenario).table().filter(success=False)
    assert set(failed["failure_class"]) == {"tool", "orchestration", "evidence"}
    mended = 0
    for task, fault in failed.select("task", "blamed_fault").iter_rows():
        run = simlab.replay(scenario, f"agent:{task}", {f"faults.{fault}.rate": 0})
        assert run.success or run.blamed_fault not in (None, fault)  # A second fault lay in wait.
        mended += run.success
    assert mended > 0.8 * len(failed)


CAPABLE = simlab.load("failure-classes", {"models.main.efforts.high.accuracy": 1, "faults": []})


@settings(max_examples=300)
@given(fault_schedules(CAPABLE, max_size=1), st.integers(0, 99))
def test_a_lone_fault_takes_the_blame_unless_the_run_outlived_it(faults, task):
    run = simulate(CAPABLE, faults=faults, task=task)
    assert simulate(CAPABLE, faults=[], task=task).success
    if not run.success and run.blamed_fault is None:
        assert run.cause in ("time_limit", "step_limit")
    elif not run.success:
        assert run.cause == faults[0]["kind"]


@pytest.mark.parametrize(
    ("answers", "verdicts", "blamed"),
    [
        (["wrong", "wrong"], ["fail", "fail"], ("reasoning", "wrong_answer")),
        (["right", "wrong"], ["fail", "fail"], ("verification", "false_reject")),
        (["wrong", "right"], ["fail", "fail"], ("verification", "false_reject")),
        (["wrong", "wrong"], ["fail", "pass"], ("verification", "false_accept")),
        (["right", "right"], ["timeout", "missing"], ("verification", "verifier_timeout")),
        (["wrong", "server_error"], ["fail"], ("reasoning", "wrong_answer")),
        (["server_error"], [], ("orchestration", "server_error")),
    ],
)
def test_the_earliest_cause_that_the_run_never_recovered_from(answers, verdicts, blamed):
    run = one_run(
        {"script": answers}, policy={"limits": {"attempts": 2}}, verifier={"script": verdicts}
    )
    assert (run.failure_class, run.cause) == blamed


def test_a_timeout_that_was_retried_past_is_not_blamed():
    run = one_run({"accuracy": 0}, {"tool_calls": 1}, faults=[{"kind": "tool_timeout", "calls": 1}])
    assert run.failure_class == "reasoning"
