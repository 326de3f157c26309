"""The loop's own count of what it has used, and the limits on it."""

from typing import final

from mypy_extensions import mypyc_attr

from simlab.plan.policy import Limits, Metering
from simlab.world.operations import Operation, Reply, Stop


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Budget:
    def __init__(self, limits: Limits, metering: Metering) -> None:
        self.model_cost = 0.0
        self._limits = limits
        self._metering = metering
        self._steps = 0
        self._output_tokens = 0
        self._other_cost = 0.0

    def before_call(self, now: float) -> Stop:
        limits = self._limits
        if self._steps >= limits.steps:
            return Stop.STEP_LIMIT
        if self._output_tokens >= limits.output_tokens:
            return Stop.TOKEN_LIMIT
        if now >= limits.time_s:
            return Stop.TIME_LIMIT
        # A sum of prices can fall a rounding error short of the limit that it has reached.
        if (self.model_cost + self._other_cost) * (1.0 + 1e-12) >= limits.cost:
            return Stop.COST_LIMIT
        return Stop.NONE

    def count_reply(self, reply: Reply) -> None:
        rates = reply.route.model.rates_for(reply.input_tokens)
        input_tokens = reply.input_tokens
        output_tokens = reply.output_tokens + reply.reasoning_tokens
        if self._metering is Metering.SKIP_REASONING:
            output_tokens -= reply.reasoning_tokens
        elif self._metering is Metering.DOUBLE_COUNT_CACHE:
            input_tokens += reply.cached_tokens
        self._steps += 1
        self._output_tokens += output_tokens
        self.model_cost += rates.input_cost(input_tokens, reply.cached_tokens, reply.written_tokens)
        self.model_cost += output_tokens * rates.output

    def count_cost(self, operation: Operation) -> None:
        self._other_cost += operation.cost
