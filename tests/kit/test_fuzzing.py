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


GUARDED = simlab.load("double-send")


@given(testing.fault_schedules(GUARDED), testing.scripts(["search", "refund"]))
def test_recommended_controls_hold_under_any_script_and_faults(faults, script):
    run = testing.simulate(
        GUARDED, "guarded", faults=faults, settings={"models.main.script": script}
    )
    # A scripted delay is a silence that the profile gave no warning of.
    assert set(run.violations) <= {"no_false_stop"}
