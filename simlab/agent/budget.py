"""The loop's own count of what it has used, and the limits on it."""

import math
from typing import final

from mypy_extensions import i64, mypyc_attr

from simlab.plan.fakes import Route
from simlab.plan.policy import Metering, Policy
from simlab.world.operations import Operation, Reply, Stop
from simlab.world.stage import Signal


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Purse:
    """What a tree of agents has used, and what its calls in flight may yet use."""

    def __init__(self) -> None:
        self.steps = 0.0
        self.output_tokens = 0.0
        self.cost = 0.0
        self.reserved_tokens = 0.0
        self.reserved_cost = 0.0
        self.reservations = 0
        self.on_settled: Signal | None = None
        self.model_cost_of_run = 0.0  # Kept in the root's purse alone.


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Budget:
    """One for each branch."""

    def __init__(self, policy: Policy, purse: Purse, root: Purse, started: float) -> None:
        self.purse = purse
        self.time_limit_s = started + policy.limits.time_s
        self.deadline_s = started + policy.deadline_s
        self.is_cancelled = False
        self._policy = policy
        self._limits = policy.limits
        self._root = root
        self._started = started
        self._reserves = False
        self._held_tokens = 0.0
        self._held_cost = 0.0

    def for_branch(self, now: float, shared: bool) -> Budget:
        if not shared:
            return Budget(self._policy, Purse(), self._root, now)
        budget = Budget(self._policy, self.purse, self._root, self._started)
        budget._reserves = self._policy.reserve
        return budget

    def cancel(self, now: float) -> None:
        """The branch then winds down as it would at a deadline."""
        self.is_cancelled = True
        self.time_limit_s = self.deadline_s = now - 1.0

    def before_call(self, now: float) -> Stop:
        limits, purse = self._limits, self.purse
        if purse.steps >= limits.steps:
            return Stop.STEP_LIMIT
        if purse.output_tokens >= limits.output_tokens:
            return Stop.TOKEN_LIMIT
        if now >= self.time_limit_s:
            return Stop.TIME_LIMIT
        # A sum of prices can fall a rounding error short of the limit that it has reached.
        if purse.cost * (1.0 + 1e-12) >= limits.cost:
            return Stop.COST_LIMIT
        return Stop.NONE

    def is_spoken_for(self) -> bool:
        """Calls in flight may use up the rest, so the next one must wait for them to settle."""
        limits, purse = self._limits, self.purse
        return purse.reservations > 0 and (
            purse.cost + purse.reserved_cost >= limits.cost
            or purse.output_tokens + purse.reserved_tokens >= limits.output_tokens
        )

    def share_used(self, now: float) -> float:
        limits, purse = self._limits, self.purse
        cost = purse.cost / limits.cost if limits.cost > 0.0 else math.inf
        work = max(purse.steps / limits.steps, purse.output_tokens / limits.output_tokens)
        return max(max(cost, work), (now - self._started) / limits.time_s)

    def count_request(self, route: Route, input_tokens: i64, summary_tokens: i64) -> None:
        purse = self.purse
        purse.steps += 1.0
        if self._reserves:
            rates = route.model.rates_for(input_tokens)
            self._held_tokens = route.most_output_tokens + float(summary_tokens)
            self._held_cost = float(input_tokens) * max(rates.input, rates.cache_write)
            self._held_cost += self._held_tokens * rates.output + route.most_flat_cost
            purse.reservations += 1
            purse.reserved_tokens += self._held_tokens
            purse.reserved_cost += self._held_cost

    def bound_whole_attempt(self, reply: Reply) -> None:
        limits, purse = self._limits, self.purse
        reply.stop_within(limits.cost - purse.cost, limits.output_tokens - purse.output_tokens)
        reply.give_up_at(self.time_limit_s)

    def count_reply(self, reply: Reply) -> None:
        purse, metering = self.purse, self._policy.metering
        output_tokens, cost = float(reply.output_tokens + reply.reasoning_tokens), reply.cost
        if metering is not Metering.EXACT:
            rates = reply.route.model.rates_for(reply.input_tokens)
            if metering is Metering.SKIP_REASONING:
                output_tokens -= float(reply.reasoning_tokens)
                cost -= float(reply.reasoning_tokens) * rates.output
            else:
                cost += float(reply.cached_tokens) * rates.input
        purse.output_tokens += output_tokens
        purse.cost += cost
        self._root.model_cost_of_run += cost
        if self._reserves:
            self._release()

    def count_cost(self, operation: Operation) -> None:
        self.purse.cost += operation.cost

    def _release(self) -> None:
        purse = self.purse
        purse.reservations -= 1
        purse.reserved_tokens -= self._held_tokens
        purse.reserved_cost -= self._held_cost
        if purse.on_settled is not None:
            purse.on_settled.succeed()
            purse.on_settled = None
