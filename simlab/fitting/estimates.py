"""Everything that one log measures."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from simlab.fitting.amounts import Amount, AmountFit
from simlab.fitting.attempts import Attempts, LoggedRoute
from simlab.fitting.children import broods, with_right_children
from simlab.fitting.coverage import Coverage, coverages
from simlab.fitting.jackknife import Jackknife, ratio
from simlab.fitting.outcomes import Outcomes
from simlab.fitting.values import Value, rate_value


@dataclass(frozen=True)
class RouteEstimate:
    route: LoggedRoute
    accuracies: list[Value]  # By class.
    amounts: dict[str, Amount]
    coverage: Coverage | None  # None for an effort that was never logged.
    is_unmatched: bool


class Estimates:
    def __init__(self, attempts: Attempts, is_assigned: bool) -> None:
        self.attempts = attempts
        jackknife = Jackknife(attempts)
        covered = coverages(attempts, jackknife, is_assigned)
        self.outcomes = Outcomes(attempts, jackknife, covered)
        self.broods = broods(attempts) if attempts.is_role.any() else {}
        fits = {
            name: AmountFit(name, attempts, jackknife, self.outcomes) for name in attempts.totals
        }
        self.routes = [
            RouteEstimate(
                route,
                [
                    with_right_children(value, self.broods[name]) if name in self.broods else value
                    for name, value in zip(attempts.classes, accuracies, strict=True)
                ],
                {name: amount for name, fit in fits.items() if (amount := fit.of_route(coverage))},
                coverage,
                not is_assigned and _is_unmatched(attempts, coverage),
            )
            for route, accuracies, coverage in zip(
                attempts.routes, self.outcomes.accuracies, covered, strict=True
            )
        ]
        self.size_correlation = next((fit.size_correlation() for fit in fits.values()), None)
        tasks = np.flatnonzero(~attempts.is_role[attempts.class_of_task])
        counts = jackknife.of_tasks(
            tasks, None, attempts.class_of_task[tasks], len(attempts.classes)
        )
        self.tasks = len(tasks)
        self.shares = [
            rate_value(ratio(count, counts.sum(axis=1)), self.tasks, jackknife)
            for count in counts.T
        ]
        self.retries = int(np.count_nonzero(~attempts.is_first))
        self.usual_attempts = _usual_attempts(attempts.rows) if self.retries else 1


def _is_unmatched(attempts: Attempts, coverage: Coverage) -> bool:
    """A route that only ever served children is not at a loss for lacking root tasks."""
    is_served = coverage.met[0] > 0
    is_relevant = np.where(attempts.is_role, is_served, is_served[~attempts.is_role].any())
    return bool(coverage.unknown[is_relevant].any())


def _usual_attempts(rows: pl.DataFrame) -> int:
    """After how many a run that stayed on one route was most often given up."""
    runs = (
        rows.filter(~pl.col("is_child"))
        .group_by("run")
        .agg(pl.len(), pl.col("success").last(), routes=pl.struct("model", "effort").n_unique())
        .filter(routes=1)
    )
    given_up = Counter(runs.filter(success=False)["len"].to_list())
    lengths = given_up or Counter([max(runs["len"].to_list(), default=1)])
    return int(max(lengths, key=lambda length: (lengths[length], length)))
