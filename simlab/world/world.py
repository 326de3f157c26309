"""The world of one run, as an agent meets it.

`send`, `try_tool`, `check` and `pause` start an operation and take no time.
Whoever drives the run lets time pass, then calls `settle`.
"""

import math
from typing import Final, cast, final

from mypy_extensions import i64, mypyc_attr

from simlab.plan.fakes import Check, Cue, Route
from simlab.plan.faults import Cause, Effect
from simlab.plan.plan import Plan
from simlab.plan.workload import Spawn, Traits
from simlab.world import chance, children
from simlab.world.attempts import Attempts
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
    Guess,
    ModelCall,
    Operation,
    Pause,
    Reply,
    Says,
    Stop,
    ToolResult,
    ToolTry,
    Verdict,
    Wait,
)
from simlab.world.provider import Provider
from simlab.world.scene import Scene
from simlab.world.spawn_log import record_spawn
from simlab.world.stage import Signal, Stage
from simlab.world.task import Task, root_task
from simlab.world.toolbox import Toolbox
from simlab.world.verifier import settle_check, start_check

_NO_CAUSE: Final = Effect(Cause.NONE)
_NO_ANSWER: Final = Effect(Cause.NOT_AN_ANSWER)
_CHILDREN_FROM: Final = 1 << 30  # Their branch numbers, clear of the trajectories'.
_OPERATIONS_PER_REQUEST: Final = 10  # Bounds a loop that spins without calling a model.


