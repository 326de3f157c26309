"""The earliest cause of a failure that the run never recovered from."""

from enum import IntEnum
from typing import Final, final

from mypy_extensions import mypyc_attr

from simlab.plan.faults import Cause, Effect
from simlab.world.operations import Answer, CheckRun, ModelCall, Says, Stop, ToolTry, Verdict


class FailureClass(IntEnum):
    NONE = 0
    REASONING = 1
    TOOL = 2
    ORCHESTRATION = 3
    VERIFICATION = 4
    EVIDENCE = 5


_STOPPED: Final = Effect(Cause.STOPPED)
_CLASSES: Final = {
    Cause.NONE: FailureClass.NONE,
    Cause.WRONG_ANSWER: FailureClass.REASONING,
    Cause.TOOL_TIMEOUT: FailureClass.TOOL,
    Cause.TOOL_ERROR: FailureClass.TOOL,
    Cause.TOOL_HANG: FailureClass.TOOL,
    Cause.EMPTY_RESULT: FailureClass.TOOL,
    Cause.WRONG_RESULT: FailureClass.TOOL,
    Cause.STALE_RESULT: FailureClass.TOOL,
    Cause.OVERSIZED_RESULT: FailureClass.TOOL,
    Cause.SLOW_JOB: FailureClass.TOOL,
    Cause.TOOL_REFUSED: FailureClass.TOOL,
    Cause.FALSE_REJECT: FailureClass.VERIFICATION,
    Cause.FALSE_ACCEPT: FailureClass.VERIFICATION,
    Cause.VERIFIER_TIMEOUT: FailureClass.VERIFICATION,
    Cause.UNREADABLE_VERDICT: FailureClass.VERIFICATION,
    Cause.MISSING_CHECK: FailureClass.VERIFICATION,
    Cause.MISSING_EVIDENCE: FailureClass.EVIDENCE,
    Cause.LOST_IN_TRUNCATION: FailureClass.EVIDENCE,
    Cause.LOST_IN_COMPACTION: FailureClass.EVIDENCE,
    Cause.TOOL_NOT_OFFERED: FailureClass.EVIDENCE,
}


def class_of(cause: Cause) -> FailureClass:
    return _CLASSES.get(cause, FailureClass.ORCHESTRATION)


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Blame:
    def __init__(self) -> None:
        self._wall: Effect | None = None
        self._wrong_answer: Effect | None = None
        self._rejected_right_answer: Effect | None = None
        self._rejection: Effect | None = (
            None  # Of the right answer in hand; a re-check may undo it.
        )
        self._let_through: Effect | None = None
        self._stall: Effect | None = None  # The first trouble since the run last moved forward.
        self._provider_stall: Effect | None = None
        self._oversized: Effect | None = None

    def on_offer(self, wall: Effect | None) -> None:
        """`wall` is a fact that the task needs, and that no tool now on offer has."""
        self._wall = wall

    def on_failed_branch(self, cause: Effect) -> None:
        if cause.cause is not Cause.STOPPED:
            self._stall = self._stall or cause

    def on_call(self, call: ModelCall) -> None:
        if self._rejection is not None:
            self._rejected_right_answer = self._rejected_right_answer or self._rejection
            self._rejection = None
        if call.says is Says.ERROR:
            trouble = call.trouble
            if trouble is not None and trouble.cause is Cause.CONTEXT_OVERFLOW:
                trouble = self._oversized or trouble
            # The latest error: one that was retried past did not end the run.
            self._provider_stall = trouble
            return
        self._provider_stall = None
        if call.answer is not None:
            self.on_answer(call.answer)
        elif self._stall is None:
            self._stall = call.trouble

    def on_answer(self, answer: Answer) -> None:
        self._stall = None
        self._let_through = None
        flaw, earlier = answer.flaw, self._wrong_answer
        if flaw is None:
            self._wall = None
            self._wrong_answer = None
        elif earlier is None or earlier.cause not in (Cause.WRONG_ANSWER, Cause.DEGRADATION):
            # Only a right answer recovers from those two; any new one replaces another flaw.
            self._wrong_answer = flaw

    def on_try(self, tried: ToolTry) -> None:
        trouble = tried.trouble
        if trouble is not None and trouble.cause is Cause.OVERSIZED_RESULT:
            self._oversized = trouble
        if tried.is_progress:
            self._stall = None
        elif self._stall is None:
            self._stall = trouble

    def on_check(self, run: CheckRun) -> None:
        if run.answer.flaw is None:
            self._rejection = None if run.verdict is Verdict.PASS else run.trouble
        elif run.trouble is not None:
            self._let_through = run.trouble

    def cause(self, stop: Stop, handed_in: Answer | None) -> Effect:
        """For a run that did not succeed."""
        decisive = self._wall or self._rejected_right_answer or self._rejection
        if decisive is not None:
            return decisive
        wrong = self._wrong_answer if handed_in is None else handed_in.flaw
        if stop is Stop.VERIFIED and (wrong is None or wrong.cause is Cause.WRONG_ANSWER):
            return self._let_through or _STOPPED
        trouble = wrong or self._stall or self._provider_stall or _STOPPED
        out_of_time = stop is Stop.TIME_LIMIT or stop is Stop.RUNAWAY
        return _STOPPED if out_of_time and trouble.cause is Cause.CALL_CUT_SHORT else trouble
