import pytest
from scipy import stats
from worlds import near, near_rate, outcomes, tiered

import simlab
from simlab.testing import simulate

ONCE = {"limits": {"attempts": 1}}
CLASSES = {
    "job": {"share": 0.7, "complexity": "trivial", "verifiability": "high"},
    "hard": {"difficulty": 1, "risk": "high", "ambiguity": "high"},
}
BY_CLASS = {"by_class": {"job": "small@low", "hard": "frontier@high"}}


def routes(run):
    return [span.name for span in run.spans_of("model")]


def route_of_each_class(policy, **sections):
    data = tiered(policy=policy | ONCE, workload={"classes": CLASSES}, **sections)
    return {(run := simulate(data, task=task)).task_class: routes(run)[0] for task in range(12)}


@pytest.mark.parametrize(
    "route",
    [
        BY_CLASS,
        {
            "by_class": {
                "job": {"tier": "small", "reasoning_effort": "low"},
                "default": "frontier@HIGH",
            }
        },
        {"by_complexity": {"TRIVIAL": {"model": "s", "effort": "low"}}, "default": "f@high"},
        {
            "rules": [
                {"when": {"risk": "high", "ambiguity": ["medium", "high"]}, "route": "f@high"}
            ],
            "default": "s@low",
        },
        {
            "rules": [
                {
                    "when": {"verifiability": "high"},
                    "route": {"by_class": {"hard": "m@low"}, "default": "s@low"},
                }
            ],
            "default": "f@high",
        },
    ],
)
def test_ways_to_choose_a_route(route):
    assert route_of_each_class({"route": route}) == {"job": "s@low", "hard": "f@high"}


def test_a_confusion_matrix_mixes_the_routes_as_arithmetic_says():
    router = {
        "confusion": {"job": {"hard": 0.2}, "hard": {"job": 0.4, "hard": 0.6}},
        "cost": 0.5,
        "latency": 3,
    }
    data = tiered(
        policy={"route": BY_CLASS, "router": router} | ONCE, workload={"classes": CLASSES}
    )
    result = simlab.run(data, workers=1)
    policy = result["p"]

    def rate(accuracy, difficulty):
        return stats.norm.cdf(stats.norm.ppf(accuracy) - difficulty)

    success = 0.7 * (0.8 * 0.4 + 0.2 * 0.9) + 0.3 * (0.4 * rate(0.4, 1) + 0.6 * rate(0.9, 1))
    to_small = 0.7 * 0.8 + 0.3 * 0.4
    assert policy["success_rate"].value == near_rate(success)
    assert policy["misrouting_rate"].value == near_rate(0.7 * 0.2 + 0.3 * 0.4)
    assert 0.5 + to_small * 1 + (1 - to_small) * 200 == near(policy["cost_per_run"])
    assert (policy["latency_mean"].value, policy.cost_by_call["router"]) == (4, 0.5)
    assert success - 0.7 * 0.4 - 0.3 * rate(0.9, 1) == near(policy.regret.success_rate_difference)
    assert list(result.policies) == ["p"]
    assert "Against a perfect, free router" in str(result)


def test_a_router_that_fails_leaves_the_default_route():
    policy = {"route": BY_CLASS | {"default": "mid@medium"}, "router": {"failure_rate": 1}}
    assert set(route_of_each_class(policy).values()) == {"m@medium"}


@pytest.mark.parametrize(
    ("route", "served"),
    [("small@low", "f@medium"), ("mid@high", "f@high"), ("frontier@low", "f@medium")],
)
def test_the_floor_holds_whatever_the_router_says_and_over_the_ceiling(route, served):
    policy = {
        "route": {"by_class": {"default": route}},
        "router": {"accuracy": 0},
        "floor": True,
        "ceiling": True,
    }
    data = tiered(policy=policy | ONCE, workload={"classes": CLASSES | {"job": {}}})
    data["workload"]["task_list"] = [{"class": "job", "prompt": "Fix the typo on the login page"}]
    assert routes(simulate(data)) == [served]


def test_the_floor_also_binds_fallbacks_and_downshifts():
    policy = {
        "route": "f@high",
        "floor": True,
        "fallback": {"routes": "small"},
        "downshift": {"route": "small@low", "after": "10%"},
        "limits": {"steps": 4},
    }
    run = simulate(
        tiered({"tool_calls": 9, "topics": "payments"}, policy),
        faults=[{"kind": "overloaded", "calls": 3}],
    )
    assert routes(run) == ["f@high", "f@medium", "f@medium"]


