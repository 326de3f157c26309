"""Choose each attempt's route, and each step's."""

from collections.abc import Generator
from typing import Final, final

from mypy_extensions import mypyc_attr

from simlab.agent.budget import Budget
from simlab.plan.fakes import Route
from simlab.plan.routing import Choice, Ladder, Move, Routing, Rung, Situation, Steering, Trouble
from simlab.plan.workload import COMPLEXITIES, LEVELS, Traits
from simlab.world import routers
from simlab.world.conversation import Conversation
from simlab.world.operations import Operation, Stop
from simlab.world.world import World

_TROUBLES: Final = {
    Stop.NO_EVIDENCE: Trouble.NO_EVIDENCE,
    Stop.REPEATED_ACTION: Trouble.STALLED,
    Stop.NO_PROGRESS: Trouble.STALLED,
    Stop.EMPTY_REPLY: Trouble.STALLED,
    Stop.CONTEXT_OVERFLOW: Trouble.TOO_BIG,
    Stop.OUTPUT_CAP: Trouble.TOO_BIG,
    Stop.COMPACTION_LOOP: Trouble.TOO_BIG,
    Stop.CHILD_FAILED: Trouble.CHILD_FAILED,
    Stop.PROVIDER_ERROR: Trouble.PROVIDER_ERROR,
}


def trouble_of(stop: Stop) -> Trouble | None:
    """None for a stop that no other route would get past, such as a spent budget."""
    return _TROUBLES.get(stop)


def floor_for(world: World) -> list[Route] | None:
    """It goes by what the task touches, whatever a router makes of it."""
    steering = world.plan.policy.steering
    bounds = None if steering is None else steering.bounds
    applies = bounds is not None and bounds.floor_topics & world.scene.task.traits.topics != 0
    return bounds.floor if bounds is not None and applies else None


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Pilot:
    """Of one agent, root or child."""

    def __init__(self, world: World, budget: Budget, routing: Routing, ladder: Ladder) -> None:
        self.ladder = ladder
        self.rung = ladder.rungs[0]
        self.seen: Traits = world.scene.task.traits
        self.attempt = 0
        self._world = world
        self._budget = budget
        self._routing = routing
        self._steering = world.plan.policy.steering
        self._last_trouble: Trouble | None = None
        self._climbed = 0
        self._is_capped = False
        self._moves_made: dict[Trouble, int] | None = None

    def classify(self) -> Generator[Operation]:
        """A router that fails leaves the route as it was."""
        profile = self._routing.router
        assert profile is not None
        guess = routers.classify(self._world.scene, self._routing, profile)
        guess.give_up_at(self._budget.deadline_s)
        yield guess
        self._budget.count_cost(guess)
        self.begin(guess.traits)

    def begin(self, seen: Traits | None) -> None:
        self.ladder = self._routing.ladder_for(seen) or self.ladder
        self.rung = self.ladder.rungs[0]
        if seen is None:
            return
        self.seen = seen
        self._consult(0)
        steering = self._steering
        if steering is not None and steering.bounds is not None and seen.complexity == 0:
            route, ceiling = self.rung.choice.routes[0], steering.bounds.ceiling
            if ceiling:
                self._is_capped = True
                self.rung = steering.plain_rungs[ceiling[route.index].index]

    def after_failure(self, trouble: Trouble) -> Move | None:
        """Picks the next attempt's rung. None if there is no move left for this trouble."""
        self.attempt += 1
        self._last_trouble = trouble
        steering, ladder = self._steering, self.ladder
        if self.attempt >= ladder.most_attempts:
            return None
        if steering is not None and trouble in steering.moves:
            return self._next_move(steering.moves[trouble], trouble)
        self._climbed += 1
        if self._climbed >= ladder.attempts:
            return None
        was = self.rung
        if trouble is Trouble.FAILED_CHECK and self._climbed < len(ladder.rungs):
            self.rung = ladder.rungs[self._climbed]
        elif trouble is Trouble.FAILED_CHECK and self._is_capped:
            self.rung = ladder.rungs[0]
        self._is_capped = False
        self._consult(0)
        is_new = self._routing.function is not None and self.rung is not was
        return Move.ITERATE if trouble is Trouble.FAILED_CHECK or is_new else None

    def for_step(self, rung: Rung, step: int, history: Conversation) -> Choice:
        steering, steps, world = self._steering, rung.steps, self._world
        downshift = None if steering is None else self._downshift(steering)
        if downshift is not None:
            return downshift
        if self._routing.function_per_step and step > 0:
            self._consult(step)
            return self.rung.choice
        if steps is None:
            return rung.choice
        if steps.answer is not None and world.is_ready_to_answer(rung.choice.routes[0], history):
            return steps.answer
        in_cycle = step % steps.replan_every if steps.replan_every > 0 else step
        return steps.plan if steps.plan is not None and in_cycle < steps.plan_steps else rung.choice

    def _downshift(self, steering: Steering) -> Choice | None:
        if steering.downshift is None:
            return None
        is_low = self._budget.share_used(self._world.now) >= steering.downshift_after
        return steering.downshift if is_low else None

    def _next_move(self, moves: list[Move], trouble: Trouble) -> Move | None:
        """A move that can change nothing, such as more effort at the top, is passed over."""
        steering = self._steering
        assert steering is not None
        if self._moves_made is None:
            self._moves_made = {}
        floor, route = floor_for(self._world), self.rung.choice.routes[0]
        route = route if floor is None else floor[route.index]
        for position in range(self._moves_made.get(trouble, 0), len(moves)):
            move = moves[position]
            self._moves_made[trouble] = position + 1
            if move is Move.RAISE_EFFORT or move is Move.RAISE_TIER:
                above = (
                    steering.higher_effort if move is Move.RAISE_EFFORT else steering.higher_tier
                )
                if above[route.index] is route:
                    continue
                self._is_capped = False
                self.rung = steering.plain_rungs[above[route.index].index]
            if move is not Move.DECOMPOSE or self._world.decompose():
                return move
        return None

    def _consult(self, step: int) -> None:
        function, world, seen = self._routing.function, self._world, self.seen
        if function is None:
            return
        situation = Situation(
            task_class=world.plan.workload.classes[seen.task_class].name,
            verifiability=LEVELS[seen.verifiability],
            ambiguity=LEVELS[seen.ambiguity],
            risk=LEVELS[seen.risk],
            complexity=COMPLEXITIES[seen.complexity],
            prompt=world.scene.task.traits.prompt,
            prompt_tokens=world.scene.task.prompt_tokens,
            depth=world.scene.task.depth,
            attempt=self.attempt + 1,
            step=step + 1,
            last_failure=None if self._last_trouble is None else self._last_trouble.name.lower(),
            route=self.rung.choice.routes[0].name,
            spent=self._budget.purse.cost,
            seconds=world.now,
        )
        self.rung = routers.consult(world.scene, function, situation) or self.rung
