"""What a sweep varies: `key=a,b,c`, or a range such as `key=0%..30%:7`."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from simlab.scenario.document import as_flow, plain
from simlab.scenario.errors import ScenarioError, SettingError, show
from simlab.scenario.scenario import Scenario, load
from simlab.scenario.yaml_reader import read_value
from simlab.study.scales import Scale, scale_of

MAX_CELLS = 1000
_RANGE = re.compile(r"\s*([-$]?[\d.][^,{\[]*?)\s*\.\.\s*([^,:]*?)\s*(?::\s*(.*?)\s*)?")
_USUAL_COUNTS = (7, 6, 9, 5, 8, 10, 11)


@dataclass(frozen=True)
class Axis:
    key: str
    values: list[Any]
    scale: Scale | None
    """None unless the values are all numbers."""

    @property
    def labels(self) -> list[str]:
        return [*map(label_of, self.values)]

    @property
    def positions(self) -> list[float] | None:
        return [*map(self.scale.parse, self.values)] if self.scale else None


def label_of(value: Any) -> str:
    return value if isinstance(value, str) else as_flow(value)


def parse_vary(assignments: Iterable[str]) -> dict[str, str]:
    varied: dict[str, str] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals or not key:
            raise ScenarioError(
                f"--vary: expected key.path=a,b,c or key.path=low..high, not {show(assignment)}"
            )
        if key in varied:
            raise ScenarioError(f"--vary: {show(key)} is given twice; list its values once")
        varied[key] = text
    return varied


def build_axes(scenario: Scenario, vary: Mapping[str, Any]) -> list[Axis]:
    if not isinstance(vary, Mapping) or not vary:
        raise ScenarioError(
            "nothing to vary; name a setting, as in `verifier.false_reject=0%..30%`"
        )
    axes = [_axis(scenario, key, given) for key, given in vary.items()]
    cells = math.prod(len(axis.values) for axis in axes)
    if cells > MAX_CELLS:
        raise ScenarioError(
            f"the grid has {cells:,} cells; the limit is {MAX_CELLS:,}. Use fewer values:"
            " break-even points are found between them"
        )
    return axes


def _axis(scenario: Scenario, key: str, given: Any) -> Axis:
    try:
        if isinstance(given, str) and (ends := _RANGE.fullmatch(given)):
            return _range(scenario, key, *ends.groups())
        values = _listed(key, given)
        for value in values[:1] + values[-1:]:
            load(scenario, {key: value})  # Refuses a key that changes nothing.
        axis = Axis(key, values, scale_of(scenario, key, values))
        if len(set(axis.positions or axis.labels)) < len(values):
            raise SettingError((), "a value is listed twice")
    except SettingError as problem:
        raise ScenarioError(f"vary {key}: {problem}") from None
    return axis


def _listed(key: str, given: Any) -> list[Any]:
    if isinstance(given, str):
        if re.search(r"\d,0\d\d(?!\d)", given):
            raise SettingError((), "a comma separates values; write `2000` or `2k`, not `2,000`")
        values = read_value(f"[{given}]", f"vary {key}")
    else:
        values = plain(given)
    if not isinstance(values, list) or not values:
        raise SettingError((), "expected values such as `1,2,3`, or a range such as `0%..30%`")
    return values


def _range(scenario: Scenario, key: str, first: str, last: str, count: str | None) -> Axis:
    ends = [read_value(end, f"vary {key}") for end in (first, last)]
    for end in ends:
        load(scenario, {key: end})
    scale = scale_of(scenario, key, ends)
    if scale is None or scale.parse(ends[0]) == scale.parse(ends[1]):
        raise SettingError((), "a range needs two different numbers, as in `0%..30%`")
    if count is not None and not (
        re.fullmatch("[0-9]{1,9}", count) and 1 < int(count) <= MAX_CELLS
    ):
        raise SettingError((), f"after the colon, expected a count of 2 to {MAX_CELLS:,} values")
    start, stop = map(scale.parse, ends)

    def roundness(values: int) -> int:
        step = f"{abs(stop - start) / (values - 1) / scale.parse(f'1{scale.suffix}'):.6e}"
        return len(step.partition("e")[0].rstrip("0"))

    steps = (int(count) if count else min(_USUAL_COUNTS, key=roundness)) - 1
    step = (stop - start) / steps
    inner = [scale.rounded(start + step * at, abs(step) / 100) for at in range(1, steps)]
    return Axis(key, [*map(scale.write, dict.fromkeys([start, *inner, stop]))], scale)
