"""How well heavy thinking is simulated, judged on published results (HeavySkill, arXiv 2605.02396).

Each row gives Mean@K and Pass@K, which fix accuracy and correlation. Clustering and the
deliberator's skill are fitted on the other benchmarks' rows.
Usage: python heavyskill.py DATA_FOLDER
"""

import csv
import sys
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy import optimize, stats

import simlab

CLUSTERINGS = np.array([0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.65, 0.8, 1])
SKILLS = ("picks_right", "derives", "spoils")
# A perfect Pass@K on 30 questions can't fix a correlation, so it counts as half a question short.
HIGHEST_PASS = 1 - 0.5 / 30


def correlation_for(row):
    hardness, weights = np.polynomial.hermite_e.hermegauss(120)

    def excess_pass(correlation):
        margin = stats.norm.ppf(row["mean_at_k"]) - np.sqrt(correlation) * hardness
        all_wrong = stats.norm.cdf(-margin / np.sqrt(1 - correlation)) ** row["k"]
        return 1 - weights @ all_wrong / weights.sum() - min(row["pass_at_k"], HIGHEST_PASS)

    return optimize.brentq(excess_pass, 0, 0.99)


def simulate(row, clustering, skill, deliberations, tasks, seed):
    heavy = {"k": row["k"], "thinker": "m", "deliberations": deliberations}
    scenario = {
        "workload": {
            "correlation": {"task": correlation_for(row), "model": 0},
            "trajectory_clustering": clustering,
        },
        "models": {"m": {"accuracy": row["mean_at_k"], "deliberation": skill}},
        "policies": {"p": {"route": {"heavy": heavy}, "limits": {"attempts": 1}}},
    }
    metrics = simlab.run(scenario, tasks=tasks, seed=seed)["p"].metrics
    return {name: estimate.value for name, estimate in metrics.items()}


def fit(rows):
    """Heavy-Mean is linear in the three skills, so one run at each clustering settles them."""

    def vote_error(at):
        return sum(abs(row["probes"][at]["vote_at_k"] - row["vote_at_k"]) for row in rows)

    best = min(range(len(CLUSTERINGS)), key=vote_error)
    probes = [row["probes"][best] for row in rows]
    room = [
        [p["pass_at_k"] - p["vote_at_k"], 1 - p["pass_at_k"], p["heavy_mean"] - p["vote_at_k"]]
        for p in probes
    ]
    gains = [row["heavy_mean_at_4"] - p["vote_at_k"] for row, p in zip(rows, probes, strict=True)]
    skill = optimize.lsq_linear(room, gains, bounds=(0, 1)).x.round(3)
    return round(CLUSTERINGS[best], 2), dict(zip(SKILLS, skill.tolist(), strict=True))


def read(path):
    with path.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        row |= {key: float(text) / 100 for key, text in row.items() if "_at_" in key}
        row["k"] = int(row["k"])
    return rows


def main():
    rows = read(Path(sys.argv[1], "heavyskill.csv"))
    always_spoils = dict(zip(SKILLS, (0, 0, 1), strict=True))
    for row in rows:
        row["probes"] = [
            simulate(row, each, always_spoils, 1, 2000, seed=1) for each in CLUSTERINGS
        ]

    errors = {
        "Vote@K": [],
        "Heavy-Mean@4": [],
        "midpoint for Vote@K": [],
        "midpoint for Heavy-Mean@4": [],
    }
    for row in rows:
        others = [other for other in rows if other["benchmark"] != row["benchmark"]]
        simulated = simulate(row, *fit(others), 4, 5000, seed=2)
        midpoint = (row["mean_at_k"] + row["pass_at_k"]) / 2
        guesses = (simulated["vote_at_k"], simulated["heavy_mean"], midpoint, midpoint)
        truths = (row["vote_at_k"], row["heavy_mean_at_4"]) * 2
        for misses, guess, truth in zip(errors.values(), guesses, truths, strict=True):
            misses.append(abs(guess - truth) * 100)
        shown = " ".join(
            f"{share:6.1%}" for share in (truths[0], guesses[0], truths[1], guesses[1])
        )
        print(f"{row['benchmark']:11}{row['model']:21}K={row['k']:<3}{shown}")
    print("Columns: published and simulated Vote@K, then Heavy-Mean@4. Mean error in points:")
    for name, misses in errors.items():
        print(f"  {name}: {fmean(misses):.1f}")
    print("Fitted on all rows: trajectory_clustering {}, deliberation {}".format(*fit(rows)))


if __name__ == "__main__":
    main()
