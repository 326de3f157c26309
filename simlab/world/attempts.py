"""Counts attempts and retries. Each attempt that another followed gets a row of its own."""

import struct
from typing import Final, final

from mypy_extensions import mypyc_attr

from simlab.plan.fakes import Route
from simlab.world.operations import ModelCall, Says, Status, ToolTry
from simlab.world.scene import Scene

# Each holds the run's total so far.
RUNNING_TOTALS: Final = [
    *((name, "i") for name in ("attempts", "model_calls", "tool_calls")),
    *((f"{name}_tokens", "d") for name in ("input", "cached", "reasoning", "output")),
    ("cost", "d"),
    ("seconds", "d"),
]
ATTEMPT_COLUMNS: Final = [
    ("task", "i"),
    ("trial", "i"),
    ("route", "h"),
    ("correct", "?"),
    *RUNNING_TOTALS,
]
_pack: Final = struct.Struct("=" + "".join(code for _, code in ATTEMPT_COLUMNS)).pack


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Attempts:
    """Of one branch."""

    def __init__(self, scene: Scene) -> None:
        self.last_route: Route | None = None  # None for an ensemble.
        self.is_correct = False  # The last attempt's answer, whatever the check said.
        self.next_call_retries = False
        self.has_forked = False
        self.has_open_fork = False
        self._scene = scene
        self._is_unlogged = False

    def on_call(self, call: ModelCall) -> None:
        """Before the ledger has it, since it may be the first of a new attempt."""
        self._on_work(call.started)
        self.next_call_retries = call.says is Says.ANSWER
        self.last_route = call.route
        if call.answer is not None:
            self.is_correct = call.answer.flaw is None

    def on_try(self, tried: ToolTry) -> None:
        self.next_call_retries = not (tried.status is Status.OK or tried.status is Status.PENDING)

    def on_fork(self) -> None:
        self._on_work(self._scene.now)
        self.next_call_retries = False
        self.last_route = None
        self.has_forked = self.has_open_fork = True

    def on_close(self) -> None:
        self._is_unlogged = self._scene.branch_key == self._scene.commons.run_key
        self.has_open_fork = False

    def _on_work(self, now: float) -> None:
        if self._is_unlogged:
            self._log(now)
        self._scene.commons.ledger.on_work(self._scene.attempt, self.next_call_retries)

    def _log(self, ended: float) -> None:
        scene = self._scene
        commons, ledger = scene.commons, scene.commons.ledger
        commons.attempt_rows += _pack(
            scene.task.number,
            commons.trial,
            -1 if self.last_route is None else self.last_route.index,
            self.is_correct,
            scene.attempt,
            ledger.model_calls,
            ledger.tool_calls,
            ledger.input_tokens,
            ledger.cached_tokens,
            ledger.reasoning_tokens,
            ledger.output_tokens,
            ledger.cost,
            ended,
        )
        self._is_unlogged = self.is_correct = False
