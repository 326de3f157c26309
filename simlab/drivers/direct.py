"""A run that shares nothing has one event pending at a time, so it never has to wait."""

from simlab.drivers.episode import episode
from simlab.world.world import World


def drive(world: World) -> None:
    for _ in episode(world):
        pass
