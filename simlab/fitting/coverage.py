"""Which tasks each route met, and what that lets one say of the others."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from simlab.analysis.intervals import Floats
from simlab.fitting.attempts import Attempts, Indices, Mask
from simlab.fitting.jackknife import Jackknife, ratio
from simlab.fitting.values import ENOUGH

_NEGLIGIBLE = 0.02

Transform = Callable[[Floats, Floats], Floats]  # Of means, and the sizes of their samples.


@dataclass(frozen=True)
class Link:
    """Another route met some of this one's tasks, and some that this one didn't."""

    own_common: Indices
    their_common: Indices
    their_others: Indices
    other_tasks: Floats  # By replicate and class.


@dataclass
class Coverage:
    """Of one route. Arrays are by class."""

    first: Indices
    later: Indices
    met: Floats  # Tasks, by replicate too.
    after_failures: Mask  # It only met tasks on which an attempt had failed.
    unknown: Floats  # The share of the tasks that nothing speaks for.
    links: list[Link] = field(default_factory=list)

    def mean(
        self, values: Floats, jackknife: Jackknife, scale: Transform, back: Callable[..., Floats]
    ) -> tuple[Floats, Floats]:
        """Of first attempts, by replicate and class, and its sample sizes.

        On tasks that only another route met, the two are taken to differ, on `scale`, as they do
        on their common tasks.
        """
        sums, sizes = jackknife.by_class(self.first, values)
        if not self.links:
            return ratio(sums, sizes), sizes[0]

        def scaled(rows: Indices, pooled: bool) -> Floats:
            total, size = jackknife.by_class(rows, values)
            if pooled:
                total, size = total.sum(axis=1, keepdims=True), size.sum(axis=1, keepdims=True)
            return scale(ratio(total, size), size)

        means, weights = [ratio(sums, sizes)], [self.met]
        for link in self.links:
            gap = scaled(link.own_common, True) - scaled(link.their_common, True)
            means.append(back(scaled(link.their_others, False) + gap))
            weights.append(link.other_tasks)
        known = np.where(np.isnan(np.array(means)), 0.0, weights)
        return ratio((np.nan_to_num(means) * known).sum(axis=0), known.sum(axis=0)), sizes[0]


def coverages(attempts: Attempts, jackknife: Jackknife, is_assigned: bool) -> list[Coverage]:
    """`is_assigned`: within a class, nothing about a task decided which route it got."""
    firsts = attempts.rows_by_route(attempts.is_first)
    laters = attempts.rows_by_route(~attempts.is_first)
    tasks_of = [np.unique(attempts.task[rows]) for rows in firsts]
    starts = np.cumsum([0, *map(len, tasks_of)])
    meets = csr_array((np.ones(starts[-1]), np.concatenate(tasks_of), starts))
    common = (meets @ meets.T).toarray()
    classes = len(attempts.classes)
    tasks = np.bincount(attempts.class_of_task, minlength=classes)

    def count(some: Indices) -> Floats:
        return jackknife.of_tasks(some, None, attempts.class_of_task[some], classes)

    found = []
    for route, (first, later) in enumerate(zip(firsts, laters, strict=True)):
        met = count(tasks_of[route])
        retries = np.bincount(attempts.task_class[later], minlength=classes)
        after_failures = (met[0] < ENOUGH) & (retries > met[0]) & (met[0] < tasks)
        unknown = np.where(after_failures | (is_assigned & (met[0] > 0)), 0.0, 1 - met[0] / tasks)
        coverage = Coverage(first, later, met, after_failures, unknown)
        is_own = np.zeros(attempts.task_count, bool)
        is_own[tasks_of[route]] = True
        is_open = ~is_own & (unknown > _NEGLIGIBLE)[attempts.class_of_task]
        for other in np.argsort(-common[route], kind="stable"):
            others = tasks_of[other][is_open[tasks_of[other]]]
            if common[route, other] < ENOUGH or not len(others):
                continue
            theirs, their_tasks = firsts[other], attempts.task[firsts[other]]
            link = Link(
                first[np.isin(attempts.task[first], tasks_of[other], kind="table")],
                theirs[is_own[their_tasks]],
                theirs[is_open[their_tasks]],
                count(others),
            )
            if _is_escalation(attempts, link):
                coverage.after_failures = after_failures | (met[0] > 0)
                coverage.unknown, coverage.links = 1.0 * ~coverage.after_failures, []
                break
            coverage.links.append(link)
            coverage.unknown = coverage.unknown - link.other_tasks[0] / tasks
            is_open[others] = False
        coverage.unknown = np.where(coverage.unknown > _NEGLIGIBLE, coverage.unknown, 0.0)
        found.append(coverage)
    return found


def _is_escalation(attempts: Attempts, link: Link) -> bool:
    """A log may hold a cascade without numbering its attempts."""
    common, others = attempts.passed[link.their_common], attempts.passed[link.their_others]
    return bool((common == 0).all() and (others == 1).mean() > 0.5)
