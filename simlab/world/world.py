"""The world of one run, as an agent meets it.

`send`, `try_tool`, `check`, `ask_approval` and `pause` start an operation and take no time.
Whoever drives the run lets time pass, then calls `settle`.
"""

from typing import Final, cast, final

from mypy_extensions import mypyc_attr

from simlab.plan.fakes import Check, Person
from simlab.plan.faults import Cause, Effect
from simlab.plan.plan import Plan
from simlab.world import chance
from simlab.world.blame import Blame
from simlab.world.conversation import Conversation, Request
from simlab.world.injector import Injector
from simlab.world.invariants import Monitor
from simlab.world.ledger import Ledger
from simlab.world.mind import Mind
from simlab.world.operations import (
    Answer,
    CheckResult,
    CheckRun,
    Decision,
    ModelCall,
    Operation,
    Pause,
    Reply,
    Says,
    Stop,
    ToolResult,
    ToolTry,
)
from simlab.world.provider import Provider
from simlab.world.scene import Scene
from simlab.world.task import Task
from simlab.world.toolbox import Toolbox
from simlab.world.verifier import Verifier

_NO_CAUSE: Final = Effect(Cause.NONE)
_NO_ANSWER: Final = Effect(Cause.EMPTY_TURN)
_OPERATIONS_PER_REQUEST: Final = 10  # Bounds a loop that spins without calling a model.


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class World:
    def __init__(self, plan: Plan, task: int, trial: int, tracing: bool = False) -> None:
        scene = Scene(plan, Task(plan, task), trial)
        injector = Injector(scene)
        mind = Mind(scene)
        self.plan = plan
        self.scene = scene
        self.trial = trial
        self.ledger = Ledger()
        self.monitor = Monitor(scene)
        self.spans: list[Operation] | None = [] if tracing else None
        self.stop = Stop.NONE
        self.success = False
        self.cause = _NO_CAUSE
        self._blame = Blame()
        self._mind = mind
        self._provider = Provider(scene, injector, mind)
        self._toolbox = Toolbox(scene, injector)
        self._verifier = Verifier(scene, injector)
        self._operations = 0
        if plan.task_faults:
            scene.task.hidden = injector.strike(plan.task_faults, "task", scene.task.key, 0) or []

    @property
    def now(self) -> float:
        return self.scene.now

    def open_conversation(self, offered_tools: int) -> Conversation:
        for hidden in self.scene.task.hidden:
            if hidden.found_by < 0 or not offered_tools >> hidden.found_by & 1:
                self._blame.on_wall(hidden)
        return Conversation(self.scene.task.prompt_tokens, offered_tools)

    def send(self, request: Request) -> Reply:
        return self._provider.send(request)

    def try_tool(self, reply: Reply, timeout_s: float, idempotency_key: bool) -> ToolResult:
        return self._toolbox.start(cast(ModelCall, reply), timeout_s, idempotency_key)

    def check(self, check: Check, reply: Reply, timeout_s: float) -> CheckResult:
        return self._verifier.start(check, self._answer_in(cast(ModelCall, reply)), timeout_s)

    def add_findings(self, conversation: Conversation) -> None:
        """Tell the model what a failed check found."""
        conversation.add_findings(self.plan.findings_tokens, self._mind.facts_to_redo())

    def ask_approval(self, person: Person, reply: Reply) -> Decision:
        scene = self.scene
        decision = self._ask(person, Decision(scene.now, self.plan.tools[reply.tool]))
        drawn = chance.uniform(scene.attempt_key, chance.APPROVAL, reply.signature)
        decision.approved = drawn < person.approval_rate
        return decision

    def hand_off(self, person: Person) -> Decision:
        return self._ask(person, Decision(self.scene.now, None))

    def pause(self, seconds: float, reason: str) -> Pause:
        return Pause(self.scene.now, seconds, reason)

    def within_horizon(self, operation: Operation) -> bool:
        """False if the simulator ends the run instead of starting this operation."""
        requests = self.plan.horizon_requests
        self._operations += 1
        if self._operations > requests * _OPERATIONS_PER_REQUEST:
            return False
        return self.ledger.model_calls < requests or not isinstance(operation, ModelCall)

    def settle(self, operation: Operation) -> None:
        """The operation's time has come: bill it, and tell the observers."""
        self.scene.now = operation.wake_at
        if isinstance(operation, ModelCall):
            self._settle_call(operation)
        elif isinstance(operation, ToolTry):
            self._settle_try(operation)
        elif isinstance(operation, CheckRun):
            self._verifier.settle(operation)
            self.ledger.on_check(operation)
            self._blame.on_check(operation)
            self.monitor.on_check(operation)
        elif isinstance(operation, Decision):
            operation.approved = operation.approved and not operation.cut_short
            self.ledger.on_decision(operation)
        if self.spans is not None:
            self.spans.append(operation)

    def finish(self, stop: Stop, reply: Reply | None, metered_cost: float | None = None) -> None:
        """Grade what the agent reports: why it stopped, its answer, and its own model bill."""
        answer = None if reply is None else self._answer_in(cast(ModelCall, reply))
        self.stop = stop
        self.success = stop is Stop.VERIFIED and answer is not None and answer.flaw is None
        if not self.success:
            self.cause = self._blame.cause(stop)
        self.monitor.on_finish(stop, answer, self.ledger, metered_cost)

    def _settle_call(self, call: ModelCall) -> None:
        self._provider.settle(call)
        if call.says is Says.SCRIPT_ENDED:
            return
        self.ledger.on_call(call, self.scene.attempt)
        self._blame.on_call(call)
        self.monitor.on_call(call)
        if call.answer is not None:
            self._close_attempt()

    def _settle_try(self, tried: ToolTry) -> None:
        self._toolbox.settle(tried)
        if tried.is_progress:
            self._mind.credit(tried.call)
            self.scene.advance()
        self.ledger.on_try(tried)
        self._blame.on_try(tried)
        self.monitor.on_try(tried)

    def _answer_in(self, call: ModelCall) -> Answer:
        """An agent may hand in a reply that holds no answer. That ends the attempt too."""
        if call.answer is not None:
            return call.answer
        answer = Answer(self.scene.attempt_key, self.scene.attempt)
        answer.empty = True
        answer.flaw = call.trouble or _NO_ANSWER
        call.answer = answer
        self._blame.on_answer(answer)
        self._close_attempt()
        return answer

    def _close_attempt(self) -> None:
        self._mind.close_attempt()
        self._toolbox.close_attempt()
        self.scene.next_attempt()

    def _ask(self, person: Person, decision: Decision) -> Decision:
        key, counter = self.scene.attempt_key, self.scene.request_counter
        if decision.tool is None:
            key, counter = self.scene.run_key, 0
        decision.wake_at += chance.draw(person.delay, key, chance.PERSON_DELAY, counter)
        decision.cost = chance.draw(person.cost, key, chance.PERSON_COST, counter)
        return decision
