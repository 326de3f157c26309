import pytest
import yaml
from scipy import stats
from worlds import near, near_rate, outcomes, tiered

import simlab
from simlab.testing import simulate

EASY = {"difficulty": -10}


def tree(spawn, policy=None, role=None, job=None, **sections):
    job = EASY | {"spawns": {"role": "child"} | spawn} | (job or {})
    policy = {"route": "m@low", "limits": {"attempts": 1}} | (policy or {})
    return tiered(job, policy, workload={"roles": {"child": role or {}}, "tasks": 1500}, **sections)


def recursive(fanout, policy):
    spawn = {"count": fanout, "needs": "advisory"}
    return tree(spawn, policy, {"spawns": {"role": "child"} | spawn})


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_a_tree_costs_the_sum_of_its_nodes_and_takes_the_time_of_its_depth(depth):
    run = simulate(recursive(3, {"subagents": {"max_depth": depth}}))
    nodes = (3 ** (depth + 1) - 1) // 2  # Each delegates, if only to be refused, and answers.
    assert (run.cost, run.seconds) == (pytest.approx(2 * nodes * 10), 2 * (depth + 1))


@pytest.mark.parametrize(("needs", "rate"), [("all", 0.7**3), ("any", 1 - 0.3**3), ("advisory", 1)])
def test_the_parent_depends_on_its_children(needs, rate):
    result = simlab.run(tree({"count": 3, "needs": needs}), workers=1)["p"]
    assert result["success_rate"].value == near_rate(rate, 1500)
    assert result["children_per_run"].value == 3


def test_a_child_is_correlated_with_its_parent():
    data = tree({"correlation": 0.8}, job={"difficulty": 0})
    data["workload"]["correlation"] = {"task": 1}
    both = stats.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]]).cdf([stats.norm.ppf(0.7)] * 2)
    assert simlab.run(data, tasks=4000, workers=1)["p"]["success_rate"].value == near_rate(both)


def test_right_advice_eases_the_task():
    data = tree({"needs": "advisory", "helps": 1}, job={"difficulty": 1})
    expected = 0.7 * 0.7 + 0.3 * stats.norm.cdf(stats.norm.ppf(0.7) - 1)
    assert simlab.run(data, workers=1)["p"]["success_rate"].value == near_rate(expected, 1500)


def test_a_child_that_is_noticed_to_be_wrong_is_redone_up_its_ladder():
    policy = {"subagent_defaults": {"child": {"ladder": ["s@low", "f@low"]}}}
    result = simlab.run(tree({"notices": 0.5}, policy), workers=1)["p"]
    assert result["success_rate"].value == near_rate(0.4 + 0.6 * 0.5 * 0.9, 1500)
    gave_up = 0.6 * 0.5 * 0.1 * 0.5
    assert 10 + 1 + 0.6 * 0.5 * 100 + 10 * (1 - gave_up) == near(result["cost_per_run"])
    assert set(result.failure_classes) == {"reasoning"}


@pytest.mark.parametrize("at_the_top", [False, True])
def test_subagent_defaults_as_written(at_the_top):
    written = yaml.safe_load(
        """
        subagent_defaults:
          explore_files: {tier: small, reasoning_effort: low}
          security_review: {tier: frontier, reasoning_effort: high}
        """
    )
    roles = {"explore_files": {}, "security_review": {}, "other": {"complexity": "trivial"}}
    data = tiered(
        {"spawns": [{"role": role, "needs": "advisory"} for role in roles]},
        {"route": "m@high", "limits": {"attempts": 1}} | ({} if at_the_top else written),
        workload={"roles": roles},
        **(written if at_the_top else {}),
    )
    result = simlab.run(data, tasks=2)
    spawns = (
        result.spawn_table().filter(task=1).select("role", "tier", "effort", "complexity", "cost")
    )
    assert spawns.rows() == [
        ("explore_files", "small", "low", "medium", 1),
        ("security_review", "frontier", "high", "medium", 200),
        ("other", "mid", "high", "trivial", 20),
    ]
    assert "p ran the trivial other on m@high" in str(result)