def test_the_ceiling_caps_the_first_attempt_at_trivial_work_only():
    policy = {"route": "frontier@high", "ceiling": True}
    assert route_of_each_class(policy) == {"job": "s@low", "hard": "f@high"}
    run = simulate(tiered({"complexity": "trivial"}, policy, verifier={"script": ["fail"]}))
    assert routes(run)[:2] == ["s@low", "f@high"]


def test_escalation_makes_its_moves_in_order_and_skips_those_that_change_nothing():
    moves = ["iterate", "raise_effort", "raise_effort", "raise_tier", "hand_off"]
    policy = {"route": "mid@medium", "escalation": {"failed_check": moves}, "handoff": {"cost": 7}}
    run = simulate(tiered({"difficulty": 10}, policy))
    assert routes(run) == ["m@medium", "m@medium", "m@high", "f@high"]
    assert (run.stop_reason, run.spans[-1].cost) == ("handed_over", 7)


@pytest.mark.parametrize(
    ("fault", "second_route"),
    [
        ({"kind": "stuck_call", "calls": 1}, "s@medium"),
        ({"kind": "auth_error", "model": "s"}, "m@low"),
    ],
)
def test_escalation_depends_on_the_failure_seen(fault, second_route):
    escalation = {"stalled": "raise_effort", "provider_error": "raise_tier"}
    policy = {"route": "small@low", "escalation": escalation, "limits": {"repeats": 2}}
    run = simulate(tiered({"tool_calls": 1, "difficulty": -10}, policy), faults=[fault])
    assert (routes(run)[-1], run.success) == (second_route, True)


def test_gathering_offers_the_tool_that_was_held_back():
    policy = {
        "route": "small@low",
        "tools": {"held_back": "docs"},
        "escalation": {"no_evidence": "gather"},
    }
    faults = [{"kind": "missing_evidence", "found_by": "docs"}, {"kind": "abstain"}]
    run = simulate(tiered({"difficulty": -10}, policy, tools={"docs": {}}, faults=faults))
    assert outcomes(run) == ["cannot_answer", "tool_call", "ok", "answer", "pass"]


def test_a_task_that_is_too_big_is_decomposed():
    job = {
        "tool_calls": 9,
        "difficulty": -9,
        "decomposition": {"spawns": {"role": "part", "count": 3}},
    }
    roles = {"part": {"tool_calls": 3, "difficulty": -9}}
    data = tiered(
        job,
        {"route": "small@low", "escalation": {"too_big": "decompose"}},
        workload={"roles": roles},
    )
    run = simulate(data, settings={"models.s.context_window": 9000})
    assert (
        run.success,
        outcomes(run).count("truncated"),
        outcomes(run).count("answer"),
    ) == (True, 1, 4)


def test_per_step_routes():
    steps = {"plan": "f@high", "execute": "s@low", "replan_every": 3, "answer": "m@high"}
    run = simulate(tiered({"tool_calls": 5}, {"route": {"steps": steps}} | ONCE))
    assert routes(run) == ["f@high", "s@low", "s@low", "f@high", "s@low", "m@high"]


@pytest.mark.parametrize("weight", [1, 3])
def test_a_strong_last_call_does_not_buy_its_accuracy(weight):
    policy = {"route": {"steps": {"execute": "s@low", "answer": "f@high"}}} | ONCE
    result = simlab.run(
        tiered({"tool_calls": 3, "step_weights": {"answer": weight}}, policy), workers=1
    )
    threshold = (3 * stats.norm.ppf(0.4) + weight * stats.norm.ppf(0.9)) / (3 + weight)
    assert result["p"]["success_rate"].value == near_rate(stats.norm.cdf(threshold))


def test_a_downshift_comes_when_the_budget_runs_low():
    policy = {
        "route": "f@high",
        "limits": {"cost": 1000},
        "downshift": {"route": "s@low", "after": "40%"},
    }
    assert routes(simulate(tiered({"tool_calls": 3}, policy)))[:4] == [
        "f@high",
        "f@high",
        "s@low",
        "s@low",
    ]


def test_an_escape_costs_what_its_class_says_and_breaks_no_budget():
    policy = {"route": "s@low", "promises": {"cost": 2}} | ONCE
    result = simlab.run(
        tiered({"escape_cost": 100}, policy, verifier={"false_accept": 0.5}), workers=1
    )["p"]
    assert result["cost_per_run"].value == pytest.approx(1 + 100 * result["escape_rate"].value)
    assert (result["escape_rate"].value, result.violations) == (near_rate(0.3), {})


