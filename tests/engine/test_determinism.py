import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from worlds import world

import simlab
from simlab.testing import scenarios, simulate


def assert_same(one, other):
    for policy, columns in one.runs.policies.items():
        for name, column in columns.items():
            np.testing.assert_array_equal(column, other.runs.policies[policy][name], name)


@settings(max_examples=40)
@given(scenarios())
def test_both_drivers_give_the_same_runs(scenario):
    assert_same(simlab.run(scenario, workers=1), simlab.run(scenario, workers=1, driver="simpy"))


@pytest.mark.parametrize("workers", [2, 3])
@settings(max_examples=10)
@given(scenario=scenarios(tasks=40))
def test_any_worker_count_gives_the_same_result(scenario, workers):
    alone, shared = simlab.run(scenario, workers=1), simlab.run(scenario, workers=workers)
    assert_same(alone, shared)
    assert alone.to_dict() == shared.to_dict()


def test_workers_agree_on_unsure_settings_and_task_lists():
    workload = {"tasks": 150, "task_list": [{"difficulty": -1}, {"difficulty": 1, "tool_calls": 1}]}
    data = world({"accuracy": {"between": [0.4, 0.8]}}, workload=workload)
    assert simlab.run(data, workers=1).to_dict() == simlab.run(data, workers=2).to_dict()


@settings(max_examples=25)
@given(scenarios(), st.data())
def test_a_run_is_the_same_alone_and_its_ledger_balances(scenario, data):
    table = simlab.run(scenario, workers=1).table()
    row = table.row(data.draw(st.integers(0, len(table) - 1)), named=True)
    alone = scenario.narrowed([row["policy"]], row["task"])
    run = simulate(alone, task=row["task"], trial=row["trial"])
    assert (run.cost, run.seconds, run.stop_reason, run.cause) == tuple(
        row[name] for name in ("cost", "seconds", "stop_reason", "cause")
    )
    assert sum(span.cost for span in run.spans) + row["escape_cost"] == pytest.approx(run.cost)
    if not scenario.plan(row["policy"]).is_concurrent:
        assert sum(span.end - span.start for span in run.spans) == pytest.approx(run.seconds)
    assert "ledger_matches_bill" not in run.violations


def test_policies_meet_the_same_tasks_and_faults_and_seeds_differ():
    data = world(
        {"efforts": ["low", "high"]},
        {"tool_calls": {"samples": [1, 2, 3]}},
        {"route": "m@low"},
        policies={"q": {"route": "m@high"}},
        faults=[{"kind": "tool_timeout", "rate": 0.3}],
    )
    runs = simlab.run(data, tasks=100).runs.policies
    np.testing.assert_array_equal(runs["p"]["seconds"], runs["q"]["seconds"])
    assert (
        simlab.run(data, tasks=100, seed=2).runs.policies["p"]["seconds"] != runs["p"]["seconds"]
    ).any()
