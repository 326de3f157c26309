"""Read what a study is asked for, apart from its scenario."""

from collections.abc import Callable

from simlab.scenario import units
from simlab.scenario.errors import ScenarioError, SettingError, find_name
from simlab.scenario.scenario import Scenario
from simlab.scenario.schema.values import within


def read(name: str, value: object, parse: Callable[[object], float]) -> float | None:
    try:
        return None if value is None else parse(value)
    except ValueError as error:
        raise ScenarioError(f"{name}: {error}") from None


def read_count(name: str, value: object, least: int, most: float = units.LARGEST) -> int | None:
    count = read(name, value, within(units.whole_count, least, most))
    return None if count is None else int(count)


def read_policy(scenario: Scenario, name: str) -> str:
    try:
        return find_name("policy", name, scenario.policies, ())
    except SettingError as problem:
        raise ScenarioError(str(problem)) from None
