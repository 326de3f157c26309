"""Cascades and cost caps on SWE-bench Verified, against the records of held-out tasks."""

import random
from functools import partial

import loky
import numpy as np
import polars as pl
from predictions import figures, ladder, simulate

MOST_BLANKS = 10
CAP_QUANTILES = (0.5, 0.75, 0.9)
POLICIES_A_RUN = 12


def read(folder):
    """Less the models with many blank or zero costs, for which there is no truth to compute."""
    rows = pl.read_csv(folder / "openhands_swe_bench.csv", infer_schema_length=None).drop("repo")
    is_blank = pl.col("resolved").is_null() | (pl.col("cost_usd").fill_null(0) == 0)
    return rows.filter(is_blank.sum().over("model") <= MOST_BLANKS)


def pairs_of(rows):
    """The strong model costs at least twice as much, and scores higher."""
    means = rows.group_by("model").agg(pl.col("resolved", "cost_usd").mean()).sort("model").rows()
    return [(a, b) for a, p, c in means for b, q, d in means if d >= 2 * c and q > p]


def records(rows, *models):
    """Outcomes and costs by model, on the tasks where all are known."""
    known = rows.filter(pl.col("model").is_in(models), pl.col("cost_usd") > 0).drop_nulls()
    known = known.filter(pl.len().over("task") == len(models)).sort("task")
    return [known.filter(model=name).select("resolved", "cost_usd").to_numpy().T for name in models]


def true_cascade(rows, cheap, strong):
    (first, first_cost), (second, second_cost) = records(rows, cheap, strong)
    success = np.maximum(first, second).mean()
    return success, (first_cost + (1 - first) * second_cost).mean() / success


def independent_cascade(rows, cheap, strong):
    (first, first_cost), (second, second_cost) = (x.mean(1) for x in records(rows, cheap, strong))
    success = 1 - (1 - first) * (1 - second)
    return success, (first_cost + (1 - first) * second_cost) / success


def true_cap(rows, model, cap):
    ((solved, cost),) = records(rows, model)
    success = (solved * (cost <= cap)).mean()
    return success, np.minimum(cost, cap).mean() / success


def error(predicted, true):
    return predicted[0] - true[0], predicted[1] / true[1] - 1


def cascade_errors(known, unseen, pairs, seed):
    policies = {str(number): ladder(*pair) for number, pair in enumerate(pairs)}
    result = simulate(known, policies, seed=seed)
    return [
        error(figures(result, name), true_cascade(unseen, *pair))
        for name, pair in zip(policies, pairs, strict=True)
    ]


def cap_errors(known, unseen, models, seed):
    caps = [
        (model, known.filter(model=model)["cost_usd"].quantile(share))
        for model in models
        for share in CAP_QUANTILES
    ]
    policies = {str(n): {"route": m, "limits": {"cost": cap}} for n, (m, cap) in enumerate(caps)}
    result = simulate(known, policies, seed=seed)
    return [
        error(figures(result, name), true_cap(unseen, *cap))
        for name, cap in zip(policies, caps, strict=True)
    ]


def halves(rows, seed):
    tasks = rows["task"].unique().sort().sample(fraction=0.5, seed=seed)
    is_known = pl.col("task").is_in(tasks.implode())
    return rows.filter(is_known), rows.filter(~is_known)


def only(rows, models):
    return rows.filter(pl.col("model").is_in(models))


def show(title, errors):
    (points, share), (_, bias) = np.abs(errors).mean(axis=0) * 100, np.mean(errors, axis=0) * 100
    print(f"  {title:44}{points:5.1f} points {share:5.1f}%  bias {bias:+5.1f}%  n={len(errors)}")


def thinned(rows, cheap, strong, generator):
    """One model a task. A router that sees difficulty more or less well sends the hard ones up."""
    ease = rows.group_by("task").agg(ease=pl.col("resolved").mean()).sort("task")
    noise = generator.choice([0, 0.1, 0.3])
    seen = ease["ease"] + pl.Series([generator.gauss(0, noise + 1e-6) for _ in ease["task"]])
    hard = ease.filter(seen <= seen.quantile(generator.choice([0.1, 0.3, 0.5, 0.7])))["task"]
    return only(rows, [cheap, strong]).filter(
        pl.col("task").is_in(hard.implode()) == (pl.col("model") == strong)
    )


