"""The tasks that runs are made of."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Final

from simlab.plan.quantity import Quantity

LEVELS: Final = ("low", "medium", "high")
COMPLEXITIES: Final = ("trivial", "simple", "medium", "complex")


@dataclass
class Traits:
    """What a router goes by. Levels are positions in LEVELS and COMPLEXITIES."""

    task_class: int
    verifiability: int
    ambiguity: int
    risk: int
    complexity: int
    topics: int  # One bit for each sensitive topic.
    prompt: str


class Needs(Enum):
    ALL = auto()
    ANY = auto()
    ADVISORY = auto()


@dataclass
class Spawn:
    role: int
    key: int
    count: Quantity
    needs: Needs
    notices: float
    correlation: float
    helps: float
    hurts: float


@dataclass
class Decomposition:
    """What the task becomes once it is split up."""

    spawns: list[Spawn]
    difficulty_change: float
    tool_calls: float


@dataclass
class TaskClass:
    """Roles of sub-agents are classes too, with no share of the tasks."""

    name: str
    index: int
    traits: Traits
    cumulative_share: float
    difficulty: float
    tool_calls: Quantity
    prompt_tokens: Quantity
    shared_prefix_tokens: int
    tools: list[int]
    cumulative_tool_shares: list[float] | None  # None calls `tools` in turn.
    first_step_weight: float
    answer_weight: float
    is_preference: bool
    escape_cost: Quantity
    spawns: list[Spawn]
    decomposition: Decomposition | None


@dataclass
class ListedTask:
    """A row of a task list. None leaves the value to its class."""

    traits: Traits
    difficulty: float | None
    tool_calls: float | None
    prompt_tokens: float | None


@dataclass
class Arrivals:
    """Exactly one of `per_second`, `workers` and `times` is set."""

    tasks: int  # In one replication.
    per_second: float
    workers: int
    times: list[float]


@dataclass
class Workload:
    classes: list[TaskClass]
    listed: list[ListedTask]
    size_correlation: float
    clustering: float
    trajectory_clustering: float
    arrivals: Arrivals | None
    fleet_budget: float
