import pytest
from scipy import stats
from worlds import near_rate, one_run, outcomes, summary

P, RUNS = 0.4, 1500
NO_SKILL = {"picks_right": 0, "derives": 0, "spoils": 0}


def ensemble(form, k, clustering=1, skill=None, job=None, verifier=None, model=None, **settings):
    return summary(
        {"accuracy": P, "deliberation": NO_SKILL | (skill or {})} | (model or {}),
        job,
        {"route": {form: {"k": k, "thinker": "m"} | settings}, "limits": {"attempts": 1}},
        workload={"tasks": RUNS, "trajectory_clustering": clustering},
        verifier=verifier or {},
    )


MAJORITY = stats.binom.sf(2, 5, P)
ANY = 1 - (1 - P) ** 5


def test_a_vote_between_two_answers_follows_the_binomial():
    result = ensemble("vote", 5)
    assert result["success_rate"] == result["vote_at_k"]
    assert result["vote_at_k"].value == near_rate(MAJORITY, RUNS)
    assert result["pass_at_k"].value == near_rate(ANY, RUNS)
    assert result["mean_at_k"].value == near_rate(P, 5 * RUNS)
    assert (result["cost_per_run"].value, result["latency_mean"].value) == pytest.approx(
        (5 * 0.012, 2)
    )
    assert result["heavy_mean"].value is None


def test_when_wrong_answers_all_differ_two_right_ones_win_and_one_may_tie():
    expected = stats.binom.sf(1, 5, P) + stats.binom.pmf(1, 5, P) / 5
    assert ensemble("vote", 5, clustering=0)["vote_at_k"].value == near_rate(expected, RUNS)


def test_two_wrong_answers_agree_as_often_as_clustering_says():
    policy = {"route": {"heavy": {"k": 2, "thinker": "m", "only_on_disagreement": True}}}
    workload = {"tasks": RUNS, "clustering": 0.3}
    result = summary(
        {"accuracy": 0}, policy=policy | {"limits": {"attempts": 1}}, workload=workload
    )
    assert 3 - result["model_calls_per_run"].value == near_rate(0.3, RUNS)


def test_best_of_n_with_a_perfect_verifier_is_pass_at_k():
    result = ensemble("best_of", 5)
    assert result["success_rate"] == result["pass_at_k"]


def test_a_deliberator_picks_derives_and_spoils_at_its_rates():
    result = ensemble("heavy", 5, skill={"picks_right": 0.5, "derives": 0.3, "spoils": 0.2})
    expected = MAJORITY - 0.2 * (MAJORITY - P**5) + 0.5 * (ANY - MAJORITY) + 0.3 * (1 - ANY)
    assert result["heavy_mean"].value == near_rate(expected, RUNS)
    assert result["success_rate"].value == result["heavy_mean"].value


def test_heavy_pass_counts_any_of_the_deliberations():
    result = ensemble("heavy", 5, skill={"picks_right": 0.3}, deliberations=3)
    assert result["heavy_mean"].value == near_rate(MAJORITY + 0.3 * (ANY - MAJORITY), RUNS)
    assert result["heavy_pass"].value == near_rate(MAJORITY + (1 - 0.7**3) * (ANY - MAJORITY), RUNS)


@pytest.mark.parametrize(("memory", "read"), [("none", 12_000), (6000, 6000), (2500, 2500)])
def test_another_model_deliberates_and_pays_for_the_memory_it_reads(memory, read):
    heavy = {"k": 3, "thinker": "m", "deliberator": "judge", "memory_tokens": memory}
    models = {"judge": {"accuracy": 1, "price": {"input": 100}}}
    last = one_run(
        {"reasoning_tokens": 3000}, policy={"route": {"heavy": heavy}}, models=models
    ).spans[3]
    assert (last.name, last.seen["input_tokens"], last.start) == ("judge", 1000 + read, 5)
    assert last.cost == pytest.approx((1000 + read) * 1e-4)


def test_pruning_takes_away_skill():
    model = {"reasoning_tokens": 1000}
    result = ensemble("heavy", 5, skill={"picks_right": 1}, model=model, memory_tokens=7500)
    assert result["heavy_mean"].value == near_rate(MAJORITY + 0.5 * (ANY - MAJORITY), RUNS)


