"""A setting of a fitted profile, with where it comes from and how far it may be off."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri

from simlab.analysis.intervals import Floats
from simlab.fitting.jackknife import Jackknife

ENOUGH = 10  # Observations below which a tie between two things is assumed, not measured.


@dataclass(frozen=True)
class Value:
    """Errors are on the probit scale for a probability, and else on the log scale."""

    value: float
    size: int = 0
    """Of the sample; 0 if it is assumed."""
    is_probability: bool = False
    deviations: Floats = field(default_factory=lambda: np.zeros(0))
    """By source of error. Sources are shared by all the values of a fit."""
    own_error: float = 0.0
    range: tuple[float, float] | None = None
    """In place of errors, where the log only bounds it."""
    between: tuple[float, float] | None = None
    """In place of the value, where it is a guess."""


def probit(rate: Floats, size: Floats | float) -> Floats:
    """None or all of a sample is taken as a quarter of an observation short of that."""
    least = 0.25 / np.maximum(size, 1.0)
    return np.asarray(ndtri(np.clip(rate, least, 1 - least)))


def log_of(amounts: Floats) -> Floats:
    return np.log(np.where(amounts > 0, amounts, np.nan))


def rate_value(rates: Floats, size: float, jackknife: Jackknife) -> Value:
    least = 0.25 / size
    is_extreme = not least < rates[0] < 1 - least
    return Value(
        value=float(np.clip(rates[0], least, 1 - least)),
        size=int(size),
        is_probability=True,
        deviations=jackknife.deviations(probit(rates, size)),
        own_error=0.5 if is_extreme else 0.0,  # Such a sample has no spread to go by.
    )


def amount_value(amounts: Floats, size: float, jackknife: Jackknife, own: float = 0.0) -> Value:
    return Value(float(amounts[0]), int(size), False, jackknife.deviations(log_of(amounts)), own)
