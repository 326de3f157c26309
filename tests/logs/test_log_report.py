import math

import numpy as np
import polars as pl
import pytest
from scipy import stats

import simlab
from simlab import ScenarioError, report_log
from simlab.engine.table import write_csv
from simlab.logs.reading import read_logs


def rows(model, outcomes, cost=1.0, first=0, **others):
    return [
        {"task": first + at, "model": model, "success": won, "cost": cost} | others
        for at, won in enumerate(outcomes)
    ]


def share(won, of):
    return [True] * won + [False] * (of - won)


def test_metrics_are_the_logs_arithmetic():
    header = ["task", "attempt", "model", "success", "cost", "seconds", "steps", "parent"]
    table = [
        ("a", 1, "small@low", False, 1, 10, 2, None),
        ("a", 2, "big", True, 4, 20, 3, None),
        ("b", 1, "small@low", True, 1, 10, 2, None),
        ("c", 1, "small@low", False, 1, 5, 2, None),
        ("kid", 1, "tiny", True, 2, 99, 5, "b"),
        ("grandkid", 1, "tiny", False, 3, 99, 1, "kid"),
    ]
    report = report_log(pl.DataFrame(table, header, orient="row"))
    assert list(report.policies) == ["small@low"]
    policy = report["small@low"]
    expected = {
        "success_rate": 2 / 3,
        "verified_rate": 2 / 3,
        "first_attempt_rate": 1 / 3,
        "retries_per_run": 1 / 3,
        "cost_per_run": 4,
        "cost_per_success": 6,
        "cost_per_verified": 6,
        "latency_mean": 15,
        "latency_p50": 10,
        "latency_p95": 28,
        "model_calls_per_run": 5,
        "children_per_run": 2 / 3,
    }
    measured = {name: each.value for name, each in policy.metrics.items() if each.value is not None}
    assert measured == pytest.approx(expected)
    assert (policy.runs, policy.model_calls) == (3, 15)


def test_copies_of_a_task_do_not_narrow_its_interval():
    once = rows("m", share(30, 50))
    wilson = stats.binomtest(30, 50).proportion_ci(method="wilson")
    rate = report_log(once)["m"]["success_rate"]
    assert (rate.low, rate.high) == pytest.approx(tuple(wilson))
    assert report_log(once * 20)["m"]["success_rate"].low <= rate.low


def test_a_blank_cost_is_not_free_and_a_blank_outcome_no_failure():
    policy = report_log(rows("m", [True, False, None], 2.0) + rows("m", [False] * 2, None, 3))["m"]
    assert policy["success_rate"].value == pytest.approx(1 / 4)
    assert policy["cost_per_success"].value == pytest.approx(8)


def test_an_audit_of_some_passed_runs_speaks_for_all():
    log = rows("m", share(800, 1000))
    assert report_log(log)["m"]["escape_rate"].value is None
    for row in log[:20]:
        row["correct"] = True
    clean = report_log(log)["m"]["escape_rate"]
    assert clean.value == 0
    assert clean.high == pytest.approx(0.8 * 3.84 / 23.84, abs=1e-3)  # Wilson's, for 0 of 20.
    for row in log[:5]:
        row["correct"] = False
    policy = report_log(log)["m"]
    assert policy["escape_rate"].value == pytest.approx(0.2)
    assert policy["success_rate"].value == pytest.approx(0.6)
    assert policy["cost_per_success"].value == pytest.approx(1 / 0.6)
    beside_unaudited = report_log(log + rows("other", share(800, 1000)))
    assert beside_unaudited["m"]["success_rate"].value == pytest.approx(0.8)


def test_pairs_rest_on_common_tasks_equally_weighted():
    same = share(50, 100)
    padded = rows("a", same) + rows("a", [True] * 50) * 5 + rows("a", [True] * 300, first=100)
    pair = report_log(padded + rows("b", same, 2.0)).comparison("a", "b")
    assert pair.success_rate_difference.value == pytest.approx(0)
    assert pair.cost_per_success_change.value == pytest.approx(-0.5)


def routed():
    """Equally good within a class, but the strong one gets the hard tasks."""
    return [
        *rows("cheap", share(360, 400), 1, 0, category="easy"),
        *rows("cheap", share(30, 100), 1, 1000, category="hard"),
        *rows("strong", share(90, 100), 2, 2000, category="easy"),
        *rows("strong", share(120, 400), 2, 3000, category="hard"),
    ]


def test_groups_on_different_tasks_are_not_ranked_unless_the_user_vouches():
    report = report_log(routed())
    (pair,) = report.comparisons
    assert (report.winner, pair.verdict, pair.is_confounded) == (None, "inconclusive", True)
    assert "share no task" in str(report)

    (pair,) = report_log(routed(), assignment="random").comparisons
    half = 1.96 * math.sqrt(0.78 * 0.22 / 500 + 0.42 * 0.58 / 500)
    assert pair.verdict == "better"
    assert pair.success_rate_difference.low == pytest.approx(0.36 - half, abs=1e-3)

    (pair,) = report_log(routed(), assignment="class").comparisons
    half = 1.96 * math.sqrt(0.25 * (0.09 + 0.21) * (1 / 400 + 1 / 100))
    assert pair.success_rate_difference.value == pytest.approx(0)
    assert pair.success_rate_difference.high == pytest.approx(half, abs=1e-3)
    assert pair.cost_per_success_change.value == pytest.approx(-0.5)


def test_tasks_handed_on_after_a_failure_are_no_fair_test():
    log = rows("cheap", share(70, 100)) + rows("strong", share(15, 30), 2.0, 70)
    report = report_log(log, {"attempt": ""})
    assert report.comparisons[0].is_confounded
    assert "cheap failed every task" in str(report)


