"""Where a branch of a run stands, as every fake needs to know it."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from simlab.plan.fakes import Cue
from simlab.plan.plan import Plan
from simlab.world import chance
from simlab.world.commons import Commons
from simlab.world.task import Task

_DRAWS_PER_STEP: Final = 1 << 28


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Scene:
    """The clock, the attempt under way, and the counters that address draws.

    Counters start afresh at each step forward. So a fault that costs some extra calls leaves the
    draws of every later step as they were.
    """

    def __init__(self, plan: Plan, task: Task, commons: Commons, key: i64, label: str) -> None:
        self.plan = plan
        self.task = task
        self.now = 0.0
        self.commons = commons
        self.branch_key: i64 = key
        self.label = label
        self.clustering = plan.workload.clustering
        self.attempt: i64 = 0
        self.attempt_key: i64 = chance.derive(key, chance.ATTEMPT, 0)
        self.step: i64 = 0
        self.request_counter: i64 = 0
        self.generation_counter: i64 = 0
        self.try_counter: i64 = 0

    def advance(self) -> None:
        self.step += 1
        self._reset_counters()

    def next_attempt(self) -> None:
        self.attempt += 1
        self.attempt_key = chance.derive(self.branch_key, chance.ATTEMPT, self.attempt)
        self.step = 0
        self._reset_counters()

    def next_cue(self, script: list[Cue]) -> Cue | None:
        if not script:
            return None
        line = self.commons.count(id(script))
        return script[line - 1] if line <= len(script) else None

    def _reset_counters(self) -> None:
        first = self.step * _DRAWS_PER_STEP
        self.request_counter = first
        self.generation_counter = first
        self.try_counter = first
