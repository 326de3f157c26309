import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from worlds import WRITE, near_rate, one_run, outcomes, summary, world

import simlab
from simlab.scenario.schema.fault_kinds import KINDS
from simlab.testing import simulate

RETRIES = {"provider": {"retries": 20}}
FOUR = {"tool_calls": 4}


@pytest.mark.parametrize(
    ("trigger", "failed"),
    [({"calls": 3}, [3]), ({"calls": [1, 4]}, [1, 4]), ({"first": 2}, [1, 2])],
)
def test_exact_calls(trigger, failed):
    run = one_run(job=FOUR, policy=RETRIES, faults=[{"kind": "server_error"} | trigger])
    numbered = enumerate(outcomes(run, "model"), start=1)
    assert [number for number, outcome in numbered if outcome == "server_error"] == failed


def test_a_time_window():
    run = one_run(job=FOUR, faults=[{"kind": "tool_error", "during": ["9s", "23s"]}])
    assert [span.start for span in run.spans if span.outcome == "error"] == [9, 16]


def test_bursts_fail_as_often_as_coin_flips_but_defeat_quick_retries():
    fault = {"kind": "overloaded", "rate": 0.3}
    policy = {"provider": {"retries": 1, "backoff": "15s"}}
    flips = summary(policy=policy, faults=[fault])
    bursts = summary(policy=policy, faults=[fault | {"burst": "60s"}])
    assert bursts["model_calls_per_run"].value - 1 == near_rate(0.3)
    assert 1 - flips["success_rate"].value == near_rate(0.3**2)
    assert 1 - bursts["success_rate"].value == near_rate(0.3 * (0.75 + 0.25 * 0.3))


def test_one_flip_for_a_run_or_a_task():
    def failed(per):
        data = world(
            policy=RETRIES, trials=2, faults=[{"kind": "overloaded", "rate": 0.3, "per": per}]
        )
        return ~simlab.run(data, tasks=600).table()["success"].to_numpy().reshape(-1, 2)

    assert failed("run").all(axis=1).mean() == near_rate(0.09, 600)
    assert failed("task").all(axis=1).mean() == near_rate(0.3, 600)


def test_faults_strike_only_their_targets():
    data = world(
        {"efforts": ["low", "high"]},
        {"tool_calls": 2, "tools": ["read", "write"]},
        {"route": "m@low"},
        tools=WRITE,
        workload={"classes": {"other": {"share": 0}}},
        faults=[
            {"kind": "tool_error", "tool": "write", "calls": 1},
            {"kind": "auth_error", "model": "m@high"},
            {"kind": "auth_error", "class": "other"},
        ],
    )
    assert outcomes(simulate(data), "tool") == ["ok", "error", "ok"]
    assert simulate(data, settings={"policies.p.route": "m@high"}).cause == "auth_error"


NOISY = world(
    {
        "accuracy": 0.5,
        "reasoning_tokens": {"median": 300, "sigma": 1},
        "first_token": {"median": 1, "sigma": 1},
    },
    FOUR,
    RETRIES | {"tools": {"retries": 20}},
    tools={"read": {"latency": {"median": 1, "sigma": 1}}},
    verifier={"false_reject": 0.3},
)


@given(st.integers(0, 10_000), st.sampled_from(["server_error", "tool_error"]), st.integers(1, 4))
def test_adding_a_fault_leaves_the_other_draws_alone(task, kind, call):
    old = (
        {"kind": "slowdown", "rate": 0.3}
        if kind == "tool_error"
        else {"kind": "tool_timeout", "rate": 0.3}
    )
    before = simulate(NOISY, faults=[old], task=task)
    after = simulate(NOISY, faults=[{"kind": kind, "calls": call}, old], task=task)
    (added,) = [
        at for at, span in enumerate(after.spans) if span.truth.get("troubles", [""])[0] == kind
    ]
    rest = after.spans[:added] + after.spans[added + 1 :]
    assert [(span.outcome, span.cost) for span in rest] == [
        (s.outcome, s.cost) for s in before.spans
    ]
    for at, (was, now) in enumerate(zip(before.spans, rest, strict=True)):
        if at != added:  # The try that is made again draws a new latency.
            assert now.end - now.start == pytest.approx(was.end - was.start)


def test_a_higher_rate_strikes_the_same_calls_and_more():
    def failed(rate):
        data = world(faults=[{"kind": "server_error", "rate": rate}])
        return set(simlab.run(data, tasks=300).table().filter(success=False)["task"])

    assert set() < failed(0.1) < failed(0.2)


