"""Amounts that are constant or vary from call to call."""

import math
from typing import Final, final

from mypy_extensions import i64

_MOST_TOKENS: Final = 1e10  # Only a wild tail gets there. Sums of such counts still fit an `i64`.


def whole_tokens(amount: float) -> i64:
    return int(min(amount, _MOST_TOKENS) + 0.5)


@final
class Quantity:
    """A constant, a lognormal (`sigma` above 0), values to resample, or an exponential."""

    def __init__(
        self,
        median: float,
        sigma: float = 0.0,
        samples: list[float] | None = None,
        is_exponential: bool = False,
    ) -> None:
        self.median = median
        self.sigma = sigma
        self.samples = samples
        self.is_exponential = is_exponential  # Then `median` holds the mean.
        self.is_constant = sigma == 0.0 and samples is None and not is_exponential

    def extreme(self, deviations: float) -> float:
        """The value so many standard deviations out, or the furthest sample on that side."""
        if self.samples is not None:
            return max(self.samples) if deviations > 0 else min(self.samples)
        if self.is_exponential:
            return -self.median * math.log(math.erfc(deviations / math.sqrt(2.0)) / 2.0)
        return self.median * math.exp(self.sigma * deviations)
