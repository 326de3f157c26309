"""One world out of the many that unsure and fitted settings allow."""

import math
from collections.abc import Mapping
from typing import Any

from simlab.scenario.document import dotted
from simlab.scenario.errors import KeyPath
from simlab.scenario.scenario import Scenario
from simlab.study.cells import Variant
from simlab.study.scales import Scale, scale_of


def unsure_range(scenario: Scenario, path: KeyPath) -> tuple[Scale, float, float, float]:
    """The scale of a `between` setting, and its low end, middle and high end."""
    ends = [scenario.unsure[path].low, scenario.unsure[path].high]
    scale = scale_of(scenario, dotted(path), ends)
    assert scale is not None, "only numbers can be `between`"
    low, high = map(scale.parse, ends)
    return scale, low, math.ceil((low + high) / 2) if scale.is_whole else (low + high) / 2, high


def exactly(scenario: Scenario, path: KeyPath, value: Any) -> Mapping[str, Any]:
    """In place of a `between`. Class shares need not add up to 100% only while one is unsure."""
    plain = {dotted(path): value}
    if path[-1] != "share" or Variant(scenario, plain).is_valid():
        return plain
    return {dotted(path): {"between": [value, value]}}


def pinned(scenario: Scenario) -> Scenario:
    """With each `between` at its middle, and fitted values taken as exact."""
    result = scenario.with_settings({"uncertainty": "off"} if scenario.spec.uncertainty else {})
    for path in scenario.unsure:
        scale, _, middle, _ = unsure_range(scenario, path)
        result = result.with_settings(exactly(result, path, scale.write(middle)))
    return result
