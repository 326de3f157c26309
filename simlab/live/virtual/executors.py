"""Thread pools of a fixed size, which every run finds empty."""

import contextlib
import logging
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any
from weakref import WeakSet

from simlab.live.virtual import cpython
from simlab.live.virtual.kernel import Unwind, kernel

# Python's default follows the core count, which would make results vary by machine.
DEFAULT_WORKERS = 32

_real_init = ThreadPoolExecutor.__init__
_real_submit = ThreadPoolExecutor.submit
_used: WeakSet[ThreadPoolExecutor] = WeakSet()
_dropped: list[Future[Any]] = []


def patch_executors() -> None:
    for name, method in (("__init__", _init), ("submit", _submit)):
        setattr(ThreadPoolExecutor, name, method)
    # A worker logs the exception that unwinds it.
    logging.getLogger("concurrent.futures").addFilter(lambda record: kernel.outcome is None)


def drop_queued_work() -> None:
    for executor in list(_used):
        _dropped.extend(cpython.take_queued_futures(executor))


def forget_workers() -> None:
    drop_queued_work()
    for executor in list(_used):
        cpython.forget_workers(executor)
    _used.clear()
    while _dropped:
        # Only now, as cancelling runs callbacks, which may be the user's.
        with contextlib.suppress(Unwind):
            _dropped.pop().cancel()


def _init(
    executor: ThreadPoolExecutor, max_workers: int | None = None, *args: Any, **kwargs: Any
) -> None:
    _real_init(executor, DEFAULT_WORKERS if max_workers is None else max_workers, *args, **kwargs)


def _submit(executor: ThreadPoolExecutor, /, *args: Any, **kwargs: Any) -> Future[Any]:
    if strand := kernel.current():
        if strand.doomed:
            kernel.unwind(strand)
        _used.add(executor)
    return _real_submit(executor, *args, **kwargs)
