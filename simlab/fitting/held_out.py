"""How well a fit on half the tasks predicts a second try on the other half."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np
import polars as pl

from simlab.engine.simulate import simulate
from simlab.fitting.attempts import Attempts, LoggedRoute
from simlab.fitting.estimates import Estimates
from simlab.fitting.profile import Profile
from simlab.fitting.writing import plain_settings
from simlab.scenario.scenario import load

_MOST_ROWS = 40_000
_MOST_PAIRS = 6
_LEAST_TASKS = 40
_SIMULATED_TASKS = 5000
_ROUTE = ["model", "effort"]
_PAIR = [*_ROUTE, "model_right", "effort_right"]


@dataclass(frozen=True)
class HeldOut:
    """Mean absolute errors in the success rate of trying one route and then another."""

    fit: float
    independence: float
    pairs: int


def held_out_error(attempts: Attempts, is_assigned: bool) -> HeldOut | None:
    """None if too few tasks were tried twice."""
    place = np.random.default_rng(2).random(attempts.task_count)[attempts.task]
    reach = min(1.0, _MOST_ROWS / len(place))
    # Only the outcomes matter, and without amounts an attempt is simulated as one call.
    rows = attempts.rows.with_columns(
        *(pl.lit(None, pl.Float64).alias(name) for name in attempts.totals), place=place / reach
    ).filter(~pl.col("is_child") & (pl.col("place") < 1) & pl.col("success").is_not_null())
    halves = [rows.filter((pl.col("place") < 0.5) == side) for side in (True, False)]
    errors = []
    for known, unseen in (halves, halves[::-1]):
        firsts = known.filter(attempt=1).group_by(_ROUTE).agg(pl.col("success").mean())
        rates = {LoggedRoute(model, effort): rate for model, effort, rate in firsts.rows()}
        truths = {pair: rate for pair, rate in _two_tries(unseen).items() if set(pair) <= {*rates}}
        pairs = list(truths)[:: max(1, len(truths) // _MOST_PAIRS)][:_MOST_PAIRS]
        if not pairs:
            return None
        for (one, other), rate in zip(pairs, _predicted(known, pairs, is_assigned), strict=True):
            independent = 1 - (1 - rates[one]) * (1 - rates[other])
            errors.append([abs(guess - truths[one, other]) for guess in (rate, independent)])
    fit, independence = map(fmean, zip(*errors, strict=True))
    return HeldOut(fit, independence, len(errors) // 2)


def _two_tries(rows: pl.DataFrame) -> dict[tuple[LoggedRoute, LoggedRoute], float]:
    """From separate runs on one task if there are any, and else from logged retries."""
    columns = ["task", "run", *_ROUTE, "success"]
    first = rows.filter(attempt=1).select(columns)
    few = rows.filter(attempt=1, is_copy=False).select(columns)
    few = few.filter(pl.int_range(pl.len()).over("task", *_ROUTE) < 4)
    met = few.join(few, on="task").filter(pl.col("run") != pl.col("run_right"))
    if met["task"].n_unique() < _LEAST_TASKS / 2:
        met = first.join(rows.filter(attempt=2).select(columns), on="run")
    failed = ~pl.col("success")
    rescues = met.group_by(_PAIR).agg(
        rescued=pl.col("success_right").filter(failed).mean(),
        failures=pl.col("task").filter(failed).n_unique(),
    )
    pairs = rescues.filter(pl.col("failures") >= _LEAST_TASKS / 4).join(
        first.group_by(_ROUTE).agg(pl.col("success").mean()), on=_ROUTE, nulls_equal=True
    )
    return {
        (LoggedRoute(*names[:2]), LoggedRoute(*names[2:])): rate + (1 - rate) * rescued
        for *names, rescued, rate in pairs.sort(_PAIR).select(*_PAIR, "rescued", "success").rows()
    }


def _predicted(
    rows: pl.DataFrame, pairs: list[tuple[LoggedRoute, LoggedRoute]], is_assigned: bool
) -> list[float]:
    data = plain_settings(Profile(Estimates(Attempts(rows), is_assigned), []).settings)
    data["policies"] = {
        str(number): {"route": {"ladder": [str(route) for route in pair]}}
        for number, pair in enumerate(pairs)
    }
    runs = simulate(load(data, tasks=_SIMULATED_TASKS), workers=1)
    return [float(columns["verified"].mean()) for columns in runs.policies.values()]
