"""Routes that are described by the totals of an attempt, against the lognormal's closed forms."""

import math
from statistics import NormalDist

import polars as pl
import pytest

import simlab
from simlab.engine.table import attempt_table

PHI = NormalDist().cdf
LOGNORMAL = {"mean": 2, "sigma": 0.8}
MEDIAN = 2 * math.exp(-0.32)


def run(attempt, policy=None, tasks=6000, accuracy=0.7, **sections):
    data = {
        "models": {"m": {"accuracy": accuracy, "attempt": attempt}},
        "defaults": {"limits": {"default_attempts": 1}},
        "policies": {"p": {"route": "m"} | (policy or {})},
    }
    return simlab.run(data | sections, tasks=tasks, workers=1)


@pytest.mark.parametrize("calls", [{}, {"tool_calls": {"mean": 3.5, "sigma": 0.5}}])
def test_totals_come_out_as_given_however_many_calls_share_them(calls):
    totals = {"cost": LOGNORMAL | {"per_difficulty": 1.4}, "seconds": "1m", "input_tokens": "9k"}
    table = run(totals | calls).table()
    assert table["cost"].mean() == pytest.approx(2, rel=0.04)
    assert table["cost"].log().std() == pytest.approx(0.8, rel=0.04)
    assert table["seconds"].to_list() == pytest.approx([60] * 6000)
    assert table["input_tokens"].mean() == pytest.approx(9000, abs=1)
    assert table["model_calls"].mean() == pytest.approx(4.5 if calls else 1, rel=0.03)


@pytest.mark.parametrize(
    ("total", "limit", "column", "stop"),
    [
        ("cost", "cost", "cost", "cost_limit"),
        ("seconds", "time", "seconds", "time_limit"),
    ],
)
def test_a_limit_cuts_a_whole_attempt_short_exactly_there(total, limit, column, stop):
    result = run({total: LOGNORMAL}, {"limits": {limit: MEDIAN}, "controls": "recommended"})
    table, policy = result.table(), result["p"]
    assert table[column].max() == pytest.approx(MEDIAN)
    assert table[column].mean() == pytest.approx(2 * PHI(-0.8) + MEDIAN / 2, rel=0.02)
    assert policy["success_rate"].value == pytest.approx(0.35, abs=0.02)
    assert policy.stop_reasons[stop] == pytest.approx(3000, abs=150)
    assert not policy.violations


def test_a_cost_limit_cuts_short_what_is_priced_by_the_token():
    model = {"accuracy": 1, "price": {"output": 1e3}, "attempt": {"output_tokens": 4000}}
    table = run({}, {"limits": {"cost": 1}}, 5, models={"m": model}).table()
    assert table.select("output_tokens", "stop_reason").unique().rows() == [(1000, "cost_limit")]


@pytest.mark.parametrize(("retry", "cost"), [("continue", 1.5), ("restart", 2)])
def test_a_retry_that_continues_has_totals_of_its_own(retry, cost):
    totals = {"cost": {"mean": 1, "on_retry": 0.5}, "tool_calls": 4}
    result = run(totals, {"retry": retry, "limits": {"attempts": 2}}, 20, accuracy=0)
    assert result["p"]["cost_per_run"].value == pytest.approx(cost)
    assert result["p"]["model_calls_per_run"].value == 10


def test_a_model_may_have_its_own_correlation():
    models = {
        "a": {"accuracy": 0.5, "correlation": {"task": 0.9}},
        "b": {"accuracy": 0.5, "correlation": {"task": 0.4}},
    }
    result = run({}, {"route": {"ladder": ["a", "b"]}}, 12_000, models=models)
    both_fail = 0.25 + math.asin(math.sqrt(0.9 * 0.4)) / (2 * math.pi)
    assert result["p"]["success_rate"].value == pytest.approx(1 - both_fail, abs=0.015)


@pytest.mark.parametrize(
    ("policy", "missing"),
    [
        ({"limits": {"steps": 10}}, "tool_calls"),
        ({"limits": {"time": "1m"}}, "seconds"),
        ({"limits": {"output_tokens": "5k"}}, "output_tokens"),
    ],
)
def test_a_limit_on_what_the_totals_lack_is_refused(policy, missing):
    with pytest.raises(simlab.ScenarioError, match=f"has no `{missing}`"):
        run({"cost": 1}, policy)


def test_the_attempt_table_splits_each_run_by_its_rungs():
    models = {
        name: {"accuracy": 0.5, "attempt": {"cost": cost}} for name, cost in (("a", 1), ("b", 10))
    }
    result = run({}, {"route": {"ladder": ["a", "a", "b"]}}, 200, models=models, trials=2)
    attempts = attempt_table(result.scenario, result.runs)
    assert set(attempts.select("attempt", "model", "cost", "attempts").rows()) == {
        (1, "a", 1, 1),
        (2, "a", 1, 1),
        (3, "b", 10, 1),
    }
    runs = attempts.group_by("task", "trial", maintain_order=True).agg(
        pl.col("cost").sum(), pl.col("verified").any()
    )
    assert runs.equals(result.table().select(runs.columns))


def test_a_fits_errors_widen_the_intervals_and_leave_the_value_alone():
    errors = {"models": {"m": {"accuracy": [0.12, 0.16], "attempt": {"cost": {"mean": [0.1]}}}}}
    sections = {"uncertainty": {"log": {"errors": errors}}}
    exact, unsure = (
        run({"cost": {"mean": 2}}, accuracy=0.5, **more)["p"] for more in ({}, sections)
    )
    assert unsure["success_rate"].value == exact["success_rate"].value
    assert unsure["success_rate"].high == pytest.approx(PHI(1.96 * 0.2), abs=0.025)
    assert unsure["cost_per_run"].low == pytest.approx(2 * math.exp(-0.196), rel=0.02)


def test_an_error_that_two_models_share_cancels_in_their_difference():
    models = {name: {"accuracy": 1, "attempt": {"cost": {"mean": 1}}} for name in "ab"}
    error = {"attempt": {"cost": {"mean": [0.01, 0.3]}}}
    result = run(
        {},
        tasks=200,
        models=models,
        policies={name: {"route": name} for name in "ab"},
        uncertainty={"log": {"errors": {"models": dict.fromkeys("ab", error)}}},
    )
    change = result.comparison("a", "b").cost_per_success_change
    assert result["a"]["cost_per_run"].high > 1.5
    assert change.high == pytest.approx(1.96 * 0.01 * math.sqrt(2), rel=0.1)
