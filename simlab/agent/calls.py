"""One request to a model: budgets first, then tries and fallbacks until a reply comes."""

import math
from collections.abc import Generator
from typing import final

from mypy_extensions import i64, mypyc_attr

from simlab.agent.budget import Budget
from simlab.agent.fallback import Fallback
from simlab.agent.retry import Retries
from simlab.plan.fakes import Route
from simlab.world.conversation import Conversation, Request
from simlab.world.operations import Failure, Operation, Reply, Says, Stop
from simlab.world.world import World


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class ModelCaller:
    def __init__(self, world: World, budget: Budget, floor: list[Route] | None) -> None:
        policy = world.plan.policy
        rules = policy.fallback
        self.stop = Stop.NONE  # Why the last request brought no reply.
        self.floor = floor  # What each route is raised to.
        self._world = world
        self._retries_made = 0
        self._policy = policy
        self._budget = budget
        self._fallback = None if rules is None else Fallback(rules, policy.provider)

    def send_at_once(
        self, route: Route, conversation: Conversation, efforts_down: i64
    ) -> Reply | None:
        """The first try, unless a control has a say before it. It needs no costly generator."""
        budget = self._budget
        if self._fallback is not None or budget.is_spoken_for():
            return None
        if budget.before_call(self._world.now) is not Stop.NONE:
            return None
        return self._send(route, conversation, efforts_down, 0)

    def request(
        self,
        routes: list[Route],
        conversation: Conversation,
        efforts_down: i64,
        summary_tokens: i64,
        failed_first_try: Reply | None,
    ) -> Generator[Operation, None, Reply | None]:
        world, fallback, reply = self._world, self._fallback, failed_first_try
        if self.floor is not None:
            raised = [self.floor[route.index] for route in routes]
            routes = list({route.index: route for route in raised}.values())
        if fallback is not None:
            routes = fallback.order(routes, world.now)
        self.stop = Stop.PROVIDER_ERROR
        for position in range(len(routes)):
            route = routes[position]
            is_last = position == len(routes) - 1
            retries = Retries(self._policy.provider)
            delay = 0.0 if fallback is None else fallback.not_before(route) - world.now
            while delay < math.inf:
                if delay > 0.0:
                    if world.now + delay >= self._budget.time_limit_s:
                        self.stop = Stop.TIME_LIMIT
                        break
                    yield world.pause(delay, "back-off")
                if reply is None:
                    if self._budget.is_spoken_for():
                        yield from self._wait_for_reservations()
                    self.stop = self._budget.before_call(world.now)
                    if self.stop is not Stop.NONE:
                        return None
                    reply = self._send(route, conversation, efforts_down, summary_tokens)
                    yield reply
                    self._budget.count_reply(reply)
                if reply.says is not Says.ERROR:
                    if fallback is not None:
                        fallback.after_reply(route)
                    return reply

                if reply.route.is_whole_attempt:
                    self.stop = self._budget.before_call(world.now)
                    if self.stop is not Stop.NONE:
                        return None
                self.stop = self._stop_for(reply)
                next_delay = retries.delay_after(reply)
                if fallback is not None:
                    fallback.after_failure(route, reply)
                reply = None
                if fallback is not None and not is_last and fallback.is_open(route, world.now):
                    break
                delay = math.inf if next_delay is None else self._jittered(next_delay)
            if fallback is not None and not is_last:
                fallback.after_leaving(route)
        return None

    def _wait_for_reservations(self) -> Generator[Operation]:
        world, budget = self._world, self._budget
        while budget.is_spoken_for() and budget.before_call(world.now) is Stop.NONE:
            budget.purse.on_settled = budget.purse.on_settled or world.stage.signal()
            wait = world.wait_for(budget.purse.on_settled)
            wait.give_up_at(budget.time_limit_s)
            yield wait

    def _jittered(self, delay: float) -> float:
        """Only ever longer, so that a provider's hint still holds."""
        self._retries_made += 1
        return delay * (
            1.0 + self._policy.provider.jitter * self._world.dice((1 << 40) + self._retries_made)
        )

    def _send(
        self, route: Route, conversation: Conversation, efforts_down: i64, summary_tokens: i64
    ) -> Reply:
        world, rules = self._world, self._policy.provider
        for _ in range(efforts_down):
            route = world.plan.routes[route.lower]
        if self.floor is not None:
            route = self.floor[route.index]
        request = Request(route, conversation, summary_tokens)
        window = route.model.context_window
        if summary_tokens > 0 and float(request.input_tokens + summary_tokens) > window:
            # The history is already too long to summarise whole, so its oldest part is left out.
            request.input_tokens = int(max(0.0, window - float(summary_tokens)))
        self._budget.count_request(route, request.input_tokens, summary_tokens)
        reply = world.send(request)
        if route.is_whole_attempt:
            self._budget.bound_whole_attempt(reply)
        reply.give_up_at(min(self._budget.deadline_s, world.now + rules.timeout_s))
        if rules.idle_timeout_s < math.inf:
            thinking_s = route.longest_silence_s if rules.allow_for_thinking else 0.0
            reply.give_up_if_silent(rules.idle_timeout_s + thinking_s, rules.idle_timeout_s)
        return reply

    def _stop_for(self, reply: Reply) -> Stop:
        if reply.wake_at >= self._budget.deadline_s:
            return Stop.TIME_LIMIT
        if reply.failure is Failure.CONTEXT_OVERFLOW:
            return Stop.CONTEXT_OVERFLOW
        return Stop.PROVIDER_ERROR
