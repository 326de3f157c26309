"""Logs of a world that is drawn here with NumPy, so that no part of simlab judges itself."""

from statistics import NormalDist

import numpy as np
import polars as pl

import simlab

TASK, MODEL = 0.6, 0.2
ACCURACY = {"cheap": 0.6, "strong": 0.8}
MEAN_COST = {"cheap": 0.2, "strong": 1.0}
SLOPE, SIGMA = 0.4, 0.7


def every_try(tasks, tries=1, seed=0):
    """What each model would do on each task, however often it were asked."""
    generator = np.random.default_rng(seed)
    hardness, frames = generator.standard_normal(tasks), []
    for model, accuracy in ACCURACY.items():
        lasting = TASK**0.5 * hardness + MODEL**0.5 * generator.standard_normal(tasks)
        for number in range(1, tries + 1):
            luck, size = generator.standard_normal((2, tasks))
            latent = lasting + (1 - TASK - MODEL) ** 0.5 * luck
            logs = SLOPE * lasting / (TASK + MODEL) ** 0.5 + (SIGMA**2 - SLOPE**2) ** 0.5 * size
            columns = {
                "task": np.arange(tasks),
                "model": model,
                "trial": number,
                "success": latent < NormalDist().inv_cdf(accuracy),
                "cost_usd": MEAN_COST[model] * np.exp(logs - SIGMA**2 / 2),
                "hardness": hardness,
            }
            frames.append(pl.DataFrame(columns))
    return pl.concat(frames)


def until_success(tries):
    """Keeps each try only if the ones before it failed."""
    earlier_wins = (pl.col("success").cum_sum() - pl.col("success")).over("task")
    kept = tries.filter(earlier_wins == 0).drop("trial")
    return kept.with_columns(attempt=pl.int_range(1, pl.len() + 1).over("task"))


def fitted(log, **options):
    return simlab.fit(log.drop("hardness", strict=False), held_out=False, **options)


def spec_of(fit):
    model = next(iter(fit.settings["models"]))
    data = fit.settings | {"policies": {"p": {"route": model}}}
    return simlab.load(data, {"uncertainty": "off"}).spec


def simulated(fit, tasks=6000, exact=True, **routes):
    policies = {
        name: route if isinstance(route, dict) and "route" in route else {"route": route}
        for name, route in routes.items()
    }
    settings = {"uncertainty": "off"} if exact else {}
    return simlab.run(fit.settings | {"policies": policies}, settings, tasks=tasks, workers=1)
