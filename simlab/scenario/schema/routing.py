"""Routes, and what chooses and changes them."""

import math
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from simlab.plan.fakes import EFFORT_ORDER
from simlab.plan.workload import COMPLEXITIES, LEVELS
from simlab.scenario.errors import SettingError, find_name
from simlab.scenario.schema.fakes import Tier
from simlab.scenario.schema.values import (
    ZERO,
    Cost,
    CountLimit,
    ImportPath,
    Latency,
    Named,
    Names,
    OrText,
    PositiveCount,
    Probability,
    Spec,
    Text,
    choice,
)

MOVES = ("iterate", "raise_effort", "raise_tier", "gather", "decompose", "hand_off")


def _among(what: str, known: tuple[str, ...]) -> AfterValidator:
    return AfterValidator(lambda names: [find_name(what, name, known, ()) for name in names])


Levels = Annotated[Names, _among("level", LEVELS)]
Moves = Annotated[Names, _among("move", MOVES)]
EffortName = Annotated[str, choice(*EFFORT_ORDER)]
Width = Annotated[PositiveCount, Field(le=1024)]


class ConditionSpec(Spec):
    """Each key takes one value or several. All that are given must hold."""

    task_class: Names = Field(default_factory=list, alias="class")
    """Classes or roles."""
    verifiability: Levels = Field(default_factory=list)
    """`low`, `medium` or `high`."""
    ambiguity: Levels = Field(default_factory=list)
    """Likewise."""
    risk: Levels = Field(default_factory=list)
    """Likewise."""
    complexity: Annotated[Names, _among("complexity", COMPLEXITIES)] = Field(default_factory=list)
    """`trivial`, `simple`, `medium` or `complex`."""


AnyRoute = Annotated["RouteSpec", OrText()]


class RuleSpec(Spec):
    when: ConditionSpec
    """Of the task as the router sees it."""
    route: AnyRoute
    """Any route."""


class StepsSpec(Spec):
    execute: AnyRoute
    """For most steps."""
    plan: AnyRoute | None = None
    """For the first steps of an attempt."""
    plan_steps: PositiveCount = 1
    """How many those are."""
    replan_every: CountLimit = math.inf
    """Plan again after so many steps."""
    answer: AnyRoute | None = None
    """For the call that answers."""


class VoteSpec(Spec):
    k: Width
    """Trajectories, run at once."""
    thinker: AnyRoute
    """Their route."""
    when: ConditionSpec | None = None
    """Other tasks get one ordinary attempt on that route."""


class HeavySpec(VoteSpec):
    deliberator: AnyRoute | None = None
    """Reads the trajectories and answers. By default the thinker's route."""
    deliberations: Width = 1
    """Run at once, N in Heavy-Mean@N. Their most frequent answer is handed in."""
    rounds: Annotated[PositiveCount, Field(le=20)] = 1
    """Each further round also reads the earlier deliberations."""
    keep: CountLimit = math.inf
    """Trajectories written to the memory cache."""
    select: Annotated[Literal["random", "frequent"], choice("random", "frequent")] = "random"
    """Which those are: any, or the most frequent answers first."""
    memory_tokens: CountLimit = math.inf
    """Reasoning is pruned to fit, and the deliberator's skill shrinks with it."""
    only_on_disagreement: bool = False
    """Skip the deliberation when all trajectories agree."""


_FORMS = ("fixed", "model", "tier", "ladder", "steps", "heavy", "vote", "best_of")
_SELECTORS = ("by_class", "by_complexity", "rules", "function")


