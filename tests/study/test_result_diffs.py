import json
import math
from pathlib import Path

import pytest
from duels import duel, holds, words

import simlab

SCENARIO = duel(400, a=(0.6, 1), b=(0.9, 2))


@pytest.fixture
def save(tmp_path):
    def run(settings=None, scenario=SCENARIO, table_format="parquet", **sizes):
        folder = tmp_path / f"result[{len(list(tmp_path.iterdir()))}]"
        simlab.run(scenario, settings, workers=1, **sizes).save(folder, table_format)
        return folder

    return run


def half_width(estimate):
    return (estimate.high - estimate.low) / 2


def test_the_same_tasks_and_seed_are_paired_across_formats(save):
    before, after = save(), save({"models.a.price.output": 11}, table_format="csv")
    result = simlab.diff(before, after)
    assert result.is_paired
    assert result.settings == {"models.a.price.output": {"before": 10, "after": 11}}
    assert result["a"].cost_per_success_change.value == pytest.approx(0.1)
    assert half_width(result["a"].cost_per_success_change) < 0.01
    assert words(result).startswith("Worse: a. The same within 2%: b.")
    assert simlab.diff(after / "runs.csv", before)["a"].verdict == "better"


def test_another_seed_is_unpaired(save):
    result = simlab.diff(save(), save({"models.a.accuracy": 0.8}, seed=2, tasks=200))
    change = result["a"].differences["success_rate"]
    assert not result.is_paired
    assert holds(change, 0.2)
    assert half_width(change) == pytest.approx(1.96 * math.sqrt(0.24 / 400 + 0.16 / 200), rel=0.1)
    assert (result["a"].verdict, result["b"].verdict) == ("better", "inconclusive")


def test_two_fits_differ_only_beyond_their_own_errors(save):
    def fitted(cost, error):
        errors = {"models": {"a": {"attempt": {"cost": {"mean": [error]}}}}}
        models = {"a": {"accuracy": 1, "attempt": {"cost": {"mean": cost}}}}
        data = {"models": models, "uncertainty": {"log": {"errors": errors}}}
        return save(scenario=data | {"policies": {"a": {"route": "a"}}}, tasks=20)

    result = simlab.diff(fitted(1, 0.06), fitted(1.1, 0.08))
    change = result["a"].cost_per_success_change
    assert (result.is_paired, result["a"].verdict) == (False, "inconclusive")
    # The errors add to 0.1, and 20 tasks leave room for one failure in each.
    half = math.hypot(1.96 * 0.1, 2.09 / 20, 2.09 / 20)
    assert math.log((1 + change.high) / (1 + change.low)) / 2 == pytest.approx(half, rel=0.1)


def test_trials_that_repeat_a_task_add_no_certainty(save):
    alike = {"workload.correlation.task": 1, "workload.tasks": 100, "trials": 5}
    result = simlab.diff(save(alike), save(alike, seed=2))
    expected = 1.98 * math.sqrt(2 * 0.24 / 100)
    assert half_width(result["a"].differences["success_rate"]) == pytest.approx(expected, rel=0.1)


def test_replications_are_the_units_under_shared_capacity(save):
    shared = {"workload.arrivals": {"rate": "1/s", "replications": 2}}
    result = simlab.diff(save(shared), save(shared | {"models.a.accuracy": 0.7}))
    assert "Paired replication by replication" in words(result)
    assert result["a"].verdict == "inconclusive"  # As 400 tasks, it would be plain.


def test_a_policy_that_stops_succeeding_is_worse(save):
    result = simlab.diff(save(), save({"models.a.accuracy": 0}))
    assert result["a"].verdict == "worse"
    assert "a: cost per success rose, and success fell." in words(result)


def test_the_command_names_what_changed(save, cli):
    odd = duel(20, a=(1, 1)) | {"policies": {"=1": {"route": "a"}, "007": {"route": "a"}}}
    before = save(scenario=odd, table_format="csv")
    after = save({"policies.new": {"route": "a"}}, odd, "csv")
    manifest = json.loads((before / "manifest.json").read_text())
    manifest["versions"]["simlab"] = "0.0.1"
    manifest["scenario"]["verifier"] = {"cost": {"between": [0, 0]}}
    (before / "manifest.json").write_text(json.dumps(manifest))
    found = cli("diff", before, after, "--json").json
    assert (list(found["policies"]), found["added"]) == (["=1", "007"], ["new"])
    assert found["versions"] == {"simlab": {"before": "0.0.1", "after": simlab.__version__}}
    assert "simulation noise only" in found["conclusions"][1]


def test_damaged_results_are_refused(save, cli):
    whole, cut, garbled = save(), save(table_format="csv"), save()
    rows = (cut / "runs.csv").read_text().splitlines()
    (cut / "runs.csv").write_text("\n".join(rows[:-1]))
    (garbled / "runs.parquet").write_text("nothing of the kind")
    Path("empty").mkdir()
    for other in (cut, garbled, "empty", "nowhere"):
        printed = cli("diff", whole, other)
        assert printed.status == 2
        assert str(other) in printed.err
