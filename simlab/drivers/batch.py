"""Run a range of tasks, and keep one row of numbers for each run."""

import struct
from typing import Final

from simlab.drivers.direct import drive
from simlab.plan.plan import Plan
from simlab.world.operations import Stop
from simlab.world.world import World, open_world

# Names and type codes, which `struct` and NumPy read alike, in the order of `pack_row`.
COLUMNS: Final = [
    ("task", "i"),
    ("trial", "i"),
    ("task_class", "h"),
    ("stop", "b"),
    ("verified", "?"),
    ("success", "?"),
    ("handed_off", "?"),
    ("cause", "b"),
    ("fault", "h"),
    ("violated", "h"),
    ("exercised", "h"),
    ("attempts", "i"),
    ("retries", "i"),
    ("model_calls", "i"),
    ("tool_calls", "i"),
    ("real_tool_calls", "i"),
    ("tests_run", "i"),
    ("tests_passed", "i"),
    ("input_tokens", "d"),
    ("cached_tokens", "d"),
    ("reasoning_tokens", "d"),
    ("output_tokens", "d"),
    ("input_cost", "d"),
    ("reasoning_cost", "d"),
    ("output_cost", "d"),
    ("tool_cost", "d"),
    ("check_cost", "d"),
    ("people_cost", "d"),
    ("cost", "d"),
    ("seconds", "d"),
]
_pack: Final = struct.Struct("=" + "".join(code for _, code in COLUMNS)).pack


def pack_row(world: World) -> bytes:
    ledger = world.ledger
    return _pack(
        world.scene.task.number,
        world.scene.commons.trial,
        world.scene.task.task_class.index,
        world.stop,
        world.stop is Stop.VERIFIED,
        world.success,
        ledger.handed_off,
        world.cause.cause,
        world.cause.fault,
        world.scene.commons.record.violated,
        world.scene.commons.record.exercised,
        ledger.attempts,
        ledger.retries,
        ledger.model_calls,
        ledger.tool_calls,
        ledger.real_tool_calls,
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


def run_batch(plans: list[Plan], runs: list[int], trials: int, on_simpy: bool) -> bytes:
    """Runs are numbered task by task. Tasks take the plans, one a parameter draw, in turn."""
    rows: list[bytes] = []
    waiting: list[World] = []
    for run in runs:
        task = run // trials
        world = open_world(plans[task % len(plans)], task, run % trials)
        if on_simpy:
            waiting.append(world)
        else:
            drive(world)
            rows.append(pack_row(world))
    if waiting:
        from simlab.drivers.concurrent import drive_together  # SimPy takes 50 ms to import.

        drive_together(waiting)
        rows = [pack_row(world) for world in waiting]
    return b"".join(rows)
