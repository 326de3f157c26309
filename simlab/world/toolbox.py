"""The fake tools, and the effects that they really had."""

import math
from typing import Final, final

from mypy_extensions import mypyc_attr

from simlab.plan.faults import Cause, Effect
from simlab.plan.quantity import whole_tokens
from simlab.world import chance
from simlab.world.call_set import CallSet
from simlab.world.conversation import SHORT_RESULT_TOKENS
from simlab.world.injector import strike, with_cue
from simlab.world.operations import ModelCall, Status, ToolTry
from simlab.world.scene import Scene

_TOO_SLOW: Final = Effect(Cause.TOOL_TIMEOUT)
_DEFAULT_TIMEOUT_S: Final = 60.0


def timed_out_after(timeout_s: float) -> float:
    """How long a timeout fault takes: the caller's timeout, if it has one."""
    return timeout_s if timeout_s < math.inf else _DEFAULT_TIMEOUT_S


@final
class _Aftermath:
    """What earlier tries of this attempt have left behind, by call signature."""

    def __init__(self) -> None:
        self.commits: dict[int, int] = {}
        self.jobs: dict[int, tuple[Effect, float]] = {}
        self.stale: dict[int, tuple[Effect, float]] = {}


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Toolbox:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._left: _Aftermath | None = None
        self._obtained = CallSet()

    def start(self, call: ModelCall, timeout_s: float, idempotency_key: bool) -> ToolTry:
        scene = self._scene
        tool = scene.plan.tools[call.tool]
        scene.try_counter += 1
        key, counter = scene.attempt_key, scene.try_counter
        tried = ToolTry(scene.now, tool, call)
        tried.wake_at += chance.draw(tool.latency, key, chance.TOOL_LATENCY, counter)
        tried.tokens = whole_tokens(
            chance.draw(tool.result_tokens, key, chance.RESULT_TOKENS, counter)
        )
        tried.pool = tool.pool
        tried.cost = chance.draw(tool.cost, key, chance.TOOL_COST, counter)
        if tool.faults:
            tried.struck = strike(scene, tool.faults, tool.name, key, counter)
        cue = scene.next_cue(tool.script)
        if cue is not None:
            tried.struck = with_cue(tried.struck, cue.effect)
            tried.wake_at = scene.now + cue.delay if cue.delay >= 0.0 else tried.wake_at
            tried.tokens = cue.tokens if cue.tokens >= 0 else tried.tokens

        polls = self._left is not None and call.signature in self._left.jobs
        if tried.struck is not None:
            tried.reached_tool = self._disturb(tried, tried.struck, timeout_s)
        if tried.status is Status.OK and self._left is not None:
            self._apply_lasting_effects(tried)
        if polls or call.reads_page:
            tried.reached_tool = False
        if tried.reached_tool and not tool.idempotent:
            self._commit(tried, idempotency_key)
        if tried.wake_at > scene.now + timeout_s:
            # The tool goes on working after its caller has left, so the effect above stands.
            tried.wake_at = scene.now + timeout_s
            tried.trouble = tried.trouble if tried.status is Status.TIMEOUT else _TOO_SLOW
            tried.status = Status.TIMEOUT
        return tried

    def settle(self, tried: ToolTry) -> None:
        if tried.cut_short:
            tried.status = Status.TIMEOUT
        if tried.status is Status.OK and tried.call.slot >= 0:
            tried.is_progress = self._obtained.add(tried.call.signature)
        elif tried.status is not Status.OK:
            tried.tokens = 0 if tried.status is Status.EMPTY else SHORT_RESULT_TOKENS

    def revoke(self, tried: ToolTry) -> None:
        """It never left the queue."""
        if tried.commits > 0:
            self._aftermath().commits[tried.call.signature] = tried.commits - 1
            tried.commits = 0

    def close_attempt(self) -> None:
        """The calls of a new attempt are new calls."""
        self._obtained.clear()
        self._left = None

    def _aftermath(self) -> _Aftermath:
        if self._left is None:
            self._left = _Aftermath()
        return self._left

    def _disturb(self, tried: ToolTry, struck: list[Effect], timeout_s: float) -> bool:
        """Apply the faults. False if the call never took effect."""
        for effect in struck:
            cause = effect.cause
            if cause is Cause.TOOL_TIMEOUT or cause is Cause.TOOL_HANG:
                hangs = cause is Cause.TOOL_HANG
                tried.wake_at = math.inf if hangs else tried.started + timed_out_after(timeout_s)
                tried.status = Status.TIMEOUT
            elif cause is Cause.TOOL_ERROR:
                tried.status = Status.ERROR
            elif cause is Cause.EMPTY_RESULT:
                tried.status = Status.EMPTY
            else:
                continue
            tried.trouble = effect
            return effect.committed or cause is Cause.EMPTY_RESULT

        signature = tried.call.signature
        for effect in struck:
            cause = effect.cause
            if cause is Cause.WRONG_RESULT:
                tried.misleads = True
                tried.trouble = effect
            elif cause is Cause.STALE_RESULT:
                self._aftermath().stale[signature] = (effect, tried.started + effect.duration)
            elif cause is Cause.SLOW_JOB:
                self._aftermath().jobs.setdefault(
                    signature, (effect, tried.started + effect.duration)
                )
            elif tried.call.reads_page:
                continue
            elif cause is Cause.OVERSIZED_RESULT:
                tried.tokens = effect.tokens
                tried.trouble = tried.trouble or effect
            elif cause is Cause.LOST_IN_TRUNCATION:
                tried.lost_if_truncated = effect
        return True

    def _apply_lasting_effects(self, tried: ToolTry) -> None:
        signature = tried.call.signature
        if signature in self._aftermath().jobs:
            job, ends_at = self._aftermath().jobs[signature]
            if tried.wake_at < ends_at:
                tried.status = Status.PENDING
                tried.trouble = job
                tried.job_ends_at = ends_at
                return
        if signature in self._aftermath().stale:
            stale, fresh_at = self._aftermath().stale[signature]
            if tried.started <= fresh_at:
                tried.misleads = True
                tried.trouble = stale

    def _commit(self, tried: ToolTry, idempotency_key: bool) -> None:
        earlier = self._aftermath().commits.get(tried.call.signature, 0)
        if not (idempotency_key and earlier):
            tried.commits = earlier + 1
            self._aftermath().commits[tried.call.signature] = tried.commits
