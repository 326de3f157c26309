"""`workload`."""

import math
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from simlab.plan.quantity import Quantity
from simlab.plan.workload import COMPLEXITIES, LEVELS
from simlab.scenario import units
from simlab.scenario.errors import SettingError
from simlab.scenario.schema.correlation import WorkloadCorrelationSpec
from simlab.scenario.schema.own_code import AnswersSpec, Fixture
from simlab.scenario.schema.prompt_rules import PromptRulesSpec
from simlab.scenario.schema.values import (
    ZERO,
    Amount,
    Calls,
    Cost,
    Difficulty,
    Factor,
    Growth,
    MoneyLimit,
    Named,
    Names,
    PositiveCount,
    Probability,
    Rate,
    Spec,
    Switchable,
    Text,
    TokenCount,
    Tokens,
    Volume,
    choice,
    one_or_many,
    within,
)

MAX_RUNS = 20_000_000

Level = Annotated[Literal["low", "medium", "high"], choice(*LEVELS)]
Complexity = Annotated[Literal["trivial", "simple", "medium", "complex"], choice(*COMPLEXITIES)]

RunCount = Annotated[
    int,
    BeforeValidator(within(units.whole_count, 1, MAX_RUNS), json_schema_input_type=int | str),
]


class ToolUseSpec(Spec):
    in_turn: list[Text] | None = None
    shares: dict[str, Probability] | None = None

    @classmethod
    def expand(cls, data: Any) -> Any:
        return {"shares": data} if isinstance(data, dict) else {"in_turn": one_or_many(data)}


class SpawnSpec(Spec):
    role: Text
    """One of `workload.roles`."""
    count: Calls = Quantity(1.0)
    """Children, drawn once a task."""
    needs: Annotated[Literal["all", "any", "advisory"], choice("all", "any", "advisory")] = "all"
    """Which of them must be right for the parent to be."""
    notices: Probability = 0.0
    """Chance that the parent sees that a child's answer is wrong."""
    correlation: Probability = 0.5
    """Between a child's difficulty and its parent's."""
    helps: Difficulty = 0.0
    """Taken off the parent's difficulty, times the share of the children that are right."""
    hurts: Difficulty = 0.0
    """Added to it, times the share that are not."""


Spawns = Annotated[
    list[SpawnSpec],
    BeforeValidator(one_or_many, json_schema_input_type=SpawnSpec | list[SpawnSpec]),
]


class DecompositionSpec(Spec):
    spawns: Annotated[Spawns, Field(min_length=1)]
    """The parts."""
    difficulty_change: Difficulty = -1.0
    """For what is left: putting the parts together."""
    tool_calls: Amount = 0.0
    """Likewise."""


class StepWeightsSpec(Spec):
    first: Growth = 1.0
    """Of the first productive step; the others weigh 1."""
    answer: Growth = 1.0
    """Of the call that answers."""


class ClassSpec(Spec):
    share: Probability | None = None
    """Share of the tasks. Classes without one split what is left."""
    difficulty: Difficulty = 0.0
    """In standard deviations; 1 turns an accuracy of 80% into 44%."""
    tool_calls: Calls = ZERO
    """Tool results that an attempt needs, drawn once a task."""
    tools: Annotated[
        ToolUseSpec | None,
        BeforeValidator(
            lambda value: value, json_schema_input_type=list[str] | dict[str, Any] | str
        ),
    ] = None
    """A list to call in turn, or a mapping of tool to share. By default all, equally often."""
    prompt_tokens: Tokens = ZERO
    """Size of the prompt, drawn once a task."""
    shared_prefix_tokens: TokenCount = 0
    """The part of the prompt that all tasks share, and that a cache always holds."""
    verifiability: Level = "medium"
    """For routing rules."""
    ambiguity: Level = "medium"
    """For routing rules."""
    risk: Level | None = None
    """For routing rules. By default `high` with a sensitive topic, otherwise `low`."""
    complexity: Complexity | None = None
    """For routing rules and the ceiling. By default from the prompt's text, or `medium`."""
    topics: Names = Field(default_factory=list)
    """Sensitive topics, for the floor. Those in the prompt's text are added."""
    escape_cost: Cost = ZERO
    """The harm of a wrong answer that passes. It counts as spend."""
    step_weights: StepWeightsSpec = Field(default_factory=StepWeightsSpec)
    """How much a step's route matters, where routes change within an attempt."""
    preference: bool = False
    """A matter of taste: answers never agree, and a deliberator can't tell the better one."""
    spawns: Spawns = Field(default_factory=list)
    """Children that each attempt delegates to first, all at once."""
    decomposition: DecompositionSpec | None = None
    """What the `decompose` move makes of the task."""
    prompt: Fixture = None
    """The task's text, for the classifier and for your own agent."""
    answers: AnswersSpec = Field(default_factory=AnswersSpec)
    """For your own agent: what right and wrong answers look like."""


class ArrivalsSpec(Spec):
    rate: Rate | None = None
    """Poisson arrivals, such as `2/s`."""
    workers: PositiveCount | None = None
    """Or so many workers, each taking the next task as it ends one."""
    file: Text | None = None
    """Or a CSV file with a `timestamp` column of dates and times, or of seconds."""
    times: list[float] | None = None
    """Or the seconds themselves."""
    speedup: Factor = 1.0
    """Plays `file` or `times` so much faster."""
    replications: Annotated[PositiveCount, Field(le=10_000)] = 10
    """`tasks` are split into so many independent replications. Intervals rest on these."""

    @model_validator(mode="after")
    def _has_one_form(self) -> ArrivalsSpec:
        if sum(bool(form) for form in (self.rate, self.workers, self.times)) != 1:
            raise SettingError((), "give exactly one of `rate`, `workers`, `file` and `times`")
        if self.speedup != 1 and not (self.times and self.speedup > 0):
            raise SettingError(("speedup",), "must be above 0, and needs `file` or `times`")
        if not all(map(math.isfinite, self.times or [])):
            raise SettingError(("times",), "must all be numbers")
        return self


class WorkloadSpec(Spec):
    tasks: RunCount | None = None
    """Number of tasks. By default 10,000, or the length of `task_list`."""
    task_list: str | list[dict[str, Any]] | None = None
    """A CSV or JSONL file of tasks, or its rows."""
    classes: Named[ClassSpec] = Field(default_factory=dict)
    """Kinds of task, by name."""
    roles: Named[ClassSpec] = Field(default_factory=dict)
    """Kinds of child task, by name. They take the settings of a class, less `share`."""
    arrivals: Switchable[ArrivalsSpec] = None
    """Makes runs overlap in time and share capacity."""
    fleet_budget: MoneyLimit = math.inf
    """Spend of one replication, after which the provider's quota is exhausted."""
    prompt_rules: PromptRulesSpec = Field(default_factory=PromptRulesSpec)
    """How prompts are classified."""
    correlation: WorkloadCorrelationSpec = Field(default_factory=WorkloadCorrelationSpec)
    """How far a hard task stays hard across retries, trials and models."""
    clustering: Probability = 0.0
    """Chance that two wrong answers to a task are the same answer."""
    trajectory_clustering: Probability = 0.2
    """The same among parallel trajectories. By default `clustering` if given, or else fitted."""
    volume: Volume | None = None
    """Tasks a month in production (or `2000/day`), for verdicts in dollars a month."""
