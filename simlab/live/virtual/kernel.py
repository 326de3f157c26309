"""Real threads that run one at a time. When all of them wait, the clock moves."""

import gc
import math
import time
from _thread import allocate_lock, get_ident
from collections import deque
from collections.abc import Callable
from typing import Literal, NoReturn

from simlab.live.virtual.clock import Clock
from simlab.live.virtual.eviction import evict_current_thread

Kind = Literal["returned", "raised", "deadlock", "horizon", "spin", "aborted"]

STEPS_PER_INSTANT_MAX = 100_000
UNWINDS_MAX = 100
INSTANTS_PER_COLLECTION = 20_000

real_sleep = time.sleep


class Unwind(BaseException):
    """Raised in each thread of a run that is over, to get it out of the user's code."""


class Strand:
    """A thread under the kernel's control."""

    def __init__(self, *, resident: bool = False, daemon: bool = False, pooled: bool = False):
        self.resident = resident  # Belongs to the process, so it outlives runs.
        self.daemon = daemon
        self.pooled = pooled
        self.ident = 0
        self.gate = allocate_lock()
        self.gate.acquire()
        self.parked = False
        self.has_deadline = False
        self.waits_for_world = False
        self.doomed = False
        self.interrupted = False
        self.unwinds = 0
        self.finished = False
        self.joiners: list[Strand] = []


