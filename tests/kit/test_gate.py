import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from worlds import world

import simlab
from simlab.testing import InconclusiveError, assert_cheaper, assert_metric

COIN = world({"accuracy": 0.7}, policy={"limits": {"attempts": 1}}, workload={"tasks": 400})


@pytest.mark.parametrize(
    ("expected", "status"),
    [
        ({"success_rate": {"at_least": "60%"}}, 0),
        ({"success_rate": {"at_least": "80%"}}, 1),
        ({"success_rate": {"at_least": "70%"}}, 3),
        ({"success_rate": {"at_least": "70%"}, "latency_p95": {"at_most": "1s"}}, 1),
        ({"escape_rate": {"at_most": 0}, "cost_per_run": {"at_most": "$0.012"}}, 0),
        ({"holds": "bounded_attempts"}, 3),
        ({"breaks": "honest_outcome"}, 1),
        ({"succes_rate": {"at_least": 1}}, 2),
    ],
)
def test_exit_status(cli, expected, status):
    Path("s.yaml").write_text(yaml.safe_dump(COIN | {"expect": {"p": expected}}))
    assert cli("check", "s.yaml").status == status


def test_an_unexpected_violation_fails_with_junit_and_a_replay_command(cli):
    printed = cli(
        "check",
        "double-send",
        "--set",
        "expect.naive.breaks=[]",
        "--tasks",
        60,
        "--junit",
        "out/j.xml",
    )
    suite = ElementTree.parse("out/j.xml").find("testsuite")
    (failure,) = suite.iter("failure")
    assert (printed.status, suite.get("failures"), suite.get("tests")) == (1, "1", str(len(suite)))
    assert "effect_at_most_once" in cli(*shlex.split(failure.text)[1:]).out


def test_statistical_assertions_have_three_outcomes():
    result = simlab.run(
        COIN | {"policies": COIN["policies"] | {"q": {"route": "m", "handoff": {"cost": 1}}}}
    )
    assert_metric(result, "p", "success_rate", at_least="60%", at_most=0.8)
    assert_cheaper(result, "p", than="q")
    with pytest.raises(InconclusiveError, match="run more tasks"):
        assert_metric(result, "p", "success_rate", at_least="70%")
    with pytest.raises(AssertionError) as failed:
        assert_cheaper(result, "q", than="p")
    assert failed.type is AssertionError


def test_the_pytest_plugin(pytester):
    close_call = COIN | {"expect": {"p": {"success_rate": {"at_least": "70%"}}}}
    pytester.makefile(
        ".simlab.yaml", sound="include: double-send", close=yaml.safe_dump(close_call)
    )
    pytester.makepyfile(
        """
        def test_guarded(simlab_fuzz):
            assert simlab_fuzz("double-send", "guarded", examples=999).examples == 20

        def test_naive(simlab_fuzz):
            simlab_fuzz("double-send", "naive")
        """
    )
    strict = pytester.runpytest_subprocess("--simlab-examples=20")
    strict.assert_outcomes(passed=2, failed=2)
    strict.stdout.fnmatch_lines(["*INCONCLUSIVE*", "*Replay: simlab replay double-send naive:0*"])
    lenient = pytester.runpytest_subprocess("--simlab-inconclusive=skip", "close.simlab.yaml")
    lenient.assert_outcomes(skipped=1)
