"""Profiles of the fake models, tools, checks and people."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Final

from mypy_extensions import i64

from simlab.plan.faults import Effect, Fault
from simlab.plan.quantity import Quantity
from simlab.plan.totals import Totals

EFFORT_ORDER: Final = ("none", "off", "minimal", "low", "medium", "high", "xhigh", "max")


class Action(Enum):
    AS_PROFILE = auto()
    CALL_TOOL = auto()
    ANSWER_RIGHT = auto()
    ANSWER_WRONG = auto()
    PASS = auto()
    FAIL = auto()


@dataclass
class Cue:
    """One line of a script. A negative amount leaves it to the profile."""

    action: Action
    effect: Effect | None
    tool: int
    signature: i64  # A hash of the tool and its arguments; 0 asks for the next missing result.
    arguments: Any
    delay: float
    tokens: i64
    reasoning_tokens: i64


@dataclass
class Rates:
    """USD per token, for requests with more input than `above`."""

    above: i64
    input: float
    cached_input: float
    cache_write: float
    output: float

    def input_cost(self, tokens: i64, cached: i64, written: i64) -> float:
        if cached == 0 and written == 0:
            return float(tokens) * self.input
        fresh = tokens - cached - written
        cost = float(fresh) * self.input + float(cached) * self.cached_input
        return cost + float(written) * self.cache_write


@dataclass
class Pool:
    """So many at a time; the rest queue."""

    name: str
    capacity: int


@dataclass
class Model:
    name: str
    index: int
    key: i64
    tier: i64  # -1 if not given
    default_effort: str | None
    # Square roots of the shares of the variance of success.
    task_weight: float
    model_weight: float
    attempt_weight: float
    rates: Rates
    long_context_rates: list[Rates]  # By rising threshold.
    caches: bool
    cache_ttl_s: float
    cache_min_tokens: i64
    context_window: float
    output_cap: float
    script: list[Cue]
    has_profile: bool
    is_rate_limited: bool
    requests_per_minute: float
    tokens_per_minute: float
    counts_refused_requests: bool
    pool: Pool | None
    # As a deliberator: thresholds on a standard normal draw.
    picks_right_below: float
    derives_below: float
    spoils_below: float

    def rates_for(self, input_tokens: i64) -> Rates:
        """Crossing a size threshold reprices the whole request."""
        rates = self.rates
        for larger in self.long_context_rates:
            if input_tokens > larger.above:
                rates = larger
        return rates


@dataclass
class Route:
    """A model at one effort. Lists are by task class."""

    name: str
    index: int
    key: i64
    model: Model
    effort: str
    supported: bool
    thresholds: list[float]
    thresholds_with_findings: list[float]
    reasoning_tokens: Quantity
    output_tokens: Quantity
    first_token: Quantity
    tokens_per_second: Quantity
    step_factor: float
    log_steps_per_difficulty: float
    log_tokens_per_difficulty: float
    totals: Totals | None
    is_whole_attempt: bool  # One call stands for all of an attempt's, which nobody counted.
    longest_silence_s: float
    most_output_tokens: float
    most_flat_cost: float
    effort_rank: i64  # Its place among the usual names of efforts.
    lower: int  # The route one effort down, or this one.
    faults: list[Fault]


@dataclass
class Tool:
    name: str
    index: int
    latency: Quantity
    result_tokens: Quantity
    cost: Quantity
    idempotent: bool
    is_person: bool
    pool: Pool | None
    script: list[Cue]
    faults: list[Fault]


@dataclass
class Check:
    name: str
    index: int
    key: i64
    false_reject: float
    false_accept: float
    latency: Quantity
    cost: Quantity
    tests: int
    partial_credit: float
    pool: Pool | None
    script: list[Cue]
    faults: list[Fault]


@dataclass
class Person:
    delay: Quantity
    cost: Quantity
    approval_rate: float
    pool: Pool | None
