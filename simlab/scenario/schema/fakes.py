"""`models`, `tools` and `verifier`."""

import math
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from simlab.plan.quantity import Quantity
from simlab.scenario.errors import SettingError
from simlab.scenario.schema.correlation import CorrelationSpec
from simlab.scenario.schema.own_code import CheckBindingSpec, ToolBindingSpec
from simlab.scenario.schema.scripts import ResultSpec, TurnSpec, VerdictSpec
from simlab.scenario.schema.totals import TotalsSpec
from simlab.scenario.schema.values import (
    ANY_CLASS,
    ZERO,
    Cost,
    CountLimit,
    Factor,
    Growth,
    Latency,
    Money,
    Named,
    Names,
    OrText,
    PositiveCount,
    Probability,
    Spec,
    Speed,
    Text,
    TimeLimit,
    TokenCount,
    Tokens,
    choice,
    read_probability,
)

TIERS = ("small", "mid", "frontier")

Tier = Annotated[Literal["small", "mid", "frontier"], choice(*TIERS)]
AccuracyByClass = Annotated[
    dict[str, Probability],
    BeforeValidator(
        lambda value: value if isinstance(value, dict) else {ANY_CLASS: read_probability(value)},
        json_schema_input_type=Probability | dict[str, Probability],
    ),
]


class RatesSpec(Spec):
    input: Money = 0.0
    """USD per million input tokens."""
    output: Money = 0.0
    """USD per million output tokens, reasoning included."""
    cached_input: Money | None = None
    """USD per million tokens read from the cache. Giving it turns the cache on."""
    cache_write: Money | None = None
    """USD per million tokens written to the cache. By default, the input price."""


class LongContextSpec(Spec):
    above: TokenCount
    """Requests with more input than this are priced wholly at these rates."""
    input: Money | None = None
    output: Money | None = None
    cached_input: Money | None = None
    cache_write: Money | None = None


class PriceSpec(RatesSpec):
    long_context: list[LongContextSpec] = Field(default_factory=list)
    """Rates for large requests; what one leaves out stays as it was."""
    lookup: Text | None = None
    """Take the rates from genai-prices, by model name. Rates given here win."""
    provider: Text | None = None
    """The provider for `lookup`, where the name doesn't settle it."""
    date: Text | None = None
    """The day for `lookup`; 2027-01-01 by default, so that results don't drift."""
    source: Text | None = None
    """Where the rates come from. A lookup fills it in."""

    @model_validator(mode="after")
    def _is_coherent(self) -> PriceSpec:
        if self.cache_write is not None and self.cached_input is None:
            raise SettingError(("cache_write",), "needs a `cached_input` price beside it")
        for key in self.model_fields_set & {"provider", "date"}:
            raise SettingError((key,), "only applies with `lookup`")
        return self


class PerDifficultySpec(Spec):
    steps: Growth = 1.0
    """Tool calls are multiplied by this for each standard deviation of difficulty."""
    tokens: Growth = 1.0
    """Likewise reasoning and output tokens of a call."""


class EffortSpec(Spec):
    accuracy: AccuracyByClass | None = None
    """First-attempt success at difficulty 0; or a mapping by class, with `default` for the rest."""
    feedback: Probability | None = None
    """Replaces `verifier.feedback` for this model or effort."""
    reasoning_tokens: Tokens = ZERO
    """For each call. Billed as output, and not kept in the context."""
    output_tokens: Tokens = ZERO
    """Visible output of each call."""
    first_token: Latency = ZERO
    """Time to the first token."""
    tokens_per_second: Speed = Quantity(math.inf)
    """Speed of reasoning and output. Instant by default."""
    step_factor: Factor = 1.0
    """Multiplies the class's `tool_calls`."""
    per_difficulty: PerDifficultySpec = Field(default_factory=PerDifficultySpec)
    """How much more a harder task takes. The mean at difficulty 0 is unchanged."""
    attempt: TotalsSpec | None = None
    """Totals of a whole attempt, as a log gives them, in place of amounts for each call."""


class RateLimitsSpec(Spec):
    requests_per_minute: CountLimit = math.inf
    """A bucket that refills evenly. Beyond it, a 429 with a wait hint."""
    tokens_per_minute: CountLimit = math.inf
    """Likewise, for input and output together."""
    concurrency: CountLimit = math.inf
    """Calls under way at once. Others queue."""
    count_refused: bool = True
    """Refused requests use up `requests_per_minute` too, as at OpenAI."""


