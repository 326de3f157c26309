import jsonschema
import pytest
import yaml

import simlab
from simlab.scenario import bundled
from simlab.testing import check

INCIDENTS = {
    name: path for name, path in bundled.scenarios().items() if path.parent.name == "incidents"
}
PAIRS = [
    ("busy-poll", "healthy-poll"),
    ("early-retry", "dead-quota"),
    ("dead-stream", "slow-thinker"),
]

# Aider's leaderboard (Apache-2.0): first-try and second-try pass rates, and USD for 225 exercises.
LEADERBOARD = {
    "low": (43.1, 81.3, 10.3713),
    "medium": (49.8, 86.7, 17.693),
    "high": (52.0, 88.0, 29.0829),
}


def test_the_aider_scenario_reproduces_the_leaderboard():
    result = simlab.run("aider-gpt5")
    for effort, (first, second, cost) in LEADERBOARD.items():
        assert result[effort]["first_attempt_rate"].value * 100 == pytest.approx(first, abs=1.5)
        assert result[effort]["success_rate"].value * 100 == pytest.approx(second, abs=1.5)
        assert result[effort]["cost_per_run"].value * 225 == pytest.approx(cost, rel=0.05)
    assert "unvalidated prediction" in " ".join(str(result).split())


@pytest.mark.parametrize("name", INCIDENTS)
def test_the_naive_policy_breaks_its_invariant_and_the_guarded_one_none(name):
    gate = check(name, workers=1)
    gate.enforce()
    expect = gate.result.scenario.spec.expect
    assert gate.result["guarded"].violations == {}
    assert expect["guarded"].cheaper_than or (expect["naive"].breaks and expect["guarded"].holds)


@pytest.mark.parametrize(("one", "other"), PAIRS)
def test_one_set_of_controls_passes_both_sides_of_a_pair(one, other):
    written = [simlab.load(name).to_dict() for name in (one, other)]
    assert written[0]["defaults"] == written[1]["defaults"]
    assert written[0]["policies"]["guarded"] == written[1]["policies"]["guarded"]


@pytest.mark.parametrize("name", bundled.scenarios())
def test_every_scenario_runs(name):
    assert all(policy.model_calls for policy in simlab.run(name, tasks=3).policies.values())


@pytest.mark.parametrize("name", bundled.profiles())
def test_every_profile_loads_and_says_where_its_numbers_come_from(name):
    data = {
        "include": ["coding-models", name],
        "models": {"m": {"accuracy": 1}},
        "policies": {"p": {"route": "m"}},
    }
    assert simlab.run(data, tasks=3)["p"].runs == 3
    assert "illustrative" in bundled.profiles()[name].read_text().lower()


@pytest.fixture(scope="module")
def validator():
    schema = simlab.json_schema()
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def test_editors_accept_every_bundled_file_and_flag_a_typo(validator):
    for path in (bundled.scenarios() | bundled.profiles()).values():
        validator.validate(yaml.safe_load(path.read_text()))
    validator.validate(yaml.safe_load(simlab.starter()))
    validator.validate(yaml.safe_load(simlab.starter(1, 0.5, 1, 2)))
    assert not validator.is_valid({"models": {"m": {"acuracy": 1}}})
    assert not validator.is_valid({"faults": [{"kind": "tool_timout"}]})
