"""One run from start to end, as sequences of waits that any driver can serve."""

from collections.abc import Generator

from simlab.agent.budget import Budget, Purse
from simlab.agent.loop import ReferenceLoop
from simlab.world.operations import Operation, Stop
from simlab.world.people import hand_off
from simlab.world.world import World


def root_loop(world: World) -> ReferenceLoop:
    policy, purse = world.plan.policy, Purse()
    assert policy.routing.default is not None
    budget = Budget(policy, purse, purse, 0.0)
    return ReferenceLoop(world, budget, policy.routing, policy.routing.default, None)


def served(world: World, steps: Generator[Operation]) -> Generator[Operation]:
    """Settles each operation of a branch once the driver has waited for it."""
    commons, horizon_s = world.scene.commons, world.plan.horizon_s
    for operation in steps:
        if commons.is_runaway or not world.within_horizon(operation):
            commons.is_runaway = True
            return
        if operation.wake_at > horizon_s:
            operation.give_up_at(horizon_s)
        yield operation
        world.settle(operation)
        if operation.wake_at >= horizon_s and operation.cut_short:
            commons.is_runaway = True
            return


def conclude(world: World, loop: ReferenceLoop) -> None:
    """Once every branch has ended."""
    stop = Stop.RUNAWAY if world.scene.commons.is_runaway else loop.stop
    world.finish(stop, loop.reply, loop.budget.purse.model_cost_of_run)


def hand_off_failure(world: World) -> Generator[Operation]:
    person = world.plan.policy.handoff
    if person is not None and world.stop is not Stop.VERIFIED:
        handoff = hand_off(world.scene, person)
        yield handoff
        world.settle(handoff)