def routed_logs(rows, pairs, generator):
    inverted = confident = covered = 0
    for seed, (cheap, strong) in enumerate(pairs):
        policies = {"cheap": {"route": cheap}, "strong": {"route": strong}}
        log = thinned(rows, cheap, strong, generator)
        result = simulate(log, policies, exact=False, tasks=5000, seed=seed)
        pair = result.comparison("cheap", "strong")
        gap = pair.success_rate_difference
        true = [only(rows, [policies[name]["route"]])["resolved"].mean() for name in policies]
        inverted += figures(result, "cheap")[0] > figures(result, "strong")[0]
        confident += pair.verdict != "inconclusive" or pair.success_direction != "unknown"
        covered += (
            gap.low <= (true[0] - true[1]) * (1 if pair.policy == "cheap" else -1) <= gap.high
        )
    print(
        f"  Thinned to one model a task: of {len(pairs)} logs, {inverted} rank the two wrongly,"
        f" {confident} get a confident verdict, and {covered} ranges hold the true gap."
    )


def cascade_logs(rows, pairs):
    """What a team that already runs the cascade has: the strong model met only the failures."""
    found = []
    for seed, (cheap, strong) in enumerate(pairs):
        known = only(rows, [cheap, strong]).filter(pl.col("cost_usd") > 0).drop_nulls()
        known = known.filter(pl.len().over("task") == 2).sort(pl.col("model") == strong)
        log = known.filter((pl.col("model") == cheap) | (pl.first("resolved").over("task") == 0))
        policies = {"strong": {"route": strong}, "cascade": ladder(cheap, strong)}
        result = simulate(log, policies, exact=False, tasks=5000, seed=seed)
        success, cost = only(known, [strong]).select(pl.mean("resolved", "cost_usd")).row(0)
        true = {"strong": cost / success, "cascade": true_cascade(known, cheap, strong)[1]}
        pair = result.comparison("strong", "cascade")
        change, ratio = pair.cost_per_success_change, true[pair.policy] / true[pair.against]
        guess = figures(result, "cascade")[1] / figures(result, "strong")[1]
        is_held = change.low <= ratio - 1 <= change.high
        found.append([is_held, 1 - guess, 1 - true["cascade"] / true["strong"]])
    held, guessed, saved = np.mean(found, axis=0)
    print(
        f"  Thinned to a cascade's log: the saving per success comes out at {guessed:.0%} where it"
        f" is {saved:.0%}, and {held * len(pairs):.0f} of {len(pairs)} intervals hold it."
    )


def held_out_errors(rows, seed):
    """Each half takes both parts, so that a split's own luck doesn't pass for a bias."""
    known, unseen = halves(rows, seed // 2)[:: -1 if seed % 2 else 1]
    generator = random.Random(seed)
    some = generator.sample(pairs_of(rows), POLICIES_A_RUN)
    capped = generator.sample(sorted(set(rows["model"])), POLICIES_A_RUN // len(CAP_QUANTILES))
    truths = {pair: true_cascade(unseen, *pair) for pair in some}
    return {
        "Cascades": cascade_errors(known, unseen, some, seed),
        "  replaying the known half": [error(true_cascade(known, *p), truths[p]) for p in some],
        "  the independence formula": [
            error(independent_cascade(known, *pair), truths[pair]) for pair in some
        ],
        "Cost caps": cap_errors(known, unseen, capped, seed),
        "Cascades, two models in the log": [
            cascade_errors(only(known, pair), unseen, [pair], seed)[0] for pair in some[:6]
        ],
        "Cost caps, two models in the log": [
            each for p in some[:2] for each in cap_errors(only(known, p), unseen, p, seed)
        ],
    }


def main(folder, splits):
    rows, generator = read(folder), random.Random(1)
    pairs, models = pairs_of(rows), rows["model"].n_unique()
    print(f"SWE-bench: {models} models, {len(pairs)} pairs, {splits} splits, both ways round.")
    print("Mean absolute errors in success and in cost per success, and the bias of the latter:")
    with loky.ProcessPoolExecutor() as pool:
        found = list(pool.map(partial(held_out_errors, rows), range(2 * splits)))
    for title in found[0]:
        show(title, [each for errors in found for each in errors[title]])
    show("Cascades, on all tasks", cascade_errors(rows, rows, pairs, 1))
    alone = [cascade_errors(only(rows, p), rows, [p], seed)[0] for seed, p in enumerate(pairs)]
    show("Cascades, on all tasks, two models in the log", alone)
    routed_logs(rows, generator.sample(pairs, min(splits, len(pairs))), generator)
    cascade_logs(rows, random.Random(2).sample(pairs, min(splits, len(pairs))))
