"""The fake provider: whether a request is served, how long it takes, and what it bills."""

import math
from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from simlab.plan.fakes import Cue
from simlab.plan.faults import Cause, Effect
from simlab.plan.quantity import whole_tokens
from simlab.world import chance
from simlab.world.cache import PromptCache
from simlab.world.conversation import Request
from simlab.world.injector import strike, with_cue
from simlab.world.mind import Mind
from simlab.world.operations import HINT_ROUNDING_S, Failure, ModelCall, Says, closes_account
from simlab.world.scene import Scene

_CONTEXT_OVERFLOW: Final = Effect(Cause.CONTEXT_OVERFLOW)
_UNSUPPORTED_EFFORT: Final = Effect(Cause.UNSUPPORTED_EFFORT)
_RATE_LIMIT: Final = Effect(Cause.RATE_LIMIT)
_FLEET_BUDGET: Final = Effect(Cause.FLEET_BUDGET)
_OUTPUT_CAP: Final = Effect(Cause.OUTPUT_CAP)
_CUT_SHORT: Final = Effect(Cause.CALL_CUT_SHORT)
_REFUSALS: Final = {
    Cause.RATE_LIMIT: Failure.RATE_LIMIT,
    Cause.QUOTA_EXHAUSTED: Failure.QUOTA_EXHAUSTED,
    Cause.SERVER_ERROR: Failure.SERVER_ERROR,
    Cause.OVERLOADED: Failure.OVERLOADED,
    Cause.AUTH_ERROR: Failure.AUTH_ERROR,
    Cause.BAD_REQUEST: Failure.BAD_REQUEST,
    Cause.HANG: Failure.TIMEOUT,
    Cause.CONTEXT_OVERFLOW: Failure.CONTEXT_OVERFLOW,
    Cause.UNSUPPORTED_EFFORT: Failure.UNSUPPORTED_EFFORT,
}


