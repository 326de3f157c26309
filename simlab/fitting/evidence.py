"""The likelihood of a log's outcomes, over the lasting draws of each task and model."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from simlab.analysis.intervals import Floats
from simlab.fitting.attempts import Attempts, Indices


def density(deviations: Floats) -> Floats:
    """Of the standard normal. `scipy.stats` takes a second to import."""
    return np.asarray(np.exp(-(deviations**2) / 2) / np.sqrt(2 * np.pi))


def _normal_grid(reach: float, points: int) -> tuple[Floats, Floats]:
    """Evenly spaced, since a task that many models met has a narrow posterior."""
    nodes = np.linspace(-reach, reach, points)
    return nodes, density(nodes) / density(nodes).sum()


_TASK, _TASK_WEIGHTS = _normal_grid(4.5, 61)
_MODEL, _MODEL_WEIGHTS = _normal_grid(4.0, 25)


@dataclass(frozen=True)
class Terms:
    """Of the formula for a right answer, or derivatives by them. One entry a kind of attempt."""

    threshold: Floats
    task: Floats
    model: Floats
    attempt: Floats


class Evidence:
    """Equal things are worked out once: kinds of attempt, a model's record on a task, and a task's
    pattern of records.

    An attempt that exists only because another failed needs no correction. That failure is part of
    the same pattern, so the likelihood is conditioned on it.
    """

    def __init__(self, attempts: Attempts, rows: Indices, errors: tuple[float, float]) -> None:
        """`errors` are the check's false accepts and false rejects."""
        is_sure = attempts.is_child[rows] | ~np.isnan(attempts.correct[rows])
        seen = np.where(np.isnan(attempts.correct), attempts.passed, attempts.correct)[rows]
        code = ((attempts.cell[rows] * 2 + ~attempts.is_first[rows]) * 2 + is_sure) * 2 + (seen > 0)
        _, example, kind = np.unique(code, return_index=True, return_inverse=True)
        self.cell = attempts.cell[rows[example]]
        self.model = attempts.model_of_route[attempts.route[rows[example]]]
        self.is_later = ~attempts.is_first[rows[example]]
        passes = np.where(is_sure[example], [[0.0], [1.0]], [[errors[0]], [1 - errors[1]]])
        self._if_wrong, self._if_right = np.where(seen[example] > 0, passes, 1 - passes)

        models = len(attempts.models)
        pairs, pair = np.unique(
            attempts.task[rows] * models + self.model[kind], return_inverse=True
        )
        record, self._kinds = _distinct(pair, kind)
        self.tasks, task = np.unique(pairs // models, return_inverse=True)
        self.pattern, self._records = _distinct(task, record)
        self._record_of_row, self._pattern_of_row = record[pair], self.pattern[task[pair]]
        self._kind_of_record = self._kinds.indices[self._kinds.indptr[:-1]]

    def weigh(self, terms: Terms) -> float:
        """The log likelihood. The other methods then speak of these terms."""
        self._terms = terms
        lasting = terms.task[:, None, None] * _TASK[:, None] + terms.model[:, None, None] * _MODEL
        self._margin = (terms.threshold[:, None, None] - lasting) / terms.attempt[:, None, None]
        gain = (self._if_right - self._if_wrong)[:, None, None]
        floor = np.minimum(self._if_right, self._if_wrong)[:, None, None]
        chance = floor + abs(gain) * ndtr(np.sign(gain) * self._margin) + 1e-200
        self._slope = gain * density(self._margin) / chance
        logs = self._kinds @ np.log(chance).reshape(len(chance), -1)
        of_record, self._given_task = _integrate(
            logs.reshape(-1, *chance.shape[1:]), _MODEL_WEIGHTS
        )
        of_pattern, self._posterior = _integrate(self._records @ of_record, _TASK_WEIGHTS)
        return float(of_pattern[self.pattern].sum())

    def gradient(self, patterns: Indices) -> Terms:
        """Of the log likelihood of tasks with these patterns."""
        counts = np.bincount(patterns, minlength=len(self._posterior))
        of_record = self._records.T @ (self._posterior * counts[:, None])
        weights = (of_record[:, :, None] * self._given_task).reshape(len(of_record), -1)
        pull = (self._kinds.T @ weights).reshape(self._slope.shape) * self._slope
        by_task, attempt = pull.sum(axis=2), self._terms.attempt
        return Terms(
            threshold=by_task.sum(axis=1) / attempt,
            task=-(by_task @ _TASK) / attempt,
            model=-(pull.sum(axis=1) @ _MODEL) / attempt,
            attempt=-np.einsum("kqu,kqu->k", pull, self._margin) / attempt,
        )

    def hardness(self) -> tuple[Floats, Floats]:
        """For each row: the mean and variance of its task's difficulty, as its model meets it."""
        task, model = (part[self._kind_of_record] for part in (self._terms.task, self._terms.model))
        grid = task[:, None, None] * _TASK[:, None] + model[:, None, None] * _MODEL
        grid /= np.hypot(task, model)[:, None, None]
        posterior = self._posterior[self._pattern_of_row]
        mean, square = (
            np.einsum("rq,rq->r", posterior, (self._given_task * x).sum(2)[self._record_of_row])
            for x in (grid, grid**2)
        )
        return mean, square - mean**2


def _distinct(owner: Indices, item: Indices) -> tuple[Indices, csr_array]:
    """Numbers the owners by their multisets of items, and counts the items of each number."""
    counts = csr_array((np.ones(len(owner)), (owner, item)))
    marks = np.random.default_rng(0).integers(2**63, size=counts.shape[1], dtype=np.uint64)
    digests = np.add.reduceat(
        marks[counts.indices] * counts.data.astype(np.uint64), counts.indptr[:-1]
    )
    _, example, number = np.unique(digests, return_index=True, return_inverse=True)
    return number, counts[example]


def _integrate(logs: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Over the last axis: the logarithm of the integral, and the posterior."""
    top = logs.max(axis=-1, keepdims=True)
    shares = np.exp(logs - top) * weights
    total = shares.sum(axis=-1, keepdims=True)
    return (top + np.log(total))[..., 0], shares / total
