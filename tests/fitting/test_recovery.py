"""A fit gives back the world that its log came from."""

import math

import numpy as np
import polars as pl
import pytest
from known_world import (
    ACCURACY,
    MEAN_COST,
    MODEL,
    SIGMA,
    SLOPE,
    TASK,
    every_try,
    fitted,
    simulated,
    spec_of,
    until_success,
)

import simlab


def assert_recovered(spec, model):
    found, cost = spec.models[model], spec.models[model].attempt.cost
    assert found.accuracy["default"] == pytest.approx(ACCURACY[model], abs=0.02)
    assert cost.mean["default"] == pytest.approx(MEAN_COST[model], rel=0.04)
    assert cost.sigma == pytest.approx(SIGMA, abs=0.04)
    assert math.log(cost.per_difficulty) == pytest.approx(SLOPE, abs=0.05)


def test_paired_trials_give_back_every_parameter():
    spec = spec_of(fitted(every_try(6000, tries=2)))
    assert spec.workload.correlation.task == pytest.approx(TASK, abs=0.04)
    assert spec.workload.correlation.model_share == pytest.approx(MODEL, abs=0.04)
    for model in ACCURACY:
        assert_recovered(spec, model)


def test_unchanged_it_reproduces_its_log_and_predicts_a_cascade_and_a_cap():
    log = every_try(4000)
    (first, first_cost), (second, second_cost) = (
        log.filter(model=model).select("success", "cost_usd").to_numpy().T for model in ACCURACY
    )
    truths = {
        "cheap": (first, first_cost),
        "cascade": (np.maximum(first, second), first_cost + (1 - first) * second_cost),
        "capped": (second * (second_cost <= 0.8), second_cost.clip(max=0.8)),
    }
    result = simulated(
        fitted(log),
        cheap="cheap",
        cascade={"ladder": ["cheap", "strong"]},
        capped={"route": "strong", "limits": {"cost": 0.8}},
    )
    for policy, (solved, cost) in truths.items():
        assert result[policy]["success_rate"].value == pytest.approx(solved.mean(), abs=0.02)
        assert result[policy]["cost_per_run"].value == pytest.approx(cost.mean(), rel=0.05)
    assert result["cheap"]["escape_rate"].value is None
    assert result["cheap"]["latency_p95"].value is None


@pytest.mark.parametrize("is_folded", [False, True])
def test_retries_in_the_log_are_conditioned_on_and_not_stacked(is_folded):
    log = until_success(every_try(8000, tries=3).filter(model="cheap"))
    runs = log.group_by("task", "model").agg(
        pl.col("success").last(), pl.col("cost_usd").sum(), attempts=pl.len()
    )
    assert log["success"].mean() < 0.5  # What a pooled rate would say.
    fit = fitted(runs if is_folded else log)
    spec, result = spec_of(fit), simulated(fit, p="cheap")["p"]
    if not is_folded:
        assert_recovered(spec, "cheap")
    correlation = spec.workload.correlation
    assert correlation.task + correlation.model_share == pytest.approx(TASK + MODEL, abs=0.04)
    assert result["success_rate"].value == pytest.approx(runs["success"].mean(), abs=0.02)
    assert result["cost_per_run"].value == pytest.approx(runs["cost_usd"].mean(), rel=0.05)


def test_retries_that_learn_from_findings_are_told_from_fresh_ones():
    tries = every_try(5000, tries=2).filter(model="cheap")
    lucky = pl.Series(np.random.default_rng(1).random(tries.height) < 0.8)
    helped = pl.col("success") | (lucky & (pl.col("trial") == 2))
    log = until_success(tries.with_columns(success=helped))
    solved = simulated(fitted(log), p="cheap")["p"]["success_rate"]
    assert solved.value == pytest.approx(log["success"].sum() / 5000, abs=0.015)


