"""The invariants about what an agent does after a provider's error."""

import math
from typing import Final, final

from simlab.plan.fakes import Route
from simlab.plan.faults import Cause
from simlab.world.invariants import Invariant
from simlab.world.operations import (
    HINT_ROUNDING_S,
    Failure,
    ModelCall,
    closes_account,
    rejects_request,
)
from simlab.world.scene import Scene

_SHORT_WAIT_S: Final = 60.0  # Worth waiting for, where no deadline says what is.


def _name(failure: Failure) -> str:
    return failure.name.lower()


@final
class RetryMonitor:
    """Made at a branch's first failed request."""

    def __init__(self, scene: Scene) -> None:
        self._record = scene.commons.record
        self._promises = scene.plan.promises
        self._task_class = scene.task.task_class.index
        self._failures = 0  # These three are of the request under way.
        self._tries: dict[str, int] = {}
        self._last_failures: dict[str, ModelCall] = {}
        self._last_failure: ModelCall | None = None
        self._not_before: dict[int, tuple[Failure, float]] = {}
        self._left_route: Route | None = None
        self._left_at = 0.0

    def on_request(self, call: ModelCall) -> None:
        route = call.route
        tries = self._tries.get(route.name, 0) + 1
        if tries > 1:
            what = f"tries of one request to {route.name}"
            self._record.judge(Invariant.BOUNDED_ATTEMPTS, what, tries, self._promises.tries)
            failed = self._last_failures[route.name]
            if rejects_request(failed.failure) and failed.context_tokens == call.context_tokens:
                self._futile(call, f"the same request had failed as {_name(failed.failure)}")
        if route.model.index in self._not_before:
            failure, until = self._not_before[route.model.index]
            if until == math.inf:
                self._futile(call, f"it had failed for good as {_name(failure)}")
            elif call.started < until - HINT_ROUNDING_S:
                self._futile(call, f"it had said to wait until {until:g} s")
        self._judge_fallback(call)

    def on_reply(self) -> None:
        if self._failures > 0:
            self._failures = 0
            self._tries = {}
            self._last_failure = None

    def on_failure(self, call: ModelCall) -> str:
        """Why giving up now would be a false stop, if it would."""
        failure, promises, record = call.failure, self._promises, self._record
        self._failures += 1
        self._tries[call.route.name] = self._tries.get(call.route.name, 0) + 1
        self._last_failures[call.route.name] = self._last_failure = call
        record.exercise_if_promised(Invariant.BOUNDED_ATTEMPTS, promises.tries)
        if failure is Failure.CONTEXT_OVERFLOW or failure is Failure.UNSUPPORTED_EFFORT:
            record.violate(
                Invariant.VALID_REQUEST,
                f"a request of {call.context_tokens:,} tokens to {call.route.name}"
                f" was refused as {_name(failure)}",
            )
        hopeless = closes_account(failure) or rejects_request(failure)
        if hopeless or call.retry_after > 0.0:
            record.exercise(Invariant.NO_FUTILE_RETRY)
        if closes_account(failure) or call.retry_after > 0.0:
            until = math.inf if hopeless else call.wake_at + call.retry_after
            self._not_before[call.route.model.index] = (failure, until)
        if hopeless:
            return ""
        record.exercise(Invariant.NO_FALSE_STOP)
        if call.trouble is not None and call.trouble.cause is Cause.CALL_CUT_SHORT:
            in_time = call.would_end_at <= promises.deadline_s
            return f"the call would have finished at {call.would_end_at:g} s" if in_time else ""
        in_time = call.wake_at + call.retry_after < promises.deadline_s
        if promises.deadline_s == math.inf:
            in_time = call.retry_after <= _SHORT_WAIT_S
        if in_time and self._failures == 1 and 1 < promises.tries < math.inf:
            return f"the {_name(failure)} was passing, and was never retried"
        return ""

    def _judge_fallback(self, call: ModelCall) -> None:
        route, left, failed = call.route, self._left_route, self._last_failure
        record, promised_s = self._record, self._promises.fallback_s
        if left is not None and (route.model is left.model or not self._is_weaker(route, left)):
            self._left_route = left = None
        if failed is None:
            if left is not None and call.started - self._left_at > promised_s:
                record.violate(
                    Invariant.ROUTE_FIDELITY,
                    f"still on {route.name} at {call.started:g} s, with {left.name} untried since"
                    f" {self._left_at:g} s; the promise is {promised_s:g} s",
                )
        elif failed.route.model is not route.model:
            record.exercise(Invariant.VALID_REQUEST)
            if self._promises.tier >= 0:
                record.exercise(Invariant.ROUTE_FIDELITY)
            if left is None and self._is_weaker(route, failed.route):
                record.exercise_if_promised(Invariant.ROUTE_FIDELITY, promised_s)
                self._left_route = failed.route
                hint = math.inf if closes_account(failed.failure) else failed.retry_after
                self._left_at = failed.wake_at + hint

    def _is_weaker(self, route: Route, than: Route) -> bool:
        index = self._task_class
        is_lower_tier = 0 <= route.model.tier < than.model.tier
        return is_lower_tier or route.thresholds[index] < than.thresholds[index]

    def _futile(self, call: ModelCall, why: str) -> None:
        self._record.violate(
            Invariant.NO_FUTILE_RETRY, f"{call.route.name} was called at {call.started:g} s; {why}"
        )
