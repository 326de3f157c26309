import math

import polars as pl
import pytest
from worlds import WRITE, near, one_run, outcomes, world

import simlab

INSTANT = {"first_token": 0, "output_tokens": 0}


def shared(arrivals, tasks, model=None, job=None, policy=None, **sections):
    data = world(model, job, policy, **sections)
    data["workload"] = data["workload"] | {"arrivals": arrivals, "tasks": tasks}
    return data


@pytest.mark.parametrize("servers", [1, 3])
def test_an_mmc_queue_waits_as_erlang_says(servers):
    service_s, load = 10, 0.7 * servers
    tools = {"read": {"latency": {"exponential": service_s}, "pool": servers}}
    arrivals = {"rate": f"{load / service_s}/s", "replications": 10}
    result = simlab.run(shared(arrivals, 15_000, INSTANT, {"tool_calls": 1}, tools=tools))["p"]
    all_busy = load**servers / math.factorial(servers) / (1 - 0.7)
    waits = all_busy / (sum(load**n / math.factorial(n) for n in range(servers)) + all_busy)
    queue_s = waits * service_s / (servers - load)
    assert queue_s == near(result["queue_mean"])
    assert result["queue_mean"].value == pytest.approx(queue_s, rel=0.15)
    assert queue_s + service_s == near(result["latency_mean"])
    assert load / service_s * 60 == near(result["throughput_per_minute"])


def test_intervals_from_replications_cover_a_queues_wait():
    # With two at once and one server, the second waits exactly the first one's service time.
    tools = {"read": {"latency": {"median": 10, "sigma": 0.3}, "pool": 1}}
    data = simlab.load(
        shared({"times": [0, 0], "replications": 8}, 16, INSTANT, {"tool_calls": 1}, tools=tools)
    )
    truth = 10 * math.exp(0.3**2 / 2) / 2
    queues = [simlab.run(data, seed=seed, workers=1)["p"]["queue_mean"] for seed in range(200)]
    assert 0.91 <= sum(each.low <= truth <= each.high for each in queues) / 200 <= 0.99


def test_workers_behind_a_concurrency_limit():
    result = simlab.run(shared({"workers": 6}, 600, {"rate_limits": {"concurrency": 2}}))["p"]
    assert result["throughput_per_minute"].value == pytest.approx(60)
    assert result["latency_p95"].value == pytest.approx(6)


@pytest.mark.parametrize(
    "limits", [{"requests_per_minute": 10, "count_refused": False}, {"tokens_per_minute": 20_000}]
)
def test_a_bucket_admits_its_allowance_then_its_refill(limits):
    policy = {"provider": {"retries": 100}}
    data = shared({"workers": 2, "replications": 1}, 110, {"rate_limits": limits}, policy=policy)
    result = simlab.run(data)["p"]
    assert (result["success_rate"].value, result.violations) == (1, {})
    assert result["throughput_per_minute"].value == pytest.approx(110 / 10, rel=0.02)


def test_hasty_retries_make_a_storm():
    result = simlab.run("retry-storm")
    hasty, patient = result["hasty"], result["patient"]
    assert hasty["throttled_per_run"].low > 5 * result["no_retries"]["throttled_per_run"].high
    assert hasty["success_rate"].high < patient["success_rate"].low


def test_a_fleet_budget_runs_out_once_in_each_replication():
    data = shared({"workers": 1, "replications": 2}, 40, workload={"fleet_budget": 0.059})
    result = simlab.run(data)["p"]
    assert (result.stop_reasons["verified"], result.causes) == (
        10,
        {"orchestration": {"fleet_budget": 30}},
    )


def test_reviewers_are_a_queue():
    policy = {"tools": {"ask": "read"}, "person": {"delay": "1m", "pool": 1}}
    data = shared({"times": [0, 0, 0], "replications": 1}, 3, INSTANT, {"tool_calls": 1}, policy)
    assert simlab.run(data).table()["seconds"].to_list() == [65, 125, 185]


