import json
from pathlib import Path

import pytest
import yaml
from duels import duel, holds, words

import simlab
from simlab.study.inputs import find_inputs
from simlab.study.pinning import pinned


def study(scenario, **options):
    return simlab.sensitivity(scenario, workers=1, **options)


def inputs(scenario, **settings):
    written = simlab.load(scenario, settings, tasks=10)
    found = find_inputs(written, simlab.run(pinned(written)))
    return {each.name: (each.low, each.guess, each.high) for each in found}


def test_it_finds_how_wrong_each_guess_must_be():
    # A success costs 1 / 0.4 = 2.5 cents against 3: a flip at 1.2x, or at an accuracy of 1/3.
    result = study(duel(500, a=(0.4, 1), b=(1, 3)))
    for setting, truth in [
        ("models.a.accuracy", 1 / 3),
        ("models.a.price", 1.2),
        ("models.a.output_tokens", 1.2),
        ("models.b.price", 1 / 1.2),
    ]:
        (flip,) = result[setting].flips
        assert (flip.claim, flip.rival) == ("is_cheaper", "b")
        assert holds(flip.at, truth)
    assert result["models.a.price"].change_at_high == pytest.approx(5 / 3 - 1, abs=0.2)
    assert result["models.b.accuracy"].outcome == "holds"
    assert result["workload.classes.job.prompt_tokens"].outcome == "no_effect"
    assert words(result).startswith("As written, a is cheapest per success, and b succeeds more")


def test_a_winner_can_flip_into_a_trade_off():
    result = study(duel(200, a=(1, 1), b=(1, 10)))
    (flip,) = result["models.a.accuracy"].flips
    assert flip.claim == "keeps_up"
    assert holds(flip.at, 0.98)
    assert [each.setting for each in result.effects if each.flips] == ["models.a.accuracy"]


def test_a_safe_winner_survives_and_is_saved(cli):
    Path("s.yaml").write_text(yaml.safe_dump(duel(100, a=(0.9, 1), b=(0.3, 10))))
    printed = cli("sensitivity", "s.yaml", "--out", "o", "--workers", 1)
    assert printed.out.startswith("As written, a is the best policy. That survives")
    assert json.loads(Path("o/sensitivity.json").read_text())["winner"] == "a"
    assert "That survives" in Path("o/report.html").read_text("utf-8")


def test_level_policies_have_no_break_even_to_give():
    result = study(duel(100, a=(1, 1), b=(1, 1)))
    assert "a and b are level on cost per success" in words(result)
    (flip,) = result["models.a.price"].flips
    assert (flip.towards, flip.at.value) == (2, None)
    assert result._repr_html_().startswith("<iframe")


def test_it_finds_guesses_that_are_left_at_their_defaults_and_skips_unused_models():
    found = inputs("which-effort")
    assert found["workload.correlation.task"] == (0.2, 0.5, 0.8)
    assert found["faults.0.rate"] == (0.007, 0.02, 0.06)
    assert not [name for name in found if name.startswith(("models.small", "defaults.limits"))]
    found = inputs("fan-out-trap", **{"workload.classes.survey.spawns.count": 1})
    assert found["verifier.false_reject"] == (0, 0, 0.2)
    assert found["workload.classes.survey.spawns.correlation"] == (0.1, 0.5, 0.9)
    assert found["workload.classes.survey.spawns.count"] == (0.5, 1, 2)
    assert found["models.small.efforts.low.accuracy"] == (0.2, 0.35, 0.5)
    assert "models.small.efforts.high.accuracy" not in found


def test_ranges_are_the_users_own_where_given_and_always_valid():
    assert inputs("unsure-accuracy")["models.cheap.accuracy"] == (0.25, 0.45, 0.65)
    found = inputs(duel(a=(1, 1), b=(1, 2)), **{"workload.correlation.model": 0.85})
    assert found["workload.correlation.task"] == (0, 0, 0.15)


def test_a_fitted_profile_is_varied_by_its_totals():
    scenario = duel(50, a=(1, 1), b=(1, 1))
    del scenario["workload"]["classes"]
    scenario["models"] = {
        "a": {"accuracy": 1, "attempt": {"cost": {"mean": "$0.10", "sigma": 0.1}}},
        "b": {"accuracy": 1, "attempt": {"cost": 0.15}, "correlation": {"task": 0.3}},
    }
    errors = {"models": {"a": {"attempt": {"cost": {"mean": [0.2, 0.3]}}}}}
    result = study(scenario | {"uncertainty": {"log": {"errors": errors}}})
    assert holds(result["models.a.attempt.cost"].flips[0].at, 1.5)
    assert result["models.b.correlation.task"].guess == 0.3


def test_a_fitted_value_ranges_over_the_fits_own_interval():
    scenario = duel(a=(0.5, 1), b=(1, 1))
    scenario["models"]["a"] = {"accuracy": 0.5, "attempt": {"cost": {"mean": 1, "sigma": 0.3}}}
    a = {"accuracy": [0.06, 0.08], "attempt": {"cost": {"mean": [0.05], "sigma": [0.9]}}}
    errors = {"models": {"a": a, "b": {"accuracy": {"range": ["97%", "100%"]}}}}
    found = inputs(scenario | {"uncertainty": {"log": {"errors": errors}}})
    # 0.196 either way on the probit scale, and 0.098 on the log scale.
    assert found["models.a.accuracy"] == pytest.approx((0.422, 0.5, 0.578), abs=0.002)
    assert found["models.a.attempt.cost"] == pytest.approx((0.907, 1, 1.103), abs=0.005)
    assert found["models.b.accuracy"] == (0.97, 1, 1)
    assert found["models.b.price"] == (0.5, 1, 2)


@pytest.mark.parametrize(
    ("models", "said"), [({"a": (1, 1)}, "one policy"), ({"a": (0, 1), "b": (0, 1)}, "succeeded")]
)
def test_there_must_be_a_decision(models, said):
    with pytest.raises(simlab.ScenarioError, match=said):
        study(duel(20, **models))
