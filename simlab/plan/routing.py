"""How a route is chosen for a task, an attempt and a step."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from simlab.plan.fakes import Route
from simlab.plan.quantity import Quantity
from simlab.plan.workload import Traits


@dataclass
class Condition:
    """Each mask has one bit for every value that is allowed."""

    classes: int
    verifiability: int
    ambiguity: int
    risk: int
    complexity: int

    def holds(self, traits: Traits) -> bool:
        return bool(
            self.classes >> traits.task_class
            & self.verifiability >> traits.verifiability
            & self.ambiguity >> traits.ambiguity
            & self.risk >> traits.risk
            & self.complexity >> traits.complexity
            & 1
        )


@dataclass
class Choice:
    """A route, then those to fall back on."""

    routes: list[Route]
    context_window: float  # The smallest among them.


@dataclass
class StepRoutes:
    plan: Choice | None
    plan_steps: int
    replan_every: int  # 0 for never
    answer: Choice | None


class Aggregate(Enum):
    DELIBERATE = auto()
    VOTE = auto()
    FIRST_VERIFIED = auto()


@dataclass
class Ensemble:
    aggregate: Aggregate
    k: int
    when: Condition | None
    deliberator: Choice | None
    deliberations: int
    rounds: int
    keep: int
    frequent_first: bool
    memory_tokens: float
    only_on_disagreement: bool


@dataclass
class Rung:
    """How one attempt is made."""

    choice: Choice
    steps: StepRoutes | None
    ensemble: Ensemble | None


@dataclass
class Ladder:
    rungs: list[Rung]
    attempts: float  # Those that failed checks lead to. Escalation moves come on top.
    most_attempts: float  # Of any kind.


@dataclass
class Rule:
    condition: Condition
    ladder: Ladder


@dataclass
class RouterProfile:
    cumulative_confusion: list[list[float]]  # By true class, over the classes that it may see.
    cost: Quantity
    latency: Quantity
    failure_rate: float


@dataclass
class Situation:
    """What a routing function is told: only what a real router could know."""

    task_class: str
    verifiability: str
    ambiguity: str
    risk: str
    complexity: str
    prompt: str
    prompt_tokens: int
    depth: int
    attempt: int
    step: int
    last_failure: str | None
    route: str
    spent: float
    seconds: float


@dataclass
class Routing:
    rules: list[Rule]
    default: Ladder | None  # None inherits the parent's route.
    router: RouterProfile | None
    function: Callable[[Situation], Rung | None] | None
    function_per_step: bool

    def ladder_for(self, traits: Traits | None) -> Ladder | None:
        if traits is not None:
            for rule in self.rules:
                if rule.condition.holds(traits):
                    return rule.ladder
        return self.default


class Trouble(Enum):
    """How an attempt was seen to fail."""

    FAILED_CHECK = auto()
    NO_EVIDENCE = auto()
    STALLED = auto()
    TOO_BIG = auto()
    CHILD_FAILED = auto()
    PROVIDER_ERROR = auto()


class Move(Enum):
    ITERATE = auto()
    RAISE_EFFORT = auto()
    RAISE_TIER = auto()
    GATHER = auto()
    DECOMPOSE = auto()
    HAND_OFF = auto()


@dataclass
class Bounds:
    """Lists are by route: what each becomes. An empty one doesn't apply."""

    floor_topics: int
    floor: list[Route]
    ceiling: list[Route]


@dataclass
class Steering:
    """What changes a route once it has been chosen. Lists are by route."""

    plain_rungs: list[Rung]
    moves: dict[Trouble, list[Move]]
    higher_effort: list[Route]
    higher_tier: list[Route]
    bounds: Bounds | None
    downshift: Choice | None
    downshift_after: float
