"""Which route to try next when a provider fails, and when to go back."""

import math
from typing import final

from simlab.plan.fakes import Route
from simlab.plan.policy import FallbackRules, ProviderRules
from simlab.world.operations import Reply, closes_account


@final
class _Breaker:
    def __init__(self) -> None:
        self.failures = 0
        self.open_until = 0.0
        self.not_before = 0.0


@final
class Fallback:
    """A circuit breaker for each model, for the length of a run."""

    def __init__(self, rules: FallbackRules, provider: ProviderRules) -> None:
        self._rules = rules
        self._provider = provider
        self._breakers: dict[int, _Breaker] = {}

    def order(self, routes: list[Route], now: float) -> list[Route]:
        """Routes with a closed breaker, then as a last resort those that may have recovered."""
        if not self._breakers:
            return routes
        usable = [route for route in routes if self.not_before(route) < math.inf]
        closed = [route for route in usable if not self.is_open(route, now)]
        return closed + [route for route in usable if self.is_open(route, now)]

    def is_open(self, route: Route, now: float) -> bool:
        breaker = self._breaker(route)
        return now < max(breaker.open_until, breaker.not_before)

    def not_before(self, route: Route) -> float:
        return self._breaker(route).not_before

    def after_reply(self, route: Route) -> None:
        if self._breakers:
            breaker = self._breaker(route)
            breaker.failures = 0
            breaker.open_until = 0.0

    def after_failure(self, route: Route, reply: Reply) -> None:
        breaker = self._breaker(route)
        breaker.failures += 1
        if breaker.failures >= self._rules.breaker_failures:
            breaker.open_until = reply.wake_at + self._rules.breaker_cooldown_s
        if self._provider.classify and closes_account(reply.failure):
            breaker.not_before = math.inf
        elif self._provider.honour_retry_after:
            breaker.not_before = reply.wake_at + reply.retry_after

    def after_leaving(self, route: Route) -> None:
        if self._rules.sticky:
            self._breaker(route).open_until = math.inf

    def _breaker(self, route: Route) -> _Breaker:
        if route.model.index not in self._breakers:
            self._breakers[route.model.index] = _Breaker()
        return self._breakers[route.model.index]