def _first_refusal(effects: list[Effect] | None) -> Effect | None:
    if effects is not None:
        for effect in effects:
            if effect.cause in _REFUSALS:
                return effect
    return None


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Provider:
    def __init__(self, scene: Scene, mind: Mind) -> None:
        self._scene = scene
        self._mind = mind
        self._cache: PromptCache | None = None
        self._bad_request: ModelCall | None = None

    def send(self, request: Request) -> ModelCall:
        scene = self._scene
        route = request.route
        call = ModelCall(scene.now, route, request.input_tokens)
        scene.request_counter += 1
        if route.faults:
            call.struck = strike(
                scene, route.faults, route.name, scene.attempt_key, scene.request_counter
            )
        if self._refuse_again(call) or self._refuse(call, self._refusal(call)):
            return call
        is_limited = route.model.is_rate_limited or scene.plan.workload.fleet_budget < math.inf
        if is_limited and self._is_over_limit(call):
            return call
        cue = scene.next_cue(route.model.script) if request.summary_tokens == 0 else None
        if cue is not None:
            call.struck = with_cue(call.struck, cue.effect)
            if self._refuse(call, _first_refusal(call.struck)):
                return call

        self._mind.decide(request, call, cue)
        if call.says is Says.SCRIPT_ENDED:
            return call
        if call.says is Says.SUMMARY:
            self._lose_facts(request, call)
        call.input_tokens = request.input_tokens
        if route.model.caches:
            if self._cache is None:
                self._cache = PromptCache(scene.task)
            self._cache.serve(request, call)
        if self._mind.portion is not None and call.says is not Says.SUMMARY:
            self._mind.portion.bill(call)
        self._count_tokens(request, call, cue)
        self._time(call, cue)
        call.pool = route.model.pool
        if route.model.is_rate_limited:
            tokens = call.input_tokens + call.reasoning_tokens + call.output_tokens
            scene.commons.shared_fleet().charge(route.model, tokens)
        return call

    def settle(self, call: ModelCall) -> None:
        """A call that ends early is billed for its input and for what it had generated."""
        if self._cache is not None and call.cached_tokens + call.written_tokens > 0:
            self._cache.share(call)
        if call.cut_short:
            call.failure = Failure.TIMEOUT
            call.retry_after = 0.0
            if call.trouble is None or call.says is not Says.ERROR:
                call.trouble = self._slowdown(call) or _CUT_SHORT
        if call.failure is Failure.NONE:
            return
        call.says = Says.ERROR
        call.answer = None
        stopped_at = min(call.wake_at, call.stalls_at)
        if stopped_at < call.would_end_at and call.accrues:
            call.keep_share((stopped_at - call.started) / (call.would_end_at - call.started))
        elif stopped_at < call.would_end_at:
            done = 0.0
            if stopped_at > call.generates_from:
                span = call.would_end_at - call.generates_from
                done = (stopped_at - call.generates_from) / span
            generated = whole_tokens(float(call.reasoning_tokens + call.output_tokens) * done)
            call.reasoning_tokens = min(call.reasoning_tokens, generated)
            call.output_tokens = generated - call.reasoning_tokens

    def _refusal(self, call: ModelCall) -> Effect | None:
        if not call.route.supported:
            return _UNSUPPORTED_EFFORT
        if float(call.context_tokens) > call.route.model.context_window:
            return _CONTEXT_OVERFLOW
        bad = self._bad_request
        if bad is not None:
            if bad.route is call.route and bad.context_tokens == call.context_tokens:
                return bad.trouble
            self._bad_request = None
        return _first_refusal(call.struck)

    def _refuse(self, call: ModelCall, effect: Effect | None) -> bool:
        if effect is None:
            return False
        call.trouble = effect
        call.failure = _REFUSALS[effect.cause]
        call.retry_after = effect.retry_after
        call.wake_at = math.inf if effect.cause is Cause.HANG else call.started + effect.delay
        if closes_account(call.failure):
            self._scene.commons.block(call.route.model.index, effect, math.inf)
        elif effect.retry_after > 0.0:
            until = call.wake_at + effect.retry_after
            self._scene.commons.block(call.route.model.index, effect, until)
        elif effect.cause is Cause.BAD_REQUEST:
            self._bad_request = call
        return True

    def _is_over_limit(self, call: ModelCall) -> bool:
        commons, model = self._scene.commons, call.route.model
        budget = self._scene.plan.workload.fleet_budget
        if budget < math.inf and commons.shared_fleet().spent >= budget:
            call.trouble, call.failure = _FLEET_BUDGET, Failure.QUOTA_EXHAUSTED
        elif float(call.context_tokens) > model.tokens_per_minute:
            call.trouble, call.failure = _RATE_LIMIT, Failure.BAD_REQUEST  # No wait would help.
        elif model.is_rate_limited:
            now = commons.arrived + call.started
            call.retry_after = commons.shared_fleet().admit(model, call.context_tokens, now)
            if call.retry_after > 0.0:
                call.trouble, call.failure = _RATE_LIMIT, Failure.RATE_LIMIT
                commons.ledger.tallies().throttled += 1
        return call.failure is not Failure.NONE

    def _refuse_again(self, call: ModelCall) -> bool:
        """A spent quota stays spent, and coming back before the hint earns another refusal."""
        blocks = self._scene.commons.blocks
        if blocks is None or call.route.model.index not in blocks:
            return False
        effect, until = blocks[call.route.model.index]
        if call.started >= until - HINT_ROUNDING_S:
            return False
        call.trouble = effect
        call.failure = _REFUSALS[effect.cause]
        call.wake_at = call.started + effect.delay
        if until < math.inf:
            call.retry_after = max(0.0, until - call.wake_at)
        return True

    def _lose_facts(self, request: Request, call: ModelCall) -> None:
        scene = self._scene
        struck = strike(
            scene,
            scene.plan.compaction_faults,
            call.route.name,
            scene.attempt_key,
            scene.request_counter,
        )
        if struck is not None:
            facts = request.conversation.facts
            oldest = math.ceil(facts.bit_length() * struck[0].share)
            call.lost_facts = facts & ((1 << oldest) - 1)
            call.trouble = struck[0]
            call.struck = with_cue(call.struck, struck[0])

    def _count_tokens(self, request: Request, call: ModelCall, cue: Cue | None) -> None:
        scene = self._scene
        route = call.route
        scene.generation_counter += 1
        key, counter = scene.attempt_key, scene.generation_counter
        growth = self._mind.token_growth
        thought = chance.draw(route.reasoning_tokens, key, chance.REASONING_TOKENS, counter)
        written = chance.draw(route.output_tokens, key, chance.OUTPUT_TOKENS, counter)
        reasoning, output = whole_tokens(thought * growth), whole_tokens(written * growth)
        portion = self._mind.portion
        if portion is not None:
            reasoning, output = portion.reasoning_tokens(reasoning), portion.output_tokens(output)
        if cue is not None:
            reasoning = cue.reasoning_tokens if cue.reasoning_tokens >= 0 else reasoning
            output = cue.tokens if cue.tokens >= 0 else output
        if call.says is Says.SUMMARY:
            output = request.summary_tokens
        elif call.says is Says.EMPTY:
            output = 0

        # Not the billed input, which under an attempt's totals needn't fit the window.
        room = min(route.model.output_cap, route.model.context_window - float(call.context_tokens))
        uncounted = 0.0 if request.cap_counts_reasoning else float(reasoning)
        room = min(room, request.max_output_tokens + uncounted)
        if float(reasoning + output) > room and not route.is_whole_attempt:  # Caps bind one call.
            most: i64 = int(room)
            reasoning = min(reasoning, most)
            output = most - reasoning
            if call.says is not Says.SUMMARY:
                call.says = Says.TRUNCATED
                call.signature = -1
                call.trouble = _OUTPUT_CAP
                call.answer = None
        call.reasoning_tokens = reasoning
        call.output_tokens = output

    def _time(self, call: ModelCall, cue: Cue | None) -> None:
        scene = self._scene
        route = call.route
        key, counter = scene.attempt_key, scene.request_counter
        first_token = chance.draw(route.first_token, key, chance.FIRST_TOKEN, counter)
        per_token = 1.0 / chance.draw(route.tokens_per_second, key, chance.TOKEN_SPEED, counter)
        if self._mind.portion is not None and self._mind.portion.seconds() >= 0.0:
            first_token, per_token = self._mind.portion.seconds(), 0.0
        if cue is not None and cue.delay >= 0.0:
            first_token, per_token = cue.delay, 0.0
        broken: Effect | None = None
        if call.struck is not None:
            for effect in call.struck:
                if effect.cause is Cause.SLOWDOWN:
                    first_token *= effect.factor
                    per_token *= effect.factor
                elif effect.cause is Cause.STREAM_STALL or effect.cause is Cause.STREAM_CUT:
                    broken = broken or effect
        call.generates_from = call.started + first_token
        call.first_output_at = call.generates_from + float(call.reasoning_tokens) * per_token
        call.would_end_at = call.first_output_at + float(call.output_tokens) * per_token
        call.wake_at = call.would_end_at
        if broken is not None:
            halfway = (call.first_output_at + call.would_end_at) / 2.0
            call.says = Says.ERROR
            call.trouble = broken
            call.failure = Failure.CONNECTION_LOST
            call.stalls_at = halfway
            call.wake_at = halfway if broken.cause is Cause.STREAM_CUT else math.inf

    def _slowdown(self, call: ModelCall) -> Effect | None:
        for effect in call.struck or []:
            if effect.cause is Cause.SLOWDOWN:
                return effect
        return None
