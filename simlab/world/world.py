"""The world of one run, as an agent meets it.

`send`, `try_tool`, `check`, `ask_approval` and `pause` start an operation and take no time.
Whoever drives the run lets time pass, then calls `settle`.
"""

import math
from typing import Final, cast, final

from mypy_extensions import mypyc_attr

from simlab.plan.fakes import Check, Cue, Person
from simlab.plan.faults import Cause, Effect
from simlab.plan.plan import Plan
from simlab.world import chance
from simlab.world.audit import audit_claim, audit_stop, audit_totals
from simlab.world.blame import Blame
from simlab.world.commons import Commons
from simlab.world.conversation import Conversation, Request
from simlab.world.injector import strike
from simlab.world.mind import Mind
from simlab.world.monitor import Monitor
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
    Status,
    Stop,
    ToolResult,
    ToolTry,
    Verdict,
)
from simlab.world.provider import Provider
from simlab.world.scene import Scene
from simlab.world.task import Task
from simlab.world.toolbox import Toolbox
from simlab.world.verifier import settle_check, start_check

_NO_CAUSE: Final = Effect(Cause.NONE)
_NO_ANSWER: Final = Effect(Cause.NOT_AN_ANSWER)
_OPERATIONS_PER_REQUEST: Final = 10  # Bounds a loop that spins without calling a model.


def open_world(plan: Plan, task_number: int, trial: int, tracing: bool = False) -> "World":
    task = Task(plan, task_number)
    run_key = chance.derive(task.key, chance.TRIAL, trial)
    scene = Scene(plan, task, Commons(run_key, trial, tracing), run_key, "")
    if plan.task_faults:
        task.hidden = strike(scene, plan.task_faults, "task", task.key, 0) or []
    return World(scene)


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class World:
    """One line of work on a task. Work that goes on side by side takes a `branch` each."""

    def __init__(self, scene: Scene) -> None:
        mind = Mind(scene)
        self.plan = scene.plan
        self.scene = scene
        self.ledger = scene.commons.ledger
        self.stop = Stop.NONE
        self.success = False
        self.cause = _NO_CAUSE
        self._monitor = Monitor(scene)
        self._blame = Blame()
        self._mind = mind
        self._provider = Provider(scene, mind)
        self._toolbox = Toolbox(scene)
        self._next_call_retries = False

    @property
    def now(self) -> float:
        return self.scene.now

    def branch(self, number: int, label: str) -> "World":
        """The same task and the same bill, with attempts and luck of its own."""
        scene = self.scene
        key = chance.derive(scene.branch_key, chance.BRANCH, number)
        branched = Scene(self.plan, scene.task, scene.commons, key, label)
        branched.now = scene.now
        return World(branched)

    def open_conversation(self, offered_tools: int) -> Conversation:
        for hidden in self.scene.task.hidden:
            if hidden.found_by < 0 or not offered_tools >> hidden.found_by & 1:
                self._blame.on_wall(hidden)
        return Conversation(self.scene.task.prompt_tokens, offered_tools)

    def send(self, request: Request) -> Reply:
        return self._provider.send(request)

    def try_tool(self, reply: Reply, timeout_s: float, idempotency_key: bool) -> ToolResult:
        return self._toolbox.start(cast(ModelCall, reply), timeout_s, idempotency_key)

    def check(
        self, check: Check, reply: Reply, timeout_s: float, verdict: Cue | None = None
    ) -> CheckResult:
        """`verdict` is that of a real check, which the fake one then only delays and disturbs."""
        answer = self._answer_in(cast(ModelCall, reply))
        answer.checks_asked |= 1 << check.index
        return start_check(self.scene, check, answer, timeout_s, verdict)

    def facts_to_redo(self) -> int:
        return self._mind.facts_to_redo()

    def add_findings(self, conversation: Conversation) -> None:
        """Tell the model what a failed check found."""
        conversation.add_findings(self.plan.findings_tokens, self.facts_to_redo())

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
        commons, most = self.scene.commons, self.plan.horizon_requests
        commons.operations += 1
        if isinstance(operation, ModelCall):
            commons.requests += 1
        return commons.requests <= most and commons.operations <= most * _OPERATIONS_PER_REQUEST

    def settle(self, operation: Operation) -> None:
        """The operation's time has come: bill it, and tell the observers."""
        self.scene.now = operation.wake_at
        if isinstance(operation, ModelCall):
            self._settle_call(operation)
        elif isinstance(operation, ToolTry):
            self._settle_try(operation)
        elif isinstance(operation, CheckRun):
            settle_check(operation)
            self._next_call_retries = True
            self.ledger.on_check(operation)
            self._blame.on_check(operation)
            self._monitor.on_check(operation)
        elif isinstance(operation, Decision):
            operation.approved = operation.approved and not operation.cut_short
            self.ledger.on_decision(operation)
        spans = self.scene.commons.spans
        if spans is not None:
            operation.branch = self.scene.label
            spans.append(operation)

    def grade(self, reply: Reply) -> Stop:
        """Of an answer handed in. Checks that nobody asked for run free and at once."""
        answer = self._answer_in(cast(ModelCall, reply))
        for check in self.plan.checks:
            if not answer.checks_asked >> check.index & 1:
                run = start_check(self.scene, check, answer, math.inf, None)
                run.wake_at, run.cost = run.started, 0.0
                self.settle(run)
                if run.verdict is not Verdict.PASS:
                    return Stop.UNVERIFIED
            elif not answer.checks_passed >> check.index & 1:
                return Stop.UNVERIFIED
        return Stop.VERIFIED

    def finish(self, stop: Stop, reply: Reply | None, metered_cost: float | None = None) -> None:
        """Judge what the agent reports: why it stopped, its answer, and its own model bill."""
        answer = None if reply is None else self._answer_in(cast(ModelCall, reply))
        self.stop = stop
        self.success = stop is Stop.VERIFIED and answer is not None and answer.flaw is None
        if not self.success:
            self.cause = self._blame.cause(stop, answer)
        audit_totals(self.scene, stop, metered_cost)
        if stop is Stop.VERIFIED or stop is Stop.UNVERIFIED:
            audit_claim(self.scene, stop, answer)
        audit_stop(self.scene, stop, self._monitor)

    def _settle_call(self, call: ModelCall) -> None:
        self._provider.settle(call)
        if call.says is Says.SCRIPT_ENDED:
            return
        self.ledger.on_call(call, self.scene.attempt, self._next_call_retries)
        self._next_call_retries = call.says is Says.ANSWER
        self._blame.on_call(call)
        self._monitor.on_call(call)
        if call.answer is not None:
            self._close_attempt()

    def _settle_try(self, tried: ToolTry) -> None:
        self._toolbox.settle(tried)
        if tried.is_progress:
            self._mind.credit(tried.call)
            self.scene.advance()
        self._next_call_retries = not (tried.status is Status.OK or tried.status is Status.PENDING)
        self.ledger.on_try(tried)
        self._blame.on_try(tried)
        self._monitor.on_try(tried)

    def _answer_in(self, call: ModelCall) -> Answer:
        """An agent may hand in a reply that holds no answer. That ends the attempt too."""
        if call.answer is not None:
            return call.answer
        answer = Answer(self.scene.attempt_key, self.scene.attempt)
        answer.empty = call.says is Says.EMPTY or call.says is Says.TRUNCATED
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
            key, counter = self.scene.commons.run_key, 0
        decision.wake_at += chance.draw(person.delay, key, chance.PERSON_DELAY, counter)
        decision.cost = chance.draw(person.cost, key, chance.PERSON_COST, counter)
        return decision
