"""Logs in which the plain averages mislead, and the uncertainty of small ones."""

import math
from statistics import correlation

import polars as pl
import pytest
from known_world import ACCURACY, MEAN_COST, every_try, fitted, simulated, spec_of, until_success

BOTH = {"cheap": "cheap", "strong": "strong"}
IS_ROUTED = (pl.col("hardness") > 0) == (pl.col("model") == "strong")


def accuracies(fit):
    return {name: model.accuracy["default"] for name, model in spec_of(fit).models.items()}


def test_a_routed_log_gives_a_range_and_no_verdict():
    fit = fitted(every_try(4000).filter(IS_ROUTED))
    assert accuracies(fit)["cheap"] > accuracies(fit)["strong"] + 0.1
    capped = {"route": "cheap", "limits": {"cost": 0.05}}
    result = simulated(fit, 150, exact=False, capped=capped, **BOTH)
    pair = result.comparison("cheap", "strong")
    assert (pair.verdict, pair.success_direction, result.winner) == (
        "inconclusive",
        "unknown",
        None,
    )
    assert pair.success_rate_difference.low < -0.2 < pair.success_rate_difference.high
    assert not result.comparison("cheap", "capped").is_confounded
    assert "picked at random, on both cheap and strong" in " ".join(str(result).split())


def test_a_small_paired_rerun_settles_a_routed_log():
    fit = fitted(every_try(8000).filter(IS_ROUTED | (pl.col("task") < 1000)))
    assert accuracies(fit) == pytest.approx(ACCURACY, abs=0.035)
    costs = {name: m.attempt.cost.mean["default"] for name, m in spec_of(fit).models.items()}
    assert costs == pytest.approx(MEAN_COST, rel=0.08)
    assert not fit.profile.unmatched


def test_random_assignment_is_taken_at_its_word():
    log = every_try(3000).filter((pl.col("task") % 2 == 0) == (pl.col("model") == "strong"))
    result = simulated(fitted(log, assignment="random"), 200, exact=False, **BOTH)
    assert result.comparison("cheap", "strong").verdict == "trade_off"


@pytest.mark.parametrize("is_numbered", [True, False])
def test_a_model_seen_only_after_failures_is_not_taken_for_a_weak_one(is_numbered):
    log = until_success(every_try(5000))
    assert log.filter(model="strong")["success"].mean() < 0.65
    fit = fitted(log) if is_numbered else fitted(log.drop("attempt"), columns={"attempt": ""})
    result = simulated(fit, 2000, False, strong="strong", cascade={"ladder": ["cheap", "strong"]})
    alone, cascade = (result[name]["success_rate"] for name in ("strong", "cascade"))
    assert alone.low < ACCURACY["strong"] < alone.high
    assert alone.value == pytest.approx(ACCURACY["strong"], abs=0.05)
    assert cascade.value == pytest.approx(log["success"].sum() / 5000, abs=0.025)
    assert cascade.high - cascade.low < (alone.high - alone.low) / 2


def test_a_cascades_own_log_leaves_the_strong_models_cost_in_doubt():
    tries = every_try(2000).with_columns(pl.col("cost_usd") * (0.2 * pl.col("hardness")).exp())
    cost = fitted(until_success(tries)).profile.settings["models"]["strong"]["attempt"]["cost"]
    mean, slope = cost["mean"], cost["per_difficulty"]
    miss = math.log(mean.value / tries.filter(model="strong")["cost_usd"].mean())
    assert abs(miss) < 2 * math.hypot(*mean.deviations)
    # What it spent on the failed tasks is known, so a lower mean goes with a steeper slope.
    assert correlation(mean.deviations, slope.deviations) < -0.9


def test_more_runs_dont_make_a_small_log_precise():
    log = every_try(50).filter(model="cheap")
    rate = simulated(fitted(log), 10_000, exact=False, p="cheap")["p"]["success_rate"]
    binomial = 2 * 1.96 * math.sqrt(rate.value * (1 - rate.value) / 50)
    assert rate.high - rate.low == pytest.approx(binomial, rel=0.15)


def test_stated_errors_match_the_scatter_between_logs():
    """Standardised errors over independent logs should have a mean square of 1."""
    squares = []
    for seed in range(30):
        settings = fitted(every_try(120, seed=seed)).profile.settings
        for name, mean in MEAN_COST.items():
            cost = settings["models"][name]["attempt"]["cost"]["mean"]
            squares.append(math.log(cost.value / mean) ** 2 / (cost.deviations**2).sum())
    assert 0.6 < sum(squares) / len(squares) < 1.6


def test_a_model_with_no_cost_is_left_out_rather_than_free():
    unknown = pl.when(pl.col("model") == "cheap").then("cost_usd")
    fit = fitted(every_try(100).with_columns(cost_usd=unknown))
    assert list(fit.settings["models"]) == ["cheap"]
    assert any("Left out" in gap and "strong" in gap for gap in fit.gaps)


def test_a_log_without_outcomes_makes_accuracy_an_unsure_setting():
    fit = fitted(every_try(100).drop("success"))
    assert "between" in fit.settings["models"]["cheap"]["accuracy"]
    assert any("--outcomes" in gap for gap in fit.gaps)


def test_added_efforts_are_unsure_and_leave_the_logged_one_the_default():
    log = every_try(2000).filter(model="cheap")
    fit = fitted(log, add_efforts="LOW, high")
    model = spec_of(fit).models["cheap"]  # Unsure settings stand at their midpoints.
    efforts = [model.efforts[name] for name in ("low", model.default_effort, "high")]
    rates = [effort.accuracy["default"] for effort in efforts]
    costs = [effort.attempt.cost.mean["default"] for effort in efforts]
    assert "between" in fit.settings["models"]["cheap"]["efforts"]["high"]["accuracy"]
    logged = log["success"].mean()
    assert rates == pytest.approx([logged - 0.085, logged, logged + 0.085], abs=0.001)
    assert [cost / costs[1] for cost in costs] == pytest.approx([1 / 1.77, 1, 1.8], rel=0.02)


def test_a_model_that_always_cost_nothing_is_said_to_be_free():
    free = pl.when(pl.col("model") == "strong").then("cost_usd").otherwise(0)
    fit = fitted(every_try(30).with_columns(cost_usd=free))
    assert "Every logged cost of cheap is 0, which is taken as free." in fit.gaps


def test_tokens_are_priced_only_if_logged_both_ways():
    log = pl.DataFrame({"model": "gpt-5", "success": [True, False], "output_tokens": 10_000})
    assert "price" not in fitted(log).settings["models"]["gpt-5"]
    # At $1.25, $0.125 and $10 a million: 0.25 + 0.1 + 0.1.
    assert "$0.450" in str(fitted(log.with_columns(input_tokens=10**6, cached_tokens=800_000)))
