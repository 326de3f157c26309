"""Run a range of tasks, and keep one row of numbers for each run."""

from typing import Final

from simlab.drivers.direct import drive
from simlab.plan.plan import Plan
from simlab.world.operations import Stop
from simlab.world.world import World

# Names and NumPy types, in the order that `_row` writes them.
COLUMNS: Final = [
    ("task", "i4"),
    ("trial", "i4"),
    ("task_class", "i2"),
    ("stop", "i1"),
    ("verified", "?"),
    ("success", "?"),
    ("handed_off", "?"),
    ("cause", "i1"),
    ("fault", "i2"),
    ("violated", "i2"),
    ("exercised", "i2"),
    ("attempts", "i4"),
    ("retries", "i4"),
    ("model_calls", "i4"),
    ("tool_calls", "i4"),
    ("tests_run", "i4"),
    ("tests_passed", "i4"),
    ("input_tokens", "f8"),
    ("cached_tokens", "f8"),
    ("reasoning_tokens", "f8"),
    ("output_tokens", "f8"),
    ("input_cost", "f8"),
    ("reasoning_cost", "f8"),
    ("output_cost", "f8"),
    ("tool_cost", "f8"),
    ("check_cost", "f8"),
    ("people_cost", "f8"),
    ("cost", "f8"),
    ("seconds", "f8"),
]


def _row(world: World) -> tuple[object, ...]:
    ledger = world.ledger
    return (
        world.scene.task.number,
        world.trial,
        world.scene.task.task_class.index,
        world.stop,
        world.stop is Stop.VERIFIED,
        world.success,
        ledger.handed_off,
        world.cause.cause,
        world.cause.fault,
        world.monitor.violated,
        world.monitor.exercised,
        ledger.attempts,
        ledger.retries,
        ledger.model_calls,
        ledger.tool_calls,
        ledger.tests_run,
        ledger.tests_passed,
        ledger.input_tokens,
        ledger.cached_tokens,
        ledger.reasoning_tokens,
        ledger.output_tokens,
        ledger.input_cost,
        ledger.reasoning_cost,
        ledger.output_cost,
        ledger.tool_cost,
        ledger.check_cost,
        ledger.people_cost,
        ledger.cost,
        world.now,
    )


def run_batch(
    plans: list[Plan], runs: list[int], trials: int, on_simpy: bool
) -> list[tuple[object, ...]]:
    """Runs are numbered task by task. Tasks take the plans, one a parameter draw, in turn."""
    rows: list[tuple[object, ...]] = []
    waiting: list[World] = []
    for run in runs:
        task = run // trials
        world = World(plans[task % len(plans)], task, run % trials)
        if on_simpy:
            waiting.append(world)
        else:
            drive(world)
            rows.append(_row(world))
    if waiting:
        from simlab.drivers.concurrent import drive_together  # SimPy takes 50 ms to import.

        drive_together(waiting)
        rows = [_row(world) for world in waiting]
    return rows
