"""One task, the same in every trial and under every policy."""

import math
from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from simlab.plan.fakes import Model
from simlab.plan.faults import Effect
from simlab.plan.plan import Plan
from simlab.plan.quantity import whole_tokens
from simlab.plan.workload import Spawn, TaskClass, Workload
from simlab.world import chance

_NOTHING_HIDDEN: Final[list[Effect]] = []


def _draw_class(workload: Workload, key: i64) -> TaskClass:
    position = chance.uniform(key, chance.TASK_CLASS, 0)
    for task_class in workload.classes:
        if position < task_class.cumulative_share:
            return task_class
    return workload.classes[0]


def root_task(plan: Plan, number: int) -> Task:
    workload = plan.workload
    key = chance.derive(chance.derive(plan.seed, chance.NAMED, 0), chance.TASK, number)
    if not workload.listed:
        return Task(workload, _draw_class(workload, key), number, key)
    listed = workload.listed[number % len(workload.listed)]
    task = Task(workload, workload.classes[listed.traits.task_class], number, key)
    task.traits = listed.traits
    if listed.difficulty is not None:
        task.difficulty = listed.difficulty
    if listed.tool_calls is not None:
        task.tool_calls = listed.tool_calls
    if listed.prompt_tokens is not None:
        task.prompt_tokens = whole_tokens(listed.prompt_tokens)
    return task


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Task:
    """The facts that a task needs sit in numbered slots: first the hidden, then the ordinary."""

    def __init__(self, workload: Workload, kind: TaskClass, number: int, key: i64) -> None:
        self.number = number
        self.key: i64 = key
        self.task_class = kind
        self.traits = kind.traits
        self.difficulty = kind.difficulty
        self.tool_calls = chance.draw(kind.tool_calls, key, chance.TOOL_CALLS, 0)
        self.prompt_tokens = whole_tokens(
            chance.draw(kind.prompt_tokens, key, chance.PROMPT_TOKENS, 0)
        )
        self.spawns = kind.spawns
        self.hidden: list[Effect] = _NOTHING_HIDDEN  # Facts that nobody collected.
        self.prompt_sent_at: dict[int, float] | None = None  # By route, on any branch.
        self.depth = 0
        self._workload = workload
        self._parent: Task | None = None
        self._correlation = 0.0

    def child(self, spawn: Spawn, ordinal: int) -> Task:
        key = chance.derive(chance.derive(self.key, chance.NAMED, spawn.key), chance.TASK, ordinal)
        child = Task(self._workload, self._workload.classes[spawn.role], self.number, key)
        child.depth = self.depth + 1
        child._parent = self
        child._correlation = spawn.correlation
        return child

    def lasting_latent(self, model: Model) -> float:
        """The part of the latent difficulty that no retry on this model changes."""
        latent, weight = 0.0, 1.0
        task: Task | None = self
        while task is not None and weight > 1e-9:
            own = model.task_weight * chance.normal(task.key, chance.DIFFICULTY, 0)
            own += model.model_weight * chance.normal(task.key, chance.DIFFICULTY, model.key)
            latent += weight * math.sqrt(1.0 - task._correlation * task._correlation) * own
            weight *= task._correlation
            task = task._parent
        return latent

    def growth(self, model: Model, lasting_latent: float, log_factor: float) -> float:
        """How much more than the average this task takes. The mean is 1 at difficulty 0."""
        if log_factor == 0.0:
            return 1.0
        spread = math.sqrt(max(0.0, 1.0 - model.attempt_weight**2))
        if spread < 1e-6:
            return math.exp(log_factor * self.difficulty)
        hardness = lasting_latent / spread + self.difficulty
        return math.exp(log_factor * hardness - log_factor * log_factor / 2.0)

    def tool_for(self, slot: i64) -> int:
        """The tool that has the fact in this slot, or -1 if none does."""
        position = slot - len(self.hidden)
        if position < 0:
            return self.hidden[slot].found_by
        tools = self.task_class.tools
        shares = self.task_class.cumulative_tool_shares
        if shares is None:
            return tools[position % len(tools)]
        return tools[chance.pick(shares, chance.uniform(self.key, chance.TOOL_CHOICE, position))]