def test_the_spawn_table_is_saved_and_the_same_on_any_worker_count(tmp_path):
    data = tree({"count": {"samples": [1, 4]}})
    alone, shared = (simlab.run(data, tasks=100, workers=count) for count in (1, 2))
    assert alone.spawn_table().equals(shared.spawn_table())
    alone.save(tmp_path, "csv")
    assert len((tmp_path / "spawns.csv").read_text().splitlines()) == len(alone.spawn_table()) + 1


@pytest.mark.parametrize(
    ("policy", "calls"),
    [
        ({"limits": {"steps": 5}}, 5),
        ({"limits": {"cost": 45}}, 5),
        ({"limits": {"cost": 45}, "reserve": False}, 21),
    ],
)
def test_budgets_bind_the_whole_tree_and_the_stop_reason_reaches_the_root(policy, calls):
    run = simulate(tree({"count": 20}, policy, EASY))
    assert len(run.spans_of("model")) == calls
    assert run.stop_reason == ("step_limit" if "steps" in policy["limits"] else "cost_limit")


def test_a_reservation_only_delays_calls_that_turn_out_to_fit():
    data = tree({"count": 20}, {"limits": {"cost": 400}}, EASY)
    run = simulate(data, settings={"models.m.output_tokens": {"median": 1000, "sigma": 0.5}})
    assert (run.success, len(run.spans_of("model")), run.seconds > 3) == (True, 22, True)


@pytest.mark.parametrize(("cancel", "cost"), [(True, 10 + 2 * 10), (False, 10 + 2 * 40)])
def test_children_are_cancelled_with_their_parent(cancel, cost):
    policy = {"limits": {"time": "4s"}, "interrupt": True}
    data = tree({"count": 2}, policy | {"subagents": {"cancel": cancel}}, {"tool_calls": 3})
    if not cancel:
        data["policies"]["p"] = {"route": "m@low", "subagents": {"cancel": False}}
        data["workload"]["roles"]["broken"] = {}
        data["workload"]["classes"]["job"]["spawns"] = [
            {"role": "broken"},
            {"role": "child", "count": 2},
        ]
        data["faults"] = [{"kind": "bad_request", "class": "broken"}]
    run = simulate(data)
    assert (run.cost, run.seconds) == (cost, 4 if cancel else 1)


def test_a_child_that_fails_cancels_its_siblings_and_takes_the_blame():
    data = tree({"count": 3}, role={"tool_calls": 9}, faults=[{"kind": "server_error", "calls": 5}])
    run = simulate(data)
    assert (run.stop_reason, run.cause, run.blamed_fault, run.seconds) == (
        "child_failed",
        "server_error",
        0,
        7,
    )
    stops = simlab.run(data, tasks=1).spawn_table()["stop_reason"].to_list()
    assert sorted(stops) == ["cancelled", "cancelled", "provider_error"]


@pytest.mark.parametrize(("needs", "calls"), [("advisory", 4), ("all", 1)])
def test_a_spawn_beyond_the_fan_out_cap_counts_as_failed(needs, calls):
    run = simulate(tree({"count": 5, "needs": needs}, {"subagents": {"max_fanout": 2}}))
    assert (len(run.spans_of("model")), run.success) == (calls, needs == "advisory")


def test_an_endless_tree_meets_the_horizon():
    run = simulate(recursive(2, {"horizon": {"requests": 300}}))
    assert (run.stop_reason, len(run.spans_of("model"))) == ("runaway", 300)


def test_a_retry_that_continues_keeps_its_children_and_one_that_restarts_does_not():
    def delegations(retry):
        data = tree(
            {}, {"retry": retry, "limits": {"attempts": 2}}, EASY, verifier={"script": ["fail"]}
        )
        return outcomes(simulate(data)).count("delegates")

    assert (delegations("continue"), delegations("restart")) == (1, 2)


def test_a_child_escalates_by_the_policys_moves():
    run = simulate(
        tree({"notices": 1}, {"escalation": {"failed_check": "raise_tier"}}, {"difficulty": 10})
    )
    assert [span.name for span in run.spans_of("model")] == ["m@low", "m@low", "f@low"]