class RouteSpec(Spec):
    """Exactly one form. A bare `model@effort` or `tier@effort` is short for `fixed`."""

    fixed: Text | None = None
    """One route for every attempt."""
    model: Text | None = None
    """A model, with `effort`."""
    tier: Tier | None = None
    """The first model of this tier, with `effort`."""
    effort: Text | None = None
    """Also written `reasoning_effort`."""
    reasoning_effort: Text | None = None
    """The same as `effort`."""
    ladder: list[AnyRoute] = Field(default_factory=list)
    """One route for each attempt; the last serves all later ones."""
    steps: StepsSpec | None = None
    """Different routes within an attempt."""
    heavy: HeavySpec | None = None
    """Heavy thinking: trajectories, then a deliberator."""
    vote: VoteSpec | None = None
    """Trajectories, then their most frequent answer."""
    best_of: VoteSpec | None = None
    """Trajectories, then the first of their answers that the verifier passes."""
    by_class: Named[AnyRoute] = Field(default_factory=dict)
    """By class or role."""
    by_complexity: Named[AnyRoute] = Field(default_factory=dict)
    """By `trivial`, `simple`, `medium` and `complex`."""
    rules: list[RuleSpec] = Field(default_factory=list)
    """The first that holds."""
    function: ImportPath | None = None
    """Gets a `Situation` before each attempt; returns a route, or None to keep the one in use."""
    per: Annotated[Literal["attempt", "step"], choice("attempt", "step")] = "attempt"
    """How often the function is asked."""
    default: AnyRoute | None = None
    """Where nothing else applies, or the router fails."""

    @classmethod
    def expand(cls, data: Any) -> Any:
        if isinstance(data, list):
            raise ValueError("for several routes, write `{ladder: [...]}`")
        return data if isinstance(data, dict) else {"fixed": data}

    @property
    def selects(self) -> bool:
        return any(getattr(self, form) for form in _SELECTORS)

    @model_validator(mode="after")
    def _has_one_form(self) -> RouteSpec:
        given = [form for form in (*_FORMS, *_SELECTORS) if getattr(self, form)]
        if len(given) > 1:
            raise SettingError(
                (given[1],), f"can't stand beside `{given[0]}`; nest one in the other"
            )
        if not given:
            raise ValueError("write `model@effort`, or `{ladder: [...]}` with at least one route")
        needs = {
            "effort": (self.model or self.tier) and not self.reasoning_effort,
            "reasoning_effort": self.model or self.tier,
            "default": self.selects,
            "per": self.function,
        }
        for key in self.model_fields_set & needs.keys():
            if not needs[key]:
                raise SettingError((key,), f"doesn't apply with `{given[0]}`")
        return self


class RouterSpec(Spec):
    accuracy: Probability = 1.0
    """Chance of seeing a task's true class. Errors fall evenly on the others."""
    confusion: Named[dict[str, Probability]] = Field(default_factory=dict)
    """By true class, the chance of being seen as each class. The rest is seen rightly."""
    cost: Cost = ZERO
    """Of each decision."""
    latency: Latency = ZERO
    """Of each decision."""
    failure_rate: Probability = 0.0
    """Chance of no decision, which leaves the route's `default`, or a child's parent's route."""


class FloorSpec(Spec):
    topics: Names | None = None
    """By default all: auth, payments, migrations and concurrency."""
    tier: Tier = "frontier"
    """The lowest for a task that touches one."""
    effort: EffortName = "medium"
    """Likewise."""


class CeilingSpec(Spec):
    tier: Tier = "small"
    """The highest for the first attempt at a trivial task."""
    effort: EffortName = "low"
    """Likewise."""


class EscalationSpec(Spec):
    """Moves are made in order: iterate, raise_effort, raise_tier, gather, decompose, hand_off."""

    failed_check: Moves | None = None
    """By default the route's own ladder."""
    no_evidence: Moves | None = None
    """The model abstained, or the evidence gate refused its answer."""
    stalled: Moves | None = None
    """Repeats, no progress, or an empty reply."""
    too_big: Moves | None = None
    """The context window, the output cap, or a compaction loop."""
    child_failed: Moves | None = None
    """A child that the task needs brought no answer."""
    provider_error: Moves | None = None
    """Retries and fallbacks ran out."""


class DownshiftSpec(Spec):
    route: AnyRoute
    """For every later step."""
    after: Probability = 0.7
    """The share of any limit (cost, steps, output tokens, time) that has been used."""


class SubagentsSpec(Spec):
    route: AnyRoute | None = None
    """For roles that `subagent_defaults` leaves out. By default the parent's."""
    attempts: CountLimit = 1
    """A child is redone when its parent notices a wrong answer. By default its ladder's length."""
    verify: bool = False
    """Put each child's answer through the verifier too."""
    max_depth: CountLimit = math.inf
    """The root's children are at depth 1. A spawn beyond a cap counts as a failed child."""
    max_fanout: CountLimit = math.inf
    """Children of one parent."""
    share_budget: bool = True
    """`limits` bind the whole tree. Otherwise each child gets them afresh."""
    cancel: bool = True
    """Children stop when their parent stops waiting for them."""