def test_an_audited_subset_gives_the_checks_errors():
    log, generator = every_try(10_000).filter(model="cheap"), np.random.default_rng(2)
    slips, is_audited = (pl.Series(generator.random(10_000) < share) for share in (0.25, 0.3))
    log = log.with_columns(correct="success", success=pl.col("success") | slips)
    fit = fitted(log.with_columns(correct=pl.when(is_audited & pl.col("success")).then("correct")))
    result = simulated(fit, p="cheap")["p"]
    assert spec_of(fit).verifier.false_accept == pytest.approx(0.25, abs=0.03)
    assert result["verified_rate"].value == pytest.approx(0.7, abs=0.02)
    assert result["escape_rate"].value == pytest.approx(0.1, abs=0.02)


def test_classes_keep_their_own_shares_accuracies_and_costs():
    is_hard = pl.col("hardness") > 0.5
    log = every_try(3000).with_columns(
        pl.when(is_hard).then(pl.lit("hard")).otherwise(pl.lit("default")).alias("class")
    )
    route = {"by_class": {"hard": "strong"}, "default": "cheap"}
    result = simulated(fitted(log), routed=route)["routed"]
    truth = log.filter(is_hard == (pl.col("model") == "strong"))
    assert result["success_rate"].value == pytest.approx(truth["success"].mean(), abs=0.02)
    assert result["cost_per_run"].value == pytest.approx(truth["cost_usd"].mean(), rel=0.05)


def test_a_simulated_result_with_tools_and_retries_comes_back(tmp_path):
    source = simlab.run("which-effort", {"verifier.feedback": 0}, tasks=1500, workers=1)
    source.save(tmp_path)
    policies = {"low": {"route": "mid@low", "limits": {"attempts": 3}}}
    result = simulated(simlab.fit(tmp_path, held_out=False), 2500, **policies)["low"]
    for metric in ("success_rate", "cost_per_run", "model_calls_per_run", "latency_mean"):
        assert result[metric].value == pytest.approx(source["low"][metric].value, rel=0.07), metric


def test_policies_that_shared_their_luck_dont_pass_for_repeated_trials(tmp_path):
    world = {
        "workload": {"correlation": {"task": 0.3, "model": 0.2}},
        "models": {name: {"accuracy": 0.5, "attempt": {"cost": 1}} for name in "ab"},
        "policies": {
            "retry": {"route": "a"},
            "ladder": {"route": {"ladder": ["a", "b"]}},
            "other": {"route": "b"},
        },
    }
    simlab.run(world, tasks=4000, workers=1).save(tmp_path)
    correlation = spec_of(simlab.fit(tmp_path, held_out=False)).workload.correlation
    assert (correlation.task, correlation.model_share) == pytest.approx((0.3, 0.2), abs=0.06)


@pytest.mark.parametrize("needs", [{"needs": "all"}, {"needs": "advisory", "hurts": 2}])
def test_children_come_back_with_their_fan_out_and_their_harm(tmp_path, needs):
    spawn = {"role": "scout", "count": {"samples": [1, 2, 3]}, "correlation": 0} | needs
    world = {
        "workload": {"classes": {"job": {"spawns": spawn}}, "roles": {"scout": {}}},
        "models": {
            name: {"accuracy": accuracy, "attempt": {"cost": cost, "seconds": 10}}
            for name, accuracy, cost in (("lead", 0.8, 1), ("aide", 0.85, 0.1))
        },
        "defaults": {"limits": {"attempts": 1}, "subagent_defaults": {"scout": "aide"}},
        "policies": {"p": {"route": "lead"}},
    }
    source = simlab.run(world, tasks=3000, workers=1)
    source.save(tmp_path)
    fit = simlab.fit(tmp_path, held_out=False)
    result = simulated(fit, 3000, p="lead")["p"]
    assert spec_of(fit).workload.classes["job"].spawns[0].needs == needs["needs"]
    assert spec_of(fit).models["lead"].accuracy["job"] == pytest.approx(0.8, abs=0.04)
    for metric in ("success_rate", "cost_per_run", "children_per_run", "latency_mean"):
        assert result[metric].value == pytest.approx(source["p"][metric].value, rel=0.06), metric
