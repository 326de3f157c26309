"""The reference loop: attempts until an answer is verified. A child agent is the same loop."""

import math
from collections.abc import Generator
from typing import final

from mypy_extensions import mypyc_attr

from simlab.agent.attempt import Attempt, Crew
from simlab.agent.budget import Budget
from simlab.agent.calls import ModelCaller
from simlab.agent.checks import verify
from simlab.agent.ensemble import EnsembleAttempt
from simlab.agent.parallel import Branch
from simlab.agent.steering import Pilot, floor_for, trouble_of
from simlab.plan.fakes import Route
from simlab.plan.routing import Ladder, Move, Routing, Trouble
from simlab.plan.workload import Spawn
from simlab.world.children import Assignment
from simlab.world.conversation import Conversation
from simlab.world.operations import Operation, Reply, Stop
from simlab.world.world import World


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class ReferenceLoop(Branch):
    """`spawn` is what a child was spawned by, and None for the root."""

    def __init__(
        self, world: World, budget: Budget, routing: Routing, ladder: Ladder, spawn: Spawn | None
    ) -> None:
        super().__init__(world, budget)
        self._routing = routing
        self._ladder = ladder
        self._spawn = spawn
        self._failing_check = -1
        self._failing_route = -1
        self._failures_in_a_row = 0

    def steps(self) -> Generator[Operation]:
        world, budget, policy = self.world, self.budget, self.world.plan.policy
        pilot = Pilot(world, budget, self._routing, self._ladder)
        if self._routing.router is None:
            pilot.begin(world.scene.task.traits)
        else:
            yield from pilot.classify()
        crew = Crew(world, budget, ModelCaller(world, budget, floor_for(world)), pilot, _make_child)
        history = world.open_conversation(policy.offered_tools)
        while self.stop is Stop.NONE:
            rung, ensemble = pilot.rung, pilot.rung.ensemble
            if ensemble is None or not (ensemble.when is None or ensemble.when.holds(pilot.seen)):
                attempt = Attempt(crew, rung, history)
                answer = yield from attempt.run()
                answers, stop = [] if answer is None else [answer], attempt.stop
            else:
                together = EnsembleAttempt(crew, rung, ensemble, history)
                answers = yield from together.run()
                stop = together.stop

            is_gated = bool(answers) and policy.evidence_gate and history.unanswered != 0
            if answers and not is_gated:
                self.reply = yield from self._first_accepted(answers, rung.choice.routes[0])
                if self.reply is not None:
                    self.stop = Stop.VERIFIED
                    break
            history = self._after_failure(pilot, history, stop, is_gated)
        if self._spawn is not None:
            self.stop = Stop.CANCELLED if budget.is_cancelled else self.stop
            world.finish_child(self.stop, self.reply, pilot.seen)

    def _first_accepted(
        self, answers: list[Reply], route: Route
    ) -> Generator[Operation, None, Reply | None]:
        world, spawn = self.world, self._spawn
        for answer in answers:
            world.adopt(answer)
            if spawn is None or world.plan.policy.subagents.verify:
                failed = yield from verify(world, self.budget, answer)
                if failed is not None:
                    if answer is answers[-1]:  # However many answers, it is one attempt.
                        self._count_failure(failed.check.index, route.index)
                    continue
            if spawn is None or not world.parent_notices(spawn, answer):
                return answer
        return None

    def _count_failure(self, check: int, route: int) -> None:
        # A new route deserves its own tries, or this would cut a ladder short.
        if check != self._failing_check or route != self._failing_route:
            self._failing_check, self._failing_route = check, route
            self._failures_in_a_row = 0
        self._failures_in_a_row += 1

    def _after_failure(
        self, pilot: Pilot, history: Conversation, stop: Stop, is_gated: bool
    ) -> Conversation:
        """Stops the loop, or readies the next attempt. `stop` is NONE if there was an answer."""
        world, policy = self.world, self.world.plan.policy
        answered = stop is Stop.NONE
        trouble = Trouble.FAILED_CHECK if answered else trouble_of(stop)
        if answered:
            stop = Stop.NO_EVIDENCE if is_gated else Stop.ATTEMPT_LIMIT
        if (
            is_gated
            and policy.steering is not None
            and Trouble.NO_EVIDENCE in policy.steering.moves
        ):
            trouble = Trouble.NO_EVIDENCE
        if answered and world.now >= self.budget.deadline_s:
            stop, trouble = Stop.TIME_LIMIT, None
        route = pilot.rung.choice.routes[0]
        move = None if trouble is None else pilot.after_failure(trouble)
        if move is None or move is Move.HAND_OFF:
            self.stop = stop if move is None else Stop.HANDED_OVER
        elif self._failures_in_a_row >= policy.limits.same_check:
            is_same = move is Move.ITERATE and pilot.rung.choice.routes[0] is route
            self.stop = Stop.SAME_CHECK_FAILING if is_same else Stop.NONE
        if self.stop is not Stop.NONE:
            return history

        offered = policy.all_tools if move is Move.GATHER else history.offered_tools
        if not answered:
            world.abandon_attempt()
        is_sound = answered or stop is Stop.NO_EVIDENCE or stop is Stop.PROVIDER_ERROR
        if policy.restart or move is Move.DECOMPOSE or not is_sound:
            return world.open_conversation(offered)
        world.offer(history, offered)
        if is_gated or not answered:
            history.ask_for_evidence()
        else:
            world.add_findings(history)
        return history


def _make_child(world: World, budget: Budget, inherited: Route, assignment: Assignment) -> Branch:
    policy = world.plan.policy
    assert policy.steering is not None
    rules = policy.subagents
    rungs = [policy.steering.plain_rungs[inherited.index]]
    ladder = Ladder(rungs, rules.attempts or 1.0, rules.attempts or math.inf)
    return ReferenceLoop(world, budget, policy.subagents.routing, ladder, assignment.spawn)