@pytest.mark.parametrize(("select", "rate"), [("random", P), ("frequent", MAJORITY)])
def test_selecting_one_trajectory(select, rate):
    assert ensemble("heavy", 5, keep=1, select=select)["heavy_mean"].value == near_rate(rate, RUNS)


def test_further_rounds_raise_the_mean_and_narrow_the_spread():
    one, three = (
        ensemble("heavy", 3, skill={"picks_right": 0.5}, deliberations=3, rounds=n) for n in (1, 3)
    )
    assert three["heavy_mean"].value > one["heavy_mean"].value + 0.05
    assert (
        three["heavy_pass"].value - three["heavy_mean"].value
        < one["heavy_pass"].value - one["heavy_mean"].value
    )


def test_a_matter_of_taste_gains_nothing_and_can_lose():
    skill = {"picks_right": 1, "derives": 1, "spoils": 0.2}
    result = ensemble("heavy", 5, skill=skill, job={"preference": True})
    assert result["vote_at_k"].value == near_rate(P, RUNS)
    assert result["heavy_mean"].value == near_rate(P - 0.2 * (P - P**5), RUNS)


def test_no_deliberator_derives_a_fact_that_nobody_had():
    policy = {"route": {"heavy": {"k": 3, "thinker": "m"}}}
    run = one_run(
        {"deliberation": {"derives": 1}}, policy=policy, faults=[{"kind": "missing_evidence"}]
    )
    assert (run.success, run.failure_class) == (False, "evidence")


@pytest.mark.parametrize(
    ("settings", "calls"),
    [({}, 4), ({"only_on_disagreement": True}, 3), ({"when": {"risk": "high"}}, 1)],
)
def test_activation(settings, calls):
    run = one_run(policy={"route": {"heavy": {"k": 3, "thinker": "m"} | settings}})
    assert (len(run.spans_of("model")), run.success) == (calls, True)


def test_a_ladders_last_rung_may_be_heavy_and_counts_as_a_retry():
    policy = {"route": {"ladder": ["m", {"heavy": {"k": 2, "thinker": "m"}}]}}
    arguments = {"job": {"tool_calls": 1}, "policy": policy, "verifier": {"script": ["fail"]}}
    assert outcomes(one_run(**arguments), "model").count("answer") == 1 + 2 + 1
    assert summary(**arguments, workload={"tasks": 3})["retries_per_run"].value == 1


def test_trajectories_that_fail_are_left_out_and_take_the_blame_if_all_do():
    policy = {"route": {"vote": {"k": 3, "thinker": "m"}}}
    assert one_run(policy=policy, faults=[{"kind": "server_error", "first": 2}]).success
    assert (
        one_run(policy=policy, faults=[{"kind": "server_error", "first": 3}]).cause
        == "server_error"
    )


def test_retries_on_hard_tasks_do_not_bias_the_metrics():
    policy = {"route": {"vote": {"k": 3, "thinker": "m"}}}
    result = summary(
        {"accuracy": P}, policy=policy, workload={"tasks": RUNS, "correlation": {"task": 0.9}}
    )
    assert result["mean_at_k"].value == near_rate(P, RUNS)


def test_simultaneous_thinkers_miss_the_cache_and_the_deliberator_hits_it():
    policy = {"route": {"heavy": {"k": 2, "thinker": "m"}}}
    run = one_run({"price": {"cached_input": 0.2}}, {"prompt_tokens": 5000}, policy)
    assert [span.seen["cached_tokens"] for span in run.spans_of("model")] == [0, 0, 5000]


def test_a_deliberator_far_weaker_than_its_thinkers_is_no_better_than_one_of_them():
    policy = {"route": {"heavy": {"k": 5, "thinker": "m", "deliberator": "weak"}}}
    result = summary(
        {"accuracy": 0.7}, policy=policy, models={"weak": {"accuracy": 0}}, workload={"tasks": RUNS}
    )
    assert result["heavy_mean"].value == near_rate(0.7, RUNS)


def test_best_of_n_is_one_attempt_however_many_answers_fail():
    policy = {"route": {"best_of": {"k": 4, "thinker": "m"}}, "controls": "recommended"}
    assert len(one_run({"accuracy": 0}, policy=policy).spans_of("model")) == 12
