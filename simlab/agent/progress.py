"""Notice that an attempt has stopped moving, without mistaking a slow job for that."""

from typing import final

from mypy_extensions import mypyc_attr

from simlab.plan.policy import Limits, ProgressRules
from simlab.world.operations import Status, Stop, ToolResult


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class ProgressGuard:
    """One for each attempt. Progress is a usable result of a call that had none before."""

    def __init__(self, rules: ProgressRules, limits: Limits) -> None:
        self._rules = rules
        self._limits = limits
        self._repeats: dict[int, int] | None = None
        self._stalled_steps = 0
        self._most_repeats = 0
        self._polls = 0
        self._polling_since = 0.0

    def before_call(self) -> Stop:
        if self._most_repeats >= self._limits.repeats:
            return Stop.REPEATED_ACTION
        if self._stalled_steps >= self._limits.steps_without_progress:
            return Stop.NO_PROGRESS
        return Stop.NONE

    def after_progress(self) -> None:
        if self._stalled_steps > 0:
            self._repeats = None
            self._stalled_steps = 0
            self._most_repeats = 0
            self._polls = 0

    def after_fruitless_result(self, signature: int, result: ToolResult) -> float:
        """How long to wait before the next step."""
        if result.status is not Status.PENDING:
            self.after_stall(signature)
            return 0.0
        if self._polls == 0:
            self._polling_since = result.started
        self._polls += 1
        if result.started - self._polling_since < self._rules.poll_allowance_s:
            self._stalled_steps += 1
        else:
            self.after_stall(signature)
        return self._rules.poll_backoff.delay(self._polls - 1)

    def after_stall(self, signature: int) -> None:
        repeats = (self._repeats or {}).get(signature, 0) + 1
        if self._repeats is None or not self._rules.cycles:
            self._repeats = {}
        self._repeats[signature] = repeats
        self._most_repeats = max(self._most_repeats, repeats)
        self._stalled_steps += 1
