"""Make a scenario larger or smaller without making it another workload."""

import math

from simlab.engine.batches import indivisible_runs
from simlab.scenario.scenario import Scenario

_MOST_REPLICATIONS = 10_000


def in_whole_lists(scenario: Scenario, tasks: int) -> int:
    """Rounded up, since a list of tasks may be sorted by class or difficulty."""
    rows = len(scenario.task_rows) or 1
    return math.ceil(tasks / rows) * rows


def sized(scenario: Scenario, units: int) -> dict[str, int]:
    """The settings for so many tasks, or so many replications of the same length."""
    if not scenario.shares_capacity:
        return {"workload.tasks": in_whole_lists(scenario, units)}
    count = min(units, _MOST_REPLICATIONS)
    tasks = count * indivisible_runs(scenario)
    return {"workload.arrivals.replications": count, "workload.tasks": tasks}
