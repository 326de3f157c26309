"""Settings of the reference loop. Infinity lifts a limit; None turns a control off."""

from dataclasses import dataclass
from enum import Enum, auto

from simlab.plan.fakes import Person
from simlab.plan.routing import Routing, Steering


class Permission(Enum):
    ALLOW = auto()
    ASK = auto()
    DENY = auto()


class OnEmpty(Enum):
    STOP = auto()
    RESEND = auto()
    LOWER_EFFORT = auto()
    ACCEPT = auto()


class Metering(Enum):
    EXACT = auto()
    SKIP_REASONING = auto()
    DOUBLE_COUNT_CACHE = auto()


@dataclass
class Limits:
    steps: float
    output_tokens: float
    time_s: float
    cost: float
    repeats: float
    steps_without_progress: float
    same_check: float


@dataclass
class Backoff:
    first_s: float
    max_s: float

    def delay(self, earlier_waits: int) -> float:
        return min(self.first_s * 2.0 ** min(earlier_waits, 60), self.max_s)


@dataclass
class ToolRules:
    permission: Permission
    timeout_s: float
    retries: int
    backoff: Backoff
    max_result_tokens: float
    keep_pointer: bool
    idempotency_keys: bool


@dataclass
class ProviderRules:
    retries: int
    client_retries: int
    backoff: Backoff
    jitter: float
    classify: bool
    honour_retry_after: bool
    timeout_s: float
    idle_timeout_s: float
    allow_for_thinking: bool


@dataclass
class FallbackRules:
    sticky: bool
    breaker_failures: float
    breaker_cooldown_s: float


@dataclass
class ProgressRules:
    cycles: bool
    poll_allowance_s: float
    poll_backoff: Backoff


@dataclass
class CheckRules:
    timeout_s: float
    rechecks: int
    unknown_passes: bool


@dataclass
class CompactionRules:
    at_tokens: float
    at_window_share: float
    summary_tokens: int
    breaker: float


@dataclass
class SubagentRules:
    routing: Routing
    attempts: float | None
    max_depth: float
    max_fanout: float
    verify: bool
    share_budget: bool
    cancel: bool


@dataclass
class Policy:
    routing: Routing
    steering: Steering | None
    subagents: SubagentRules
    reserve: bool
    restart: bool
    limits: Limits
    deadline_s: float
    tools: list[ToolRules]
    offered_tools: int  # One bit a tool.
    all_tools: int  # With those that are held back until an escalation.
    provider: ProviderRules
    fallback: FallbackRules | None
    progress: ProgressRules | None
    checks: CheckRules
    compaction: CompactionRules | None
    on_empty: OnEmpty
    evidence_gate: bool
    metering: Metering
    person: Person
    handoff: Person | None
