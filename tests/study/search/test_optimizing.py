"""Worlds with independent attempts and fixed prices, where each policy's truth is arithmetic."""

import json
from itertools import product
from pathlib import Path

import pytest
import yaml

import simlab

SHARES = {"easy": 0.4, "plain": 0.3, "odd": 0.2, "hard": 0.1}
PRICES = {"a": 1, "b": 2, "c": 5, "d": 9, "e": 20, "f": 30}
ACCURACY = {
    "a": [0.95, 0.2, 0.1, 0.05],
    "b": [0.95, 0.9, 0.3, 0.1],
    "c": [0.95, 0.9, 0.3, 0.85],
    "d": [0.95, 0.9, 0.9, 0.85],
    "e": [0.8, 0.8, 0.7, 0.6],
    "f": [0.99, 0.99, 0.99, 0.99],
}
BY_CLASS = {f"route.by_class.{name}": list(PRICES) for name in SHARES}


def model(price, accuracy, seconds=1):
    return {
        "price": {"output": price * 1000},
        "output_tokens": 1000,
        "accuracy": accuracy,
        "first_token": seconds,
    }


def scenario(models, first, classes=None, **sections):
    workload = {"correlation": {"task": 0, "model": 0}, "classes": classes or {"job": {}}}
    return {
        "workload": workload | sections.pop("workload", {}),
        "models": models,
        "defaults": {"limits": {"attempts": 1}},
        "policies": {"first": first if isinstance(first, dict) else {"route": first}},
    } | sections


def four_classes(first="e"):
    models = {n: model(PRICES[n], dict(zip(SHARES, ACCURACY[n], strict=True))) for n in PRICES}
    return scenario(models, first, {name: {"share": share} for name, share in SHARES.items()})


def three_models(first="dear", **sections):
    models = {"weak": model(1, 0.4), "slow": model(3, 0.9, 60), "dear": model(10, 0.8)}
    return scenario(models, first, **sections)


ROUTES = {"route": ["weak", "slow", "dear"]}


def optimize(data, **options):
    return simlab.optimize(data, **{"runs": 3000, "tasks": 600, "workers": 1} | options)


def truth(routes, attempts):
    cost = success = 0
    for at, (share, route) in enumerate(zip(SHARES.values(), routes, strict=True)):
        miss = 1 - ACCURACY[route][at]
        cost += share * PRICES[route] * sum(miss**tries for tries in range(attempts))
        success += share * (1 - miss**attempts)
    return cost / success, success


def test_it_lands_within_2_percent_of_the_best_of_2592_policies_on_5_runs_each():
    floor = 0.865
    every = [truth(*each) for each in product(product(PRICES, repeat=4), (1, 2))]
    best = min(cost for cost, success in every if success >= floor)
    hits = 0
    for seed in range(10):
        space = BY_CLASS | {"limits.attempts": [1, 2]}
        found = optimize(
            four_classes(), space=space, min_success=floor, seed=seed, runs=11_000, tasks=100
        )
        routes = [found.policy["route"]["by_class"][name] for name in SHARES]
        cost, success = truth(routes, found.policy["limits"]["attempts"])
        hits += cost <= 1.02 * best and success >= floor
        assert found.search_runs <= 5 * len(every)
    assert hits >= 9


def test_by_default_a_cheap_policy_that_gives_up_does_not_win():
    found = optimize(three_models(), space=ROUTES)
    assert (found.outcome, found.policy) == ("found", {"route": "slow"})
    cost = found.confirmation["optimized"]["cost_per_success"]
    assert cost.low < 3 / 0.9 < cost.high
    change = found.to_dict()["cost_per_success_change"]
    assert change["low"] < (3 / 0.9) / (10 / 0.8) - 1 < change["high"]
    assert found.confirmation.scenario.seed != found.scenario.seed
    assert [point.policy["route"] for point in found.frontier] == ["weak", "dear", "slow"]
    assert optimize(three_models(), space=ROUTES, min_success=0).policy == {"route": "weak"}


def test_a_latency_limit_can_leave_the_first_policy_the_best():
    found = optimize(three_models(), space=ROUTES, max_p95="30s")
    assert (found.outcome, found.name) == ("first_is_best", "first")
    assert str(found).startswith("Keep first")


