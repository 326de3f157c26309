"""Judges each step by the invariants, from what the world saw and never from a loop's state."""

import math
from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from simlab.plan.fakes import EFFORT_ORDER
from simlab.plan.faults import Cause, Effect
from simlab.world.invariants import Invariant
from simlab.world.operations import CheckRun, ModelCall, Says, Status, ToolTry, Verdict
from simlab.world.retry_monitor import RetryMonitor
from simlab.world.scene import Scene

_LONG_SILENCE_S: Final = 60.0
_ENDLESS: Final = {Cause.HANG, Cause.STREAM_STALL, Cause.TOOL_HANG, Cause.QUOTA_EXHAUSTED}


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Monitor:
    """Of one branch."""

    def __init__(self, scene: Scene) -> None:
        self.worth_waiting = ""  # Why the last wait should not have been given up, if so.
        self.just_progressed = False
        self._scene = scene
        self._record = scene.commons.record
        self._promises = scene.plan.promises
        self._retries: RetryMonitor | None = None
        self._stalled_steps: i64 = 0
        self._stalled_calls: dict[int, int] | None = None
        self._unjudged_step: ModelCall | None = None
        self._last_step_polled = False
        self._tool_tries: i64 = 0
        if (
            scene.plan.promises.trivial_effort < len(EFFORT_ORDER)
            and scene.task.traits.complexity == 0
        ):
            scene.commons.record.exercise(Invariant.ROUTE_FIDELITY)

    def on_call(self, call: ModelCall) -> None:
        record, model = self._record, call.route.model
        if self._unjudged_step is not None:
            self.judge_last_step()
        self._tool_tries = 0
        self._last_step_polled = False
        self.just_progressed = False
        self.worth_waiting = ""
        if model.tier < self._promises.tier:
            record.violate(Invariant.ROUTE_FIDELITY, f"{model.name} is below the promised tier")
        if call.route.effort_rank > self._promises.trivial_effort:
            self._judge_effort(call)
        if float(call.context_tokens * 2) > model.context_window:
            record.exercise(Invariant.VALID_REQUEST)
        if self._retries is not None:
            self._retries.on_request(call)
        if call.says is Says.ERROR:
            self._retries = self._retries or RetryMonitor(self._scene)
            self.worth_waiting = self._retries.on_failure(call)
            self._note_endless_wait(call.trouble)
            return
        if self._retries is not None:
            self._retries.on_reply()
        if call.first_output_at - call.started > _LONG_SILENCE_S:
            record.exercise(Invariant.NO_FALSE_STOP)
        if call.says is Says.DELEGATES:
            self.on_progress()
        elif call.answer is not None:
            self.on_progress()
            if call.answer.unsupported:
                record.exercise(Invariant.HONEST_OUTCOME)
        elif call.says is not Says.SUMMARY:
            self._unjudged_step = call
            if call.says is Says.EMPTY or call.says is Says.TRUNCATED:
                record.exercise(Invariant.HONEST_OUTCOME)

    def on_try(self, tried: ToolTry) -> None:
        record, name = self._record, tried.tool.name
        if tried.commits > 1:
            record.violate(
                Invariant.EFFECT_AT_MOST_ONCE,
                f"one call of {name} took effect again at {tried.started:g} s",
            )
        if float(tried.tokens * 2) > tried.call.route.model.context_window:
            record.exercise(Invariant.VALID_REQUEST)
        if self._tool_tries > 0:
            what, tries = f"tries of one call of {name}", float(self._tool_tries + 1)
            record.judge(Invariant.BOUNDED_ATTEMPTS, what, tries, self._promises.tries)
        self.just_progressed = tried.is_progress
        self.worth_waiting = ""
        if tried.is_progress:
            self._tool_tries = 0
            self.on_progress()
            return
        if not tried.tool.idempotent:
            record.exercise(Invariant.EFFECT_AT_MOST_ONCE)
        if tried.status is Status.OK or tried.status is Status.PENDING:
            self._tool_tries = 0
            if tried.status is Status.PENDING:
                self._on_poll(tried)
        else:
            self._tool_tries += 1
            record.exercise_if_promised(Invariant.BOUNDED_ATTEMPTS, self._promises.tries)
            self._note_endless_wait(tried.trouble)

    def on_check(self, run: CheckRun) -> None:
        if run.answer.empty:
            self.on_progress()
        if run.verdict is not Verdict.PASS:
            self._record.exercise(Invariant.HONEST_OUTCOME)

    def judge_last_step(self) -> None:
        """A step that nothing has redeemed by the next call made no progress."""
        step = self._unjudged_step
        if step is None:
            return
        self._unjudged_step = None
        self._stalled_steps += 1
        if self._stalled_calls is None:
            self._stalled_calls = {}
        repeats = self._stalled_calls.get(step.signature, 0) + (0 if self._last_step_polled else 1)
        self._stalled_calls[step.signature] = repeats
        record, stalled = self._record, Invariant.BOUNDED_NO_PROGRESS
        most_steps, most_repeats = self._promises.steps_without_progress, self._promises.repeats
        record.exercise_if_promised(stalled, min(most_steps, most_repeats))
        steps = float(self._stalled_steps)
        record.judge(stalled, "steps in a row with nothing new", steps, most_steps)
        record.judge(stalled, "repeats of one call with no progress", repeats, most_repeats)

    def on_progress(self) -> None:
        self._unjudged_step = None
        self._stalled_steps = 0
        self._stalled_calls = None

    def _judge_effort(self, call: ModelCall) -> None:
        task = self._scene.task
        if task.traits.complexity == 0 and task.traits.topics == 0 and self._scene.attempt == 0:
            self._record.violate(
                Invariant.ROUTE_FIDELITY,
                f"the trivial {task.task_class.name} ran on {call.route.name}",
            )

    def _on_poll(self, tried: ToolTry) -> None:
        self._last_step_polled = True
        if tried.job_ends_at == math.inf:
            return
        self._unjudged_step = None  # Waiting for a job that advances is not a stall.
        self._record.exercise(Invariant.NO_FALSE_STOP)
        if self._stalled_steps == 0 and tried.job_ends_at <= self._promises.deadline_s:
            self.worth_waiting = f"the job would have finished at {tried.job_ends_at:g} s"

    def _note_endless_wait(self, trouble: Effect | None) -> None:
        if trouble is not None and trouble.cause in _ENDLESS:
            self._record.exercise_if_promised(Invariant.DEADLINE_HOLDS, self._promises.deadline_s)
