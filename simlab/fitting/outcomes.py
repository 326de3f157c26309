"""Accuracies, correlations and the check's errors."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from simlab.analysis.intervals import Floats
from simlab.fitting.attempts import Attempts, Indices, Mask
from simlab.fitting.audit import audit
from simlab.fitting.coverage import Coverage
from simlab.fitting.evidence import Evidence
from simlab.fitting.jackknife import Jackknife
from simlab.fitting.latent import LatentFit
from simlab.fitting.values import ENOUGH, Value, probit, rate_value

_SAMPLE_ROWS = 40_000  # Ties between things are measured on about so many; means on all.
_UNGRADED = Value(0.7, is_probability=True, between=(0.5, 0.9))
_ANY_RATE = (0.01, 0.99)


class Outcomes:
    def __init__(self, attempts: Attempts, jackknife: Jackknife, coverages: list[Coverage]) -> None:
        self._attempts = attempts
        self._jackknife = jackknife
        self.audit = audit(attempts, jackknife)
        self.is_sampled = _sample(attempts)
        self._is_graded = ~np.isnan(attempts.passed)
        self._sizes = np.bincount(attempts.cell[self._is_graded], minlength=attempts.cell_count)
        self._after_failures = np.concatenate([each.after_failures for each in coverages])
        rates, self._first_sizes = self._first_attempt_rates(coverages)
        thresholds = probit(rates, self._first_sizes.clip(ENOUGH))
        thresholds[:, self._after_failures] = np.nan

        rows = np.flatnonzero(self._is_graded & self.is_sampled)
        errors = (self.audit.false_accept[0], self.audit.false_reject[0])
        evidence = Evidence(attempts, rows, errors) if len(rows) else None
        self.shared_tasks, self.repeated_tasks = self._overlaps(rows)
        # Only among three models can one be told to stand apart.
        is_compared = self.shared_tasks >= ENOUGH
        self.has_own_task = is_compared & (is_compared.sum() >= 3)
        self.latent = LatentFit(attempts, evidence, thresholds, self.has_own_task).solve(jackknife)
        self.hardness = np.zeros(len(attempts.task))
        self.hardness_variance = np.ones(len(attempts.task))
        if evidence is not None:
            self.hardness[rows], self.hardness_variance[rows] = evidence.hardness()
        self.accuracies = [
            self._accuracies(route, coverage, rates) for route, coverage in enumerate(coverages)
        ]

    def _first_attempt_rates(self, coverages: list[Coverage]) -> tuple[Floats, Floats]:
        attempts = self._attempts
        means = [each.mean(attempts.passed, self._jackknife, probit, ndtr) for each in coverages]
        passed = np.hstack([mean for mean, _ in means])
        is_checked = np.tile(~attempts.is_role, len(coverages))
        rates = np.where(is_checked, self.audit.accuracy(passed.T).T, passed)
        return rates, np.concatenate([sizes for _, sizes in means])

    def _overlaps(self, rows: Indices) -> tuple[Indices, int]:
        """By model, tasks that another model met too; and tasks that one model met twice."""
        attempts, models = self._attempts, len(self._attempts.models)
        pair = attempts.task[rows] * models + attempts.model_of_route[attempts.route[rows]]
        tried, tries = np.unique(pair, return_counts=True)
        repeated = len(np.unique(tried[tries > 1] // models))
        # Where a route only ever follows failures, its accuracy and the correlation are one.
        pairs = np.unique(pair[~self._after_failures[attempts.cell[rows]]])
        is_shared = np.bincount(pairs // models)[pairs // models] > 1
        return np.bincount(pairs[is_shared] % models, minlength=models), repeated

    def _accuracies(self, route: int, coverage: Coverage, rates: Floats) -> list[Value]:
        """By class."""
        cells = range(self._attempts.cell_count)[self._attempts.cells_of(route)]
        known: dict[int, Value] = {}
        for cell, unknown in zip(cells, coverage.unknown, strict=True):
            if self._after_failures[cell] and self._sizes[cell]:
                known[cell] = self.latent.accuracy(cell, int(self._sizes[cell]))
            elif not np.isnan(rates[0, cell]):
                size = self._first_sizes[cell]
                value = rate_value(rates[:, cell], size or ENOUGH, self._jackknife)
                known[cell] = _bounded(replace(value, size=int(size)), unknown)
        if not known:
            return [_UNGRADED] * len(cells)
        sizes = [value.size + 1 for value in known.values()]
        overall = np.average([value.value for value in known.values()], weights=sizes)
        unmet = Value(float(overall), is_probability=True, range=_ANY_RATE)
        return [known.get(cell, unmet) for cell in cells]


def _bounded(rate: Value, unknown: float) -> Value:
    """On the tasks that it never met, it may solve all or none."""
    if not unknown:
        return rate
    noise = 2 * math.sqrt(rate.value * (1 - rate.value) / max(rate.size, 1))
    low, high = max(0.0, rate.value - noise), min(1.0, rate.value + noise)
    return replace(rate, range=(low * (1 - unknown), high * (1 - unknown) + unknown))


def _sample(attempts: Attempts) -> Mask:
    """Rows of whole tasks. Tasks that were run twice are drawn apart, as they may be few."""
    is_repeated = np.bincount(attempts.task[attempts.is_first], minlength=attempts.task_count) > 1
    rows = np.bincount(is_repeated[attempts.task], minlength=2).clip(1)
    chance = (_SAMPLE_ROWS / rows)[is_repeated.astype(int)]
    is_drawn: Mask = np.random.default_rng(1).random(attempts.task_count) < chance
    return is_drawn[attempts.task] & ~attempts.is_copy
