"""Compare two groups of logged runs, as far as the way tasks reached them allows."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from simlab.analysis import intervals
from simlab.analysis.compare import Comparison, compare_all
from simlab.analysis.intervals import ALPHA, Estimate, Floats, Whole
from simlab.logs.sample import LoggedSample, arrays
from simlab.report.formats import plural

Basis = Literal["paired", "random", "class", "none"]

_ENOUGH_IN_COMMON = 20
_NO_COINCIDENCE = 0.001


@dataclass(frozen=True)
class Pair:
    comparison: Comparison
    basis: Basis
    tasks: int
    """That the comparison rests on."""
    obstacle: str | None = None
    """Why there is no basis."""
    unmeasured: tuple[str, ...] = ()
    """Of success_rate and cost_per_run, on either side."""

    @property
    def names(self) -> tuple[str, str]:
        return self.comparison.policy, self.comparison.against

    @property
    def is_judged(self) -> bool:
        return self.basis != "none" and not self.unmeasured


class Group:
    """The runs that a comparison can use: those with an outcome, if any has one."""

    def __init__(self, name: str, runs: pl.DataFrame) -> None:
        graded = runs.drop_nulls("verified") if runs["verified"].count() else runs
        self.name = name
        self.columns = arrays(graded)
        self.task_of: Whole = graded["task"].to_numpy()
        self.class_of: Whole = graded["class"].to_numpy()
        self.tasks, firsts = np.unique(self.task_of, return_index=True)
        self.task_classes = self.class_of[firsts]

    def part(self, kept: np.ndarray) -> dict[str, Floats]:
        return {name: values[kept] for name, values in self.columns.items()}


class _Unpaired(LoggedSample):
    """Its units are both groups' tasks, so Student's t would count too many of them."""

    def errors(self, name: str) -> tuple[float, Floats]:
        value, errors = super().errors(name)
        own = self._tasks_with(np.ones(len(self._unit_of), bool))
        free = own - len(self._shares)
        stretch = intervals.critical_value(ALPHA, free + 1) * np.sqrt(own / free)
        counted = intervals.critical_value(ALPHA, self.units) * np.sqrt(
            self.units / (self.units - 1)
        )
        return value, errors * stretch / counted


def compare(one: Group, other: Group, assignment: str | None, margin: float, among: int) -> Pair:
    """`among` is how many pairs are compared in all."""
    groups = (one, other)
    common = np.intersect1d(one.tasks, other.tasks, assume_unique=True)
    is_most = 2 * len(common) >= min(len(one.tasks), len(other.tasks))
    selected = next((group for group in groups if _failed_all(group, common)), None)
    basis: Basis
    if selected is not None:
        reason = f"{selected.name} failed every task that they share, as if those were handed on"
        return _without_basis(groups, reason)
    if is_most or (assignment is None and len(common) >= _ENOUGH_IN_COMMON):
        basis, samples = "paired", [_on_tasks(group, common) for group in groups]
    elif assignment is None:
        shared = f"only {plural(len(common), 'task')}" if len(common) else "no task"
        return _without_basis(groups, f"they share {shared}, so one may have had the easier ones")
    else:
        basis = "class" if assignment == "class" else "random"
        samples = _unpaired(groups, basis == "class")
        if not samples:
            where = " in any one class" if basis == "class" else ""
            return _without_basis(groups, f"they don't both have two tasks{where}")
    named = {group.name: sample for group, sample in zip(groups, samples, strict=True)}
    (comparison,) = compare_all(named, margin, among)
    unmeasured = tuple(
        metric
        for metric in ("success_rate", "cost_per_run")
        if any(np.isnan(sample.errors(metric)[0]) for sample in samples)
    )
    if unmeasured:  # That is not the same as never succeeding.
        comparison = replace(comparison, verdict="inconclusive", cost_direction="unknown")
    return Pair(comparison, basis, samples[0].units, unmeasured=unmeasured)


def _failed_all(group: Group, common: Whole) -> bool:
    """Far beyond chance, going by its other tasks."""
    is_common = np.isin(group.task_of, common)
    passed = group.columns["verified"] == 1
    if is_common.all() or passed[is_common].any():
        return False
    return bool((1 - passed.mean()) ** len(common) < _NO_COINCIDENCE)


def _without_basis(groups: tuple[Group, Group], obstacle: str) -> Pair:
    """With no figures, since a difference between unlike tasks would mislead."""
    one, other, blank = groups[0].name, groups[1].name, Estimate()
    comparison = Comparison(
        one, other, "inconclusive", "unknown", "unknown", blank, blank, blank, blank, True
    )
    return Pair(comparison, "none", 0, obstacle)


def _on_tasks(group: Group, tasks: Whole) -> LoggedSample:
    """Each task weighs the same in both groups, however often either ran it."""
    kept = np.isin(group.task_of, tasks)
    units = np.searchsorted(tasks, group.task_of[kept])
    return LoggedSample(group.part(kept), units, len(tasks), weights=1 / np.bincount(units)[units])


def _unpaired(groups: tuple[Group, Group], by_class: bool) -> list[LoggedSample]:
    """Both are weighted to the same mix of the classes that both have."""
    classes = 1 + max(int(group.class_of.max()) for group in groups) if by_class else 1
    counts = np.array([np.bincount(g.task_classes * by_class, minlength=classes) for g in groups])
    shared = np.flatnonzero((counts >= 2).all(axis=0))
    if not len(shared):
        return []
    shares = counts[:, shared].sum(axis=0) / counts[:, shared].sum()
    kept = [np.isin(group.class_of * by_class, shared) for group in groups]
    tasks = np.union1d(*(group.task_of[at] for group, at in zip(groups, kept, strict=True)))
    return [
        _Unpaired(
            group.part(at),
            np.searchsorted(tasks, group.task_of[at]),
            len(tasks),
            strata=np.searchsorted(shared, group.class_of[at] * by_class),
            shares=shares,
        )
        for group, at in zip(groups, kept, strict=True)
    ]
