"""Do experiments of the size that `simlab plan` asks for show the gap as often as it promised?

Each plan rests on a pilot with its own seed. Each experiment is a fresh simulation on another.

Usage: python experiment_plans.py [EXPERIMENTS_A_PLAN [PLANS_A_CASE]]
"""

import sys

import simlab
from simlab.study.power import shows_ahead


def contest(models, workload=None, **sections):
    """A policy for each model, given as its accuracy and its output tokens."""
    return {
        "workload": {"classes": {"job": {}}} | (workload or {}),
        "models": {
            name: {"accuracy": accuracy, "output_tokens": tokens, "price": {"output": 10}}
            for name, (accuracy, tokens) in models.items()
        },
        "defaults": {"limits": {"attempts": 1}},
        "policies": {name: {"route": name} for name in models},
    } | sections


def skewed(median):
    return {"median": median, "sigma": 1.5}


SUCCESS = {"metric": "success_rate"}
QUEUED = {"tasks": 50, "arrivals": {"rate": "1/s", "replications": 10}}
CASES = {
    "a tenfold gap in cost": (contest({"a": (0.8, 100), "b": (0.9, 1000)}), None, {}),
    "30% against 90% success": (contest({"a": (0.3, 100), "b": (0.9, 100)}), None, SUCCESS),
    "70% against 80%, power 90%": (
        contest({"a": (0.7, 100), "b": (0.8, 100)}),
        None,
        SUCCESS | {"power": 0.9},
    ),
    "rare successes": (contest({"a": (0.1, 100), "b": (0.2, 1000)}), None, {}),
    "skewed costs": (contest({"a": (0.8, skewed(100)), "b": (0.8, skewed(300))}), None, {}),
    "only 40 tasks": (contest({"a": (0.55, 100), "b": (0.75, 100)}), None, {"max_tasks": 40}),
    "a pilot of 300": (contest({"a": (0.5, 100), "b": (0.8, 100)}), None, {"tasks": 300}),
    "replications": (contest({"a": (0.7, 100), "b": (0.9, 200)}, QUEUED), None, {}),
    "which-effort": ("which-effort", ["low", "ladder"], {}),
    "aider-gpt5": ("aider-gpt5", ["low", "medium"], {}),
}


def times_shown(scenario, plan, seeds):
    sizes = {"workload.tasks": plan.tasks, "trials": plan.trials}
    if plan.replications:
        sizes["workload.arrivals.replications"] = plan.replications
    pair = scenario.narrowed([plan.policy, plan.against]).with_settings(sizes)
    results = (simlab.run(pair, seed=seed, workers=1) for seed in seeds)
    return sum(shows_ahead(each.comparisons[0], plan.metric) == plan.policy for each in results)


def main(experiments=200, plans=3):
    print(f"{'case':28}{'tasks x trials':28}promised  shown")
    for name, (source, policies, options) in CASES.items():
        scenario, sizes, shown = simlab.load(source), [], 0
        for seed in range(1, plans + 1):
            plan = simlab.plan_experiment(scenario, policies, seed=seed, workers=1, **options)
            sizes.append(f"{plan.tasks}x{plan.trials}")
            first = (plans + 1) * seed * experiments
            shown += times_shown(scenario, plan, range(first, first + experiments))
        share = shown / (plans * experiments)
        print(f"{name:28}{', '.join(sizes):28}{plan.power:8.0%}{share:7.1%}", flush=True)

    equals = simlab.load(contest({f"p{number}": (0.6, 100) for number in range(30)}), tasks=50)
    results = (simlab.run(equals, seed=seed, workers=1) for seed in range(experiments))
    named = sum(result.winner is not None for result in results)
    print(f"Among 30 equal policies, a winner was named in {named} of {experiments} seeds.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
