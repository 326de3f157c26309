"""The reference loop: attempts up a ladder until an answer is verified."""

from collections.abc import Generator
from typing import final

from mypy_extensions import mypyc_attr

from simlab.agent.attempt import Attempt
from simlab.agent.budget import Budget
from simlab.agent.calls import ModelCaller
from simlab.agent.checks import verify
from simlab.world.operations import Operation, Reply, Stop
from simlab.world.world import World


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class ReferenceLoop:
    def __init__(self, world: World) -> None:
        policy = world.plan.policy
        self.stop = Stop.NONE
        self.answer: Reply | None = None
        self.budget = Budget(policy.limits, policy.metering)
        self._world = world
        self._failing_check = -1
        self._failing_route = -1
        self._failures_in_a_row = 0

    def run(self) -> Generator[Operation, None, None]:
        world, budget = self._world, self.budget
        policy = world.plan.policy
        models = ModelCaller(world, budget)
        history = world.open_conversation(policy.offered_tools)
        attempts = 0
        while True:
            rung = policy.ladder[min(attempts, len(policy.ladder) - 1)]
            attempt = Attempt(world, budget, models, rung, history)
            answer = yield from attempt.run()
            attempts += 1
            if answer is None:
                self.stop = attempt.stop
                return

            gated = policy.evidence_gate and history.unanswered != 0
            if not gated:
                failed = yield from verify(world, budget, answer)
                if failed is None:
                    self.stop, self.answer = Stop.VERIFIED, answer
                    return
                self._count_failure(failed.check.index, rung.routes[0].index)
            self.stop = self._stop_after(attempts, gated)
            if self.stop is not Stop.NONE:
                return
            if policy.restart:
                history = world.open_conversation(policy.offered_tools)
            elif gated:
                history.ask_for_evidence()
            else:
                world.add_findings(history)

    def _count_failure(self, check: int, route: int) -> None:
        # A new route deserves its own tries, or this would cut a ladder short.
        if check != self._failing_check or route != self._failing_route:
            self._failing_check, self._failing_route = check, route
            self._failures_in_a_row = 0
        self._failures_in_a_row += 1

    def _stop_after(self, attempts: int, gated: bool) -> Stop:
        policy = self._world.plan.policy
        if self._world.now >= policy.deadline_s:
            return Stop.TIME_LIMIT
        if attempts >= policy.limits.attempts:
            return Stop.NO_EVIDENCE if gated else Stop.ATTEMPT_LIMIT
        if self._failures_in_a_row >= policy.limits.same_check:
            return Stop.SAME_CHECK_FAILING
        return Stop.NONE
