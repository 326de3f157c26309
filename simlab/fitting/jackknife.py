"""Every estimate is made again without each group of tasks, which gives their joint errors."""

import numpy as np

from simlab.analysis.intervals import Floats
from simlab.fitting.attempts import Attempts, Indices

_MOST_GROUPS = 200


class Jackknife:
    """Along the first axis of a sum, the whole log comes first, then each replicate."""

    def __init__(self, attempts: Attempts) -> None:
        self.groups = min(attempts.task_count, _MOST_GROUPS)
        self.group_of_task = np.random.default_rng(0).permutation(attempts.task_count) % self.groups
        self._group_of_row = self.group_of_task[attempts.task]
        self._class_of_row = attempts.task_class
        self._classes = len(attempts.classes)

    def of_tasks(self, tasks: Indices, values: Floats | None, keys: Indices, count: int) -> Floats:
        """By replicate and key."""
        return self._replicated(self.group_of_task[tasks], values, keys, count)

    def by_class(self, rows: Indices, values: Floats) -> tuple[Floats, Floats]:
        """The sums and the counts of the rows' known values, by replicate and class."""
        rows = rows[~np.isnan(values[rows])]
        groups, classes = self._group_of_row[rows], self._class_of_row[rows]
        return (
            self._replicated(groups, values[rows], classes, self._classes),
            self._replicated(groups, None, classes, self._classes),
        )

    def total(self, rows: Indices, values: Floats | None = None) -> Floats:
        """By replicate. `values` has one entry for each of `rows`."""
        return self._replicated(self._group_of_row[rows], values, np.zeros_like(rows), 1)[:, 0]

    def deviations(self, replicates: Floats) -> Floats:
        """Their squares sum to the variance. A replicate that has no estimate adds nothing."""
        shifts = np.nan_to_num(replicates[1:] - replicates[0], nan=0.0, posinf=0.0, neginf=0.0)
        return np.asarray((shifts - shifts.mean(axis=0)) * np.sqrt(1 - 1 / self.groups))

    def _replicated(
        self, groups: Indices, values: Floats | None, keys: Indices, count: int
    ) -> Floats:
        sums = np.bincount(groups * count + keys, values, self.groups * count).reshape(-1, count)
        whole = sums.sum(axis=0, dtype=float)
        return np.vstack([whole, whole - sums])


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """NaN where there is nothing to divide by."""
    return numerator / np.where(denominator > 0, denominator, np.nan)