@pytest.mark.parametrize(
    ("fault", "effects"),
    [
        ({"kind": "tool_timeout"}, 1),
        ({"kind": "tool_timeout", "committed": True}, 2),
        ({"kind": "tool_error", "committed": True}, 2),
        ({"kind": "slow_job", "duration": "20s"}, 1),
    ],
)
def test_the_world_records_the_effects_that_happened(fault, effects):
    run = one_run(
        job={"tool_calls": 1, "tools": "write"}, tools=WRITE, faults=[fault | {"calls": 1}]
    )
    assert len(run.effects("write")) == effects
    assert ("effect_at_most_once" in run.violations) == (effects > 1)


def test_a_write_that_is_merely_slow_still_takes_effect():
    tools = {"write": {"script": [{"delay": "61s"}]}}
    run = one_run(
        job={"tool_calls": 1, "tools": "write"}, policy={"tools": {"timeout": 60}}, tools=tools
    )
    assert (outcomes(run, "tool"), len(run.effects())) == (["timeout", "ok"], 2)


@pytest.mark.parametrize(("kind", "success"), [("wrong_result", True), ("stale_result", False)])
def test_reading_again_cures_a_wrong_result_but_not_a_stale_one(kind, success):
    script = [{"tool": "read", "args": "a"}, {"tool": "read", "args": "a"}]
    run = one_run(
        {"script": script},
        {"tool_calls": 1},
        {"limits": {"attempts": 1}},
        faults=[{"kind": kind, "calls": 1}],
    )
    assert run.success is success


@pytest.mark.parametrize(
    ("rules", "calls", "cause"),
    [
        ({}, 1, None),
        ({"max_result_tokens": 100}, 1, "lost_in_truncation"),
        ({"max_result_tokens": 100, "keep_pointer": True}, 2, None),
    ],
)
def test_a_fact_in_the_cut_part_needs_a_pointer(rules, calls, cause):
    policy = {"tools": rules, "limits": {"attempts": 1}}
    run = one_run(job={"tool_calls": 1}, policy=policy, faults=[{"kind": "lost_in_truncation"}])
    assert (len(run.spans_of("tool")), run.cause) == (calls, cause)


def test_a_cycle_goes_round_and_can_end():
    run = one_run(job=FOUR, faults=[{"kind": "cycle", "length": 2, "turns": 3, "calls": 4}])
    assert [span.seen.get("call") for span in run.spans_of("model")] == [1, 2, 3, 2, 3, 2, 4, None]


def test_a_model_that_abstains_is_not_checked():
    run = one_run(faults=[{"kind": "missing_evidence"}, {"kind": "abstain"}])
    assert (outcomes(run), run.stop_reason, run.failure_class) == (
        ["cannot_answer"],
        "no_evidence",
        "evidence",
    )


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_changes_some_run(kind):
    base = world(
        {"accuracy": 0.5},
        FOUR,
        {
            "controls": "recommended",
            "tools": {"max_result_tokens": 900},
            "compaction": {"at_tokens": 5000},
        },
    )
    background = [{"kind": "empty_result", "calls": 2}]

    def runs(*faults):
        return [simulate(base, faults=[*background, *faults], task=task).spans for task in range(3)]

    assert runs({"kind": kind}) != runs()


OWN_KIND = """
def brownout(occasion, every):
    if occasion.call % every == 0:
        return {"kind": "rate_limit", "retry_after": f"{occasion.call}s"}

def confused(occasion):
    return "tool_error"
"""


@pytest.fixture
def with_own_kind(tmp_path):
    def load(fault):
        (tmp_path / "mine.py").write_text(OWN_KIND)
        (tmp_path / "s.yaml").write_text(
            yaml.safe_dump(world(job=FOUR, policy=RETRIES, faults=[fault]))
        )
        return simlab.load(tmp_path / "s.yaml")

    return load


def test_a_kind_of_ones_own_runs_anywhere_and_replays_without_its_code(with_own_kind, tmp_path):
    scenario = with_own_kind({"kind": "mine:brownout", "with": {"every": 3}})
    run = simulate(scenario)
    assert [span.end - span.start for span in run.spans_of("wait")] == [3, 6]
    assert simlab.run(scenario, tasks=20, workers=2)["p"]["latency_mean"].value == run.seconds
    run.save(tmp_path / "run.json")
    (tmp_path / "mine.py").unlink()
    again = simlab.replay(tmp_path / "run.json")
    assert (again.spans, again.drift) == (run.spans, None)


def test_a_kind_of_ones_own_must_fit_its_target(with_own_kind):
    with pytest.raises(simlab.ScenarioError, match="expected a built-in kind for a model"):
        simulate(with_own_kind({"kind": "mine:confused"}))
