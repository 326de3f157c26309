"""One task, the same in every trial and under every policy."""

import math
from typing import final

from mypy_extensions import i64, mypyc_attr

from simlab.plan.fakes import Model
from simlab.plan.faults import Effect
from simlab.plan.plan import Plan
from simlab.plan.workload import TaskClass, Workload
from simlab.world import chance


def _draw_class(workload: Workload, key: i64) -> TaskClass:
    position = chance.uniform(key, chance.TASK_CLASS, 0)
    for task_class in workload.classes:
        if position < task_class.cumulative_share:
            return task_class
    return workload.classes[-1]


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Task:
    """The facts that a task needs sit in numbered slots: first the hidden, then the ordinary."""

    def __init__(self, plan: Plan, number: int) -> None:
        workload = plan.workload
        key = chance.derive(chance.derive(plan.seed, chance.NAMED, 0), chance.TASK, number)
        listed = workload.listed[number % len(workload.listed)] if workload.listed else None
        kind = _draw_class(workload, key) if listed is None else workload.classes[listed.task_class]
        difficulty = kind.difficulty
        tool_calls = chance.draw(kind.tool_calls, key, chance.TOOL_CALLS, 0)
        prompt_tokens = chance.draw(kind.prompt_tokens, key, chance.PROMPT_TOKENS, 0)
        if listed is not None:
            if listed.difficulty is not None:
                difficulty = listed.difficulty
            if listed.tool_calls is not None:
                tool_calls = listed.tool_calls
            if listed.prompt_tokens is not None:
                prompt_tokens = listed.prompt_tokens

        self.number = number
        self.key: i64 = key
        self.task_class = kind
        self.difficulty = difficulty
        self.tool_calls = tool_calls
        self.prompt_tokens = int(prompt_tokens + 0.5)
        self.hidden: list[Effect] = []  # Facts that nobody collected.
        self._workload = workload

    def lasting_latent(self, model: Model) -> float:
        """The part of the latent difficulty that no retry on this model changes."""
        own = chance.normal(self.key, chance.DIFFICULTY, 0)
        with_model = chance.normal(self.key, chance.DIFFICULTY, model.key)
        return self._workload.task_weight * own + self._workload.model_weight * with_model

    def growth(self, lasting_latent: float, log_factor: float) -> float:
        """How much more than the average this task takes. The mean is 1 at difficulty 0."""
        if log_factor == 0.0:
            return 1.0
        spread = math.sqrt(max(0.0, 1.0 - self._workload.attempt_weight**2))
        if spread < 1e-6:
            return math.exp(log_factor * self.difficulty)
        hardness = lasting_latent / spread + self.difficulty
        return math.exp(log_factor * hardness - log_factor * log_factor / 2.0)

    def tool_for(self, slot: int) -> int:
        """The tool that has the fact in this slot, or -1 if none does."""
        position = slot - len(self.hidden)
        if position < 0:
            return self.hidden[slot].found_by
        tools = self.task_class.tools
        shares = self.task_class.cumulative_tool_shares
        if shares is None:
            return tools[position % len(tools)]
        drawn = chance.uniform(self.key, chance.TOOL_CHOICE, position)
        index = 0
        while index < len(tools) - 1 and drawn >= shares[index]:
            index += 1
        return tools[index]