class DeliberationSpec(Spec):
    """The defaults are fitted to published results of heavy thinking."""

    picks_right: Probability = 0.145
    """Chance of going with a right minority."""
    derives: Probability = 0.025
    """Chance of a right answer that no thinker had."""
    spoils: Probability = 0.0
    """Chance of going with a wrong minority against a right majority."""


class ModelSpec(EffortSpec):
    """The settings of an effort can also stand on the model, for all of its efforts."""

    basis: Text | None = None
    """Which numbers are measured, and where, and which are illustrative. Shown with results."""
    tier: Tier | None = None
    """Independent of effort."""
    correlation: CorrelationSpec | None = None
    """Keys given here replace the workload's, for this model."""
    aliases: Names = Field(default_factory=list)
    """Other names that your own agent may request it by; `*` matches any text."""
    price: Annotated[PriceSpec, OrText()] = Field(default_factory=PriceSpec)
    """Rates, or a model name to look up."""
    efforts: Annotated[
        Named[EffortSpec],
        BeforeValidator(
            lambda value: {str(name): {} for name in value} if isinstance(value, list) else value,
            json_schema_input_type=dict[str, EffortSpec | None] | list[str | int],
        ),
    ] = Field(default_factory=dict)
    """The efforts that the model allows, by name or thinking budget."""
    default_effort: Text | None = None
    """For a route or request that names none. By default the only one, or `medium`."""
    context_window: CountLimit = math.inf
    """A larger request is refused."""
    output_cap: CountLimit = math.inf
    """Reasoning and output beyond it are cut off."""
    cache_ttl: TimeLimit = 300.0
    """Counted from the start of the last request that used the entry."""
    cache_min_tokens: TokenCount = 1024
    """A shorter prefix is not cached."""
    rate_limits: RateLimitsSpec = Field(default_factory=RateLimitsSpec)
    """Shared by the runs of a replication, or without `arrivals` by the branches of a run."""
    deliberation: DeliberationSpec = Field(default_factory=DeliberationSpec)
    """Its skill as the deliberator of heavy thinking."""
    script: list[Annotated[TurnSpec, OrText()]] = Field(default_factory=list)
    """Exact turns for each run. Then the profile takes over, if it has an `accuracy`."""


class ToolSpec(ToolBindingSpec):
    basis: Text | None = None
    """Which numbers are measured and which are illustrative."""
    latency: Latency = ZERO
    """Of each try."""
    result_tokens: Tokens = ZERO
    """Size of a result."""
    cost: Cost = ZERO
    """Of each try, failed ones included."""
    idempotent: bool = False
    """Safe to repeat. Only such tools are retried; the others' effects are recorded."""
    pool: CountLimit = math.inf
    """Tries under way at once. Others queue."""
    script: list[Annotated[ResultSpec, OrText()]] = Field(default_factory=list)
    """Exact results of the first tries in each run."""


class CheckSpec(CheckBindingSpec):
    false_reject: Probability = 0.0
    """Chance that a right answer fails, drawn each time."""
    false_accept: Probability = 0.0
    """Chance that a wrong answer passes, drawn once for each answer."""
    latency: Latency = ZERO
    """Of each run of the check."""
    cost: Cost = ZERO
    """Of each run of the check."""
    pool: CountLimit = math.inf
    """Runs of the check under way at once. Others queue."""
    tests: PositiveCount = 1
    """Tests in the check."""
    partial_credit: Probability = 0.0
    """Share of the other tests that a wrong answer passes when one has failed."""
    script: list[Annotated[VerdictSpec, OrText()]] = Field(default_factory=list)
    """Exact verdicts of its first runs."""


class VerifierSpec(CheckSpec):
    """One check, or several under `checks`."""

    basis: Text | None = None
    """Which numbers are measured and which are illustrative."""
    checks: Named[CheckSpec] = Field(default_factory=dict)
    """Run in order, up to the first that fails."""
    audited: bool = True
    """If not, and no check has a `false_accept`, escapes are reported as not measured."""
    feedback: Probability = 0.0
    """Share of the gap to 100% accuracy that findings close, with `retry: continue`."""
    findings_tokens: TokenCount = 0
    """Size of the findings."""
    redo: Probability = 0.5
    """Share of the tool calls that findings send the model back to."""

    @model_validator(mode="after")
    def _one_form(self) -> VerifierSpec:
        if self.checks:
            for key in self.model_fields_set & CheckSpec.model_fields.keys():
                raise SettingError((key,), "with `checks`, this belongs to one of the checks")
        return self

    def all_checks(self) -> dict[str, CheckSpec]:
        return self.checks or {"verifier": self}
