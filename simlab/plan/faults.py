"""What can go wrong, and the faults that make it happen."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from mypy_extensions import i64


class Cause(IntEnum):
    """Every fault kind, then the troubles that need no fault."""

    NONE = 0

    RATE_LIMIT = 1
    QUOTA_EXHAUSTED = 2
    SERVER_ERROR = 3
    OVERLOADED = 4
    AUTH_ERROR = 5
    BAD_REQUEST = 6
    HANG = 7
    SLOWDOWN = 8
    STREAM_STALL = 9
    STREAM_CUT = 10
    DEGRADATION = 11

    STUCK_CALL = 20
    CYCLE = 21
    EMPTY_TURN = 22
    MALFORMED_CALL = 23
    UNKNOWN_TOOL = 24
    FALSE_SUCCESS = 25
    BLUFF = 26
    ABSTAIN = 27

    TOOL_TIMEOUT = 40
    TOOL_ERROR = 41
    TOOL_HANG = 42
    EMPTY_RESULT = 43
    WRONG_RESULT = 44
    STALE_RESULT = 45
    OVERSIZED_RESULT = 46
    SLOW_JOB = 47

    FALSE_REJECT = 60
    FALSE_ACCEPT = 61
    VERIFIER_TIMEOUT = 62
    UNREADABLE_VERDICT = 63
    MISSING_CHECK = 64

    MISSING_EVIDENCE = 80
    LOST_IN_TRUNCATION = 81
    LOST_IN_COMPACTION = 82

    WRONG_ANSWER = 100
    CONTEXT_OVERFLOW = 101
    UNSUPPORTED_EFFORT = 102
    OUTPUT_CAP = 103
    CALL_CUT_SHORT = 104
    TOOL_REFUSED = 105
    TOOL_NOT_OFFERED = 106
    NOT_AN_ANSWER = 107  # The agent handed in something that no model had given as an answer.
    FLEET_BUDGET = 108
    STOPPED = 120  # Nothing went wrong but the stop itself.


class Effect:
    """One thing going wrong, with its settings. Each kind reads only its own."""

    def __init__(self, cause: Cause, fault: int = -1) -> None:
        self.cause = cause
        self.fault = fault  # Position in the scenario's faults; -1 if no fault brought it.
        self.delay = 0.0
        self.retry_after = 0.0
        self.duration = math.inf
        self.factor = 1.0
        self.length = 1
        self.turns = math.inf
        self.committed = False
        self.tokens = 0
        self.share = 1.0
        self.found_by = -1
        self.guess = 0.0


@dataclass
class Occasion:
    """What a user's own fault kind is told about the call that it may disturb."""

    target: str
    call: int
    now: float
    attempt: int
    task_class: str
    chance: float


class Scope(Enum):
    """How often a fault's coin is flipped."""

    CALL = auto()
    RUN = auto()
    TASK = auto()


@dataclass
class Fault:
    """An effect and when it happens. Every condition given must hold."""

    effect: Effect
    key: i64
    task_class: i64  # -1 for any
    rate: float
    per: Scope
    burst_s: float
    calls: frozenset[int] | None
    from_s: float
    until_s: float
    decide: Callable[[Occasion], Effect | None] | None
