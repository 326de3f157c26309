import pytest
from worlds import world

import simlab


def contest(efforts, tasks=3000, **sections):
    data = world(
        {"price": {"input": 0}, "efforts": efforts},
        defaults={"limits": {"attempts": 1}},
        **sections,
    )
    data["policies"] = {name: {"route": f"m@{name}"} for name in efforts}
    return simlab.run(data, tasks=tasks, workers=1)


@pytest.mark.parametrize(
    ("a", "b", "tasks", "verdict", "winner"),
    [
        ((1, 500), (1, 1000), 3000, "better", "a"),
        ((0.9, 1000), (0.6, 1000), 3000, "better", "a"),
        ((0.6, 100), (0.9, 1000), 3000, "trade_off", None),
        ((1, 995), (1, 1000), 3000, "equivalent", None),
        ((1, 995), (1, 1000), 10, "inconclusive", None),
        ((0.5, 100), (0.5, 1000), 50, "inconclusive", None),
        ((0.5, 1000), (0, 10), 3000, "better", "a"),
        ((0, 1000), (0, 10), 100, "inconclusive", None),
    ],
)
def test_verdicts(a, b, tasks, verdict, winner):
    efforts = {
        name: {"accuracy": p, "output_tokens": n} for name, (p, n) in {"b": b, "a": a}.items()
    }
    result = contest(efforts, tasks)
    assert (result.comparisons[0].verdict, result.winner) == (verdict, winner)
    assert str(result)


def test_among_equal_policies_a_difference_is_rarely_claimed():
    efforts = {f"e{n}": {"accuracy": 0.6} for n in range(8)}
    claimed = sum(
        any(pair.cost_direction == "lower" for pair in contest(efforts, 60, seed=seed).comparisons)
        for seed in range(60)
    )
    assert claimed <= 6  # Judging the 28 pairs one by one would claim about 30.


def test_the_verdict_is_in_plain_words_and_dollars_a_month():
    efforts = {"low": {"accuracy": 1, "output_tokens": 600}, "high": {"accuracy": 1}}
    verdict = contest(efforts, workload={"volume": "1M"}).to_dict()["verdict"]
    assert verdict[0] == "low is the best policy here."
    assert "low is 40.0% cheaper per success than high, 95% interval 40.0 to 40.0" in verdict[1]
    assert "spends $4,000 a month less" in verdict[1]


def test_noise_is_not_told_as_a_saving_or_as_tasks_a_month():
    workload = {"volume": "1M"}
    data = world({"accuracy": 0.7}, policies={"twin": {"route": "m"}}, workload=workload)
    said = simlab.run(data, tasks=20).to_dict()["verdict"][1]
    assert said.startswith("p looks level with twin per success")
    assert "a month" not in said
    efforts = {"low": {"accuracy": 0.5, "output_tokens": 100}, "high": {"accuracy": 0.5}}
    said = contest(efforts, 50, workload=workload).to_dict()["verdict"][1]
    assert said.endswith("it spends $9,000 a month less.")


def test_the_report_names_its_assumptions_and_the_limits_that_bit():
    data = world(job={"tool_calls": 5}, policy={"limits": {"steps": 3}})
    data["workload"] = {
        key: value for key, value in data["workload"].items() if key != "correlation"
    }
    report = " ".join(str(simlab.run(data, tasks=20)).split())
    assert "limits.steps ended 100.0% of p" in report
    assert "task 0.5, model 0.2 (assumed, not measured)" in report
    assert "simulation noise only" in report
    assert "Never exercised: budget_holds" in report


def test_the_report_fits_100_columns_and_keeps_names_as_text():
    name = "[red]a policy with a very long name " * 4
    costly = {"price": {"output": 1e6}, "accuracy": 0.5}
    data = world(costly, policies={name: {"route": "m"}}, verifier={"false_accept": 0.5})
    report = str(simlab.run(data | {"description": "\x1b[2J"}, tasks=50))
    assert max(map(len, report.splitlines())) <= 100
    assert "[red]" in report
    assert "\x1b" not in report
    assert "…" not in report
