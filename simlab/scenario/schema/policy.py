"""`policies` and `defaults`."""

import math
from typing import Annotated, Any, Literal

from pydantic import Field

from simlab.scenario.schema.fakes import Tier
from simlab.scenario.schema.own_code import AgentSpec
from simlab.scenario.schema.routing import (
    CeilingSpec,
    DownshiftSpec,
    EffortName,
    EscalationSpec,
    FloorSpec,
    RouterSpec,
    RouteSpec,
    SubagentsSpec,
)
from simlab.scenario.schema.values import (
    ZERO,
    Cost,
    CountLimit,
    Duration,
    Latency,
    MoneyLimit,
    Named,
    Names,
    OrText,
    PositiveCount,
    Probability,
    RetryCount,
    Spec,
    Switchable,
    Text,
    TimeLimit,
    TimeOrNever,
    choice,
)

RECOMMENDED: dict[str, Any] = {
    "limits": {
        "steps": 30,
        "output_tokens": 400_000,
        "time": 900,
        "repeats": 3,
        "steps_without_progress": 12,
        "same_check": 3,
    },
    "interrupt": True,
    "tools": {
        "timeout": "60s",
        "retries": 2,
        "max_result_tokens": 25_000,
        "keep_pointer": True,
        "idempotency_keys": True,
    },
    "provider": {"retries": 3, "backoff": "1s", "jitter": "25%", "idle_timeout": "60s"},
    "subagents": {"max_depth": 3, "max_fanout": 16},
    "progress": {"poll_allowance": "15m", "poll_backoff": "10s", "max_poll_backoff": "2m"},
    "checks": {"rechecks": 1},
    "compaction": {"breaker": 2},
    "on_empty": "lower_effort",
    "evidence_gate": True,
}


class LimitsSpec(Spec):
    steps: CountLimit = math.inf
    """Model calls, failed requests and summaries included."""
    output_tokens: CountLimit = math.inf
    """Reasoning and visible output."""
    time: TimeLimit = math.inf
    """Since the run began."""
    cost: MoneyLimit = math.inf
    """Models, tools, checks and people."""
    attempts: CountLimit = 3
    """By default the ladder's length, or else `default_attempts`, apart from escalation moves."""
    default_attempts: PositiveCount = 3
    """For a route that is no ladder, where `attempts` isn't given."""
    repeats: CountLimit = math.inf
    """Times that one call may be made with no progress, within an attempt."""
    steps_without_progress: CountLimit = math.inf
    """Steps in a row that bring no new result, polls included."""
    same_check: CountLimit = math.inf
    """Attempts in a row on one route that may fail the same check."""


class ToolRulesSpec(Spec):
    permission: Annotated[Literal["allow", "ask", "deny"], choice("allow", "ask", "deny")] = "allow"
    """`ask` goes to `person`. After a refusal the model goes on without that result."""
    timeout: TimeLimit = math.inf
    """A slower try fails there."""
    retries: RetryCount = 0
    """After a timeout or error, for idempotent tools only."""
    backoff: Duration = 0.0
    """Wait before the first retry; it doubles each time."""
    max_backoff: TimeLimit = math.inf
    """The longest such wait."""
    max_result_tokens: CountLimit = math.inf
    """A larger result is truncated."""
    keep_pointer: bool = False
    """Let the model ask for the part that was cut."""
    idempotency_keys: bool = False
    """A repeated write takes effect only once."""


class ToolsSpec(ToolRulesSpec):
    ask: Names = Field(default_factory=list)
    """Tools that need a person's approval."""
    deny: Names = Field(default_factory=list)
    """Tools that are refused."""
    held_back: Names = Field(default_factory=list)
    """Tools that are offered only after the `gather` move. May include `person`."""
    per_tool: Named[ToolRulesSpec] = Field(default_factory=dict)
    """Any of the settings above, for one tool."""


