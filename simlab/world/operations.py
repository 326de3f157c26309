"""What an agent waits for. Each is also one span of the trace.

`Reply`, `ToolResult`, `CheckResult` and `Decision` hold what a real agent would see. The world
fills in subclasses that add the truth, so the type checker keeps a loop from reading it.
"""

import math
from enum import Enum, IntEnum, auto
from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from simlab.plan.fakes import Check, Pool, Route, Tool
from simlab.plan.faults import Effect
from simlab.plan.workload import Traits

HINT_ROUNDING_S: Final = 1e-3  # Wait hints travel as whole milliseconds.


class Says(Enum):
    TOOL_CALL = auto()
    ANSWER = auto()
    SUMMARY = auto()
    EMPTY = auto()
    TRUNCATED = auto()
    MALFORMED_CALL = auto()
    UNKNOWN_TOOL = auto()
    CANNOT_ANSWER = auto()
    DELEGATES = auto()
    SCRIPT_ENDED = auto()
    ERROR = auto()


class Failure(Enum):
    """Why a request brought no reply."""

    NONE = auto()
    RATE_LIMIT = auto()
    SERVER_ERROR = auto()
    OVERLOADED = auto()
    CONNECTION_LOST = auto()
    TIMEOUT = auto()
    QUOTA_EXHAUSTED = auto()
    AUTH_ERROR = auto()
    BAD_REQUEST = auto()
    CONTEXT_OVERFLOW = auto()
    UNSUPPORTED_EFFORT = auto()


def closes_account(failure: Failure) -> bool:
    """No request to that model will work again."""
    return failure is Failure.QUOTA_EXHAUSTED or failure is Failure.AUTH_ERROR


def rejects_request(failure: Failure) -> bool:
    """That request will never work, though another may."""
    return failure in (Failure.BAD_REQUEST, Failure.CONTEXT_OVERFLOW, Failure.UNSUPPORTED_EFFORT)


class Status(Enum):
    OK = auto()
    EMPTY = auto()
    PENDING = auto()
    ERROR = auto()
    TIMEOUT = auto()


class Verdict(Enum):
    PASS = auto()
    FAIL = auto()
    TIMEOUT = auto()
    UNREADABLE = auto()
    MISSING = auto()


class Stop(IntEnum):
    """Why a run ended."""

    NONE = 0
    VERIFIED = 1
    ATTEMPT_LIMIT = 2
    STEP_LIMIT = 3
    TOKEN_LIMIT = 4
    TIME_LIMIT = 5
    COST_LIMIT = 6
    REPEATED_ACTION = 7
    NO_PROGRESS = 8
    SAME_CHECK_FAILING = 9
    COMPACTION_LOOP = 10
    PROVIDER_ERROR = 11
    CONTEXT_OVERFLOW = 12
    OUTPUT_CAP = 13
    EMPTY_REPLY = 14
    NO_EVIDENCE = 15
    SCRIPT_ENDED = 16
    RUNAWAY = 17
    # Only the user's own agent ends in these.
    GAVE_UP = 18
    UNVERIFIED = 19
    AGENT_ERROR = 20
    DEADLOCK = 21
    HUNG = 22

    HANDED_OVER = 23
    CHILD_FAILED = 24
    CANCELLED = 25


@mypyc_attr(acyclic=True)
class Operation:
    """Yield one to wait until `wake_at`; the world has settled it when the agent resumes."""

    def __init__(self, started: float) -> None:
        self.started = started
        self.wake_at = started
        self.deadline = math.inf
        self.cut_short = False
        self.cost = 0.0
        self.pool: Pool | None = None
        self.queued_s = 0.0
        self.branch = ""  # Only set in a trace.
        self._uncut_end = 0.0

    def give_up_at(self, deadline: float) -> None:
        if deadline > self.deadline or deadline == math.inf:
            return
        self.deadline = max(deadline, self.started)
        if self.deadline < self.wake_at:
            if not self.cut_short:
                self._uncut_end = self.wake_at
            self.wake_at = self.deadline
            self.cut_short = True

    def postpone(self, seconds: float) -> None:
        """It has stood in a queue for so long. Its deadline stays where it was."""
        self.queued_s = seconds
        self.wake_at = (self._uncut_end if self.cut_short else self.wake_at) + seconds
        self.cut_short = False
        self.give_up_at(self.deadline)


@final
@mypyc_attr(acyclic=True)
class Wait(Operation):
    """For a signal from another branch. The driver fills in when it came."""

    def __init__(self, started: float, signal: object) -> None:
        super().__init__(started)
        self.wake_at = math.inf
        self.signal = signal


@final
@mypyc_attr(acyclic=True)
class Guess(Operation):
    """A router's view of a task; None if it failed."""

    def __init__(self, started: float) -> None:
        super().__init__(started)
        self.traits: Traits | None = None


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Pause(Operation):
    def __init__(self, started: float, seconds: float, reason: str) -> None:
        super().__init__(started)
        self.wake_at = started + seconds
        self.reason = reason


