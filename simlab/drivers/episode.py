"""One run from start to end, as a sequence of waits that any driver can serve."""

from collections.abc import Generator

from simlab.agent.loop import ReferenceLoop
from simlab.world.operations import Operation, Stop
from simlab.world.world import World


def episode(world: World) -> Generator[Operation, None, None]:
    """Resume it at the `wake_at` of what it yields, counted from the run's start."""
    loop = ReferenceLoop(world)
    horizon_s = world.plan.horizon_s
    runaway = False
    operation: Operation
    for operation in loop.run():
        if not world.within_horizon(operation):
            runaway = True
            break
        runaway = operation.wake_at > horizon_s
        operation.give_up_at(horizon_s)
        yield operation
        world.settle(operation)
        if runaway:
            break
    world.finish(Stop.RUNAWAY if runaway else loop.stop, loop.answer, loop.budget.model_cost)
    if world.plan.policy.handoff is not None:
        yield from hand_off_failure(world)


def hand_off_failure(world: World) -> Generator[Operation, None, None]:
    person = world.plan.policy.handoff
    if person is not None and world.stop is not Stop.VERIFIED:
        handoff = world.hand_off(person)
        yield handoff
        world.settle(handoff)
