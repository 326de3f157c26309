"""Hand jobs on one scenario to worker processes or a cluster, and outlive a lost worker."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from typing import Any, Protocol

lazy import loky

from simlab.scenario.errors import ScenarioError
from simlab.scenario.scenario import Scenario
lazy from simlab.engine.cluster import Cluster

MAX_WORKERS = 256
MAX_TRIES = 3
_WATCH_S = 1.0


class Executor(Protocol):
    """Workers that hold one scenario."""

    def submit[Job, Done](
        self, work: Callable[[Scenario, Job], Done], job: Job
    ) -> Future[Done]: ...

    def size(self) -> int:
        """The number of workers now. Raises ScenarioError once there is no hope of any."""

    def close(self) -> None: ...


def check_choice(workers: int | None, cluster: str | None) -> None:
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise ScenarioError(f"workers: expected 1 to {MAX_WORKERS}, not {workers}")
    if workers is not None and cluster is not None:
        raise ScenarioError("give `workers` or `cluster`, not both; a cluster uses all its workers")


def core_count() -> int:
    return min(int(loky.cpu_count()), MAX_WORKERS)


def open_executor(scenario: Scenario, workers: int | None, cluster: str | None) -> Executor:
    if cluster is None:
        return _Processes(scenario, workers or core_count())
    return Cluster(scenario, cluster)


def finished[Job, Done](
    executor: Executor, work: Callable[[Scenario, Job], Done], jobs: Iterable[Job]
) -> Iterator[tuple[Job, Done]]:
    """In any order. Jobs are taken only as workers need them, and repeated if a worker dies."""
    waiting = iter(jobs)
    pending: dict[Future[Done], tuple[Job, int]] = {}
    while True:
        for job in islice(waiting, max(0, 2 * max(executor.size(), 1) - len(pending))):
            pending[executor.submit(work, job)] = job, 1
        if not pending:
            return
        for future in wait(pending, _WATCH_S, FIRST_COMPLETED).done:
            job, tries = pending.pop(future)
            if not (future.cancelled() or isinstance(future.exception(), BrokenExecutor)):
                yield job, future.result()
            elif tries < MAX_TRIES:
                pending[executor.submit(work, job)] = job, tries + 1
            else:
                raise ScenarioError(
                    f"workers died {MAX_TRIES} times on the same runs. They may be short of"
                    " memory, or your own code may end its process; try `--workers 1` to see"
                )


_unpack = lru_cache(maxsize=1)(pickle.loads)
_one_at_a_time = threading.Lock()  # A Dask worker may have threads; users' code needn't allow them.


def perform[Job, Done](
    work: Callable[[Scenario, Job], Done], packed_scenario: bytes, job: Job
) -> Done:
    """Runs on the worker."""
    with _one_at_a_time:
        return work(_unpack(packed_scenario), job)


class _Processes:
    """On loky, since it needs no `if __name__ == "__main__"` in the user's script or notebook."""

    def __init__(self, scenario: Scenario, count: int) -> None:
        self._packed = pickle.dumps(scenario)
        self._count = count
        self._pool = self._working_pool()
        self._unfinished: set[Future[Any]] = set()

    def submit[Job, Done](self, work: Callable[[Scenario, Job], Done], job: Job) -> Future[Done]:
        try:
            with _hidden_from_ctrl_c():
                future: Future[Done] = self._pool.submit(perform, work, self._packed, job)
        except BrokenExecutor:
            self._pool = self._working_pool()
            return self.submit(work, job)
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future

    def size(self) -> int:
        return self._count

    def close(self) -> None:
        """Idle workers are kept for the next job."""
        if not all(future.done() for future in self._unfinished.copy()):
            self._pool.shutdown(kill_workers=True)

    def _working_pool(self) -> Any:
        single_threaded = {"OPENBLAS_NUM_THREADS": os.environ.get("OPENBLAS_NUM_THREADS", "1")}
        return loky.get_reusable_executor(max_workers=self._count, env=single_threaded)


@contextmanager
def _hidden_from_ctrl_c() -> Iterator[None]:
    """Workers started meanwhile inherit this, or each would print a traceback. We end them."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
