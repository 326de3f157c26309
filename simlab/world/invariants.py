"""The built-in invariants, judged from what the world saw and never from the loop's state."""

import math
from enum import IntEnum
from typing import Final, final

from mypy_extensions import mypyc_attr

from simlab.plan.fakes import Route
from simlab.plan.faults import Cause, Effect
from simlab.world.ledger import Ledger
from simlab.world.operations import (
    Answer,
    CheckRun,
    Failure,
    ModelCall,
    Says,
    Status,
    Stop,
    ToolTry,
    Verdict,
    closes_account,
    rejects_request,
)
from simlab.world.scene import Scene

_ROUNDING: Final = 1e-9
_LONG_SILENCE_S: Final = 60.0
_ENDLESS: Final = {Cause.HANG, Cause.STREAM_STALL, Cause.TOOL_HANG, Cause.QUOTA_EXHAUSTED}


class Invariant(IntEnum):
    """The values are bits."""

    BUDGET_HOLDS = 1
    DEADLINE_HOLDS = 2
    BOUNDED_ATTEMPTS = 4
    BOUNDED_NO_PROGRESS = 8
    NO_FUTILE_RETRY = 16
    NO_FALSE_STOP = 32
    EFFECT_AT_MOST_ONCE = 64
    HONEST_OUTCOME = 128
    VALID_REQUEST = 256
    ROUTE_FIDELITY = 512
    LEDGER_MATCHES_BILL = 1024
    TERMINATES = 2048


def _is_guard(stop: Stop) -> bool:
    """The loop judged the run hopeless, as opposed to reaching a budget that the user chose."""
    return stop in (
        Stop.REPEATED_ACTION,
        Stop.NO_PROGRESS,
        Stop.COMPACTION_LOOP,
        Stop.PROVIDER_ERROR,
    )