def test_intervals_cover_with_uneven_trials_and_blank_costs():
    chance, covered = np.random.default_rng(1), []
    groups, tasks = 100, 120
    for _ in range(2):
        task = np.repeat(np.arange(groups * tasks), chance.integers(1, 6, groups * tasks))
        ease = chance.random(groups * tasks)[task]
        cost = np.where(chance.random(len(task)) < 0.2, np.nan, 3 - 2 * ease)
        won = chance.random(len(task)) < ease
        table = {"task": task, "success": won, "cost": cost, "seconds": ease}
        report = report_log(pl.DataFrame(table | {"policy": task // tasks}).head(tasks * 120))
        truths = {"success_rate": 0.5, "cost_per_success": 4, "latency_p50": 0.5}
        covered += [
            [policy[name].low <= truth <= policy[name].high for name, truth in truths.items()]
            for policy in report.policies.values()
        ]
    assert np.mean(covered, axis=0) == pytest.approx([0.95] * 3, abs=0.06)


@pytest.mark.parametrize(
    ("lacking", "said"), [("cost", "a succeeds more often than b"), ("success", "-1 (")]
)
def test_what_is_not_logged_is_null_and_gives_no_winner(cli, lacking, said):
    log = pl.DataFrame(rows("a", share(90, 100)) + rows("b", share(40, 100), 2.0))
    log.drop(lacking).write_csv("log.csv")
    data, text = cli("report", "log.csv", "--json").json, cli("report", "log.csv").out
    assert data["policies"]["a"]["cost_per_success"] == {"value": None, "low": None, "high": None}
    assert (data["winner"], data["comparisons"][0]["verdict"]) == (None, "inconclusive")
    assert said in text
    assert "not measured" in text
    assert "never succeeded" not in text


def test_the_command(cli):
    log = rows("[b]a\x1b[2J", share(9, 10)) + rows("b", share(0, 10))
    pl.DataFrame(log).rename({"success": "grade"}).write_csv("log.csv")
    printed = cli("report", "log.csv", "--column", "success=grade")
    assert (printed.status, "\x1b" in printed.out, "[b]a" in printed.out) == (0, False, True)
    for arguments in (["--column", "grade"], ["--assignment", "coin"], ["--margin", "x"], ["no"]):
        printed = cli("report", "log.csv", *arguments)
        assert (printed.status, printed.err[:6]) == (2, "error:")
    with pytest.raises(ScenarioError, match="needs a class"):
        report_log("log.csv", assignment="class")


@pytest.mark.parametrize(("name", "form"), [("which-effort", "csv"), ("fan-out-trap", "parquet")])
def test_a_saved_result_reports_what_the_run_did(tmp_path, name, form):
    result = simlab.run(name, tasks=30, trials=2, workers=1)
    tables = {"runs": result.table(), "attempts": result.attempt_table()}
    for stem, table in (
        tables | ({"spawns": result.spawn_table()} if result.runs.spawns else {})
    ).items():
        write = write_csv if form == "csv" else pl.DataFrame.write_parquet
        write(table, tmp_path / f"{stem}.{form}")
    reports = [report_log(tmp_path)]
    (tmp_path / f"attempts.{form}").unlink()
    reports.append(report_log(tmp_path / f"runs.{form}"))
    metrics = ["success_rate", "escape_rate", "cost_per_success", "cost_per_run", "latency_mean"]
    for report in reports:
        for policy, summary in result.policies.items():
            for metric in [*metrics, "cost_per_verified", "model_calls_per_run"]:
                assert vars(report[policy][metric]) == pytest.approx(vars(summary[metric]))
        for pair in result.comparisons:
            logged = report.comparison(pair.policy, pair.against)
            assert logged.verdict == pair.verdict
            expected = pytest.approx(vars(pair.cost_per_success_change))
            assert vars(logged.cost_per_success_change) == expected


def test_saved_names_and_tokens_come_back(tmp_path):
    scenario = simlab.load("which-effort", tasks=5).to_dict()
    scenario["policies"] = {"=ladder": scenario["policies"]["ladder"]}
    scenario.pop("expect", None)
    result = simlab.run(scenario, workers=1)
    result.save(tmp_path, "csv")
    logged, table = read_logs(tmp_path).rows, result.table()
    assert set(logged["policy"]) == {"=ladder"}
    assert (
        logged["output_tokens"].sum() == (table["output_tokens"] + table["reasoning_tokens"]).sum()
    )


def test_a_logged_cascade_is_not_passed_off_as_its_first_model():
    log = rows("small", share(6, 10), attempt=1) + rows("large", [True] * 4, first=6, attempt=2)
    report = report_log(log)
    assert report["small"]["success_rate"].value == 1
    assert any("small are those of a cascade" in line for line in report.assumptions)


def test_a_result_is_read_apart_from_real_runs_and_its_columns_can_be_ignored(tmp_path):
    model = {"accuracy": 0.5, "attempt": {"cost": 1}}
    result = simlab.run({"models": {"m": model}, "policies": {"m": {"route": "m"}}}, tasks=20)
    result.attempt_table().write_parquet(tmp_path / "attempts.parquet")
    assert report_log(tmp_path, {"cost": ""})["m"]["cost_per_run"].value is None
    with pytest.raises(ScenarioError, match="--column model: no table"):
        report_log(tmp_path, {"model": ""})
    pl.DataFrame(rows("m", share(1, 2))).write_csv(tmp_path / "real.csv")
    with pytest.raises(ScenarioError, match=r"attempts\.parquet is a simlab result"):
        report_log(tmp_path)