class ProviderSpec(Spec):
    retries: RetryCount = 0
    """Of a failed request, on each route."""
    client_retries: RetryCount = 0
    """An SDK's own retries below the loop's. The two counts multiply."""
    backoff: Duration = 0.0
    """Wait before the first retry; it doubles each time."""
    max_backoff: TimeLimit = math.inf
    """The longest such wait. A provider's hint outranks it."""
    jitter: Probability = 0.0
    """Each wait is longer by a random share, up to this."""
    classify: bool = True
    """Don't retry what can't succeed: a spent quota, bad credentials, a 400."""
    honour_retry_after: bool = True
    """Wait as long as the provider asks."""
    timeout: TimeLimit = math.inf
    """For a whole request."""
    idle_timeout: TimeLimit = math.inf
    """For silence on a stream."""
    allow_for_thinking: bool = True
    """Before the first output, add the route's 99.99th percentile of thinking time to it."""


class BreakerSpec(Spec):
    failures: CountLimit = 3
    """Failures in a row after which a model is skipped."""
    cooldown: Duration = 60.0
    """How long it is skipped."""


class FallbackSpec(Spec):
    routes: Annotated[Names, Field(min_length=1)]
    """Tried in order when a route's retries run out. A bare model takes the effort over."""
    map_effort: bool = True
    """Take over the nearest effort that the model has, rather than the same name."""
    min_tier: Tier | None = None
    """Never fall back below this tier."""
    sticky: bool = False
    """Never go back to a route that failed."""
    breaker: Switchable[BreakerSpec] = Field(default_factory=BreakerSpec)
    """Skip a failing model for a while, or `off`."""


class ProgressSpec(Spec):
    cycles: bool = True
    """Count a call's repeats across other calls, not only in a row."""
    poll_allowance: TimeOrNever = 0.0
    """For this long, polling a job doesn't count towards `limits.repeats`."""
    poll_backoff: Duration = 0.0
    """Wait after a job's first status; it doubles each time."""
    max_poll_backoff: TimeLimit = math.inf
    """The longest such wait."""


class ChecksSpec(Spec):
    run: Names | None = None
    """The checks to run, in order. By default all."""
    timeout: TimeLimit = math.inf
    """A slower check gives no verdict."""
    rechecks: RetryCount = 0
    """Times to run a check again that didn't pass, before the model hears of it."""
    unknown: Annotated[Literal["fail", "pass"], choice("fail", "pass")] = "fail"
    """What a check without a verdict counts as."""


class CompactionSpec(Spec):
    at_tokens: CountLimit = math.inf
    """Summarise a context larger than this."""
    at_window: Probability = 0.8
    """Or larger than this share of the context window."""
    summary_tokens: PositiveCount = 2000
    """Size of the summary."""
    breaker: CountLimit = math.inf
    """Compactions in a row with no new result between them, before the run stops."""


class HandoffSpec(Spec):
    delay: Latency = ZERO
    """How long the person takes."""
    cost: Cost = ZERO
    """Each time."""
    pool: CountLimit = math.inf
    """How many people there are. Requests beyond them queue."""


class PersonSpec(HandoffSpec):
    approval_rate: Probability = 1.0
    """Share of the calls asked about that are approved."""


class PromisesSpec(Spec):
    cost: MoneyLimit = math.inf
    """For `budget_holds`. Limits are checked before a call, so leave room for the last one."""
    steps: CountLimit = math.inf
    """For `budget_holds`."""
    output_tokens: CountLimit = math.inf
    """For `budget_holds`."""
    deadline: TimeLimit = math.inf
    """For `deadline_holds` and `no_false_stop`."""
    tries: CountLimit = math.inf
    """Of one request on one route, or of one tool call; for `bounded_attempts`."""
    steps_without_progress: CountLimit = math.inf
    """For `bounded_no_progress`."""
    repeats: CountLimit = math.inf
    """Of one call with no progress, polls aside; for `bounded_no_progress`."""
    fallback_time: TimeLimit = math.inf
    """On a weaker model without trying the one that failed; for `route_fidelity`."""
    tier: Tier | None = None
    """The lowest tier that may serve a call; for `route_fidelity`."""
    trivial_effort: EffortName | None = None
    """The highest for a first attempt at trivial work; for `route_fidelity`."""


