"""How wrong a fitted value could be, by the fit's own 95% interval."""

import math
from statistics import NormalDist

from simlab.analysis.intervals import ALPHA, Bounds, critical_value
from simlab.scenario.errors import KeyPath
from simlab.scenario.fit_errors import FitErrors
from simlab.study.scales import SHARE, Scale


def fitted_level(fit: FitErrors, path: KeyPath, value: float, scale: Scale) -> Bounds | None:
    """None where the fit states no error."""
    error = fit.errors.get(path)
    if error is not None and error.ends is not None:
        ends = [value, *map(scale.parse, error.ends)]
        return min(ends), max(ends)
    if error is None or scale is not SHARE or not 0 < value < 1:
        return None
    normal, reach = NormalDist(), _reach(error.terms)
    return normal.cdf(normal.inv_cdf(value) - reach), normal.cdf(normal.inv_cdf(value) + reach)


def fitted_factors(fit: FitErrors, path: KeyPath) -> Bounds | None:
    """Of an amount, or of its mean or median: the widest, if each class has its own."""
    places = (path, (*path, "mean"), (*path, "median"))
    reaches = [
        _reach(error.terms)
        for at, error in fit.errors.items()
        if error.ends is None and (at in places or at[:-1] in places[1:])
    ]
    return (math.exp(-max(reaches)), math.exp(max(reaches))) if any(reaches) else None


def _reach(terms: list[float]) -> float:
    return critical_value(ALPHA) * math.hypot(*terms)
