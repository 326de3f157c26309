"""Run a scenario's batches, here or on worker processes."""

import os
import pickle
import time
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, Literal

from simlab.engine import agent_pool
from simlab.engine.batches import Batch, Packed, Runs, Schedule
from simlab.scenario.errors import ScenarioError
from simlab.scenario.scenario import Scenario

Driver = Literal["direct", "simpy"]
OnProgress = Callable[[int, int], None]

MAX_WORKERS = 256
_LOCAL_BATCH_S = 0.03
_REMOTE_BATCH_S = 0.15
_WORTH_WORKERS_S = 1.5  # Starting them takes about half a second.
_WORTH_AGENT_WORKERS_S = 20.0  # Each must import the SDKs.

Finished = Iterator[tuple[Batch, Packed, float]]


def simulate(
    scenario: Scenario,
    workers: int | None = None,
    driver: Driver = "direct",
    on_progress: OnProgress | None = None,
    cluster: str | None = None,
) -> Runs:
    """With `workers` left out, all cores join in once the job turns out to be long."""
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise ScenarioError(f"workers: expected 1 to {MAX_WORKERS}, not {workers}")
    if driver not in ("direct", "simpy"):
        raise ScenarioError(f"driver: expected `direct` or `simpy`, not `{driver}`")
    if workers in (None, 1):
        agent_pool.prepare(scenario)
    schedule = Schedule(scenario, _LOCAL_BATCH_S)
    for batch, packed, seconds in _finished(scenario, schedule, workers, driver == "simpy"):
        schedule.store(batch, packed, seconds)
        if on_progress is not None:
            on_progress(schedule.done, schedule.total)
    return schedule.runs()


def _finished(
    scenario: Scenario, schedule: Schedule, workers: int | None, on_simpy: bool
) -> Finished:
    batches = schedule.batches()
    has_agent = any(policy.agent for policy in scenario.spec.policies.values())
    worth_s = _WORTH_AGENT_WORKERS_S if has_agent else _WORTH_WORKERS_S
    started = time.perf_counter()
    for batch in batches if workers in (None, 1) else ():
        yield batch, *_timed(batch, scenario, on_simpy)
        elapsed = time.perf_counter() - started
        left_s = elapsed * (schedule.total / schedule.done - 1)
        if workers is None and elapsed > worth_s / 15 and left_s > worth_s:
            workers = _core_count()
            if workers > 1:
                break
    if workers is not None and workers > 1:
        schedule.batch_seconds = _REMOTE_BATCH_S
        yield from _on_workers(scenario, batches, workers, on_simpy)


def _core_count() -> int:
    import loky

    return min(int(loky.cpu_count()), MAX_WORKERS)


def _timed(batch: Batch, scenario: Scenario, on_simpy: bool) -> tuple[Packed, float]:
    started = time.perf_counter()
    return batch.simulate(scenario, on_simpy), time.perf_counter() - started


def _on_workers(
    scenario: Scenario, batches: Iterator[Batch], workers: int, on_simpy: bool
) -> Finished:
    # loky, since it needs no `if __name__ == "__main__"` in the user's script or notebook.
    import loky

    single_threaded = {"OPENBLAS_NUM_THREADS": os.environ.get("OPENBLAS_NUM_THREADS", "1")}
    executor = loky.get_reusable_executor(max_workers=workers, env=single_threaded)
    packed = pickle.dumps(scenario)
    pending: dict[Any, Batch] = {}
    try:
        while True:
            for batch in islice(batches, 2 * workers - len(pending)):
                pending[executor.submit(_work, batch, packed, on_simpy)] = batch
            if not pending:
                return
            for future in loky.wait(pending, return_when=loky.FIRST_COMPLETED).done:
                done, seconds = future.result()
                yield pending.pop(future), done, seconds
    finally:
        if pending:
            executor.shutdown(kill_workers=True)


_unpack = lru_cache(maxsize=1)(pickle.loads)


def _work(batch: Batch, packed: bytes, on_simpy: bool) -> tuple[Packed, float]:
    return _timed(batch, _unpack(packed), on_simpy)
