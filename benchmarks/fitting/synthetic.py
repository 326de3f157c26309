"""A known world, drawn here with NumPy: do a fit's 95% intervals hold its true values?"""

import numpy as np
import polars as pl
from predictions import ladder, simulate
from scipy.special import ndtri

TASK, MODEL = 0.65, 0.15
# Accuracy, median cost, the cost's slope on difficulty, and its spread apart from that.
MODELS = {"cheap": (0.6, 0.2, 0.35, 0.6), "strong": (0.8, 1.0, 0.25, 0.7)}
CAP = 1.5
POLICIES = {
    "cheap": {"route": "cheap"},
    "strong": {"route": "strong"},
    "cascade": ladder("cheap", "strong"),
    "capped": {"route": "strong", "limits": {"cost": CAP}},
}


def draw(tasks, seed, models=MODELS):
    generator = np.random.default_rng(seed)
    task, size = generator.standard_normal((2, tasks))
    drawn = {}
    for name, (accuracy, median, slope, sigma) in models.items():
        own, attempt, noise = generator.standard_normal((3, tasks))
        lasting = np.sqrt(TASK) * task + np.sqrt(MODEL) * own
        solved = lasting + np.sqrt(1 - TASK - MODEL) * attempt < ndtri(accuracy)
        logs = slope * lasting / np.sqrt(TASK + MODEL) + sigma * (0.6 * size + 0.8 * noise)
        drawn[name] = solved, median * np.exp(logs)
    return drawn


def as_log(drawn):
    return pl.concat(
        pl.DataFrame({"success": solved, "cost_usd": cost})
        .with_row_index("task")
        .with_columns(model=pl.lit(name))
        for name, (solved, cost) in drawn.items()
    )


def true_values():
    (first, first_cost), (second, second_cost) = draw(4_000_000, 0).values()
    runs = {
        "cheap": (first, first_cost),
        "strong": (second, second_cost),
        "cascade": (first | second, first_cost + ~first * second_cost),
        "capped": (second & (second_cost <= CAP), second_cost.clip(max=CAP)),
    }
    return {
        name: {"success_rate": solved.mean(), "cost_per_success": cost.sum() / solved.sum()}
        for name, (solved, cost) in runs.items()
    }


def hits(tasks, seed, truth):
    result = simulate(as_log(draw(tasks, seed)), POLICIES, exact=False, tasks=10_000, seed=seed)
    cases = {
        f"{policy} {metric}": (result[policy][metric], value)
        for policy, values in truth.items()
        for metric, value in values.items()
    }
    pair = result.comparison("cascade", "strong")
    ours, theirs = truth[pair.policy], truth[pair.against]
    cases["cascade against strong, success"] = (
        pair.success_rate_difference,
        ours["success_rate"] - theirs["success_rate"],
    )
    cases["cascade against strong, cost"] = (
        pair.cost_per_success_change,
        ours["cost_per_success"] / theirs["cost_per_success"] - 1,
    )
    return {name: found.low <= true <= found.high for name, (found, true) in cases.items()}


def main(fits):
    truth = true_values()
    shares = [
        pl.DataFrame([hits(tasks, seed, truth) for seed in range(1, fits + 1)]).mean()
        for tasks in (50, 250)
    ]
    print(f"Coverage of 95% intervals over {fits} fits each, on 50 and on 250 tasks:")
    for name in shares[0].columns:
        print(f"  {name:36}" + "".join(f"{each[name].item():8.1%}" for each in shares))
    print(f"  {'all':36}" + "".join(f"{each.mean_horizontal().item():8.1%}" for each in shares))
