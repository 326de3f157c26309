"""Draws an attempt's totals, and deals them out evenly among its calls."""

import math
from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from simlab.plan.fakes import Route
from simlab.plan.quantity import whole_tokens
from simlab.plan.totals import Total, Totals
from simlab.world import chance
from simlab.world.operations import ModelCall
from simlab.world.scene import Scene

MOST_TOOL_CALLS: Final = 1e6


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Portion:
    """One draw of size moves all the totals, so a dear attempt is also a long one."""

    def __init__(
        self, scene: Scene, route: Route, totals: Totals, lasting_latent: float, is_retry: bool
    ) -> None:
        shared = scene.plan.workload.size_correlation
        size = math.sqrt(shared) * chance.normal(scene.task.key, chance.SIZE, 0)
        size += math.sqrt(1.0 - shared) * chance.normal(scene.attempt_key, chance.SIZE, route.key)
        self._size = size
        self._task = scene.task
        self._route = route
        self._totals = totals
        self._lasting_latent = lasting_latent
        self._is_retry = is_retry
        self._calls = 1.0
        self.tool_calls = 0
        if totals.tool_calls is not None:
            amount = min(self._of_each_call(totals.tool_calls), MOST_TOOL_CALLS)
            self.tool_calls = chance.round_fairly(amount, scene.attempt_key, chance.ROUNDING)

    def spread_over(self, calls: int) -> None:
        self._calls = float(calls)

    def bill(self, call: ModelCall) -> None:
        totals = self._totals
        call.accrues = True
        if totals.cost is not None:
            call.flat_cost = self._of_each_call(totals.cost)
        if totals.input_tokens is not None:
            call.input_tokens = self._tokens(totals.input_tokens, 0)
            call.cached_tokens = min(call.input_tokens, self._tokens(totals.cached_tokens, 0))
            call.written_tokens = 0

    def reasoning_tokens(self, otherwise: i64) -> i64:
        return self._tokens(self._totals.reasoning_tokens, otherwise)

    def output_tokens(self, otherwise: i64) -> i64:
        return self._tokens(self._totals.output_tokens, otherwise)

    def seconds(self) -> float:
        """Negative if the totals don't say."""
        return -1.0 if self._totals.seconds is None else self._of_each_call(self._totals.seconds)

    def _tokens(self, total: Total | None, otherwise: i64) -> i64:
        return otherwise if total is None else whole_tokens(self._of_each_call(total))

    def _of_each_call(self, total: Total) -> float:
        task, sigma = self._task, total.own_sigma
        amount = total.means[task.task_class.index] * math.exp(sigma * (self._size - sigma / 2.0))
        amount *= task.growth(self._route.model, self._lasting_latent, total.log_per_difficulty)
        return amount * (total.on_retry if self._is_retry else 1.0) / self._calls
