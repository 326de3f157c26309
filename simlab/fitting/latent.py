"""The correlations, and what can only be measured through them, by penalised likelihood."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr, ndtri

from simlab.analysis.intervals import Floats
from simlab.fitting.attempts import Attempts, Indices, Mask
from simlab.fitting.evidence import Evidence, Terms, density
from simlab.fitting.jackknife import Jackknife
from simlab.fitting.values import Value
from simlab.scenario.schema.correlation import CorrelationSpec

# Priors on the probit scale, as mean and spread. They decide what a log can't.
_USUAL = CorrelationSpec()
_TASK_PRIOR = (ndtri(_USUAL.task), 0.8)
_REST_PRIOR = (ndtri(_USUAL.model_of_rest), 0.8)
_OWN_TASK_SPREAD = 0.3
_THRESHOLD_PRIOR = (0.5, 1.5)
_FEEDBACK_PRIOR = (-0.5, 1.0)
_FEEDBACK_EVIDENCE = 3.0  # In log likelihood. Retries are taken as fresh tries unless it shows.
_SHARE_BOUND = 2.4  # Closer to 1, the likelihood is too steep for its grid.

_TASK, _REST, _FEEDBACK, _OWN = 0, 1, 2, 3


@dataclass(frozen=True)
class Latent:
    """Its arrays follow the parameters: three shared, one a model, then one a cell."""

    point: Floats
    deviations: Floats
    models: int
    has_feedback: bool

    def task(self, size: int, model: int | None = None) -> Value:
        return self._value([_TASK] if model is None else [_TASK, _OWN + model], size)

    def model_of_rest(self, size: int) -> Value:
        return self._value([_REST], size)

    def feedback(self, size: int) -> Value:
        return self._value([_FEEDBACK], size)

    def accuracy(self, cell: int, size: int) -> Value:
        return self._value([_OWN + self.models + cell], size)

    def _value(self, terms: list[int], size: int) -> Value:
        share = float(ndtr(self.point[terms].sum()))
        return Value(share, size, True, self.deviations[:, terms].sum(axis=1))


class LatentFit:
    """`thresholds`, by replicate and cell, are those measured directly. The others are NaN."""

    def __init__(
        self, attempts: Attempts, evidence: Evidence | None, thresholds: Floats, has_own_task: Mask
    ) -> None:
        models = len(attempts.models)
        self._evidence = evidence
        self._thresholds = thresholds
        self._cells = slice(_OWN + models, None)
        priors = [_TASK_PRIOR, _REST_PRIOR, _FEEDBACK_PRIOR]
        priors += [(0.0, _OWN_TASK_SPREAD)] * models + [_THRESHOLD_PRIOR] * attempts.cell_count
        self._centre, self._spread = np.array(priors).T
        is_open = np.isnan(thresholds[0])
        is_seen = np.isin(np.arange(attempts.cell_count), evidence.cell if evidence else [])
        self._is_free = np.concatenate([[True, True, False], has_own_task, is_open & is_seen])
        self._point = self._centre.copy()
        self._point[self._cells] = np.where(is_open, self._centre[self._cells], thresholds[0])

    def solve(self, jackknife: Jackknife) -> Latent:
        """Leaves the evidence weighed at the solution."""
        if self._evidence is not None:
            plain_loss = self._minimise()
            plain = self._point.copy()
            if self._evidence.is_later.any():
                self._is_free[_FEEDBACK] = True
                if self._minimise() > plain_loss - _FEEDBACK_EVIDENCE:
                    self._is_free[_FEEDBACK], self._point = False, plain
        models = self._cells.start - _OWN
        return Latent(self._point, self._deviations(jackknife), models, self._is_free[_FEEDBACK])

    def _minimise(self) -> float:
        free = self._is_free

        def loss(values: Floats) -> tuple[float, Floats]:
            self._point[free] = values
            value, gradient = self._misfit(self._point)
            strain = (values - self._centre[free]) / self._spread[free]
            return value + strain @ strain / 2, gradient[free] + strain / self._spread[free]

        reach = np.where(np.arange(len(free)) < self._cells.start, _SHARE_BOUND, 6.0)[free]
        found = minimize(
            loss, self._point[free], jac=True, bounds=list(zip(-reach, reach, strict=True))
        )
        self._point[free] = found.x
        return float(found.fun)

    def _misfit(self, point: Floats) -> tuple[float, Floats]:
        """The negative log likelihood, and its gradient."""
        if self._evidence is None:
            return 0.0, np.zeros_like(point)
        evidence = self._evidence
        task, rest, feedback, first = self._shares(point)
        later = ndtri(np.minimum(1 - (1 - feedback) * ndtr(-first), 1 - 1e-12))
        shares = [task, rest * (1 - task), (1 - rest) * (1 - task)]
        self._terms = Terms(np.where(feedback > 0, later, first), *np.sqrt(shares))
        return -evidence.weigh(self._terms), -self._score(point, evidence.pattern)

    def _shares(self, point: Floats) -> tuple[Floats, float, Floats, Floats]:
        assert self._evidence is not None
        evidence = self._evidence
        return (
            ndtr(point[_TASK] + point[_OWN + evidence.model]),
            ndtr(point[_REST]),
            ndtr(point[_FEEDBACK]) * (evidence.is_later & self._is_free[_FEEDBACK]),
            point[self._cells][evidence.cell],
        )

    def _score(self, point: Floats, patterns: Indices) -> Floats:
        """The evidence's gradient, carried to the parameters by the chain rule."""
        assert self._evidence is not None
        evidence, terms, by = self._evidence, self._terms, self._evidence.gradient(patterns)
        task, rest, feedback, first = self._shares(point)
        by_model, by_attempt = by.model / (2 * terms.model), by.attempt / (2 * terms.attempt)
        by_task = by.task / (2 * terms.task) - rest * by_model - (1 - rest) * by_attempt
        by_task *= density(point[_TASK] + point[_OWN + evidence.model])
        by_rate = by.threshold / density(terms.threshold)
        shared = [
            by_task.sum(),
            (by_model - by_attempt) @ (1 - task) * density(point[_REST]),
            by_rate @ (ndtr(-first) * (feedback > 0)) * density(point[_FEEDBACK]),
        ]
        own = np.bincount(evidence.model, by_task, self._cells.start - _OWN)
        by_cell = by_rate * (1 - feedback) * density(first)
        cells = np.bincount(evidence.cell, by_cell, len(point) - self._cells.start)
        return np.concatenate([shared, own, cells])

    def _deviations(self, jackknife: Jackknife) -> Floats:
        """One Newton step for each replicate, then one for a shift of each prior by its spread."""
        point, free, step = self._point, np.flatnonzero(self._is_free), 1e-4
        moved = [self._misfit(point + step * (np.arange(len(point)) == at))[1] for at in free]
        curvature = (np.array(moved) - self._misfit(point)[1]) / step
        pulls = np.zeros((jackknife.groups + 1, len(free)))
        if (evidence := self._evidence) is not None:
            groups = jackknife.group_of_task[evidence.tasks]
            for group in np.unique(groups):
                pulls[group + 1] = -self._score(point, evidence.pattern[groups == group])[free]
        shifts = jackknife.deviations(self._thresholds)
        of_data = jackknife.deviations(pulls) - shifts @ curvature[:, self._cells].T
        strengths, axes = np.linalg.eigh((curvature[:, free] + curvature[:, free].T) / 2)
        precision = (axes * strengths.clip(0)) @ axes.T + np.diag(self._spread[free] ** -2)
        deviations = np.zeros((jackknife.groups + len(free), len(point)))
        sources = np.vstack([of_data, np.diag(1 / self._spread[free])])
        deviations[:, free] = np.linalg.solve(precision, sources.T).T
        return deviations
