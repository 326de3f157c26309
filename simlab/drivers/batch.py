"""Run a range of tasks, and keep one row of numbers for each run."""

import struct
from typing import Final, final

from simlab.drivers.direct import drive
from simlab.plan.plan import Plan
from simlab.world.operations import Stop
from simlab.world.world import World, open_world

# Names and type codes, which `struct` and NumPy read alike, in the order of `_pack_row`.
COLUMNS: Final = [
    ("task", "i"),
    ("trial", "i"),
    ("task_class", "h"),
    ("route", "h"),
    ("stop", "b"),
    ("verified", "?"),
    ("success", "?"),
    ("correct", "?"),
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
    ("flat_cost", "d"),
    ("tool_cost", "d"),
    ("check_cost", "d"),
    ("people_cost", "d"),
    ("escape_cost", "d"),
    ("cost", "d"),
    ("seconds", "d"),
]
# Kept only for plans that can have any.
EXTRA_COLUMNS: Final = [
    *((name, "i") for name in ("routed", "misrouted", "router_failures", "children")),
    *((name, "i") for name in ("ensembles", "ensembles_with_right", "votes_right")),
    *((name, "i") for name in ("heavy_ensembles", "heavy_with_right", "throttled")),
    *(
        (name, "d")
        for name in ("thinkers_right", "heavy_right", "router_cost", "queued", "arrived")
    ),
]
_pack_tallies: Final = struct.Struct("=" + "".join(code for _, code in EXTRA_COLUMNS)).pack
_pack: Final = struct.Struct("=" + "".join(code for _, code in COLUMNS)).pack


def _pack_row(world: World) -> bytes:
    ledger = world.ledger
    return _pack(
        world.scene.task.number,
        world.scene.commons.trial,
        world.scene.task.task_class.index,
        -1 if world.attempts.last_route is None else world.attempts.last_route.index,
        world.stop,
        world.stop is Stop.VERIFIED,
        world.success,
        world.success or world.attempts.is_correct,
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
        ledger.flat_cost,
        ledger.tool_cost,
        ledger.check_cost,
        ledger.people_cost,
        ledger.escape_cost,
        ledger.cost,
        world.now,
    )


def _pack_extras(world: World) -> bytes:
    tallies = world.ledger.tallies()
    return _pack_tallies(
        tallies.routed,
        tallies.misrouted,
        tallies.router_failures,
        tallies.children,
        tallies.ensembles,
        tallies.ensembles_with_right,
        tallies.votes_right,
        tallies.heavy_ensembles,
        tallies.heavy_with_right,
        tallies.throttled,
        tallies.thinkers_right,
        tallies.heavy_right,
        tallies.router_cost,
        tallies.queued_s,
        world.scene.commons.arrived,
    )


@final
class Rows:
    """A batch's rows, packed, in the order of their runs."""

    def __init__(self, count: int, has_extras: bool) -> None:
        self.runs = [b""] * count
        self.attempts = [b""] * count
        self.extras = [b""] * count if has_extras else []
        self.spawns = [b""] * count if has_extras else []

    def put(self, position: int, world: World) -> None:
        self.runs[position] = _pack_row(world)
        self.attempts[position] = world.scene.commons.attempt_rows
        if self.extras:
            self.extras[position] = _pack_extras(world)
            self.spawns[position] = b"".join(world.scene.commons.spawn_rows or [])

    def joined(self) -> tuple[bytes, bytes, bytes, bytes]:
        join = b"".join
        return join(self.runs), join(self.extras), join(self.spawns), join(self.attempts)


def play(world: World, on_simpy: bool = False) -> None:
    """A run that shares nothing with other runs."""
    if on_simpy or world.plan.is_concurrent:
        from simlab.drivers.concurrent import drive_alone  # SimPy takes 50 ms to import.

        drive_alone(world)
    else:
        drive(world)


def run_batch(plans: list[Plan], runs: list[int], trials: int, on_simpy: bool) -> Rows:
    """Runs are numbered task by task. Tasks take the plans, one a parameter draw, in turn."""
    rows = Rows(len(runs), plans[0].has_extras)
    for position in range(len(runs)):
        task = runs[position] // trials
        world = open_world(plans[task % len(plans)], task, runs[position] % trials)
        play(world, on_simpy)
        rows.put(position, world)
    return rows
