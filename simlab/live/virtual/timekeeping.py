"""Python's clocks and `time.sleep`, read from the kernel."""

import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from simlab.live.virtual import cpython
from simlab.live.virtual.kernel import kernel, real_sleep

EPOCH = 1_767_225_600.0  # 2026-01-01 00:00:00 UTC

# The monotonic clock doesn't start at zero, since code takes `last_call = 0` for "long ago".
UPTIME_S = 8192.0

_EPOCH_NS = int(EPOCH) * 10**9
_READING_STEPS = 0.1  # A loop that only watches the clock is a spin too.


class _Builtin(staticmethod):  # type: ignore[type-arg]
    """Callable, and like a built-in it doesn't become a method when a class stores it."""

    def __deepcopy__(self, memo: object) -> _Builtin:
        return self


def patch_time() -> None:
    cpython.keep_subprocess_in_real_time()
    _patch_calendar()
    patches: dict[str, Callable[..., object]] = {"sleep": _sleep}
    for name in ("monotonic", "perf_counter"):
        patches[name] = _reader(getattr(time, name), lambda: UPTIME_S + kernel.clock.now)
        patches[f"{name}_ns"] = _reader(
            getattr(time, f"{name}_ns"), lambda: round((UPTIME_S + kernel.clock.now) * 1e9)
        )
    vars(time).update({name: _Builtin(patch) for name, patch in patches.items()})
    cpython.replace_monotonic_copies(time.monotonic)


def _reader[Reading: (int, float)](
    real: Callable[[], Reading], virtual: Callable[[], Reading]
) -> Callable[[], Reading]:
    def read() -> Reading:
        strand = kernel.current()
        if strand is None:
            return real()
        if kernel.outcome is None:
            kernel.step(strand, _READING_STEPS)
        return virtual()

    return read


def _sleep(seconds: float) -> None:
    strand = kernel.current()
    if strand is None or not seconds >= 0:
        real_sleep(seconds)  # Also raises Python's own error for a bad length.
    else:
        kernel.sleep_until(strand, kernel.clock.after(seconds))


def _patch_calendar() -> None:
    """time-machine alone owns `time.time` and `datetime.now`: on top of a patch it crashes."""
    # It imports pytest if it can, which would slow every worker's start.
    modules: dict[str, Any] = sys.modules
    hides_pytest = modules.setdefault("pytest", None) is None
    try:
        import time_machine
    finally:
        if hides_pytest:
            del modules["pytest"]

    lead_ns = time.time_ns() - time.monotonic_ns()
    real_monotonic_ns = time.monotonic_ns
    # A destination in UTC also sets the local zone, so that it's the same on every machine.
    traveller = time_machine.travel(datetime.fromtimestamp(EPOCH, UTC), tick=False).start()
    vars(traveller)["time_ns"] = _reader(
        lambda: lead_ns + real_monotonic_ns(), lambda: _EPOCH_NS + round(kernel.clock.now * 1e9)
    )
