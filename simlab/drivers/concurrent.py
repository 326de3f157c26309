"""Runs side by side on one SimPy clock."""

from collections.abc import Generator

import simpy

from simlab.drivers.episode import episode
from simlab.world.world import World


def _process(env: simpy.Environment, world: World) -> Generator[simpy.Event, None, None]:
    arrived = env.now
    for operation in episode(world):
        yield env.timeout(max(0.0, arrived + operation.wake_at - env.now))


def drive_together(worlds: list[World]) -> None:
    env = simpy.Environment()
    for world in worlds:
        env.process(_process(env, world))
    env.run()