class Kernel:
    def __init__(self) -> None:
        self.clock = Clock()
        self.main = Strand()
        self.strands: list[Strand] = []  # All but the main one, oldest first.
        self.by_ident: dict[int, Strand] = {}
        self.runnable: deque[Strand] = deque()
        self.run_number = 0
        self.in_run = False
        self.horizon_s = math.inf
        self.outcome: Kind | None = None
        self.reusable = True
        self.steps = 0.0
        self._instants = 0
        self._on_end: Callable[[Kind], None] = lambda kind: None

    def adopt(self, strand: Strand) -> None:
        strand.ident = get_ident()
        self.by_ident[strand.ident] = strand

    def current(self) -> Strand | None:
        """None in a thread that the kernel doesn't control, which lives in real time."""
        return self.by_ident.get(get_ident())

    def begin(self, horizon_s: float, on_end: Callable[[Kind], None]) -> None:
        self.clock.restart(keeps=lambda owner: owner in self.strands)
        self.run_number += 1
        self.in_run, self.horizon_s, self._on_end = True, horizon_s, on_end
        self.steps = self._instants = self.main.unwinds = 0

    def end(self, kind: Kind) -> None:
        """The first ending stands. From here on the clock is stopped and threads unwind."""
        if self.outcome is not None:
            return
        self.outcome, self.steps = kind, 0
        self._on_end(kind)
        for strand in (*reversed(self.strands), self.main):
            if not strand.resident or strand.waits_for_world:
                self._doom(strand)
                self._interrupt(strand)

    def settle(self) -> None:
        """On the main thread: wait until every doomed thread has gone."""
        self.main.doomed = self.main.interrupted = False
        self.steps = 0
        if self.strands:
            self.park(self.main)
        self.main.doomed = True  # What is left of the user's tasks still runs on this thread.

    def finish(self) -> None:
        self.main.doomed = self.main.interrupted = False
        self.in_run, self.horizon_s, self.outcome = False, math.inf, None

    def park(self, strand: Strand, until: float | None = None) -> bool:
        """Wait to be woken, perhaps spuriously. True if the deadline came."""
        self.step(strand)
        strand.parked, strand.has_deadline = True, until is not None
        alarm = None
        if until is not None:
            alarm = self.clock.set_alarm(until, lambda: self.wake(strand), strand)
        try:
            self._hand_over(strand)
        finally:
            strand.parked = False
            if alarm is not None:
                alarm.cancel()
        if strand.interrupted:
            self.unwind(strand)
        return alarm is not None and alarm.rang

    def wake(self, strand: Strand) -> None:
        if strand.parked:
            strand.parked = False
            self.runnable.append(strand)

    def give_way(self, strand: Strand) -> None:
        """Let the other threads that can run at this instant do so."""
        self.step(strand)
        if self.runnable:
            self.runnable.append(strand)
            self._hand_over(strand)
            if strand.interrupted:
                self.unwind(strand)

    def sleep_until(self, strand: Strand, at: float) -> None:
        if strand.doomed:
            self.unwind(strand)
        if at <= self.clock.now:
            self.give_way(strand)
        elif self._is_alone_until(at):
            self._note_new_instant()
            self.clock.skip_to(float(at))
        else:
            while not self.park(strand, at):
                pass

    def step(self, strand: Strand, weight: float = 1.0) -> None:
        """Count work that takes no virtual time, since an endless amount of it is a hang."""
        self.steps += weight
        if self.steps > STEPS_PER_INSTANT_MAX and self.in_run:
            self.end("spin")
            self.unwind(strand)
        if strand.interrupted:
            self.unwind(strand)

    def unwind(self, strand: Strand) -> NoReturn:
        self._doom(strand)
        strand.interrupted = False
        strand.unwinds += 1
        if strand.unwinds > UNWINDS_MAX:
            self.reusable = False
            if strand is not self.main:
                self.retire(strand)
                strand.gate.acquire()  # For good: nothing opens it again.
            evict_current_thread(Unwind)
        raise Unwind

    def enlist(self, strand: Strand) -> None:
        strand.doomed = self.outcome is not None
        self.strands.append(strand)
        self.runnable.append(strand)

    def retire(self, strand: Strand) -> None:
        """The last thing that a thread does under the kernel."""
        strand.finished = True
        self.strands.remove(strand)
        del self.by_ident[strand.ident]
        for joiner in strand.joiners:
            self.wake(joiner)
        self._next().gate.release()

    def _is_alone_until(self, at: float) -> bool:
        """Whether nothing else can happen first, so that a sleep needs no alarm."""
        return (
            not self.runnable
            and self.outcome is None
            and at <= self.horizon_s
            and at < self.clock.peek()
        )

    def _doom(self, strand: Strand) -> None:
        strand.doomed = True
        if strand.resident:
            self.reusable = False  # Later runs would miss it.

    def _interrupt(self, strand: Strand) -> None:
        strand.interrupted = True
        self.wake(strand)

    def _hand_over(self, strand: Strand) -> None:
        successor = self._next()
        if successor is not strand:
            successor.gate.release()
            strand.gate.acquire()

    def _next(self) -> Strand:
        while not self.runnable:
            if self.outcome is None:
                self._advance()
            else:
                self._press_on_with_unwinding()
        return self.runnable.popleft()

    def _advance(self) -> None:
        at = self.clock.next_alarm_at()
        if at is not None and at <= self.horizon_s and at != math.inf:
            if at > self.clock.now:
                self._note_new_instant()
            self.clock.ring_alarms(at)
        elif not self.in_run:
            real_sleep(0.001)  # Only a thread outside the kernel can help now.
            self.wake(self.main)
        elif at is None:
            self.end("deadlock")
        else:
            if self.horizon_s != math.inf:
                self.clock.skip_to(self.horizon_s)
            self.end("horizon")

    def _note_new_instant(self) -> None:
        self.steps = 0
        self._instants += 1
        if self._instants % INSTANTS_PER_COLLECTION == 0:
            gc.collect(0)  # Automatic collection is off in a run; this bounds a long one's memory.

    def _press_on_with_unwinding(self) -> None:
        # Clean-up code may wait for other threads, so it's interrupted only as a last resort.
        for strand in (*reversed(self.strands), self.main):
            if strand.doomed:
                self._interrupt(strand)
                return
        self.wake(self.main)


kernel = Kernel()
