"""`expect`."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, model_validator

from simlab.scenario.errors import SettingError, find_name
from simlab.scenario.schema.values import Amount, Duration, Money, Names, Probability, Spec
from simlab.world.invariants import Invariant

INVARIANTS = [invariant.name.lower() for invariant in Invariant]

InvariantNames = Annotated[
    Names,
    AfterValidator(
        lambda names: [find_name("invariant", n, INVARIANTS, (i,)) for i, n in enumerate(names)]
    ),
]


class BoundsSpec[Unit](Spec):
    at_least: Unit | None = None
    at_most: Unit | None = None

    @classmethod
    def expand(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not data:
            raise ValueError("write `{at_least: ...}`, `{at_most: ...}` or both")
        return data


Rate = BoundsSpec[Probability] | None
Spend = BoundsSpec[Money] | None
Time = BoundsSpec[Duration] | None
Count = BoundsSpec[Amount] | None


class ExpectSpec(Spec):
    """What `simlab check` requires of one policy. Any metric takes `at_least` and `at_most`."""

    holds: InvariantNames = Field(default_factory=list)
    """Invariants that must be exercised as well as unbroken."""
    breaks: InvariantNames = Field(default_factory=list)
    """Invariants that some run must break. Breaking any other fails the check."""
    cheaper_than: Names = Field(default_factory=list)
    """Policies that must cost more per success than this one."""
    verified_rate: Rate = None
    success_rate: Rate = None
    escape_rate: Rate = None
    first_attempt_rate: Rate = None
    test_pass_rate: Rate = None
    handoff_rate: Rate = None
    misrouting_rate: Rate = None
    mean_at_k: Rate = None
    pass_at_k: Rate = None
    vote_at_k: Rate = None
    heavy_mean: Rate = None
    heavy_pass: Rate = None
    children_per_run: Count = None
    throttled_per_run: Count = None
    throughput_per_minute: Count = None
    queue_mean: Time = None
    retries_per_run: Count = None
    model_calls_per_run: Count = None
    tool_calls_per_run: Count = None
    cost_per_call: Spend = None
    cost_per_run: Spend = None
    cost_per_success: Spend = None
    cost_per_verified: Spend = None
    latency_mean: Time = None
    latency_p50: Time = None
    latency_p95: Time = None

    @model_validator(mode="after")
    def _is_possible(self) -> ExpectSpec:
        for name in set(self.holds) & set(self.breaks):
            raise SettingError(("breaks",), f"`{name}` is also under `holds`")
        return self

    def bounds(self) -> dict[str, BoundsSpec[float]]:
        return {name: value for name, value in self if isinstance(value, BoundsSpec)}
