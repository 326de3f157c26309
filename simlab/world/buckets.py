"""The provider's limits, shared by every run of a replication."""

from typing import final

from simlab.plan.fakes import Model


@final
class _Bucket:
    """Holds a minute's allowance, and refills evenly."""

    def __init__(self, per_minute: float) -> None:
        self._capacity = per_minute
        self._level = per_minute
        self._at = 0.0

    def wait_for(self, amount: float, now: float) -> float:
        if now > self._at:
            self._level = min(
                self._capacity, self._level + (now - self._at) * self._capacity / 60.0
            )
            self._at = now
        short = amount - self._level
        return short * 60.0 / self._capacity if short > 1e-9 else 0.0

    def take(self, amount: float, lowest: float) -> None:
        self._level = max(self._level - amount, lowest * self._capacity)


@final
class Fleet:
    def __init__(self) -> None:
        self.spent = 0.0
        self._requests: dict[int, _Bucket] = {}
        self._tokens: dict[int, _Bucket] = {}

    def admit(self, model: Model, input_tokens: int, now: float) -> float:
        """0 if the request may go ahead; otherwise how long until it could have."""
        if model.index not in self._requests:
            self._requests[model.index] = _Bucket(min(model.requests_per_minute, 1e15))
            self._tokens[model.index] = _Bucket(min(model.tokens_per_minute, 1e15))
        requests, tokens = self._requests[model.index], self._tokens[model.index]
        wait_s = max(requests.wait_for(1.0, now), tokens.wait_for(float(input_tokens), now))
        if wait_s == 0.0 or model.counts_refused_requests:
            requests.take(1.0, 0.0)
        if wait_s > 0.0:
            return max(wait_s, requests.wait_for(1.0, now))
        return 0.0

    def charge(self, model: Model, tokens: int) -> None:
        """Output isn't known at the door, so the bucket may go into debt."""
        self._tokens[model.index].take(float(tokens), -1e9)
