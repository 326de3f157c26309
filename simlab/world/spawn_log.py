"""One row for each child that was spawned."""

import struct
from typing import Final

from simlab.plan.fakes import Route
from simlab.plan.workload import Traits
from simlab.world.operations import Stop
from simlab.world.scene import Scene

SPAWN_COLUMNS: Final = [
    ("task", "i"),
    ("trial", "i"),
    ("depth", "h"),
    ("role", "h"),
    ("complexity", "b"),
    ("route", "h"),
    ("stop", "b"),
    ("right", "?"),
    ("cost", "d"),
    ("seconds", "d"),
]
_pack: Final = struct.Struct("=" + "".join(code for _, code in SPAWN_COLUMNS)).pack


def record_spawn(
    scene: Scene,
    seen: Traits,
    route: Route | None,
    stop: Stop,
    right: bool,
    cost: float,
    started: float,
) -> None:
    """`cost` is the child's own, less that of its children."""
    commons, task = scene.commons, scene.task
    if commons.spawn_rows is None:
        commons.spawn_rows = []
    route_index = -1 if route is None else route.index
    where = (task.number, commons.trial, task.depth, task.task_class.index, seen.complexity)
    commons.spawn_rows.append(_pack(*where, route_index, stop, right, cost, scene.now - started))