@mypyc_attr(acyclic=True)
class Reply(Operation):
    def __init__(self, started: float, route: Route) -> None:
        super().__init__(started)
        self.route = route
        self.says = Says.ERROR
        self.failure = Failure.NONE
        self.retry_after = 0.0
        self.tool = -1
        self.signature: i64 = -1  # Equal for calls of one tool with the same arguments.
        self.fingerprint: i64 = 0  # Equal for answers that say the same.
        self.input_tokens: i64 = 0  # As billed, cached and written ones included.
        self.cached_tokens: i64 = 0
        self.written_tokens: i64 = 0
        self.reasoning_tokens: i64 = 0
        self.output_tokens: i64 = 0

    def give_up_if_silent(self, before_output_s: float, between_output_s: float) -> None:
        raise NotImplementedError

    def stop_within(self, cost: float, output_tokens: float) -> None:
        """Of a call that stands for a whole attempt, between whose steps limits are checked."""
        raise NotImplementedError


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Answer:
    """The truth about something that an agent may hand in."""

    def __init__(self, key: i64, attempt: i64) -> None:
        self.key = key
        self.attempt = attempt
        self.identity: i64 = key  # Equal for wrong answers that are the same answer.
        self.flaw: Effect | None = None  # None if it is right.
        self.unsupported = False  # Given although a call that it rests on visibly failed.
        self.empty = False
        self.had_the_facts = False
        self.checks_asked = 0  # One bit a check.
        self.checks_passed = 0
        self.checks_run: i64 = 0


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class ModelCall(Reply):
    def __init__(self, started: float, route: Route, context_tokens: i64) -> None:
        super().__init__(started, route)
        self.context_tokens = context_tokens
        self.trouble: Effect | None = None
        self.struck: list[Effect] | None = None
        self.generates_from = math.inf
        self.first_output_at = math.inf
        self.stalls_at = math.inf
        self.would_end_at = math.inf
        self.slot = -1
        self.arguments: object = None  # If a script gave them.
        self.reads_page = False  # Follows the pointer left by a truncated result.
        self.threshold = 0.0
        self.threshold_lost = 0.0
        self.degraded_by: Effect | None = None
        self.lost_facts = 0
        self.flat_cost = 0.0  # Beside what its tokens cost.
        self.accrues = False  # Its bill grows evenly with its time.
        self.answer: Answer | None = None

    def postpone(self, seconds: float) -> None:
        super().postpone(seconds)
        self.generates_from += seconds
        self.first_output_at += seconds
        self.stalls_at += seconds
        self.would_end_at += seconds

    def give_up_if_silent(self, before_output_s: float, between_output_s: float) -> None:
        if self.first_output_at > self.started + before_output_s:
            self.give_up_at(self.started + before_output_s)
        else:
            self.give_up_at(self.stalls_at + between_output_s)

    def stop_within(self, cost: float, output_tokens: float) -> None:
        rates = self.route.model.rates_for(self.input_tokens)
        generated = float(self.reasoning_tokens + self.output_tokens)
        bill = rates.input_cost(self.input_tokens, self.cached_tokens, self.written_tokens)
        bill += self.flat_cost + generated * rates.output
        share = cost / bill if bill > cost else 1.0
        share = min(share, output_tokens / generated) if generated > output_tokens else share
        if share < 1.0 and self.failure is Failure.NONE:
            self.keep_share(share)
            self.wake_at = self.started + share * (self.wake_at - self.started)
            self.would_end_at = self.wake_at
            self.says = Says.ERROR
            self.answer = None

    def keep_share(self, share: float) -> None:
        fresh = self.input_tokens - self.cached_tokens - self.written_tokens
        self.flat_cost *= share
        self.cached_tokens = _part(self.cached_tokens, share)
        self.written_tokens = _part(self.written_tokens, share)
        self.input_tokens = _part(fresh, share) + self.cached_tokens + self.written_tokens
        self.reasoning_tokens = _part(self.reasoning_tokens, share)
        self.output_tokens = _part(self.output_tokens, share)


def _part(tokens: i64, share: float) -> i64:
    """Rounds up, so that a call that was stopped at a limit has reached it."""
    return math.ceil(float(tokens) * share)


@mypyc_attr(acyclic=True)
class ToolResult(Operation):
    def __init__(self, started: float, tool: Tool) -> None:
        super().__init__(started)
        self.tool = tool
        self.status = Status.OK
        self.tokens: i64 = 0


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class ToolTry(ToolResult):
    def __init__(self, started: float, tool: Tool, call: ModelCall) -> None:
        super().__init__(started, tool)
        self.call = call
        self.trouble: Effect | None = None
        self.struck: list[Effect] | None = None
        self.misleads = False
        self.lost_if_truncated: Effect | None = None
        self.reached_tool = True
        self.commits: i64 = 0  # How often this call has now taken effect, if this try did.
        self.job_ends_at = math.inf
        self.is_progress = False


@mypyc_attr(acyclic=True)
class CheckResult(Operation):
    def __init__(self, started: float, check: Check) -> None:
        super().__init__(started)
        self.check = check
        self.verdict = Verdict.PASS
        self.tests_run = 0
        self.tests_passed = 0


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class CheckRun(CheckResult):
    def __init__(self, started: float, check: Check, answer: Answer) -> None:
        super().__init__(started, check)
        self.answer = answer
        self.trouble: Effect | None = None
        self.struck: list[Effect] | None = None


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Decision(Operation):
    """A person approves a call of `tool`, or, with no tool, takes the task over."""

    def __init__(self, started: float, tool: Tool | None) -> None:
        super().__init__(started)
        self.tool = tool
        self.approved = True