def test_a_limit_on_escapes_can_call_for_a_dearer_policy():
    data = three_models("weak", verifier={"false_accept": 0.5})  # Escapes: 30%, 5% and 10%.
    found = optimize(data, space=ROUTES, max_escapes="20%")
    assert (found.outcome, found.policy) == ("found", {"route": "slow"})
    assert [each.status for each in found.constraints] == ["met", "met"]
    change = found.to_dict()["cost_per_success_change"]
    assert change["low"] < (3 / 0.9) / (1 / 0.4) - 1 < change["high"]
    assert "more than first, which misses the constraints" in " ".join(str(found).split())


def test_if_nothing_meets_the_constraints_it_shows_the_nearest():
    found = optimize(three_models(), space=ROUTES, min_success="99%")
    assert (found.outcome, found.policy) == ("infeasible", {"route": "slow"})
    assert str(found).startswith("No policy that was tried meets the constraints")


def test_where_every_run_is_too_slow_the_nearest_is_the_fastest():
    found = optimize(
        three_models("slow"), space={"route": ["slow", "dear"]}, min_success=0, max_p95=0.5
    )
    assert (found.outcome, found.policy) == ("infeasible", {"route": "dear"})


def test_a_cheaper_policy_of_the_same_success_is_never_passed_over_in_silence():
    data = scenario({"twin": model(1, 0.8), "dear": model(10, 0.8)}, "dear")
    said = [
        str(optimize(data, space={"route": ["twin"]}, seed=seed, tasks=50)) for seed in range(5)
    ]
    assert sum("Close call: twin" in text or "{route: twin}" in text for text in said) >= 4


def test_a_world_with_no_success_says_so():
    found = optimize(scenario({"m": model(1, 0)}, "m"))
    assert found.outcome == "infeasible"
    assert json.dumps(found.to_dict(), allow_nan=False)


def test_a_saving_that_unsure_settings_could_undo_is_not_confirmed():
    guess = model(1, 0.9) | {"price": {"output": {"between": [1000, 15_000]}}}
    data = scenario({"guess": guess, "dear": model(10, 0.8)}, "dear")
    found = optimize(data, space={"route": ["guess"]}, tasks=60)
    assert (found.outcome, found.policy) == ("unconfirmed", {"route": "guess"})


def test_the_derived_space_finds_a_ladder_and_leaves_out_a_model_with_no_price():
    models = {"weak": model(1, 0.7), "dear": model(50, 0.99), "free": {"accuracy": 1}}
    found = optimize(scenario(models, "dear"), min_success="99.5%", runs=20_000)
    assert found.policy["route"]["ladder"][0] == "weak"
    assert found.policy["route"]["ladder"][-1] == "dear"
    assert found.notes == ["Left out free: no price is given."]


def test_a_routing_function_with_a_router_can_be_searched():
    route = {"function": "builtins:int", "default": "dear"}
    found = optimize(three_models({"route": route, "router": {"accuracy": 1}}), runs=1000, tasks=20)
    assert found.confirmation[found.name]["cost_per_success"].value < 10


def test_roles_get_routes_of_their_own():
    def skilled(price, *roles):
        return model(price, {"default": 0} | dict.fromkeys(roles, 1))

    models = {"x": skilled(1, "read"), "y": skilled(2, "write"), "z": skilled(9, "default")}
    job = {"job": {"spawns": [{"role": "read"}, {"role": "write"}]}}
    data = scenario(models, "z", job, workload={"roles": {"read": {}, "write": {}}})
    space = {"subagent_defaults": {"read": list(models), "write": list(models)}}
    found = optimize(data, space=space, runs=1500, tasks=20)
    assert found.policy["subagent_defaults"] == {"read": "x", "write": "y"}


def test_shared_capacity_is_searched_and_confirmed_in_whole_replications():
    arrivals = {"rate": "1/s", "replications": 10}
    data = three_models(workload={"tasks": 200, "arrivals": arrivals})
    found = optimize(data, space=ROUTES, runs=1000, tasks=290, min_success="70%")
    assert found.policy == {"route": "slow"}
    assert (found.confirmation.scenario.tasks, found.confirmation.scenario.units) == (300, 15)


