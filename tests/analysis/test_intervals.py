import math

import numpy as np
import pytest
from scipy import stats
from worlds import summary, world

import simlab

ONCE = {"limits": {"attempts": 1}}
REPLICATIONS = 300


def covered(estimate, truth):
    return estimate.low <= truth <= estimate.high


@pytest.mark.parametrize(("tasks", "trials"), [(150, 1), (40, 5)])
def test_intervals_cover_the_truth_95_times_in_100(tasks, trials):
    sigma, slope = 0.5, math.log(1.5)
    model = {
        "price": {"input": 0},
        "first_token": 0,
        "output_tokens": {"median": 10_000, "sigma": sigma},
        "per_difficulty": {"tokens": 1.5},
        "efforts": {"low": {"accuracy": 0.6}, "high": {"accuracy": 0.75}},
    }
    scenario = simlab.load(
        world(
            model,
            policy={"route": "m@low"},
            policies={"q": {"route": "m@high"}},
            defaults=ONCE,
            trials=trials,
            workload={"tasks": tasks, "correlation": {"task": 0.6, "model": 0.2}},
        )
    )
    mean_s, median_s = 10 * math.exp(sigma**2 / 2), 10 * math.exp(-(slope**2) / 2)
    truths = {
        "success_rate": 0.6,
        "cost_per_run": mean_s / 100,
        "cost_per_success": mean_s / 100 / 0.6,
        "latency_p50": median_s,
        "latency_p95": median_s * math.exp(stats.norm.ppf(0.95) * math.hypot(sigma, slope)),
    }
    hits = []
    for seed in range(REPLICATIONS):
        result = simlab.run(scenario, seed=seed, workers=1)
        pair = result.comparisons[0]
        sign = 1 if pair.policy == "q" else -1
        hits.append(
            [covered(result["p"][name], truth) for name, truth in truths.items()]
            + [covered(pair.success_rate_difference, sign * 0.15)]
            + [covered(pair.cost_per_success_change, 0.8**sign - 1)]
        )
    coverage = np.mean(hits, axis=0)
    assert all(0.91 <= share <= 0.99 for share in coverage), coverage
    assert 0.935 <= coverage.mean() <= 0.97, coverage


def test_rates_get_wilson_intervals():
    rate = summary({"accuracy": 0.9}, policy=ONCE, workload={"tasks": 60})["success_rate"]
    expected = stats.binomtest(round(rate.value * 60), 60).proportion_ci(method="wilson")
    assert (rate.low, rate.high) == pytest.approx((expected.low, expected.high))


def test_trials_that_always_agree_add_no_precision():
    def width(trials):
        workload = {"tasks": 300, "correlation": {"task": 1}}
        rate = summary({"accuracy": 0.5}, policy=ONCE, workload=workload, trials=trials)[
            "success_rate"
        ]
        return rate.high - rate.low

    assert width(8) == pytest.approx(width(1), rel=0.01)


def test_what_is_undefined_is_null():
    never = summary({"accuracy": 0}, workload={"tasks": 10})
    assert never["cost_per_success"] == simlab.Estimate(None, None, None)
    assert summary(workload={"tasks": 1})["cost_per_run"].high is None


def test_the_slowest_of_a_few_runs_is_no_bound_on_p95():
    # All of 20 runs are faster than the true p95 in 36% of samples.
    varied = {"first_token": {"median": 1, "sigma": 1}}
    few, many = (summary(varied, workload={"tasks": tasks}) for tasks in (20, 60))
    assert few["latency_p95"].high is None
    assert None not in (few["latency_p50"].high, many["latency_p95"].high)
    assert summary(workload={"tasks": 20})["latency_p95"].high == 2


UNSURE = world({"accuracy": {"between": ["60%", "80%"]}}, policy=ONCE)


def test_an_unsure_setting_widens_the_interval_for_good():
    tasks = 10_000  # Noise alone would be a point either way.
    result = simlab.run(UNSURE, tasks=tasks)["p"]
    rate, cost = result["success_rate"], result["cost_per_success"]
    assert result.runs == tasks
    assert (rate.low, rate.value, rate.high) == pytest.approx((0.605, 0.7, 0.795), abs=0.025)
    assert (cost.low, cost.high) == pytest.approx((0.012 / 0.795, 0.012 / 0.605), rel=0.05)


def test_an_unsure_setting_leaves_alone_what_it_does_not_touch():
    sure = summary({"accuracy": 0.7}, policy=ONCE, workload={"tasks": 100})
    unsure = summary(
        {"accuracy": 0.7, "first_token": {"between": [1, 9]}}, policy=ONCE, workload={"tasks": 100}
    )
    assert unsure["success_rate"] == sure["success_rate"]
    assert (unsure["latency_mean"].low, unsure["latency_mean"].high) == pytest.approx(
        (2.2, 9.8), abs=0.05
    )


def test_policies_share_the_parameter_draws():
    model = {
        "price": {"input": 0, "output": {"between": [5, 50]}},
        "efforts": {"low": {}, "high": {"output_tokens": 2000}},
    }
    data = world(model, policy={"route": "m@low"}, policies={"q": {"route": "m@high"}})
    result = simlab.run(data, tasks=100)
    assert result["p"]["cost_per_success"].high > result["q"]["cost_per_success"].low
    change = result.comparison("p", "q").cost_per_success_change
    assert (change.low, change.high) == pytest.approx((-0.5, -0.5), abs=0.015)
    assert result.winner == "p"
