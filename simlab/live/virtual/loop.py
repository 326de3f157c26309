"""An asyncio loop whose timers are alarms on the run's clock. Any thread can own one."""

import asyncio
import contextlib
import contextvars
from collections.abc import Callable
from typing import Any

from simlab.live.virtual import cpython
from simlab.live.virtual.chance import serial_hash
from simlab.live.virtual.clock import Alarm
from simlab.live.virtual.kernel import Strand, Unwind, kernel
from simlab.live.virtual.selector import Events, LazySelector
from simlab.live.virtual.timekeeping import UPTIME_S

# How long real sockets and pipes may be silent before virtual time moves on without them.
REAL_IO_PATIENCE_S = 5.0
CANCELLATIONS_MAX = 20

_active: dict[VirtualLoop, None] = {}  # Those that are running, or ran in this run.
_abandoned: list[asyncio.Task[Any]] = []


class _Future(asyncio.Future[Any]):
    __hash__ = serial_hash


class _Task(asyncio.Task[Any]):
    __hash__ = serial_hash
    predates_runs = False


class VirtualLoop(cpython.LoopInternals):
    def __init__(self, selector: object = None) -> None:
        self._sockets = LazySelector(self._wait)
        self._alarms: dict[int, Alarm] = {}
        self._sleeper: Strand | None = None
        self._cancellations = 0
        self._unwinding = False
        self._was_cut_short = False
        self.run_number = kernel.run_number
        super().__init__(self._sockets)

    def time(self) -> float:
        return UPTIME_S + kernel.clock.now

    def call_later(  # type: ignore[override]
        self,
        delay: float,
        callback: Callable[..., object],
        *args: Any,
        context: contextvars.Context | None = None,
    ) -> asyncio.TimerHandle:
        handle = self.new_timer(self.time() + delay, callback, args, context)
        return self.start_timer(handle, kernel.clock.after(delay))

    def call_at(  # type: ignore[override]
        self,
        when: float,
        callback: Callable[..., object],
        *args: Any,
        context: contextvars.Context | None = None,
    ) -> asyncio.TimerHandle:
        return self.start_timer(self.new_timer(when, callback, args, context), when - UPTIME_S)

    def start_timer(self, handle: asyncio.TimerHandle, at: float) -> asyncio.TimerHandle:
        def ring() -> None:
            del self._alarms[id(handle)]
            self.make_ready(handle)
            self.wake()

        self._alarms[id(handle)] = kernel.clock.set_alarm(at, ring, kernel.current())
        return handle

    def timer_cancelled(self, handle: asyncio.TimerHandle) -> None:
        if alarm := self._alarms.pop(id(handle), None):
            alarm.cancel()

    def wake(self) -> None:
        if self._sleeper is not None:
            kernel.wake(self._sleeper)

    def create_future(self) -> asyncio.Future[Any]:
        return _Future(loop=self)

    def create_task(self, coro: Any, **options: Any) -> asyncio.Task[Any]:
        if self.get_task_factory() is not None or self.is_closed():
            return super().create_task(coro, **options)
        task = _Task(coro, loop=self, **options)
        task.predates_runs = not kernel.in_run
        return task

    def run_forever(self) -> None:
        if kernel.current() is None:
            raise RuntimeError("simlab can't run an event loop in a thread that it didn't start")
        _active[self] = None
        if self.run_number != kernel.run_number:
            self.run_number, self._cancellations = kernel.run_number, 0
            self._unwinding = self._was_cut_short = False
        super().run_forever()
        if self._unwinding:
            self._unwinding = False
            raise Unwind

    def close(self) -> None:
        if kernel.outcome is not None and not self.is_running() and not self.is_closed():
            self.drain()
        super().close()
        self._cancel_timers()
        _active.pop(self, None)

    def add_signal_handler(self, *args: Any) -> None:  # type: ignore[override]
        """Accepted and never called: a simulated agent gets no signals."""

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        # Errors that come of ending a run are simlab's doing, not the user's.
        if not (self._was_cut_short or isinstance(context.get("exception"), Unwind)):
            super().call_exception_handler(context)

    def __del__(self) -> None:
        """An unclosed loop holds nothing that needs a warning."""

    def cancel_tasks(self) -> list[asyncio.Task[Any]]:
        tasks = self.tasks_of_run()
        for task in tasks:
            task.cancel()
        return tasks

    def tasks_of_run(self) -> list[asyncio.Task[Any]]:
        tasks = [t for t in asyncio.all_tasks(self) if not getattr(t, "predates_runs", False)]
        return sorted(tasks, key=hash)

    def drain(self) -> None:
        """Finish what the run left on this loop, so that none of it resumes in a later run."""
        for _ in range(CANCELLATIONS_MAX):
            closings = [generator.aclose() for generator in self._idle_generators()]
            tasks = self.cancel_tasks() + [asyncio.ensure_future(c, loop=self) for c in closings]
            if not tasks:
                break
            self._was_cut_short = True
            with contextlib.suppress(Unwind):
                self._run_until_idle()
        self.abandon_tasks()
        self._cancel_timers()

    def abandon_tasks(self) -> None:
        if tasks := self.tasks_of_run():
            # Collecting a coroutine that swallows everything would set it running again.
            _abandoned.extend(tasks)
            kernel.reusable = False

    def _idle_generators(self) -> list[Any]:
        return [] if self.tasks_of_run() else self.take_async_generators()

    def _run_until_idle(self) -> None:
        while self.has_ready_callbacks():
            self.stop()
            self.run_forever()

    def _cancel_timers(self) -> None:
        for alarm in self._alarms.values():
            alarm.cancel()
        self._alarms.clear()

    def _wait(self, may_block: bool) -> Events:
        strand = kernel.current()
        assert strand is not None
        try:
            if self._sockets.get_map():
                return self._wait_for_real_io(strand, may_block)
            if may_block:
                self._park(strand, None)
            else:
                kernel.give_way(strand)
        except Unwind:
            # Tasks unwind by cancellation, which is what their clean-up code expects.
            self._was_cut_short = True
            self._cancellations += 1
            self._unwinding = self._cancellations <= CANCELLATIONS_MAX and bool(self.cancel_tasks())
            if not self._unwinding:
                raise
            strand.unwinds -= 1
        return []

    def _wait_for_real_io(self, strand: Strand, may_block: bool) -> Events:
        kernel.give_way(strand)
        if not may_block or self.has_ready_callbacks() or kernel.runnable:
            return self._sockets.poll(0)
        due_at = kernel.clock.next_alarm_at()
        patience_s = REAL_IO_PATIENCE_S if kernel.outcome is None else 0.0
        if due_at is not None:
            patience_s = min(patience_s, due_at - kernel.clock.now)
        events = self._sockets.poll(patience_s)
        if not events:
            self._park(strand, due_at)
        return events

    def _park(self, strand: Strand, until: float | None) -> None:
        self._sleeper = strand
        try:
            kernel.park(strand, until)
        finally:
            self._sleeper = None


def patch_asyncio() -> None:
    cpython.replace_event_loop(VirtualLoop)
    cpython.rebind_asyncio_primitives(
        lambda loop: (
            isinstance(loop, VirtualLoop)
            and loop.run_number != kernel.run_number
            and not loop.is_running()
        )
    )


async def wait_until(at: float) -> None:
    loop = asyncio.get_running_loop()
    if not isinstance(loop, VirtualLoop):
        raise RuntimeError(f"simlab can't put a {type(loop).__name__} in virtual time")
    future = loop.create_future()
    handle = loop.start_timer(loop.new_timer(UPTIME_S + at, _resolve, (future,), None), at)
    try:
        await future
    finally:
        handle.cancel()


def _resolve(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)


def active_loops() -> list[VirtualLoop]:
    return list(_active)


def clear_loops() -> None:
    """On the main thread, once the run's other threads have gone."""
    for loop in active_loops():
        if loop.is_running():
            _clear_background_loop(loop)
        else:
            loop.drain()
            del _active[loop]


def _clear_background_loop(loop: VirtualLoop) -> None:
    for _ in range(CANCELLATIONS_MAX):
        if not loop.cancel_tasks():
            return
        loop.wake()
        kernel.settle()
    loop.abandon_tasks()
