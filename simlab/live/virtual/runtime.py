"""Run a function in virtual time, with its HTTP requests answered by a handler."""

import asyncio
import contextlib
import contextvars
import gc
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, NoReturn

from simlab.live.exchange import Handler
from simlab.live.virtual import chance, cpython, executors, locks, loop, playback, sandbox, threads
from simlab.live.virtual.environment import scrub_environment
from simlab.live.virtual.eviction import stop_evicting
from simlab.live.virtual.kernel import Kind, Unwind, kernel
from simlab.live.virtual.sdks import patch_sdks
from simlab.live.virtual.stacks import describe_error, describe_stacks, stack_of, stack_of_coroutine
from simlab.live.virtual.timekeeping import EPOCH, patch_time
from simlab.live.virtual.transports import patch_transports
from simlab.live.virtual.waits import async_sleep_until, sleep_until

__all__ = ["EPOCH", "Ending", "abort", "async_sleep_until", "install", "now", "run", "sleep_until"]


@dataclass
class Ending:
    kind: Kind
    value: Any = None
    error: BaseException | None = None
    detail: str = ""
    seconds: float = 0.0
    blocked: list[str] = field(default_factory=list)  # Those from import time are in every run's.
    reusable: bool = True  # If False, later runs in this process can't be trusted.


_ending = Ending("returned")
_refused_at_import: list[str] | None = None


def install(allow_hosts: list[str], allow_subprocess: bool) -> None:
    """Patch this process for good. Call it before importing the user's code.

    The calling thread, and every thread that it starts from now on, is in virtual time. Threads
    that are already running stay in real time, which suits a watchdog.
    """
    if kernel.by_ident:
        raise RuntimeError("virtual time is already installed in this process")
    scrub_environment()
    sandbox.install_sandbox(allow_hosts, allow_subprocess)
    kernel.adopt(kernel.main)
    patch_time()
    cpython.replace_locks(locks.Lock, locks.BareLock)
    threads.patch_threads()
    executors.patch_executors()
    loop.patch_asyncio()
    chance.patch_chance()
    patch_transports()
    patch_sdks()


def run(function: Callable[[], Any], seed: int, horizon_s: float, handler: Handler) -> Ending:
    """One run, on a fresh clock. It ends when `function` does, whatever its threads are doing."""
    global _ending
    if kernel.current() is not kernel.main or kernel.in_run:
        raise RuntimeError("call `run` outside any run, from the thread that called `install`")
    _retire_idle_pools()
    ending = _ending = Ending("returned")
    with _fresh_run(seed, horizon_s, handler):
        value, error = None, None
        try:
            value = contextvars.copy_context().run(_call, function)
        except BaseException as raised:
            error = raised
        stop_evicting()
        if kernel.outcome is None:
            ending.value, ending.error = value, error
            ending.detail = "" if error is None else describe_error(error)
            kernel.end("returned" if error is None else "raised")
    ending.blocked = _take_refusals()
    ending.reusable = kernel.reusable
    return ending


def now() -> float:
    """Virtual seconds since the run began."""
    return kernel.clock.now


def abort(detail: str) -> NoReturn:
    """End the run as "aborted", even if the user's code swallows what this raises."""
    strand = kernel.current()
    if strand is None or not kernel.in_run:
        raise RuntimeError(f"aborted outside a run: {detail}")
    if kernel.outcome is None:
        _ending.detail = detail
        kernel.end("aborted")
    # Not `kernel.unwind`, so that an event loop on this thread still gets its interruption.
    if not strand.interrupted:
        kernel.unwind(strand)
    raise Unwind


def _call(function: Callable[[], Any]) -> Any:
    result = function()
    if not inspect.isawaitable(result):
        return result
    event_loop = loop.VirtualLoop()
    asyncio.set_event_loop(event_loop)
    return event_loop.run_until_complete(result)


@contextlib.contextmanager
def _fresh_run(seed: int, horizon_s: float, handler: Handler) -> Iterator[None]:
    global _refused_at_import
    if _refused_at_import is None:
        _refused_at_import = _take_refusals()
    # The collector would close abandoned streams at moments that depend on earlier runs.
    was_collecting = gc.isenabled()
    gc.disable()
    restore_current_loop = cpython.save_current_loop()
    chance.reseed(seed)
    playback.set_handler(handler)
    kernel.begin(float(horizon_s), _note_end)
    try:
        yield
        _clear_up()
    finally:
        kernel.finish()
        playback.set_handler(None)
        restore_current_loop()
        if was_collecting:
            gc.enable()


def _note_end(kind: Kind) -> None:
    """Called at the moment that the run ends, before anything has unwound."""
    _ending.kind, _ending.seconds = kind, now()
    if kind in ("deadlock", "horizon", "spin"):
        _ending.detail = describe_stacks(_stuck_stacks(kind))
    threads.spare_services()
    executors.drop_queued_work()


def _stuck_stacks(kind: Kind) -> Iterator[tuple[str, list[FrameType]]]:
    frames = cpython.current_frames()
    for strand in (kernel.main, *kernel.strands):
        state = "spinning" if kind == "spin" and not strand.parked else "waiting"
        title = "The main thread" if strand is kernel.main else "A thread"
        yield f"{title}, {state}", stack_of(frames.get(strand.ident))
    for event_loop in loop.active_loops():
        for task in event_loop.tasks_of_run():
            state = "waiting" if cpython.is_waiting(task) else "spinning"
            yield f"A task, {state}", stack_of_coroutine(task.get_coro())


def _clear_up() -> None:
    kernel.settle()
    loop.clear_loops()
    kernel.settle()
    executors.forget_workers()
    while unfinished := playback.oldest_open_playback():
        with contextlib.suppress(Unwind):
            unfinished.close()
    locks.release_abandoned_locks()


def _retire_idle_pools() -> None:
    """Workers left from import time would make the first run differ from the others."""
    workers = [strand for strand in kernel.strands if strand.pooled]
    if workers and all(strand.parked and threads.waits_for_work(strand) for strand in workers):
        kernel.begin(0.0, lambda kind: None)
        kernel.end("returned")
        kernel.settle()
        executors.forget_workers()
        kernel.finish()


def _take_refusals() -> list[str]:
    taken = [*(_refused_at_import or ()), *sandbox.refusals]
    sandbox.refusals.clear()
    return taken
