"""Joint errors, boiled down to a few draws that the settings share."""

import numpy as np
from scipy.linalg import eigh

from simlab.analysis.intervals import Floats
from simlab.fitting.values import Value

_SHARED_DRAWS = 5
_ROUNDS = 40
_MANY_SETTINGS = 300


def error_terms(values: list[Value]) -> Floats:
    """For each value, the error of its own, then its part in each shared draw.

    By principal-axis factoring, which keeps the error of a difference between two settings.
    """
    deviations = np.zeros((len(values), max(len(value.deviations) for value in values)))
    for row, value in zip(deviations, values, strict=True):
        row[: len(value.deviations)] = value.deviations
    errors = np.hypot(np.linalg.norm(deviations, axis=1), [value.own_error for value in values])
    scaled = deviations / errors[:, None]
    correlation, count = scaled @ scaled.T, min(_SHARED_DRAWS, len(values))
    for _ in range(_ROUNDS if len(values) < _MANY_SETTINGS else 2):
        strengths, axes = eigh(correlation, subset_by_index=(len(values) - count, len(values) - 1))
        shared = (axes * np.sqrt(strengths.clip(0)))[:, ::-1]
        shared /= np.linalg.norm(shared, axis=1, keepdims=True).clip(1)
        np.fill_diagonal(correlation, (shared**2).sum(axis=1))
    shared *= np.where(shared.sum(axis=0) < 0, -1, 1)
    own = np.sqrt((1 - (shared**2).sum(axis=1)).clip(0))
    return np.asarray(np.column_stack([own, shared]) * errors[:, None])
