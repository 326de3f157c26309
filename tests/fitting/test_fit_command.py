import random
import textwrap
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from known_world import every_try, fitted

import simlab
from simlab.scenario.yaml_reader import read_value

NAMES = ["a", "B b", "gpt-5.1", "x: {y}", "# no", "between", "default", "1.10", "true", "é\nz"]


def test_the_scenario_that_it_suggests_runs(cli):
    every_try(400).drop("hardness").write_csv("log.csv")
    printed = cli("fit", "log.csv", "--out", "team.yaml")
    Path("s.yaml").write_text(textwrap.dedent(printed.out.split("like this:")[1]))
    policies = cli("run", "s.yaml", "--tasks", 100, "--set", "uncertainty=off", "--json").json[
        "policies"
    ]
    assert list(policies) == ["strong", "cascade"]
    assert policies["strong"]["model_calls_per_run"]["value"] == 1
    assert policies["cascade"]["model_calls_per_run"]["value"] > 1.2
    text = Path("team.yaml").read_text()
    assert "# measured, n=400" in text
    assert "# assumed" in text
    assert len(text.splitlines()) < 70


def test_it_tests_itself_on_held_out_tasks():
    held_out = simlab.fit(every_try(4000).drop("hardness")).held_out
    assert held_out.fit < 0.025
    assert held_out.independence > 0.05


def test_it_replaces_only_an_earlier_fit(cli):
    Path("log.csv").write_text("task,success,cost\n1,yes,$1\n2,no,$2\n")
    assert [cli("fit", "log.csv").status for _ in range(2)] == [0, 0]
    assert cli("fit", "log.csv", "--out", "log.csv").status == 2
    assert Path("log.csv").read_text().startswith("task")


def test_the_order_of_the_rows_changes_nothing():
    log = every_try(200, tries=2)
    assert fitted(log).yaml == fitted(log.sample(fraction=1, shuffle=True, seed=1)).yaml


def test_a_profile_in_format_1_opens():
    profile = Path(__file__).with_name("profile-format-1.yaml")
    data = {"include": [profile], "policies": {"p": {"route": "cheap"}}}
    rate = simlab.run(data, tasks=200)["p"]["success_rate"]
    assert rate.low < 0.6 < rate.high
    with pytest.raises(simlab.ScenarioError, match="upgrade"):
        simlab.load(data | {"format_version": 2})


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([1, 2, 3, 12, 60]))
def test_any_odd_log_gives_a_profile_that_runs_or_a_clear_error(seed, tasks):
    chance = random.Random(seed)
    models, classes = (chance.sample(NAMES, chance.randint(1, 3)) for _ in range(2))
    accuracy, blanks = chance.choice([0, 0.5, 0.9, 1]), chance.choice([0, 0, 0.3])
    cells = {
        "success": lambda: chance.random() < accuracy,
        "correct": lambda: chance.random() < 0.9,
        "cost_usd": lambda: chance.choice([0, 1e-7, 0.3, 0.3, 900.0]),
        "seconds": lambda: chance.choice([0, 5.0]),
        "model_calls": lambda: chance.randint(0, 4),
        "input_tokens": lambda: chance.randint(50, 99),
        "cached_tokens": lambda: chance.randint(0, 50),
        "output_tokens": lambda: chance.choice([0, 7]),
        "attempts": lambda: chance.randint(1, 3),
        "class": lambda: chance.choice(classes),
        "effort": lambda: chance.choice(["low", "high", "8000"]),
    }
    kept = [name for name in cells if chance.random() < 0.5]
    rows = [
        {"task": task, "model": model}
        | {name: None if chance.random() < blanks else cells[name]() for name in kept}
        for task in range(tasks)
        for model in chance.sample(models, chance.randint(1, len(models)))
    ]
    try:
        fit = simlab.fit(pl.DataFrame(rows, infer_schema_length=None, strict=False), held_out=False)
    except simlab.ScenarioError:
        return
    data = read_value(fit.yaml, "fit")
    data["policies"] = {f"p{at}": {"route": name} for at, name in enumerate(data["models"])}
    scenario = simlab.load(data, tasks=20)
    assert str(fit).startswith("Fitted")
    assert all(scenario.probe_plan("p0", draw) for draw in (0, 50))
    assert simlab.run(scenario, {"uncertainty": "off"})["p0"].runs == 20
