"""Threads that start, join and end under the kernel."""

import threading
from weakref import WeakKeyDictionary

from simlab.live.virtual import cpython
from simlab.live.virtual.kernel import Strand, kernel
from simlab.live.virtual.stacks import stack_of

SERVICES_MAX = 32

_real_start = threading.Thread.start
_real_join = threading.Thread.join
_real_is_alive = threading.Thread.is_alive
_strands: WeakKeyDictionary[threading.Thread, Strand] = WeakKeyDictionary()


def patch_threads() -> None:
    for name, method in (("start", _start), ("join", _join), ("is_alive", _is_alive)):
        setattr(threading.Thread, name, method)


def spare_services() -> None:
    """Keep the daemons that only wait for work: a module may have started them on first use."""
    room = SERVICES_MAX - sum(strand.resident for strand in kernel.strands)
    for strand in kernel.strands:
        may_serve = strand.daemon and not (strand.resident or strand.pooled)
        if room > 0 and may_serve and waits_for_work(strand):
            strand.resident = True
            room -= 1


def waits_for_work(strand: Strand) -> bool:
    frames = stack_of(cpython.current_frames().get(strand.ident))
    calls = {(frame.f_globals.get("__name__"), frame.f_code.co_name) for frame in frames}
    if ("asyncio.base_events", "run_forever") in calls:
        return ("asyncio.base_events", "run_until_complete") not in calls
    return ("queue", "get") in calls and (strand.pooled or not strand.has_deadline)


def _start(thread: threading.Thread) -> None:
    if kernel.current() is None or thread.ident is not None:
        _real_start(thread)
        return
    pooled = cpython.is_executor_worker(thread) or thread.name == "AnyIO worker thread"
    strand = Strand(resident=not (kernel.in_run or pooled), daemon=thread.daemon, pooled=pooled)

    def wait_for_turn() -> None:
        kernel.adopt(strand)
        strand.gate.acquire()

    cpython.wrap_thread(
        thread,
        before=wait_for_turn,
        after=lambda: kernel.retire(strand),
        is_silenced=lambda: strand.doomed,
    )
    _strands[thread] = strand
    kernel.enlist(strand)
    try:
        _real_start(thread)
    except RuntimeError:  # The system has no thread to give.
        kernel.strands.remove(strand)
        kernel.runnable.remove(strand)
        del _strands[thread]
        raise


def _join(thread: threading.Thread, timeout: float | None = None) -> None:
    strand, joiner = _strands.get(thread), kernel.current()
    if strand is None or joiner is None or strand is joiner:
        _real_join(thread, timeout)
        return
    until = None if timeout is None else kernel.clock.after(timeout)
    strand.joiners.append(joiner)
    try:
        while not strand.finished and not kernel.park(joiner, until):
            pass
    finally:
        strand.joiners.remove(joiner)


def _is_alive(thread: threading.Thread) -> bool:
    strand = _strands.get(thread)
    return _real_is_alive(thread) if strand is None else not strand.finished
