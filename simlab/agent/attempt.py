"""One attempt: call the model and its tools until it answers or something stops it."""

from collections.abc import Generator
from typing import final

from mypy_extensions import i64, mypyc_attr

from simlab.agent import tools
from simlab.agent.budget import Budget
from simlab.agent.calls import ModelCaller
from simlab.agent.compaction import Compactor
from simlab.agent.delegation import Delegation, MakeChild
from simlab.agent.progress import ProgressGuard
from simlab.agent.steering import Pilot
from simlab.plan.policy import OnEmpty, Permission
from simlab.plan.routing import Rung
from simlab.world.call_set import CallSet
from simlab.world.conversation import Conversation
from simlab.world.operations import Operation, Reply, Says, Status, Stop, ToolResult
from simlab.world.world import World


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Crew:
    """What the attempts of one branch work with."""

    def __init__(
        self, world: World, budget: Budget, models: ModelCaller, pilot: Pilot, make_child: MakeChild
    ) -> None:
        self.world = world
        self.budget = budget
        self.models = models
        self.pilot = pilot
        self.make_child = make_child


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Attempt:
    def __init__(self, crew: Crew, rung: Rung, history: Conversation) -> None:
        policy = crew.world.plan.policy
        progress, compaction = policy.progress, policy.compaction
        self.stop = Stop.NONE  # Why it ended with no answer.
        self._crew = crew
        self._world = crew.world
        self._budget = crew.budget
        self._models = crew.models
        self._rung = rung
        self._routes = rung.choice.routes
        self._is_steered = rung.steps is not None or policy.steering is not None
        self._steps = 0
        self._history = history
        self._efforts_down: i64 = 0
        self._guard = None if progress is None else ProgressGuard(progress, policy.limits)
        self._compactor = (
            None if compaction is None else Compactor(compaction, rung.choice.context_window)
        )
        self._answered_calls: CallSet | None = None
        if progress is not None or compaction is not None:
            self._answered_calls = CallSet()

    def run(self) -> Generator[Operation, None, Reply | None]:
        world, budget, models, history = self._world, self._budget, self._models, self._history
        while self._may_go_on():
            if self._is_steered:
                self._routes = self._crew.pilot.for_step(self._rung, self._steps, history).routes
                self._steps += 1
            if self._compactor is not None and self._compactor.is_due(history):
                yield from self._compact(self._compactor)
                if self.stop is not Stop.NONE:
                    break

            reply = models.send_at_once(self._routes[0], history, self._efforts_down)
            if reply is not None:
                if not world.settle_at_once(reply):
                    yield reply
                budget.count_reply(reply)
            if reply is None or reply.says is Says.ERROR:
                reply = yield from models.request(
                    self._routes, history, self._efforts_down, 0, reply
                )
                if reply is None:
                    self.stop = models.stop
                    break
            history.add_reply(reply)
            if reply.says is not Says.TOOL_CALL:
                if reply.says is Says.ANSWER or self._takes_as_answer(reply):
                    return reply
                yield from self._after_other_reply(reply)
                continue

            self._efforts_down = 0
            rules = world.plan.policy.tools[reply.tool]
            is_allowed = rules.permission is Permission.ALLOW
            if not (is_allowed or (yield from tools.get_permission(world, budget, rules, reply))):
                history.add_refusal(reply)
                self._after_result(reply.signature, None)
                continue
            result = tools.start_try(world, budget, rules, reply)
            if not world.settle_at_once(result):
                yield result
            budget.count_cost(result)
            if tools.has_failed(result):
                result = yield from tools.retry(world, budget, rules, reply, result)
            history.add_result(result, rules.max_result_tokens, rules.keep_pointer)
            wait_s = self._after_result(reply.signature, result)
            if wait_s > 0.0:
                pause = world.pause(wait_s, "waiting for a job")
                pause.give_up_at(budget.deadline_s)
                yield pause
        return None

    def _after_other_reply(self, reply: Reply) -> Generator[Operation]:
        if reply.says is not Says.DELEGATES:
            self._after_useless_reply(reply)
            return
        delegation = Delegation(self._world, self._budget, self._crew.make_child)
        self.stop = yield from delegation.run(reply.route, self._history)
        if self._guard is not None:
            self._guard.after_progress()

    def _may_go_on(self) -> bool:
        if self.stop is Stop.NONE and self._guard is not None:
            self.stop = self._guard.before_call()
            if self.stop is not Stop.NONE and self._world.now >= self._budget.deadline_s:
                self.stop = Stop.TIME_LIMIT
        return self.stop is Stop.NONE

    def _compact(self, compactor: Compactor) -> Generator[Operation]:
        if compactor.is_thrashing():
            self.stop = Stop.COMPACTION_LOOP
            return
        models = self._models
        summary = yield from models.request(
            self._routes, self._history, 0, compactor.summary_tokens, None
        )
        if summary is None:
            self.stop = models.stop
        else:
            self._history.replace_with_summary(summary)
            compactor.after_compaction()

    def _after_result(self, signature: i64, result: ToolResult | None) -> float:
        """Tell the guards. Returns how long to wait before the next step."""
        answered, guard = self._answered_calls, self._guard
        if answered is None:
            return 0.0
        if result is not None and result.status is Status.OK and answered.add(signature):
            if guard is not None:
                guard.after_progress()
            if self._compactor is not None:
                self._compactor.after_progress()
            return 0.0
        if result is not None and result.status is Status.PENDING and self._compactor is not None:
            self._compactor.after_progress()  # Polls grow the context, and have their own guard.
        if guard is not None:
            if result is not None:
                return guard.after_fruitless_result(signature, result)
            guard.after_stall(signature)
        return 0.0

    def _takes_as_answer(self, reply: Reply) -> bool:
        empty = reply.says is Says.EMPTY or reply.says is Says.TRUNCATED
        return empty and self._world.plan.policy.on_empty is OnEmpty.ACCEPT

    def _after_useless_reply(self, reply: Reply) -> None:
        says, on_empty = reply.says, self._world.plan.policy.on_empty
        if says is Says.CANNOT_ANSWER:
            self.stop = Stop.NO_EVIDENCE
        elif says is Says.SCRIPT_ENDED:
            self.stop = Stop.SCRIPT_ENDED
        elif says is Says.MALFORMED_CALL or says is Says.UNKNOWN_TOOL:
            self._history.add_complaint()
        elif on_empty is OnEmpty.STOP:
            self.stop = Stop.OUTPUT_CAP if says is Says.TRUNCATED else Stop.EMPTY_REPLY
        elif on_empty is OnEmpty.LOWER_EFFORT and says is Says.TRUNCATED:
            self._efforts_down = min(self._efforts_down + 1, len(self._world.plan.routes))
        if self._guard is not None:
            self._guard.after_stall(reply.signature)
