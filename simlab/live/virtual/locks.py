"""A lock whose waits are virtual. Conditions, events, semaphores and queues are built on it."""

from _thread import allocate_lock

from simlab.live.virtual.kernel import Strand, kernel

_FAILED_TRY_STEPS = 0.2

_holders: dict[Lock, Strand] = {}


class BareLock:
    def __init__(self) -> None:
        # The state is a real lock so that threads outside the kernel can share it.
        self._real = allocate_lock()
        self._waiters: list[Strand] = []

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if timeout != -1 and (timeout < 0 or not blocking):
            return self._real.acquire(blocking, timeout)  # Raises Python's own ValueError.
        if self._real.acquire(False):
            return True
        strand = kernel.current()
        if strand is None:
            return self._real.acquire(blocking, timeout)
        if not blocking:
            kernel.step(strand, _FAILED_TRY_STEPS)
            return False
        return self._wait(strand, None if timeout == -1 else kernel.clock.after(timeout))

    def release(self) -> None:
        if self._waiters and self._real.locked():
            # Handed straight over, so that a thread that takes it in a loop starves nobody.
            kernel.wake(self._waiters.pop(0))
        else:
            self._real.release()

    def locked(self) -> bool:
        return self._real.locked()

    def __enter__(self) -> bool:
        return self.acquire()

    def __exit__(self, *exception: object) -> None:
        self.release()

    def _wait(self, strand: Strand, until: float | None) -> bool:
        self._waiters.append(strand)
        try:
            timed_out = False
            while strand in self._waiters:
                acquired = self._real.acquire(False)
                if acquired or timed_out:
                    self._waiters.remove(strand)
                    return acquired
                timed_out = kernel.park(strand, until)
        except BaseException:
            if strand in self._waiters:
                self._waiters.remove(strand)
            else:
                self.release()
            raise
        return True

    def _at_fork_reinit(self) -> None:
        self._real, self._waiters = allocate_lock(), []


class Lock(BareLock):
    """Remembers its holder, so that a lock left held by one run doesn't hang the next."""

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        acquired = BareLock.acquire(self, blocking, timeout)
        if acquired and kernel.in_run and (strand := kernel.current()):
            _holders[self] = strand
        return acquired

    def release(self) -> None:
        _holders.pop(self, None)
        BareLock.release(self)


def release_abandoned_locks() -> None:
    for lock, holder in list(_holders.items()):
        if holder.finished or holder is kernel.main:
            lock.release()
