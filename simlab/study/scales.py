"""A setting's values as numbers, and numbers written back in the user's unit."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from simlab.scenario import units
from simlab.scenario.scenario import Scenario
from simlab.study.cells import Variant


@dataclass(frozen=True)
class Scale:
    """Numbers are shares, dollars, seconds, counts, or rates a second."""

    parse: Callable[[Any], float]
    prefix: str = ""
    suffix: str = ""
    is_whole: bool = False

    @property
    def _unit(self) -> float:
        return self.parse(f"1{self.suffix}")

    def write(self, number: float) -> Any:
        """As a scenario would hold it."""
        amount = float(f"{number / self._unit:.10g}")
        plain = round(amount) if self.is_whole or amount.is_integer() else amount
        if self.prefix:
            return self.prefix + re.sub(r"(\.\d)$", r"\g<1>0", str(plain))  # Whole cents.
        return f"{plain}{self.suffix}" if self.suffix else plain

    def label(self, number: float) -> str:
        return str(self.write(number))

    def rounded(self, number: float, within: float) -> float:
        """To the coarsest decimal place that is no larger than `within`."""
        places = -math.floor(math.log10(max(within / self._unit, 1e-12)))
        return self.parse(self.write(round(number / self._unit, places) * self._unit))


SHARE = Scale(units.factor, suffix="%")
FACTOR = Scale(units.factor, suffix="x")
NUMBER = Scale(units.number)


def scale_of(scenario: Scenario, key: str, values: Sequence[Any]) -> Scale | None:
    """None unless all are numbers. Only the key can say whether `2m` is minutes or millions."""

    def accepts(value: Any) -> bool:
        return Variant(scenario, {key: value}).is_valid()

    for scale in _candidates([str(value).strip().lower() for value in values]):
        try:
            numbers = [scale.parse(value) for value in values]
        except ValueError:
            continue
        if scale.parse is units.duration and not accepts(f"{max(numbers)}s"):
            continue
        is_whole = not scale.prefix + scale.suffix and all(each.is_integer() for each in numbers)
        return replace(scale, is_whole=is_whole and not accepts(min(numbers) + 0.5))
    return None


def _candidates(texts: list[str]) -> list[Scale]:
    joined = " ".join(texts)
    if "%" in joined:
        return [SHARE]
    if "$" in joined or "usd" in joined:
        return [Scale(units.money, prefix="$")]
    if period := re.search(r"(?:/| per | an? ) *([a-z]+)", joined):
        return [Scale(units.per_second, suffix=f"/{period[1]}")]
    plain = [Scale(units.count), NUMBER, FACTOR]
    unit = re.search(r"\d ?([a-z]+)(?: |$)", joined)
    return [Scale(units.duration, suffix=unit[1]), *plain] if unit else plain