def open_world(plan: Plan, task_number: int, trial: int, tracing: bool = False) -> World:
    task = root_task(plan, task_number)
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
        self.attempts = Attempts(scene)
        self._monitor = Monitor(scene)
        self._blame = Blame()
        self._mind = mind
        self._provider = Provider(scene, mind)
        self._toolbox = Toolbox(scene)
        self._own_cost = 0.0
        self._started = scene.now

    @property
    def now(self) -> float:
        return self.scene.now

    @property
    def stage(self) -> Stage:
        stage = self.scene.commons.stage
        assert stage is not None
        return stage

    def branch(self, number: int, label: str) -> World:
        """The same task and the same bill, with attempts and luck of its own."""
        return self._offshoot(self.scene.task, self.scene.branch_key, number, label)

    def fork(self, number: int, label: str) -> World:
        """One of the trajectories of this attempt."""
        self.attempts.on_fork()
        trajectory = self._offshoot(self.scene.task, self.scene.attempt_key, number, label)
        trajectory.scene.clustering = self.plan.workload.trajectory_clustering
        return trajectory

    def spawn(self, assignment: children.Assignment) -> World:
        task = self.scene.task.child(assignment.spawn, assignment.ordinal)
        label = f"{task.task_class.name} {assignment.ordinal + 1}"
        child = self._offshoot(
            task, self.scene.attempt_key, _CHILDREN_FROM + assignment.number, label
        )
        # Evidence that is missing for any task is missing once, for the root.
        faults = [fault for fault in self.plan.task_faults if fault.task_class >= 0]
        task.hidden = strike(child.scene, faults, "task", task.key, 0) or []
        self.ledger.tallies().children += 1
        self.scene.commons.operations += 1
        return child

    def parent_notices(self, spawn: Spawn, reply: Reply) -> bool:
        self._answer_in(cast(ModelCall, reply))
        return children.is_noticed(self.scene, spawn, reply, _CHILDREN_FROM)

    def decompose(self) -> bool:
        """Split the task up, if it can be and hasn't been."""
        task = self.scene.task
        split = task.task_class.decomposition
        if split is None or task.spawns is split.spawns:
            return False
        task.spawns, task.tool_calls = split.spawns, split.tool_calls
        task.difficulty += split.difficulty_change
        self._mind.reconsider()
        return True

    def open_conversation(self, offered_tools: int) -> Conversation:
        conversation = Conversation(self.scene.task.prompt_tokens, offered_tools)
        self.offer(conversation, offered_tools)
        return conversation

    def offer(self, conversation: Conversation, tools: int) -> None:
        conversation.offered_tools = tools
        wall: Effect | None = None
        for hidden in self.scene.task.hidden:
            if wall is None and (hidden.found_by < 0 or not tools >> hidden.found_by & 1):
                wall = hidden
        self._blame.on_offer(wall)

    def is_ready_to_answer(self, route: Route, conversation: Conversation) -> bool:
        """More than a real loop can tell; it makes "the last call" a route of its own."""
        return self._mind.is_ready_to_answer(route, conversation)

    def dice(self, counter: int) -> float:
        """For the loop's own random choices."""
        return chance.uniform(self.scene.attempt_key, chance.DICE, counter)

    def wait_for(self, signal: Signal) -> Wait:
        return Wait(self.scene.now, signal)

    def start_late(self, operation: Operation, now: float) -> None:
        operation.postpone(now - operation.started)
        self.ledger.tallies().queued_s += operation.queued_s

    def never_started(self, operation: Operation, now: float) -> None:
        """Its caller gave up while it stood in a queue, so it is free and does nothing."""
        operation.deadline = min(operation.deadline, now)
        self.start_late(operation, now)
        operation.wake_at, operation.cut_short, operation.cost = now, True, 0.0
        if isinstance(operation, ModelCall):
            operation.keep_share(0.0)
        elif isinstance(operation, ToolTry):
            self._toolbox.revoke(operation)

    def adopt(self, reply: Reply) -> None:
        """Make a trajectory's answer this attempt's own. One of its own is left as it is."""
        answer = cast(ModelCall, reply).answer
        if self.attempts.has_forked and answer is not None:
            self._blame.on_answer(answer)
            self._monitor.on_progress()
            self.attempts.is_correct = answer.flaw is None
            if self.attempts.has_open_fork:
                self._close_attempt()

    def sample_again(self) -> None:
        """The next call follows an answer that nothing found fault with, so it is no retry."""
        self.attempts.next_call_retries = False

    def abandon_attempt(self) -> None:
        self.attempts.next_call_retries = True
        self._monitor.on_progress()
        if self.scene.step > 0 or self.scene.request_counter > 0 or self.attempts.has_open_fork:
            self._close_attempt()

    def take_blame_from(self, branch: World) -> None:
        self._blame.on_failed_branch(branch._blame.cause(branch.stop, None))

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
        if conversation.children is not None:
            for number in children.to_redo(self.scene, conversation):
                del conversation.children[number]

    def pause(self, seconds: float, reason: str) -> Pause:
        return Pause(self.scene.now, seconds, reason)

    def within_horizon(self, operation: Operation) -> bool:
        """False if the simulator ends the run instead of starting this operation."""
        commons, most = self.scene.commons, self.plan.horizon_requests
        commons.operations += 1
        if isinstance(operation, ModelCall):
            commons.requests += 1
        return commons.requests <= most and commons.operations <= most * _OPERATIONS_PER_REQUEST

    def settle_at_once(self, operation: Operation) -> bool:
        """Spares a run that shares nothing the trip to its driver. If False, yield it as usual."""
        if self.scene.commons.stage is not None or operation.wake_at >= self.plan.horizon_s:
            return False
        if not self.within_horizon(operation):
            return False
        self.settle(operation)
        return True

    def settle(self, operation: Operation) -> None:
        """The operation's time has come: bill it, and tell the observers."""
        self.scene.now = operation.wake_at
        if isinstance(operation, ModelCall):
            self._settle_call(operation)
        elif isinstance(operation, ToolTry):
            self._settle_try(operation)
        elif isinstance(operation, CheckRun):
            settle_check(operation)
            self.attempts.next_call_retries = True
            self.ledger.on_check(operation)
            self._blame.on_check(operation)
            self._monitor.on_check(operation)
        elif isinstance(operation, Decision):
            operation.approved = operation.approved and not operation.cut_short
            self.ledger.on_decision(operation)
        elif isinstance(operation, Guess):
            self.ledger.tallies().router_cost += operation.cost
        commons = self.scene.commons
        self._own_cost += operation.cost
        if commons.fleet is not None:
            commons.fleet.spent += operation.cost
        spans = commons.spans
        if spans is not None and not isinstance(operation, Wait):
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
        if stop is Stop.VERIFIED and not self.success:
            harm = self.scene.task.task_class.escape_cost
            self.ledger.escape_cost = chance.draw(harm, self.scene.task.key, chance.ESCAPE_COST, 0)

    def finish_child(self, stop: Stop, reply: Reply | None, seen: Traits) -> None:
        self.stop = stop
        self.success = reply is not None and children.flaw_of(reply) is None
        audit_stop(self.scene, stop, self._monitor)
        route = self.attempts.last_route
        record_spawn(self.scene, seen, route, stop, self.success, self._own_cost, self._started)

    def _settle_call(self, call: ModelCall) -> None:
        self._provider.settle(call)
        if call.says is Says.SCRIPT_ENDED:
            return
        self.attempts.on_call(call)
        self.ledger.on_call(call)
        self._blame.on_call(call)
        self._monitor.on_call(call)
        if call.answer is not None:
            self._close_attempt()

    def _settle_try(self, tried: ToolTry) -> None:
        self._toolbox.settle(tried)
        if tried.is_progress:
            self._mind.credit(tried.call)
            self.scene.advance()
        self.attempts.on_try(tried)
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

    def _offshoot(self, task: Task, key: i64, number: int, label: str) -> World:
        scene = self.scene
        label = (
            f"{scene.label} > {label}" if scene.label and scene.commons.spans is not None else label
        )
        offshoot = Scene(
            self.plan, task, scene.commons, chance.derive(key, chance.BRANCH, number), label
        )
        offshoot.now = scene.now
        return World(offshoot)

    def _close_attempt(self) -> None:
        self.attempts.on_close()
        self._mind.close_attempt()
        self._toolbox.close_attempt()
        self.scene.next_attempt()