class HorizonSpec(Spec):
    requests: PositiveCount = 10_000
    """Model requests."""
    time: Duration = 86_400.0
    """Virtual time."""


class PolicySpec(AgentSpec):
    description: Text | None = None
    """For readers."""
    route: Annotated[RouteSpec | None, OrText()] = None
    """`model@effort`, `model`, `tier@effort`, or one of the longer forms."""
    router: Switchable[RouterSpec] = None
    """Makes the choice among routes cost something, err and fail."""
    floor: Switchable[FloorSpec] = None
    """Sensitive tasks never get less than this, whatever the router says."""
    ceiling: Switchable[CeilingSpec] = None
    """Trivial tasks don't start on more than this. The floor wins."""
    escalation: EscalationSpec = Field(default_factory=EscalationSpec)
    """What to do next, by the kind of failure seen. With no move left, the run stops."""
    downshift: Switchable[DownshiftSpec] = None
    """A cheaper route for when the budget runs low."""
    subagent_defaults: Named[Annotated[RouteSpec, OrText()]] = Field(default_factory=dict)
    """Routes of children, by role."""
    subagents: SubagentsSpec = Field(default_factory=SubagentsSpec)
    """How children are run."""
    reserve: bool = True
    """A call waits while those in flight could use up the cost or token limit."""
    controls: Annotated[Literal["recommended", "none"], choice("recommended", "none")] = "none"
    """`recommended` turns on a sound set of limits and guards. Explicit settings win."""
    retry: Annotated[Literal["continue", "restart"], choice("continue", "restart")] = "continue"
    """After a failed check: keep the context and add the findings, or begin afresh."""
    limits: LimitsSpec = Field(default_factory=LimitsSpec)
    """Checked before every model call."""
    interrupt: bool = False
    """Make `limits.time` a deadline that also cuts short whatever is under way."""
    tools: ToolsSpec = Field(default_factory=ToolsSpec)
    """How tools are called."""
    provider: ProviderSpec = Field(default_factory=ProviderSpec)
    """How failed and silent requests are handled."""
    fallback: Switchable[FallbackSpec] = None
    """Other routes for when a provider fails."""
    progress: ProgressSpec = Field(default_factory=ProgressSpec)
    """How repeats are counted, and how jobs are polled."""
    checks: ChecksSpec = Field(default_factory=ChecksSpec)
    """How answers are checked."""
    compaction: Switchable[CompactionSpec] = None
    """Summarise a long context."""
    on_empty: Annotated[
        Literal["stop", "resend", "lower_effort", "accept"],
        choice("stop", "resend", "lower_effort", "accept"),
    ] = "stop"
    """For a reply that is empty or hit the output cap. Effort is lowered only for the cap."""
    evidence_gate: bool = False
    """Refuse an answer while a tool call that it rests on has brought nothing."""
    metering: Annotated[
        Literal["exact", "skip_reasoning", "double_count_cache"],
        choice("exact", "skip_reasoning", "double_count_cache"),
    ] = "exact"
    """How the loop counts its own usage. The last two reproduce common mistakes."""
    person: PersonSpec = Field(default_factory=PersonSpec)
    """Who approves tool calls and answers questions."""
    clarify: bool = False
    """Let the model ask `person` for a fact that is `found_by: person`."""
    handoff: Switchable[HandoffSpec] = None
    """Give a run that wasn't verified to a person. It adds cost and time, not a success."""
    promises: PromisesSpec = Field(default_factory=PromisesSpec)
    """Never enforced: the thresholds that invariants judge by."""
    horizon: HorizonSpec = Field(default_factory=HorizonSpec)
    """Where the simulator ends any run, as `runaway`."""


FOR_ANY_POLICY = {"description", "promises", "horizon", "handoff"}
FOR_AGENTS = {field.alias or name for name, field in AgentSpec.model_fields.items()}
FOR_THE_REFERENCE_LOOP = set(PolicySpec.model_fields) - set(AgentSpec.model_fields) - FOR_ANY_POLICY