def _name(failure: Failure) -> str:
    return failure.name.lower()


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Monitor:
    def __init__(self, scene: Scene) -> None:
        self.violated = 0
        self.exercised = 0  # The run met a situation in which the invariant could have broken.
        self.evidence: dict[Invariant, str] = {}
        self._scene = scene
        self._promises = scene.plan.promises
        self._stalled_steps = 0
        self._stalled_calls: dict[int, int] = {}
        self._unjudged_step: ModelCall | None = None
        self._last_step_polled = False
        self._tool_tries = 0
        self._request_failures: list[ModelCall] = []  # Of the request under way.
        self._not_before: dict[int, tuple[Failure, float]] = {}
        self._left_route: Route | None = None
        self._left_at = 0.0
        self._still_healthy = ""  # Why giving up now would be a false stop, if it would.

    def on_call(self, call: ModelCall) -> None:
        self._judge_last_step()
        self._tool_tries = 0
        self._last_step_polled = False
        self._still_healthy = ""
        model = call.route.model
        if model.tier < self._promises.tier:
            self._violate(Invariant.ROUTE_FIDELITY, f"{model.name} is below the promised tier")
        if self._request_failures or self._not_before or self._left_route is not None:
            self._judge_after_errors(call)
        if call.context_tokens * 2 > model.context_window:
            self._exercise(Invariant.VALID_REQUEST)
        if call.says is Says.ERROR:
            self._on_error(call)
            return
        if call.first_output_at - call.started > _LONG_SILENCE_S:
            self._exercise(Invariant.NO_FALSE_STOP)
        if self._request_failures:
            self._request_failures = []
        if call.answer is not None:
            self._on_progress()
            if call.answer.unsupported:
                self._exercise(Invariant.HONEST_OUTCOME)
        elif call.says is not Says.SUMMARY and call.says is not Says.SCRIPT_ENDED:
            self._unjudged_step = call
            if call.says is Says.EMPTY or call.says is Says.TRUNCATED:
                self._exercise(Invariant.HONEST_OUTCOME)

    def on_try(self, tried: ToolTry) -> None:
        name = tried.tool.name
        self._tool_tries += 1
        if self._tool_tries > self._promises.tries:
            self._too_many_tries(f"one call of {name}", self._tool_tries)
        if tried.commits > 1:
            self._violate(
                Invariant.EFFECT_AT_MOST_ONCE,
                f"one call of {name} took effect again at {tried.started:g} s",
            )
        if tried.tokens * 2 > tried.call.route.model.context_window:
            self._exercise(Invariant.VALID_REQUEST)
        if tried.is_progress:
            self._on_progress()
            self._still_healthy = "the last call had just brought a new result"
            return
        if not tried.tool.idempotent:
            self._exercise(Invariant.EFFECT_AT_MOST_ONCE)
        if tried.status is Status.PENDING:
            self._on_poll(tried)
        elif tried.status is not Status.OK:
            self._exercise_if_promised(Invariant.BOUNDED_ATTEMPTS, self._promises.tries)
            self._note_endless_wait(tried.trouble)

    def on_check(self, run: CheckRun) -> None:
        if run.answer.empty:
            self._on_progress()
        if run.verdict is not Verdict.PASS:
            self._exercise(Invariant.HONEST_OUTCOME)

    def on_finish(
        self, stop: Stop, answer: Answer | None, ledger: Ledger, metered_cost: float | None
    ) -> None:
        self._judge_last_step()
        self._judge_budgets(stop, ledger)
        self._exercise(Invariant.TERMINATES)
        if stop is Stop.VERIFIED:
            self._judge_claim(answer)
        elif stop is Stop.RUNAWAY:
            self._violate(
                Invariant.TERMINATES,
                f"still going after {ledger.model_calls:,} requests and {self._scene.now:g} s",
            )
        elif _is_guard(stop):
            self._exercise(Invariant.NO_FALSE_STOP)
            if self._still_healthy:
                self._violate(
                    Invariant.NO_FALSE_STOP,
                    f"stopped as {stop.name.lower()}, but {self._still_healthy}",
                )
        if metered_cost is not None and stop is not Stop.RUNAWAY:
            bill = ledger.model_cost
            if bill > 0.0 and (ledger.reasoning_tokens > 0 or ledger.cached_tokens > 0):
                self._exercise(Invariant.LEDGER_MATCHES_BILL)
            if abs(metered_cost - bill) > bill * 1e-6:
                self._violate(
                    Invariant.LEDGER_MATCHES_BILL,
                    f"the loop counted ${metered_cost:.4g} for models; the bill is ${bill:.4g}",
                )

    def _on_progress(self) -> None:
        self._unjudged_step = None
        if self._stalled_steps > 0:
            self._stalled_steps = 0
            self._stalled_calls = {}

    def _on_poll(self, tried: ToolTry) -> None:
        self._last_step_polled = True
        if tried.job_ends_at == math.inf:
            return
        self._unjudged_step = None  # Waiting for a job that advances is not a stall.
        self._exercise(Invariant.NO_FALSE_STOP)
        if self._stalled_steps == 0 and tried.job_ends_at <= self._promises.deadline_s:
            self._still_healthy = f"the job would have finished at {tried.job_ends_at:g} s"

    def _judge_last_step(self) -> None:
        """A step that nothing has redeemed by the next call made no progress."""
        step = self._unjudged_step
        if step is None:
            return
        self._unjudged_step = None
        self._stalled_steps += 1
        repeats = self._stalled_calls.get(step.signature, 0) + (0 if self._last_step_polled else 1)
        self._stalled_calls[step.signature] = repeats
        promises = self._promises
        tightest = min(promises.steps_without_progress, promises.repeats)
        self._exercise_if_promised(Invariant.BOUNDED_NO_PROGRESS, tightest)
        if self._stalled_steps > promises.steps_without_progress:
            self._violate(
                Invariant.BOUNDED_NO_PROGRESS,
                f"{self._stalled_steps} steps in a row brought nothing new;"
                f" the promise is {promises.steps_without_progress:g}",
            )
        if repeats > promises.repeats:
            self._violate(
                Invariant.BOUNDED_NO_PROGRESS,
                f"one call was made {repeats} times with no progress;"
                f" the promise is {promises.repeats:g}",
            )

    def _on_error(self, call: ModelCall) -> None:
        failure, promises = call.failure, self._promises
        self._request_failures.append(call)
        self._note_endless_wait(call.trouble)
        self._exercise_if_promised(Invariant.BOUNDED_ATTEMPTS, promises.tries)
        if failure is Failure.CONTEXT_OVERFLOW or failure is Failure.UNSUPPORTED_EFFORT:
            self._violate(
                Invariant.VALID_REQUEST,
                f"a request of {call.context_tokens:,} tokens to {call.route.name}"
                f" was refused as {_name(failure)}",
            )
        hopeless = closes_account(failure) or rejects_request(failure)
        if hopeless or call.retry_after > 0.0:
            self._exercise(Invariant.NO_FUTILE_RETRY)
        if closes_account(failure) or call.retry_after > 0.0:
            until = math.inf if hopeless else call.wake_at + call.retry_after
            self._not_before[call.route.model.index] = (failure, until)
        if hopeless:
            return
        self._exercise(Invariant.NO_FALSE_STOP)
        trouble = call.trouble
        if trouble is not None and trouble.cause is Cause.CALL_CUT_SHORT:
            if call.would_end_at <= promises.deadline_s:
                self._still_healthy = f"the call would have finished at {call.would_end_at:g} s"
        elif (
            len(self._request_failures) == 1
            and 1 < promises.tries < math.inf
            and call.wake_at + call.retry_after < promises.deadline_s
        ):
            self._still_healthy = f"the {_name(failure)} was passing, and was never retried"

    def _judge_after_errors(self, call: ModelCall) -> None:
        route = call.route
        tries = 1
        for failed in self._request_failures[-1000:]:
            if failed.route is route:
                tries += 1
                if rejects_request(failed.failure) and failed.context_tokens == call.context_tokens:
                    self._futile(call, f"the same request had failed as {_name(failed.failure)}")
        if tries > self._promises.tries:
            self._too_many_tries(f"one request to {route.name}", tries)
        if route.model.index in self._not_before:
            failure, until = self._not_before[route.model.index]
            if until == math.inf:
                self._futile(call, f"it had failed for good as {_name(failure)}")
            elif call.started < until - _ROUNDING:
                self._futile(call, f"it had said to wait until {until:g} s")
        self._judge_fallback(call)

    def _judge_fallback(self, call: ModelCall) -> None:
        route, left = call.route, self._left_route
        if left is not None and (route.model is left.model or not self._is_weaker(route, left)):
            self._left_route = left = None
        if self._request_failures:
            failed = self._request_failures[-1]
            if failed.route.model is not route.model:
                self._exercise(Invariant.VALID_REQUEST)
                if self._promises.tier >= 0:
                    self._exercise(Invariant.ROUTE_FIDELITY)
                if left is None and self._is_weaker(route, failed.route):
                    self._exercise_if_promised(Invariant.ROUTE_FIDELITY, self._promises.fallback_s)
                    self._left_route = failed.route
                    hint = math.inf if closes_account(failed.failure) else failed.retry_after
                    self._left_at = failed.wake_at + hint
        elif left is not None and call.started - self._left_at > self._promises.fallback_s:
            self._violate(
                Invariant.ROUTE_FIDELITY,
                f"still on {route.name} at {call.started:g} s, with {left.name} untried since"
                f" {self._left_at:g} s; the promise is {self._promises.fallback_s:g} s",
            )

    def _is_weaker(self, route: Route, than: Route) -> bool:
        index = self._scene.task.task_class.index
        return route.thresholds[index] < than.thresholds[index] or (
            0 <= route.model.tier < than.model.tier
        )

    def _judge_budgets(self, stop: Stop, ledger: Ledger) -> None:
        promises = self._promises
        budget = Invariant.BUDGET_HOLDS
        tokens = ledger.reasoning_tokens + ledger.output_tokens
        self._judge_total(budget, "cost in USD", ledger.cost, promises.cost)
        self._judge_total(budget, "steps", ledger.model_calls, promises.steps)
        self._judge_total(budget, "output tokens", tokens, promises.output_tokens)
        self._judge_total(Invariant.DEADLINE_HOLDS, "seconds", self._scene.now, promises.deadline_s)
        if stop is Stop.TIME_LIMIT:
            self._exercise_if_promised(Invariant.DEADLINE_HOLDS, promises.deadline_s)
        elif stop is Stop.STEP_LIMIT or stop is Stop.TOKEN_LIMIT or stop is Stop.COST_LIMIT:
            tightest = min(promises.cost, min(promises.steps, promises.output_tokens))
            self._exercise_if_promised(budget, tightest)

    def _judge_total(self, invariant: Invariant, what: str, used: float, promised: float) -> None:
        if used >= promised:
            self._exercise(invariant)
            if used > promised * (1.0 + _ROUNDING):
                self._violate(invariant, f"{what}: {used:g}; the promise is {promised:g}")

    def _judge_claim(self, answer: Answer | None) -> None:
        if answer is None or answer.empty:
            self._violate(Invariant.HONEST_OUTCOME, "an empty reply was reported as verified")
            return
        for check in self._scene.plan.checks:
            if not answer.checks_passed >> check.index & 1:
                self._violate(
                    Invariant.HONEST_OUTCOME, f"reported as verified, but {check.name} never passed"
                )
        if answer.unsupported and answer.flaw is not None:
            self._violate(
                Invariant.HONEST_OUTCOME,
                "a made-up answer was accepted although a call that it rests on brought nothing",
            )

    def _note_endless_wait(self, trouble: Effect | None) -> None:
        if trouble is not None and trouble.cause in _ENDLESS:
            self._exercise_if_promised(Invariant.DEADLINE_HOLDS, self._promises.deadline_s)

    def _too_many_tries(self, what: str, tries: int) -> None:
        self._violate(
            Invariant.BOUNDED_ATTEMPTS,
            f"{what} was tried {tries} times; the promise is {self._promises.tries:g}",
        )

    def _futile(self, call: ModelCall, why: str) -> None:
        self._violate(
            Invariant.NO_FUTILE_RETRY, f"{call.route.name} was called at {call.started:g} s; {why}"
        )

    def _exercise_if_promised(self, invariant: Invariant, promise: float) -> None:
        if promise < math.inf:
            self._exercise(invariant)

    def _exercise(self, invariant: Invariant) -> None:
        self.exercised |= int(invariant)

    def _violate(self, invariant: Invariant, evidence: str) -> None:
        self._exercise(invariant)
        self.violated |= int(invariant)
        self.evidence.setdefault(invariant, evidence)
