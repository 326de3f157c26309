import pytest
from duels import duel, holds, words

import simlab
from simlab.study.grid import build_axes


def sweep(scenario, vary, **options):
    return simlab.sweep(scenario, vary, workers=1, **options)


def test_a_break_even_is_found_between_grid_points():
    # 1 / accuracy = 2.5 / 0.9. A straight line through the two cells would say about 46%.
    result = sweep(duel(600, a=(0.5, 1), b=(0.9, 2.5)), {"models.a.accuracy": "15%,80%"})
    (found,) = result.break_evens
    assert (found.below, found.above) == ("b", "a")
    assert holds(found.at, 0.36)
    assert found.at.high - found.at.low < 0.12
    assert words(result).startswith("b is cheapest per success until models.a.accuracy reaches 3")
    assert "where a is cheapest, it succeeds less often than b" in words(result)
    assert "where b is cheapest" not in words(result)


def test_its_interval_covers_the_truth():
    scenario, vary = duel(80, a=(0.5, 1), b=(1, 2.5)), {"models.a.accuracy": "10%,90%"}
    found = [sweep(scenario, vary, seed=seed).break_evens for seed in range(20)]
    assert sum(len(each) == 1 and holds(each[0].at, 0.4) for each in found) >= 18


def test_noise_is_not_a_crossing():
    scenario = duel(60, a=(0.6, 1), b=(0.6, 1), c=(0.6, 1))
    for seed in range(8):
        result = sweep(scenario, {"workload.correlation.task": "0%..90%:4"}, seed=seed)
        assert not result.break_evens
    assert words(result).startswith("No break-even is shown")


def test_a_policy_that_leads_only_between_grid_points_is_found():
    # With a check at x cents: a costs (1 + x) / 0.25, b (3 + x) / 0.5, and c 16 + x.
    scenario = duel(500, a=(0.25, 1), b=(0.5, 3), c=(1, 16))
    first, second = sweep(scenario, {"verifier.cost": "$0,$0.20"}).break_evens
    assert (first.below, first.above, second.above) == ("a", "b", "c")
    assert holds(first.at, 0.01)
    assert holds(second.at, 0.10)


def test_one_that_only_may_lead_there_is_named():
    scenario = duel(200, a=(0.25, 1), b=(0.5, 5), c=(1, 16))
    result = sweep(scenario, {"verifier.cost": "$0,$0.20"})
    assert "Where a gives way to c, b may be cheaper than both" in words(result)


def test_routes_measured_on_different_tasks_have_no_break_even():
    scenario = duel(50, a=(1, 1), b=(1, 2)) | {"uncertainty": {"log": {"unmatched": ["a"]}}}
    vary = {"models.a.price.output": "5,45"}
    assert not sweep(scenario, vary).break_evens
    assert sweep(scenario | {"uncertainty": "off"}, vary).break_evens


def test_a_jump_lies_within_the_interval():
    # A call of a takes 50 s, and fails under a shorter limit.
    scenario = duel(40, a=(1, 1), b=(1, 2))
    scenario["models"]["a"]["first_token"] = "50s"
    scenario["defaults"]["interrupt"] = True
    (found,) = sweep(scenario, {"defaults.limits.time": "10s,5m"}).break_evens
    assert holds(found.at, 50)
    assert found.at.high - found.at.low < 30


def test_a_whole_number_breaks_even_between_neighbours():
    scenario = duel(200, a=(1, 1), b=(1, 3.5))
    scenario["policies"]["a"]["route"] = {"vote": {"k": 1, "thinker": "a"}}
    result = sweep(scenario, {"policies.a.route.vote.k": [1, 9]})
    assert "k is at most 3; from 4, b is." in words(result)


def test_a_grid_has_a_break_even_for_each_choice_of_the_other_settings():
    vary = {"defaults.retry": "continue,restart", "models.a.price.output": "$5..$45:3"}
    result = sweep(duel(100, a=(1, 1), b=(1, 2)), vary)
    assert [each.fixed["defaults.retry"] for each in result.break_evens] == ["continue", "restart"]
    assert all(holds(each.at, 20) for each in result.break_evens)
    row = result.table().filter(policy="a").row(-1, named=True)
    assert (row["models.a.price.output"], row["cost_per_success"]) == (45, pytest.approx(0.045))


def test_a_cell_is_the_run_of_those_settings():
    scenario = duel(100, a=(0.5, 1), b=(0.9, 2))
    result = sweep(scenario, {"policies.a.route": "a,{ladder: [a, b]}"})
    alone = simlab.run(scenario, {"policies.a.route": {"ladder": ["a", "b"]}})
    assert result.to_dict()["cells"][1]["policies"] == alone.to_dict()["policies"]


@pytest.mark.parametrize(
    ("models", "vary", "said"),
    [
        ({"a": (1, 1), "b": (1, 2)}, {"verifier.redo": "0,1"}, "verifier.redo changed no run"),
        ({"a": (1, 1), "b": (1, 2)}, {"verifier.cost": "0,0.01"}, "a is cheapest per success for"),
        ({"a": (0, 1), "b": (0, 2)}, {"verifier.cost": "0,1"}, "No policy ever succeeded"),
        ({"a": (1, 0), "b": (1, 0)}, {"verifier.cost": "0,1"}, "a is nowhere clearly cheaper"),
        ({"a": (1, 1)}, {"verifier.cost": "0,1"}, "costs $0.0100 at 0 and $1.01 at 1"),
        ({"a": (1, 1), "b": (1, 2)}, {"policies.a.route": "a,b"}, "a is cheapest per success with"),
    ],
)
def test_without_a_break_even_it_says_what_there_is(models, vary, said):
    assert said in words(sweep(duel(50, **models), vary))


@pytest.mark.parametrize(
    ("key", "typed", "values"),
    [
        ("verifier.false_reject", "0%..30%", ["0%", "5%", "10%", "15%", "20%", "25%", "30%"]),
        ("verifier.false_reject", "0..0.3:4", [0, 0.1, 0.2, 0.3]),
        ("verifier.false_reject", "0.1..30%:3", ["10%", "20%", "30%"]),
        ("defaults.limits.attempts", "1..3", [1, 2, 3]),
        ("defaults.limits.time", "30..2m:4", ["0.5m", "1m", "1.5m", "2m"]),
        ("defaults.limits.output_tokens", "1m..2m:3", [1_000_000, 1_500_000, 2_000_000]),
        ("workload.classes.job.difficulty", "-1..1:3", [-1, 0, 1]),
        ("defaults.limits.cost", "$0.5, none", ["$0.5", "none"]),
        ("models.a.output_tokens", "5,{median: 5, p95: 9}", [5, {"median": 5, "p95": 9}]),
    ],
)
def test_values_are_typed_as_in_scenarios(key, typed, values):
    assert build_axes(simlab.load(duel(a=(1, 1))), {key: typed})[0].values == values
