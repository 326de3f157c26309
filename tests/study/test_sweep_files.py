import csv
import json
from pathlib import Path

import pytest
import yaml
from duels import duel

import simlab
from simlab.engine.saved import REPORT_MARK

SCENARIO = duel(100, a=(1, 1), b=(1, 2))
VARY = {"models.a.price.output": "5,10,15"}


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*.*")}


def runs_simulated(scenario, vary, out, **options):
    """Less those of the scenario as written, which the report needs."""
    done = []
    result = simlab.sweep(
        scenario, vary, out=out, workers=1, on_progress=lambda at, _: done.append(at), **options
    )
    return done[-1] - sum(policy.runs for policy in result.baseline.policies.values())


def test_after_an_interruption_only_the_rest_is_done_and_the_bytes_are_the_same(tmp_path):
    def interrupt(done, total):
        if done > 450:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        simlab.sweep(SCENARIO, VARY, out=tmp_path / "cut", workers=1, on_progress=interrupt)
    assert [path.name for path in (tmp_path / "cut").iterdir()] == ["cells"]
    assert runs_simulated(SCENARIO, VARY, tmp_path / "cut") == 200
    simlab.sweep(SCENARIO, VARY, out=tmp_path / "whole", workers=2)
    assert contents(tmp_path / "cut") == contents(tmp_path / "whole")

    next((tmp_path / "cut" / "cells").iterdir()).write_text('{"format')
    assert runs_simulated(SCENARIO, VARY, tmp_path / "cut") == 200
    assert runs_simulated(SCENARIO, VARY, tmp_path / "cut", seed=2) == 600


def test_cells_are_not_reused_once_the_users_code_has_changed(tmp_path):
    scenario = duel(20, a=(1, 1), b=(1, 2))
    scenario["policies"]["a"]["route"] = {"function": "sweep_router:choose", "default": "a"}
    (tmp_path / "s.yaml").write_text(yaml.safe_dump(scenario))
    (tmp_path / "sweep_router.py").write_text("def choose(situation): return None")
    arguments = tmp_path / "s.yaml", {"verifier.cost": [0]}, tmp_path / "out"
    assert [runs_simulated(*arguments), runs_simulated(*arguments)] == [40, 0]
    (tmp_path / "its_neighbour.py").write_text("")
    assert runs_simulated(*arguments) == 40


def test_the_command_saves_text_as_text(cli):
    scenario = duel(50, a=(1, 1), b=(1, 2))
    scenario["policies"]["=<b>x"] = scenario["policies"].pop("a")
    Path("s.yaml").write_text(yaml.safe_dump(scenario))
    printed = cli("sweep", "s.yaml", "--vary", "description==1+1,b", "--out", "o", "--json")
    assert printed.json == json.loads(Path("o/sweep.json").read_text())
    assert printed.json["format_version"] == 1
    with open("o/sweep.csv") as file:
        assert ["'=1+1", "'=<b>x"] in [row[:2] for row in csv.reader(file)]
    assert "<b>x" not in Path("o/report.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["sweep.json", "sweep.csv", "report.html"])
def test_other_files_are_left_alone(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(simlab.ScenarioError, match="not part of a simlab sweep"):
        simlab.sweep(SCENARIO, VARY, out=tmp_path, on_progress=pytest.fail)
    assert contents(tmp_path) == {name: b"mine"}


def test_notes_that_quote_the_report_are_not_taken_for_it(tmp_path):
    (tmp_path / "sweep.json").write_text('{"format": "simlab-sweep"}')
    (tmp_path / "report.html").write_text(f"<p>My notes</p>{REPORT_MARK}")
    with pytest.raises(simlab.ScenarioError, match="not part of a simlab sweep"):
        simlab.sweep(SCENARIO, VARY, out=tmp_path, on_progress=pytest.fail)


@pytest.mark.parametrize(
    ("vary", "said"),
    [
        (["verifier.false_reject"], "expected key.path="),
        (["verifier.false_reject="], "expected values"),
        (["verifier.false_reject=1%,30"], "did you mean `30%`"),
        (["verifier.false_reject=0%..130%"], "not between 0 and 100%"),
        (["verifier.false_reject=1%..1%"], "two different numbers"),
        (["verifier.false_reject=0%..9%:one"], "a count of 2 to 1,000"),
        (["verifier.false_reject=5%,0.05"], "listed twice"),
        (["verifier.false_rejct=0,1"], "did you mean `false_reject`"),
        (["verifier.findings_tokens=1,000"], "a comma separates values"),
        (["verifier.cost={median: 1"], "not valid YAML"),
        (["seed=1,2", "seed=3"], "given twice"),
        (["verifier.cost=0..1:40", "verifier.redo=0..1:40"], "1,600 cells; the limit is 1,000"),
    ],
)
def test_bad_values_are_refused_before_any_work(cli, vary, said):
    printed = cli("sweep", "which-effort", "--out", "o", *(f"--vary={each}" for each in vary))
    assert (printed.status, printed.out) == (2, "")
    assert said in printed.err
    assert not Path("o").exists()
