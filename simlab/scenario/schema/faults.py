"""`faults`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from simlab.scenario.errors import SettingError, unknown
from simlab.scenario.schema.fault_kinds import KINDS, Site
from simlab.scenario.schema.values import (
    CountLimit,
    Duration,
    Factor,
    Names,
    PositiveCount,
    Probability,
    Spec,
    Text,
    TimeLimit,
    TimeOrNever,
    TokenCount,
    choice,
    one_or_many,
)


def _kind(value: Any) -> str:
    if isinstance(value, str) and ":" in value:
        return value
    name = str(value).strip().lower().replace("-", "_")
    if name not in KINDS:
        raise ValueError(unknown("fault kind", value, KINDS))
    return name


FaultKind = Annotated[
    str,
    BeforeValidator(_kind),
    WithJsonSchema({"anyOf": [{"enum": list(KINDS)}, {"type": "string", "pattern": ":"}]}),
]


class EffectSpec(Spec):
    """The settings of a fault kind. Each kind takes only its own."""

    retry_after: Duration | None = None
    """The provider's wait hint."""
    delay: Duration | None = None
    """How long the error, or the scripted step, takes."""
    duration: TimeOrNever | None = None
    """How long a job runs, or a result stays stale."""
    factor: Factor | None = None
    """Multiplies latency or accuracy."""
    length: PositiveCount | None = None
    """Calls in a cycle."""
    turns: CountLimit | None = None
    """Turns until the model breaks out. By default it never does."""
    committed: bool | None = None
    """Whether the write took effect before the try failed."""
    tokens: TokenCount | None = None
    """Size of the result, or of the scripted reply's visible output."""
    share: Probability | None = None
    """Share of the facts that a summary drops."""
    found_by: Text | None = None
    """The tool that has the missing fact, or `person`."""
    guess: Probability | None = None
    """Share of such tasks that are answered rightly all the same."""

    def refuse_other_settings(self, what: str, allowed: set[str]) -> None:
        for key in EffectSpec.model_fields:
            if getattr(self, key) is not None and key not in allowed:
                takes = f"it takes {', '.join(sorted(allowed))}" if allowed else "it takes none"
                raise SettingError((key,), f"`{key}` is not a setting of {what}; {takes}")


class FaultSpec(EffectSpec):
    kind: FaultKind
    """A built-in kind, or `module:function` for one of your own."""
    model: Names = Field(default_factory=list)
    """Strike only these models or routes."""
    tool: Names = Field(default_factory=list)
    """Strike only these tools."""
    verifier: Names = Field(default_factory=list)
    """Strike only these checks."""
    task_class: Text | None = Field(default=None, alias="class")
    """Strike only this task class."""
    rate: Probability = 1.0
    """Chance that it fires."""
    per: Annotated[Literal["call", "run", "task"], choice("call", "run", "task")] = "call"
    """What the chance is drawn for."""
    burst: TimeLimit | None = None
    """Fire in outages of this length, which cover `rate` of the time."""
    calls: Annotated[
        list[PositiveCount] | None,
        BeforeValidator(one_or_many, json_schema_input_type=int | list[int]),
    ] = None
    """Fire only at these calls of its targets, counted from 1 in each run, retries included."""
    first: Annotated[PositiveCount, Field(le=10_000)] | None = None
    """Fire only at the first so many calls."""
    during: tuple[Duration, TimeOrNever] | None = None
    """Fire only between two times, counted from the start of the run or replication."""
    options: dict[str, Any] = Field(default_factory=dict, alias="with")
    """Keyword arguments for your own kind."""

    @property
    def site(self) -> Site:
        if self.kind in KINDS:
            return KINDS[self.kind].site
        return Site.TOOL if self.tool else Site.VERIFIER if self.verifier else Site.MODEL

    @model_validator(mode="after")
    def _fits_its_kind(self) -> FaultSpec:
        built_in = KINDS.get(self.kind)
        self.refuse_other_settings(self.kind, set(built_in.defaults) if built_in else set())
        if built_in and self.options:
            raise SettingError(("with",), "only a kind of your own takes `with`")
        for target in ("model", "tool", "verifier"):
            if getattr(self, target) and self.site.value != target:
                raise SettingError((target,), f"{self.kind} can't be aimed at a {target}")
        if self.site is Site.TASK:
            for trigger in self.model_fields_set & {"per", "burst", "calls", "first", "during"}:
                raise SettingError((trigger,), f"{self.kind} marks whole tasks; use `rate`")
        if self.calls is not None and self.first is not None:
            raise SettingError(("first",), "give `calls` or `first`, not both")
        if self.burst is not None and (self.per != "call" or "rate" not in self.model_fields_set):
            raise SettingError(
                ("burst",), "needs a `rate`, the share of time it covers, and no `per`"
            )
        if self.during is not None and self.during[0] >= self.during[1]:
            raise SettingError(("during",), "write `[from, until]`, the earlier time first")
        if self.kind == "degradation" and (self.factor or 0) > 1:
            raise SettingError(("factor",), "the share of accuracy that is left is at most 1")
        return self
