import runpy
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from worlds import WRITE, world

import simlab
from simlab import testing

ROOT = Path(__file__).parents[2]
MUTANTS = ROOT / "benchmarks" / "mutants"


def test_fuzz_shrinks_to_the_one_fault_and_its_replay_command_works(cli):
    printed = cli(
        "fuzz",
        "double-send",
        "--set",
        "faults=[]",
        "--set",
        "seed=5",
        "--fail-fast",
        "--out",
        "found",
    )
    assert printed.status == 1
    assert "naive breaks effect_at_most_once with 1 fault" in printed.out
    assert "Usual fix: Send an idempotency key" in printed.out
    (command,) = [
        line.split("Replay: ")[1] for line in printed.out.splitlines() if "Replay: " in line
    ]
    replayed = cli(*shlex.split(command)[1:], "--json").json
    assert list(replayed["violations"]) == ["effect_at_most_once"]
    assert cli("replay", "found/naive-effect_at_most_once.json", "--json").json == replayed


def test_fuzz_reports_each_broken_invariant_and_is_repeatable():
    policy = {
        "controls": "recommended",
        "checks": {"unknown": "pass"},
        "provider": {"classify": False},
    }
    data = world(job={"tool_calls": 2}, policy=policy)
    report = testing.fuzz(data, examples=300)
    assert {finding.invariant: len(finding.faults) for finding in report.findings} == {
        "honest_outcome": 1,
        "no_futile_retry": 1,
    }
    assert report.to_dict() == testing.fuzz(data, examples=300).to_dict()


def test_a_failure_that_needs_two_faults_keeps_both():
    data = world(
        job={"tool_calls": 1},
        verifier={"false_accept": 1},
        policy={"controls": "recommended", "evidence_gate": False},
    )
    (finding,) = testing.fuzz(
        data, kinds=["bluff", "empty_result", "slowdown"], examples=200
    ).findings
    assert sorted(fault["kind"] for fault in finding.faults) == ["bluff", "empty_result"]


def test_the_intact_loop_raises_no_alarm():
    own = runpy.run_path(MUTANTS / "rules.py")["ALL"]
    report = testing.assert_holds(MUTANTS / "guarded.yaml", examples=500, invariants=own)
    assert (report.examples, report.not_exercised["resilient"]) == (500, [])


def test_every_mutant_still_changes_exactly_one_place():
    for name, (module, old, _) in runpy.run_path(MUTANTS / "catalogue.py")["MUTANTS"].items():
        assert (ROOT / "simlab" / "agent" / f"{module}.py").read_text().count(old) == 1, name


def test_invariants_of_ones_own(cli):
    Path("rules.py").write_text("def quick(run):\n    assert run.seconds < 400, 'too slow'\n")
    printed = cli(
        "fuzz",
        "double-send",
        "--policy",
        "guarded",
        "--invariant",
        "rules:quick",
        "--fail-fast",
        "--json",
    )
    (finding,) = printed.json["findings"]
    assert (finding["invariant"], finding["evidence"]) == ("quick", "too slow")


def test_assert_invariants_explains_itself():
    data = world(job={"tool_calls": 1, "tools": "write"}, tools=WRITE)
    run = testing.simulate(data, faults=[{"kind": "tool_error", "calls": 1, "committed": True}])
    with pytest.raises(
        AssertionError, match=r"(?s)effect_at_most_once, <lambda>.*TOOK EFFECT AGAIN.*Replay"
    ):
        testing.assert_invariants(run, lambda run: run.cost == 0)


def test_an_allowed_invariant_may_break(cli):
    fuzz = ("fuzz", "double-send", "--policy", "naive", "--kind", "tool_timeout", "--examples", 30)
    assert cli(*fuzz).status == 1
    printed = cli(*fuzz, "--allow", "effect_at_most_once")
    assert (printed.status, "Allowed to break: effect_at_most_once" in printed.out) == (0, True)
    assert "did you mean `terminates`" in cli(*fuzz, "--allow", "terminate").err
    run = simlab.replay("double-send", first="effect_at_most_once", policy="naive")
    testing.assert_invariants(run, allow="effect_at_most_once")


def test_each_policy_gets_the_plainest_fault_on_a_task_that_calls_the_tool():
    data = world(tools=WRITE | {"read": {"idempotent": True}})
    data["workload"] = {
        "classes": {name: {"tool_calls": 1, "tools": name} for name in ("read", "write")},
        "task_list": [{"class": "read"}] * 3 + [{"class": "write"}],
    }
    data["policies"]["twin"] = data["policies"]["p"]
    report = testing.fuzz(data, kinds="tool_timeout", examples=24)
    lost_reply = {"kind": "tool_timeout", "tool": "write", "calls": [1], "committed": True}
    found = [each for each in report.findings if each.invariant == "effect_at_most_once"]
    assert [(str(each.run.address), each.faults) for each in found] == [
        ("p:3", [lost_reply]),
        ("twin:3", [lost_reply]),
    ]
    assert eval(found[0].run.replay_command, {"simlab": simlab, "scenario": data}) == found[0].run


def test_the_python_replay_line_has_every_setting():
    data = world({"accuracy": 0.5})
    run = testing.simulate(data, settings={"models.m.output_tokens": 7}, task=4, seed=9)
    again = eval(run.replay_command, {"simlab": simlab, "scenario": data})
    assert again.to_dict() == run.to_dict() != testing.simulate(data, task=4, seed=9).to_dict()


@pytest.mark.parametrize("examples", [2, 30], ids=["at random", "alone"])
def test_a_failure_that_does_not_come_again_is_explained(examples):
    verdicts = iter([False])
    with pytest.raises(simlab.ScenarioError, match=r"not in the same run again.*`reset"):
        testing.fuzz(
            "double-send", "guarded", examples=examples, invariants=[lambda _: next(verdicts, True)]
        )


def test_the_replay_command_of_a_policy_that_looks_like_an_option(cli):
    Path("s.yaml").write_text("include: support-agent\npolicies: {-x: {}}")
    command = testing.simulate("s.yaml", seed=3).replay_command
    assert "run -x:0" in cli(*shlex.split(command)[1:]).out


def test_options_that_cannot_apply_are_refused(cli):
    with pytest.raises(simlab.ScenarioError, match="at least one"):
        testing.fuzz("double-send", kinds=[])
    assert "--otlp" in cli("replay", "double-send", "--now").err
    assert cli("replay", "double-send", "naive", "--save", "run.json").status == 0
    assert "unknown policy" in cli("replay", "run.json", "--policy", "guarded").err


GUARDED = simlab.load("double-send")


@given(testing.fault_schedules(GUARDED), testing.scripts(["search", "refund"]))
def test_recommended_controls_hold_under_any_script_and_faults(faults, script):
    run = testing.simulate(
        GUARDED, "guarded", faults=faults, settings={"models.main.script": script}
    )
    # A scripted delay is a silence that the profile gave no warning of.
    assert set(run.violations) <= {"no_false_stop"}
