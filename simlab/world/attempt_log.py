"""A row for each attempt that another followed. The run's own row gives the last."""

import struct
from typing import Final

from simlab.plan.fakes import Route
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


def record_attempt(scene: Scene, route: Route | None, correct: bool, ended: float) -> None:
    commons, ledger = scene.commons, scene.commons.ledger
    commons.attempt_rows += _pack(
        scene.task.number,
        commons.trial,
        -1 if route is None else route.index,
        correct,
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
