"""Routers that cost something, err and fail."""

from collections.abc import Callable

from simlab.plan.routing import RouterProfile, Routing, Rung, Situation
from simlab.world import chance
from simlab.world.operations import Guess
from simlab.world.scene import Scene


class RouterFailedError(Exception):
    """The user's routing function raised."""


def classify(scene: Scene, routing: Routing, profile: RouterProfile) -> Guess:
    """A router takes one task for the same thing every time; its outages come and go."""
    task, key, tallies = scene.task, scene.branch_key, scene.commons.ledger.tallies()
    guess = Guess(scene.now)
    guess.wake_at += chance.draw(profile.latency, key, chance.ROUTER_LATENCY, 0)
    guess.cost = chance.draw(profile.cost, key, chance.ROUTER_COST, 0)
    tallies.routed += 1
    if chance.uniform(key, chance.ROUTER, 1) < profile.failure_rate:
        tallies.router_failures += 1
    else:
        true_class = task.task_class.index
        shares = profile.cumulative_confusion[true_class]
        seen = chance.pick(shares, chance.uniform(task.key, chance.ROUTER, 0))
        guess.traits = (
            task.traits if seen == true_class else scene.plan.workload.classes[seen].traits
        )
    if routing.function is not None:
        tallies.misrouted += 0 if guess.traits is task.traits else 1
    elif routing.ladder_for(guess.traits) is not routing.ladder_for(task.traits):
        tallies.misrouted += 1
    return guess


def consult(
    scene: Scene, function: Callable[[Situation], Rung | None], situation: Situation
) -> Rung | None:
    """Fails open, and counts it."""
    try:
        return function(situation)
    except RouterFailedError:
        scene.commons.ledger.tallies().router_failures += 1
        return None
