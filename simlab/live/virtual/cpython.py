"""Every use of a private CPython name. Look here first when a new Python breaks something."""

import asyncio
import asyncio.mixins
import concurrent.futures.thread
import contextvars
import queue
import selectors
import subprocess
import sys
import threading
import time
import types
import uuid
from abc import abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Any

from simlab.live.virtual.children import ChildWatcher

_threading: Any = threading
_queue: Any = queue
_pools: Any = concurrent.futures.thread

_MADE_UP_NODE = 1 << 40  # The multicast bit, which no network card has.

current_frames = sys._current_frames


def replace_locks(lock: type, bare_lock: type) -> None:
    _threading.Lock = lock
    _threading._allocate_lock = bare_lock
    _threading._CRLock = None  # RLock() falls back on the Python one, built on _allocate_lock.
    _queue.SimpleQueue = _queue._PySimpleQueue
    _pools._global_shutdown_lock = bare_lock()  # Held across a wait, while a worker starts.


def replace_monotonic_copies(monotonic: Callable[[], float]) -> None:
    _threading._time = _queue.time = monotonic


def restart_timed_uuids() -> None:
    """Versions 1, 6 and 7 would carry on from the last run, and ask the system for its address."""
    vars(uuid).update(_last_timestamp=None, _last_timestamp_v6=None, _last_timestamp_v7=None)
    vars(uuid).update(_node=_MADE_UP_NODE, _generate_time_safe=None)


def keep_subprocess_in_real_time() -> None:
    """Call before `time` is patched. A child process knows nothing of the virtual clock."""
    vars(subprocess)["time"] = types.SimpleNamespace(**vars(time))


def guard_fork_exec(check: Callable[[object], None]) -> None:
    """multiprocessing starts its children through a function that raises no audit event."""
    module: Any = sys.modules.get("_posixsubprocess")
    if module is not None:
        real = module.fork_exec

        def fork_exec(arguments: object, *rest: object) -> object:
            check(arguments)
            return real(arguments, *rest)

        module.fork_exec = fork_exec


def is_executor_worker(thread: Any) -> bool:
    return getattr(thread, "_target", None) is _pools._worker


def wrap_thread(
    thread: Any,
    before: Callable[[], None],
    after: Callable[[], None],
    is_silenced: Callable[[], bool],
) -> None:
    """Put `before` and `after` around all that the thread does, Python's bookkeeping included."""
    real_bootstrap, real_run, daemon = thread._bootstrap, thread.run, thread.daemon

    def bootstrap() -> None:
        before()
        try:
            del thread._bootstrap
            real_bootstrap()
        finally:
            after()

    def run() -> None:
        del thread.run
        thread._daemonic = daemon
        try:
            real_run()
        except BaseException:
            if not is_silenced():
                raise

    # Started as a daemon, or the interpreter would wait at exit for a thread that is parked.
    thread._bootstrap, thread.run, thread._daemonic = bootstrap, run, True


def take_queued_futures(executor: Any) -> list[Future[Any]]:
    """Leaves None for each job, which a worker takes as a call to check for shutdown."""
    items = getattr(executor._work_queue, "_queue", [])
    futures = [item.future for item in items if item is not None]
    for index in range(len(items)):
        items[index] = None
    return futures


def forget_workers(executor: Any) -> None:
    executor._threads.clear()
    executor._work_queue = queue.SimpleQueue()
    executor._idle_semaphore = threading.Semaphore(0)


def _policy() -> Any:
    return vars(asyncio.events)["_get_event_loop_policy"]()


def replace_event_loop(loop_class: type) -> None:
    type(_policy())._loop_factory = loop_class
    vars(asyncio).update(SelectorEventLoop=loop_class, EventLoop=loop_class)


def save_current_loop() -> Callable[[], None]:
    """Returns a function that undoes this thread's later calls of `set_event_loop`."""
    local = _policy()._local
    saved = dict(vars(local))

    def restore() -> None:
        vars(local).clear()
        vars(local).update(saved)

    return restore


def rebind_asyncio_primitives(is_stale: Callable[[object], bool]) -> None:
    """A module's asyncio.Lock or Semaphore would stay tied to the loop of its first run."""
    mixin: Any = vars(asyncio.mixins)["_LoopBoundMixin"]
    real = mixin._get_loop

    def get_loop(primitive: Any) -> Any:
        if is_stale(primitive._loop):
            primitive._loop = None
        return real(primitive)

    mixin._get_loop = get_loop


def is_waiting(task: Any) -> bool:
    return task._fut_waiter is not None


class LoopInternals(asyncio.SelectorEventLoop):
    """The private side of asyncio's loop, under public names."""

    _ready: Any
    _asyncgens: Any
    _check_closed: Callable[[], None]

    def __init__(self, selector: selectors.BaseSelector) -> None:
        super().__init__(selector)
        self._watcher = ChildWatcher()

    @abstractmethod
    def wake(self) -> None:
        """Called when another thread has given the loop something to do."""

    @abstractmethod
    def timer_cancelled(self, handle: asyncio.TimerHandle) -> None:
        """Called when a handle from `new_timer` is cancelled."""

    def new_timer(
        self,
        when: float,
        callback: Callable[..., object],
        args: tuple[Any, ...],
        context: contextvars.Context | None,
    ) -> asyncio.TimerHandle:
        self._check_closed()
        return asyncio.TimerHandle(when, callback, args, self, context)

    def make_ready(self, handle: asyncio.Handle) -> None:
        self._ready.append(handle)

    def has_ready_callbacks(self) -> bool:
        return bool(self._ready)

    def take_async_generators(self) -> list[Any]:
        generators = list(self._asyncgens)
        self._asyncgens.clear()
        return generators

    def _timer_handle_cancelled(self, handle: asyncio.TimerHandle) -> None:
        self.timer_cancelled(handle)

    def _write_to_self(self) -> None:
        self.wake()

    def _make_self_pipe(self) -> None:
        """No socket pair: `wake` does its job."""

    def _close_self_pipe(self) -> None:
        """There is none to close."""


def around_first_imports(context: Callable[[], AbstractContextManager[None]]) -> None:
    """Every import of a module that isn't loaded yet happens inside `context`."""
    bootstrap: Any = sys.modules["_frozen_importlib"]
    find_and_load = bootstrap._find_and_load

    def within_context(*args: object, **kwargs: object) -> object:
        with context():
            return find_and_load(*args, **kwargs)

    bootstrap._find_and_load = within_context
