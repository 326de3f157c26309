"""Roles and fan-out, and how far a parent's success goes with its children's."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from simlab.analysis.intervals import Floats
from simlab.fitting.attempts import Attempts, LoggedRoute
from simlab.fitting.values import ENOUGH, Value, probit

_SAMPLES = 20
_PARENTS = 20_000
_MOST_HARM = 10.0


@dataclass(frozen=True)
class Brood:
    """The children of one role that tasks of one class spawn."""

    role: str
    counts: list[float]  # Equally likely.
    parents: int
    accuracy: float
    needs_all: bool
    hurts: float | None  # None if the log can't tell.

    def settings(self) -> dict[str, Any]:
        is_fixed = len(set(self.counts)) == 1
        count: Any = self.counts[0] if is_fixed else {"samples": self.counts}
        spawn = {"role": self.role, "count": count, "correlation": 0}
        spawn |= {"needs": "all" if self.needs_all else "advisory"}
        return spawn | ({"hurts": self.hurts} if self.hurts and not self.needs_all else {})


def usual_routes(attempts: Attempts) -> dict[str, LoggedRoute]:
    """By role."""
    cells = np.bincount(attempts.cell, minlength=attempts.cell_count)
    most = cells.reshape(len(attempts.routes), -1).argmax(axis=0)
    return {
        attempts.classes[at]: attempts.routes[most[at]] for at in np.flatnonzero(attempts.is_role)
    }


def broods(attempts: Attempts) -> dict[str, list[Brood]]:
    """By the parents' class."""
    children = attempts.rows.filter("is_child")
    parents = attempts.rows.filter(pl.col("attempt") == 1).select("run", "class", "success")
    families = children.group_by(pl.col("parent").alias("run"), pl.col("class").alias("role")).agg(
        count=pl.len(), wrong=1 - pl.col("success").mean()
    )
    found: dict[str, list[Brood]] = {}
    kinds = families.join(parents, on="run").select("class", "role").unique().sort("class", "role")
    for parent, role in kinds.rows():
        own = parents.filter(pl.col("class") == parent)
        own = own.join(families.filter(role=role), on="run", how="left")
        found.setdefault(parent, []).append(_brood(role, own))
    return found


def _brood(role: str, families: pl.DataFrame) -> Brood:
    counts = np.repeat(np.sort(families["count"].fill_null(0).to_numpy()), _SAMPLES)
    samples = [round(float(part), 2) for part in counts.reshape(_SAMPLES, -1).mean(axis=1)]
    graded = families.drop_nulls(["wrong", "success"])
    wrong, solved = graded["wrong"].to_numpy(), graded["success"].to_numpy()
    brood = Brood(role, samples, families.height, 1.0, False, None)
    if min(np.count_nonzero(wrong), np.count_nonzero(wrong == 0)) < ENOUGH:
        return brood
    sound, flawed = solved[wrong == 0], solved[wrong > 0]
    gap = probit(sound.mean(), len(sound)) - probit(flawed.mean(), len(flawed))
    accuracy = 1 - float(np.average(wrong, weights=graded["count"].to_numpy()))
    # Simulated siblings err independently, so all of them are right less often than real ones.
    is_reachable = np.mean(accuracy ** np.array(samples)) > solved.mean()
    hurts = round(float(np.clip(gap / wrong[wrong > 0].mean(), 0, _MOST_HARM)), 2)
    return replace(
        brood, accuracy=accuracy, needs_all=bool(is_reachable and not flawed.any()), hurts=hurts
    )


def with_right_children(logged: Value, spawned: list[Brood]) -> Value:
    """The accuracy that gives the logged rate once the children's errors have done their harm."""
    generator, harm = np.random.default_rng(0), np.zeros(_PARENTS)
    for brood in spawned:
        counts = (np.resize(brood.counts, _PARENTS) + generator.random(_PARENTS)).astype(int)
        wrong: Floats = generator.binomial(counts, 1 - brood.accuracy) / counts.clip(1)
        harm += np.where(wrong > 0, np.inf, 0) if brood.needs_all else (brood.hurts or 0) * wrong

    def raised(rate: float) -> float:
        def excess(threshold: float) -> float:
            return float(ndtr(threshold - harm).mean() - rate)

        if not 0 < rate < 1 or excess(5.0) <= 0:
            return float(rate > 0)
        return float(ndtr(brentq(excess, ndtri(rate) - 1, 5.0)))

    if logged.between or not harm.any():
        return logged
    ends = logged.range and (raised(logged.range[0]), raised(logged.range[1]))
    return replace(logged, value=raised(logged.value), range=ends)