def test_a_sorted_task_list_is_confirmed_whole():
    models = {"m": model(1, {"easy": 1, "hard": 0})}
    rows = [{"class": "easy"}] * 30 + [{"class": "hard"}] * 10
    data = scenario(models, "m", {"easy": {}, "hard": {}}, workload={"task_list": rows})
    found = optimize(data, space={"route": ["m"]}, min_success="90%", runs=1000, tasks=30)
    assert found.confirmation["first"]["success_rate"].value == 0.75
    assert found.outcome == "infeasible"


def test_any_worker_count_gives_the_same_result():
    alone, shared = (optimize(four_classes(), workers=n, tasks=50).to_dict() for n in (1, 2))
    assert alone == shared


def test_the_command_saves_a_policy_that_repeats_the_confirmation(cli):
    data = three_models()
    data["policies"] = {"<b>first</b>": data["policies"]["first"]}
    Path("s.yaml").write_text(json.dumps(data))
    Path("space.yaml").write_text("route: [weak, slow]\nlimits:\n  attempts: [1]")
    words = "optimize", "s.yaml", "--space", "space.yaml", "--runs", "5k", "--tasks", 300
    printed = cli(*words, "--json", "--out", "out")
    assert printed.json == json.loads(Path("out/optimization.json").read_text())
    assert printed.json["format_version"] == 1
    assert "<b>first" not in Path("out/report.html").read_text()
    assert "<b>first" not in optimize(data, space=ROUTES, runs=1000)._repr_html_()

    confirmed = printed.json["confirmation"]
    pasted = data | yaml.safe_load(Path("out/policy.yaml").read_text())
    again = simlab.run(pasted, tasks=300, seed=confirmed["seed"]).to_dict()
    assert again["policies"]["optimized"] == confirmed["policies"]["optimized"]
    assert max(map(len, cli(*words).out.splitlines())) <= 100

    Path("policy.yaml").write_text("mine")
    assert (cli(*words, "--out", ".").status, Path("policy.yaml").read_text()) == (2, "mine")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": {}}, "give a policy key its choices"),
        ({"space": {"route": "weak"}}, "route: expected a list"),
        ({"space": {"route": ["weak", "slw"]}}, "with slw.*did you mean `slow`"),
        ({"space": {"limits.atempts": [1]}}, "did you mean `attempts`"),
        ({"space": {"route.by_class.jobs": ["weak"]}}, "did you mean `job`"),
        ({"space": {"subagent_defaults.scout": ["weak"]}}, "unknown role"),
        ({"space": {"limits.attempts": [1], "limits": {"attempts": [2]}}}, "twice"),
        ({"space": "nowhere.yaml"}, "No such file"),
        ({"min_success": "lots"}, "min-success"),
        ({"max_p95": "soon"}, "max-p95"),
        ({"runs": 5}, "runs: .* the least is 1,000"),
        ({"policy": "frist"}, "did you mean `first`"),
    ],
)
def test_bad_input_names_the_cause(options, message):
    with pytest.raises(simlab.ScenarioError, match=message):
        optimize(three_models(), **options)


def test_your_own_agent_cannot_be_searched():
    data = three_models() | {"defaults": {}, "policies": {"mine": {"agent": "json:dumps"}}}
    with pytest.raises(simlab.ScenarioError, match="--policy"):
        optimize(data)


def test_what_a_fitted_log_did_not_measure_cannot_be_a_constraint():
    def fitted(cost, accuracy):
        return {"accuracy": accuracy, "attempt": {"cost": {"mean": cost, "sigma": 0.3}}}

    models = {"cheap": fitted(1, 0.9), "dear": fitted(5, 0.7)}
    errors = {"log": {"errors": {"models": {"cheap": {"accuracy": [0.01]}}}}}
    data = scenario(models, "dear", verifier={"audited": False}, uncertainty=errors)
    for constraint in ({"max_p95": 60}, {"max_escapes": 0.1}):
        with pytest.raises(simlab.ScenarioError, match=r"no latency|couldn't tell"):
            optimize(data, **constraint)
    found = optimize(data, tasks=60)
    assert found.confirmation.runs.probes
    assert {point["latency_p95"] for point in found.to_dict()["frontier"]} == {None}