def test_what_is_given_up_in_a_queue_is_free_and_has_no_effect():
    policy = {"limits": {"time": "3s"}, "interrupt": True}
    tools = {"write": WRITE["write"] | {"pool": 1, "cost": 1}}
    data = shared(
        {"times": [0, 0], "replications": 1},
        2,
        INSTANT,
        {"tool_calls": 1, "tools": "write"},
        policy,
        tools=tools,
    )
    first, second = (simlab.replay(data, f"p:{task}") for task in (0, 1))
    assert [(len(run.effects()), int(run.cost), run.seconds) for run in (first, second)] == [
        (1, 1, 3),
        (0, 0, 3),
    ]


def test_the_branches_of_a_lone_run_share_its_limits():
    policy = {"route": {"vote": {"k": 4, "thinker": "m"}}}
    assert one_run({"rate_limits": {"concurrency": 2}}, policy=policy).seconds == 4
    assert (
        outcomes(one_run({"rate_limits": {"requests_per_minute": 3}}, policy=policy)).count(
            "rate_limit"
        )
        == 1
    )


def test_a_replication_is_the_same_on_any_worker_count_and_in_a_replay(tmp_path):
    scenario = simlab.load(
        "retry-storm",
        {"workload.arrivals.rate": "2/s", "workload.arrivals.replications": 4},
        tasks=200,
    )
    table = simlab.run(scenario, workers=1).table()
    assert table.equals(simlab.run(scenario, workers=2).table())
    run = simlab.replay(scenario, first="provider_error", policy="hasty")
    row = table.filter(policy="hasty", task=run.address.task).row(0, named=True)
    assert (run.cost, run.seconds) == (row["cost"], row["seconds"])
    run.save(tmp_path / "run.json")
    assert simlab.replay(tmp_path / "run.json").drift is None


@pytest.mark.parametrize(
    "text",
    [
        "TIMESTAMP,Tokens\n2023-11-16 18:17:03.9799600,4\n2023-11-16 18:17:05.4799600,3\n",
        "\ufeffTraffic\r\n\r\nid;Time\r\nb;101,5\r\na;100\r\n",
        '{"timestamp": "2027-01-02T10:00:00Z"}\n{"timestamp": "2027-01-02T11:00:01.5+01:00"}',
    ],
)
def test_arrivals_from_a_file(tmp_path, text):
    (tmp_path / "times.csv").write_bytes(text.encode())
    data = shared({"file": tmp_path / "times.csv", "replications": 2}, None)
    assert simlab.run(data).table()["arrived"].to_list() == [0, 1.5] * 2


@pytest.mark.parametrize(
    ("arrivals", "sections", "message"),
    [
        ({"rate": 2}, {}, "a rate such as `2/s`"),
        ({"rate": "2/s", "workers": 2}, {}, "exactly one"),
        ({"times": [0]}, {}, "only 1 arrival times"),
        ({"workers": 2}, {"trials": 2}, "raise `arrivals.replications`"),
        ({"workers": 2}, {"policies": {"q": {"agent": "a:b"}}}, "`arrivals` can't apply"),
    ],
)
def test_bad_arrivals(arrivals, sections, message):
    with pytest.raises(simlab.ScenarioError, match=message):
        simlab.load(shared(arrivals, 100, **sections))


def test_a_spreadsheets_day_numbers_are_not_taken_for_seconds(tmp_path):
    (tmp_path / "times.csv").write_text("timestamp\n46400.41\n46400.42\n")
    with pytest.raises(simlab.ScenarioError, match="count of days"):
        simlab.load(shared({"file": tmp_path / "times.csv"}, None))


def test_an_outage_strikes_the_whole_fleet_at_once():
    bursts = shared(
        {"rate": "100/s", "replications": 20},
        200,
        faults=[{"kind": "overloaded", "rate": 0.5, "burst": "1d"}],
    )
    assert set(
        simlab.run(bursts).table().group_by("replication").agg(pl.col("success").sum())["success"]
    ) == {0, 10}
    window = shared(
        {"times": [0, 60, 120], "replications": 1},
        3,
        faults=[{"kind": "overloaded", "during": [50, 70]}],
    )
    assert simlab.run(window).table()["success"].to_list() == [True, False, True]


def test_a_few_replications_still_span_an_unsure_setting():
    data = shared({"workers": 1}, 10, {"first_token": {"between": [0, 100]}, "output_tokens": 0})
    assert simlab.run(data)["p"]["latency_mean"].value == pytest.approx(50, abs=1)
