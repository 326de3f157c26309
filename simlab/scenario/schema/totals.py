"""`attempt`: the totals of a whole attempt."""

from typing import Annotated, Any

from pydantic import model_validator

from simlab.scenario.errors import SettingError
from simlab.scenario.schema.values import (
    Amount,
    ByClass,
    Duration,
    Factor,
    Growth,
    Money,
    OrNumber,
    Sigma,
    Spec,
)


class TotalSpec(Spec):
    """A bare amount is short for `mean`."""

    mean: ByClass[Amount]
    """Of a first attempt; or a mapping by class, with `default` for the rest."""
    sigma: Sigma = 0.0
    """The spread of its logarithm, the part that comes with difficulty included."""
    per_difficulty: Growth = 1.0
    """It is multiplied by this for each standard deviation of difficulty."""
    on_retry: Factor = 1.0
    """Multiplies it after a failed check, with `retry: continue`."""

    @classmethod
    def expand(cls, data: Any) -> Any:
        return data if isinstance(data, dict) else {"mean": data}


class TotalCostSpec(TotalSpec):
    mean: ByClass[Money]
    """In USD."""


class TotalTimeSpec(TotalSpec):
    mean: ByClass[Duration]
    """A duration."""


Count = Annotated[TotalSpec | None, OrNumber()]


class TotalsSpec(Spec):
    """Each is drawn once an attempt, and spread evenly over its calls."""

    cost: Annotated[TotalCostSpec | None, OrNumber()] = None
    """In place of a `price`."""
    seconds: Annotated[TotalTimeSpec | None, OrNumber()] = None
    """In place of `first_token` and `tokens_per_second`."""
    tool_calls: Count = None
    """In place of the class's. Without it the attempt is one call, which limits cut short."""
    input_tokens: Count = None
    """Cached ones included."""
    cached_tokens: Count = None
    """The part of the input that was read from the cache."""
    reasoning_tokens: Count = None
    """Billed as output."""
    output_tokens: Count = None
    """Visible output."""

    @model_validator(mode="after")
    def _is_coherent(self) -> TotalsSpec:
        if self.cached_tokens is not None and self.input_tokens is None:
            raise SettingError(("cached_tokens",), "needs `input_tokens` beside it")
        return self
