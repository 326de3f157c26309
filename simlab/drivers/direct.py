"""A run that shares nothing has one event pending at a time, so it never has to wait."""

from simlab.drivers.episode import conclude, hand_off_failure, root_loop, served
from simlab.world.world import World


def drive(world: World) -> None:
    loop = root_loop(world)
    for _ in served(world, loop.steps()):
        pass
    conclude(world, loop)
    if world.plan.policy.handoff is not None:
        for _ in hand_off_failure(world):
            pass
