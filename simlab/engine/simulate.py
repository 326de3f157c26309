"""Run a scenario's batches: here, on worker processes or on a cluster."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Literal

from simlab.engine import agent_pool, executors
from simlab.engine.batches import Batch, Packed, Runs, Schedule
from simlab.scenario.errors import ScenarioError
from simlab.scenario.scenario import Scenario

Driver = Literal["direct", "simpy"]
OnProgress = Callable[[int, int], None]

_LOCAL_BATCH_S = 0.03
_REMOTE_BATCH_S = 0.15
_WORTH_WORKERS_S = 1.5  # Starting them takes about half a second.
_WORTH_AGENT_WORKERS_S = 20.0  # Each must import the SDKs.

Timed = tuple[Packed, float]


def simulate(
    scenario: Scenario,
    workers: int | None = None,
    driver: Driver = "direct",
    on_progress: OnProgress | None = None,
    cluster: str | None = None,
) -> Runs:
    """With `workers` and `cluster` left out, all cores join in once the job proves to be long."""
    executors.check_choice(workers, cluster)
    if driver not in ("direct", "simpy"):
        raise ScenarioError(f"driver: expected `direct` or `simpy`, not `{driver}`")
    if workers in (None, 1):
        agent_pool.prepare(scenario)
    schedule = Schedule(scenario, _LOCAL_BATCH_S)
    batches, work = schedule.batches(), partial(_timed, on_simpy=driver == "simpy")

    def store(finished: Iterator[tuple[Batch, Timed]]) -> None:
        for batch, (packed, seconds) in finished:
            schedule.store(batch, packed, seconds)
            if on_progress is not None:
                on_progress(schedule.done, schedule.total)

    if cluster is None and workers in (None, 1):
        here = batches if workers == 1 else _while_short(batches, scenario, schedule)
        store((batch, work(scenario, batch)) for batch in here)
    if schedule.done < schedule.total:
        schedule.batch_seconds = _REMOTE_BATCH_S
        with closing(executors.open_executor(scenario, workers, cluster)) as executor:
            store(executors.finished(executor, work, batches))
    return schedule.runs()


def _while_short(
    batches: Iterator[Batch], scenario: Scenario, schedule: Schedule
) -> Iterator[Batch]:
    """Stops once what is left is worth starting workers for."""
    has_agent = any(policy.agent for policy in scenario.spec.policies.values())
    worth_s = _WORTH_AGENT_WORKERS_S if has_agent else _WORTH_WORKERS_S
    started = time.perf_counter()
    for batch in batches:
        yield batch
        elapsed = time.perf_counter() - started
        left_s = elapsed * (schedule.total / schedule.done - 1)
        if elapsed > worth_s / 15 and left_s > worth_s:
            if executors.core_count() > 1:
                return
            yield from batches


def _timed(scenario: Scenario, batch: Batch, on_simpy: bool) -> Timed:
    started = time.perf_counter()
    return batch.simulate(scenario, on_simpy), time.perf_counter() - started
