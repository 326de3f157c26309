import math
from pathlib import Path

import pytest
import yaml
from duels import duel, holds, words

import simlab
from simlab.study.power import shows_ahead


@pytest.fixture(autouse=True)
def _fewer_rehearsals(monkeypatch):
    monkeypatch.setattr("simlab.study.power._REHEARSALS", 200)


def plan(scenario, *policies, **options):
    return simlab.plan_experiment(scenario, policies or None, workers=1, **options)


def test_the_size_is_the_textbooks_with_an_allowance():
    found = plan(duel(a=(0.6, 1), b=(0.8, 3)), metric="success_rate", tasks=2500)
    textbook = (1.96 + 0.84) ** 2 * (0.6 * 0.4 + 0.8 * 0.2) / 0.2**2
    assert textbook <= found.tasks <= 1.7 * textbook
    assert (found.policy, found.runs) == ("b", 2 * found.tasks)
    assert found.cost_usd.value == pytest.approx(0.04 * found.tasks)
    assert holds(found.difference, 0.2)
    assert words(found).startswith("To tell b and a apart on success rate, with a chance of 80%")


@pytest.mark.parametrize(
    ("models", "options"),
    [
        ({"a": (0.7, 1), "b": (0.9, 3)}, {}),
        ({"a": (0.3, 1), "b": (0.9, 1)}, {"metric": "success_rate", "power": 0.9}),
        ({"a": (0.4, 1), "b": (0.9, 1)}, {"max_tasks": 16}),
    ],
)
def test_experiments_of_that_size_show_the_gap_as_often_as_promised(models, options):
    scenario, experiments = simlab.load(duel(**models)), 80
    found = plan(scenario, tasks=400, **options)
    assert (found.outcome, found.trials > 1) == ("sized", "max_tasks" in options)
    shown = sum(
        shows_ahead(result.comparisons[0], found.metric) == found.policy
        for seed in range(2, 2 + experiments)
        for result in [simlab.run(scenario, tasks=found.tasks, trials=found.trials, seed=seed)]
    )
    assert shown / experiments >= found.power - math.sqrt(0.16 / experiments)


def test_replications_keep_their_length():
    scenario = duel(50, a=(0.7, 1), b=(0.9, 2))
    scenario["workload"]["arrivals"] = {"rate": "1/s", "replications": 10}
    found = plan(scenario)
    assert found.tasks == 5 * found.replications > 5


@pytest.mark.parametrize(
    ("models", "options", "outcome", "said"),
    [
        ({"a": (0.6, 1), "b": (0.6, 1)}, {}, "unclear", "can't be told apart on cost per success"),
        ({"a": (0, 1), "b": (0, 1)}, {}, "unclear", "can't be told apart"),
        ({"a": (1, 1), "b": (1, 1.01)}, {}, "equivalent", "the same within the margin of 2%"),
        ({"a": (1, 1), "b": (1, 1.05)}, {"max_tasks": 20}, "too_large", "with 20 tasks"),
        ({"a": (0.8, 1), "b": (0, 1)}, {}, "sized", "b never succeeded"),
        ({"a": (0.8, 0), "b": (0.8, 1)}, {}, "sized", "is -100.0%"),
    ],
)
def test_it_says_when_they_cannot_be_told_apart(models, options, outcome, said):
    found = plan(duel(**models), tasks=200, **options)
    assert found.outcome == outcome
    assert said in words(found)


def test_the_command_takes_the_two_cheapest_and_refuses_bad_input(cli):
    Path("s.yaml").write_text(yaml.safe_dump(duel(50, c=(1, 9), b=(1, 2), a=(1, 1))))
    found = cli("plan", "s.yaml", "--tasks", 100, "--json").json
    assert (found["policy"], found["against"]) == ("a", "b")
    for arguments in ("a", "a a", "a x", "--power=100%", "--metric=speed", "--max-tasks=lots"):
        assert cli("plan", "s.yaml", *arguments.split()).status == 2


def test_among_30_equal_policies_a_winner_is_named_in_at_most_5_percent_of_seeds():
    scenario = simlab.load(duel(15, **{f"p{number}": (0.6, 1) for number in range(30)}))
    results = [simlab.run(scenario, seed=seed, workers=1) for seed in range(20)]
    assert len({each["success"].tobytes() for each in results[0].runs.policies.values()}) == 30
    assert sum(result.winner is not None for result in results) <= 1
