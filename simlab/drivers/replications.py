"""Whole replications, in which runs share capacity. Each has consecutive tasks."""

from simlab.drivers.batch import Rows
from simlab.drivers.concurrent import drive_replication
from simlab.plan.plan import Plan
from simlab.world.world import World, open_world


def run_replications(plans: list[Plan], tasks: list[int]) -> Rows:
    """Replications take the plans, one a parameter draw, in turn."""
    arrivals = plans[0].workload.arrivals
    assert arrivals is not None
    rows = Rows(len(tasks), True)
    for start in range(0, len(tasks), arrivals.tasks):
        _replicate(plans[tasks[start] // arrivals.tasks % len(plans)], tasks[start], rows, start)
    return rows


def _replicate(plan: Plan, first: int, rows: Rows, offset: int) -> None:
    arrivals = plan.workload.arrivals
    assert arrivals is not None
    worlds = (open_world(plan, first + position, 0) for position in range(arrivals.tasks))
    drive_replication(
        arrivals, worlds, lambda world: rows.put(offset + world.scene.task.number - first, world)
    )


def trace_in_replication(plan: Plan, task: int) -> World:
    arrivals = plan.workload.arrivals
    assert arrivals is not None
    first, traced = task - task % arrivals.tasks, open_world(plan, task, 0, True)
    numbers = range(first, first + arrivals.tasks)
    worlds = (traced if number == task else open_world(plan, number, 0) for number in numbers)
    drive_replication(arrivals, worlds, lambda _: None)
    return traced