def by_failure(situation):
    if situation.attempt == 3:
        raise KeyError("a bug in the router")
    return "frontier@low" if situation.last_failure == "failed_check" else None


def by_step(situation):
    return "f@high" if situation.step % 2 == 0 else "s@low"


def test_a_routing_function_sees_the_failure_and_fails_open():
    data = tiered({"difficulty": 10}, {"route": {"function": by_failure, "default": "s@low"}})
    assert routes(simulate(data)) == ["s@low", "f@low", "f@low"]
    assert simlab.run(data, tasks=5, workers=2)["p"].router_failures == 5


def test_a_routing_function_for_each_step():
    route = {"function": by_step, "per": "step", "default": "m@low"}
    assert routes(simulate(tiered({"tool_calls": 2}, {"route": route} | ONCE))) == [
        "s@low",
        "f@high",
        "s@low",
    ]


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"route": {"by_class": {"job": "s@low"}}}, "nothing covers some `hard` tasks"),
        ({"route": {"by_class": {"hrad": "s@low", "default": "s@low"}}}, "did you mean `hard`"),
        ({"route": "s@low", "router": {"accuracy": 0.5}}, "needs a route that chooses"),
        ({"route": BY_CLASS, "router": {"failure_rate": 0.1}}, "needs a `default`"),
        (
            {"route": BY_CLASS, "router": {"confusion": {"job": {"job": 0.5, "hard": 0.2}}}},
            "add up to 70.0%",
        ),
        ({"route": {"ladder": [BY_CLASS]}}, "can't be a ladder, or choose"),
        ({"route": {"tier": "small", "ladder": ["s@low"]}}, "can't stand beside"),
        ({"route": "s@low", "escalation": {"failed_check": "gather"}}, "needs tools under"),
        ({"route": "s@low", "downshift": {"route": "s@low"}}, "needs a limit"),
        ({"route": "s@low", "floor": {"topics": "payment"}}, "did you mean `payments`"),
    ],
)
def test_what_cannot_apply_is_refused(policy, message):
    with pytest.raises(simlab.ScenarioError, match=message):
        simlab.load(tiered(policy=policy, workload={"classes": CLASSES}))


@pytest.mark.parametrize(
    ("prompt", "complexity", "topics"),
    [
        ("Fix the TYPO in the README", "TRIVIAL", ()),
        ("Credit the author in the footer", "SIMPLE", ()),
        ("Implement an export endpoint", "MEDIUM", ()),
        ("Debug the intermittent deadlock in checkPassword", "COMPLEX", ("auth", "concurrency")),
        ("rename a variable in db_migrations.py", "TRIVIAL", ("migrations",)),
    ],
)
def test_the_classifier_follows_its_rules(prompt, complexity, topics):
    read = simlab.classify(prompt)
    assert (read.complexity, read.topics, read.risk) == (
        complexity,
        topics,
        "high" if topics else "low",
    )


def test_the_rules_are_data_and_the_floor_works_outside_a_simulation(tmp_path):
    (tmp_path / "rules.yaml").write_text("topics: {health: [patient*]}")
    assert simlab.apply_floor("List the patients", "small", "low") == ("small", "low")
    assert simlab.apply_floor("List the patients", "small", "low", tmp_path / "rules.yaml") == (
        "frontier",
        "medium",
    )
    assert simlab.apply_floor("Refund it", "mid", "xhigh") == ("frontier", "xhigh")


def test_moves_for_other_troubles_leave_the_ladder_alone():
    policy = {
        "route": {"ladder": ["m@low", "m@medium", "m@high"]},
        "escalation": {"provider_error": ["iterate"] * 3},
    }
    faults = [{"kind": "rate_limit", "calls": 1, "retry_after": 5}]
    run = simulate(tiered({"difficulty": 10}, policy), faults=faults)
    assert routes(run) == ["m@low", "m@low", "m@medium", "m@high"]
    assert (run.spans_of("model")[1].start, run.violations) == (5, {})


def test_a_failed_check_does_not_undo_an_escalation():
    policy = {"route": "s@low", "escalation": {"stalled": "raise_tier"}}
    run = simulate(tiered({"difficulty": 10}, policy), faults=[{"kind": "empty_turn", "calls": 1}])
    assert routes(run) == ["s@low", "m@low", "m@low", "m@low"]


def test_the_ceiling_covers_every_step():
    policy = {"route": {"steps": {"plan": "f@high", "execute": "s@low"}}, "ceiling": True} | ONCE
    assert set(routes(simulate(tiered({"complexity": "trivial", "tool_calls": 1}, policy)))) == {
        "s@low"
    }
