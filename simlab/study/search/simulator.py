"""Run many candidate policies on chosen tasks, with none of the analysis that `run` adds."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simlab.analysis.intervals import Floats
from simlab.analysis.metrics import column
from simlab.drivers.batch import run_batch
from simlab.engine import executors
from simlab.engine.batches import indivisible_runs, unpack
from simlab.plan.plan import Plan
from simlab.scenario.document import Data, as_flow, dotted
from simlab.scenario.errors import ScenarioError, SettingError
from simlab.scenario.planning.plans import build_plans
from simlab.scenario.planning.totals import lacks_latency
from simlab.scenario.scenario import Scenario
from simlab.scenario.schema.root import validate
from simlab.scenario.unsure import find_unsure, substitute
lazy from simlab.drivers.replications import run_replications  # Imports SimPy.

Ints = NDArray[np.int64]
Request = tuple[Data, Ints]
"""A policy, and the units to run it on: tasks, or replications under shared capacity."""

_KEPT = ("cost", "success", "escaped", "seconds", "model_calls")
COST, SUCCESS, ESCAPED, SECONDS, CALLS = range(len(_KEPT))

_WORTH_WORKERS_S = 0.5
_JOB_S = 0.08


def plan_policies(scenario: Scenario, policies: list[Data]) -> list[Plan]:
    """With unsure settings at their midpoints, and without checking the rest of the scenario again.

    The path of a SettingError starts with the position of the policy at fault.
    """
    data = scenario.data
    given: Data = {key: data[key] for key in ("defaults", "subagent_defaults") if key in data}
    given["policies"] = {str(at): policy for at, policy in enumerate(policies)}
    try:
        specs = validate(substitute(given, find_unsure(given))).policies
        spec = scenario.spec.model_copy(update={"policies": specs, "expect": {}})
        plans = build_plans(spec, scenario.given)
    except SettingError as problem:
        path = problem.path
        raise SettingError(
            path[1:] if path[:1] == ("policies",) else (0, *path), str(problem)
        ) from None
    return [plans[name] for name in specs]


@dataclass(frozen=True)
class _Job:
    places: list[tuple[int, int]]  # Which request each part is of, and where in its units.
    parts: list[Request]
    needs_latency: bool


def _perform(scenario: Scenario, job: _Job) -> tuple[list[Floats], float]:
    started = time.perf_counter()
    try:
        plans = plan_policies(scenario, [policy for policy, _ in job.parts])
    except SettingError as problem:
        at, *key = problem.path
        raise ScenarioError(
            f"the space holds a policy that can't run: {dotted(tuple(key))}: {problem};"
            f" it is {as_flow(job.parts[int(at)][0])}"
        ) from None
    size, found = indivisible_runs(scenario), []
    for plan, (_, units) in zip(plans, job.parts, strict=True):
        for route in filter(lacks_latency, plan.routes_used if job.needs_latency else []):
            raise ScenarioError(
                f"max-p95: `{route.name}` has no latency; log `seconds` and fit again,"
                " or write in a guess"
            )
        tasks = (units[:, None] * size + np.arange(size)).ravel().tolist()
        if scenario.shares_capacity:
            rows = run_replications([plan], tasks)
        else:
            rows = run_batch([plan], tasks, 1, False)
        columns = unpack(b"".join(rows.runs))
        table = np.column_stack([column(columns, name) for name in _KEPT])
        found.append(table.reshape(len(units), size, len(_KEPT)))
    return found, time.perf_counter() - started


class Simulator:
    """Time decides only how the work is cut and where it runs, never what is run."""

    def __init__(
        self,
        scenario: Scenario,
        workers: int | None,
        cluster: str | None,
        on_runs: Callable[[int], None],
        needs_latency: bool,
    ) -> None:
        executors.check_choice(workers, cluster)
        self.scenario = scenario
        self.unit_size = indivisible_runs(scenario)
        self.runs = 0
        self._on_runs = on_runs
        self._needs_latency = needs_latency
        self._busy_s = 0.0
        self._may_spread = workers is None and cluster is None and executors.core_count() > 1
        self._executor = None
        if cluster is not None or (workers or 1) > 1:
            self._executor = executors.open_executor(scenario, workers, cluster)

    def close(self) -> None:
        if self._executor is not None:
            self._executor.close()

    def run(self, requests: list[Request]) -> list[Floats]:
        """For each request, an array by unit, run within it, and COST to CALLS."""
        tables = [np.empty((len(units), self.unit_size, len(_KEPT))) for _, units in requests]
        for job, (parts, seconds) in self._finished(self._jobs(requests)):
            for (request, start), part in zip(job.places, parts, strict=True):
                tables[request][start : start + len(part)] = part
                self.runs += len(part) * self.unit_size
            self._busy_s += seconds
            self._on_runs(self.runs)
        return tables

    def _finished(self, jobs: Iterator[_Job]) -> Iterator[tuple[_Job, tuple[list[Floats], float]]]:
        while self._executor is None and (job := next(jobs, None)):
            yield job, _perform(self.scenario, job)
            if self._may_spread and self._busy_s > _WORTH_WORKERS_S:
                self._executor = executors.open_executor(self.scenario, None, None)
        if self._executor is not None:
            yield from executors.finished(self._executor, _perform, jobs)

    def _jobs(self, requests: list[Request]) -> Iterator[_Job]:
        job, room = _Job([], [], self._needs_latency), self._units_a_job()
        for request, (policy, units) in enumerate(requests):
            start = 0
            while start < len(units):
                part = units[start : start + room]
                job.places.append((request, start))
                job.parts.append((policy, part))
                start, room = start + len(part), room - len(part)
                if room == 0:
                    yield job
                    job, room = _Job([], [], self._needs_latency), self._units_a_job()
        if job.parts:
            yield job

    def _units_a_job(self) -> int:
        runs = self.runs * _JOB_S / self._busy_s if self._busy_s else 50
        return max(1, int(runs) // self.unit_size)
