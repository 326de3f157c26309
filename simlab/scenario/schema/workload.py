"""`workload`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from simlab.scenario import units
from simlab.scenario.errors import SettingError
from simlab.scenario.schema.own_code import AnswersSpec, Fixture
from simlab.scenario.schema.values import (
    ZERO,
    Calls,
    Difficulty,
    Named,
    Probability,
    Spec,
    Text,
    TokenCount,
    Tokens,
    Volume,
    choice,
    one_or_many,
    within,
)

MAX_RUNS = 20_000_000
RISKS = ("low", "medium", "high")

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
    risk: Annotated[Literal["low", "medium", "high"], choice(*RISKS)] = "low"
    """A label, carried into the per-run table."""
    prompt: Fixture = None
    """For your own agent: the task's text."""
    answers: AnswersSpec = Field(default_factory=AnswersSpec)
    """For your own agent: what right and wrong answers look like."""


class CorrelationSpec(Spec):
    task: Probability = 0.5
    """Share of the variance of success that belongs to the task, whatever the model."""
    model: Probability | None = None
    """Share that belongs to the task and model together. By default 0.4 of what `task` leaves."""

    @property
    def model_share(self) -> float:
        return 0.4 * (1 - self.task) if self.model is None else self.model

    @model_validator(mode="after")
    def _at_most_one(self) -> "CorrelationSpec":
        if self.task + self.model_share > 1 + 1e-12:
            raise SettingError(
                (), f"task ({self.task:g}) and model ({self.model_share:g}) add up to more than 1"
            )
        return self


class WorkloadSpec(Spec):
    tasks: RunCount | None = None
    """Number of tasks. By default 10,000, or the length of `task_list`."""
    task_list: str | list[dict[str, Any]] | None = None
    """A CSV or JSONL file of tasks, or its rows."""
    classes: Named[ClassSpec] = Field(default_factory=dict)
    """Kinds of task, by name."""
    correlation: CorrelationSpec = Field(default_factory=CorrelationSpec)
    """How far a hard task stays hard across retries, trials and models."""
    clustering: Probability = 0.0
    """Chance that a wrong answer is the task's one popular wrong answer."""
    volume: Volume | None = None
    """Tasks a month in production (or `2000/day`), for verdicts in dollars a month."""
