"""The tasks that runs are made of."""

from dataclasses import dataclass

from simlab.plan.quantity import Quantity


@dataclass
class TaskClass:
    name: str
    index: int
    cumulative_share: float
    difficulty: float
    tool_calls: Quantity
    prompt_tokens: Quantity
    shared_prefix_tokens: int
    tools: list[int]
    cumulative_tool_shares: list[float] | None  # None calls `tools` in turn.


@dataclass
class ListedTask:
    """A row of a task list. None leaves the value to its class."""

    task_class: int
    difficulty: float | None
    tool_calls: float | None
    prompt_tokens: float | None


@dataclass
class Workload:
    classes: list[TaskClass]
    listed: list[ListedTask]
    task_weight: float
    model_weight: float
    attempt_weight: float
    clustering: float
