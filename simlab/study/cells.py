"""Simulate many variants of a scenario, and keep each as soon as it is finished."""

import json
import pickle
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simlab.analysis.compare import DEFAULT_MARGIN
from simlab.engine import executors
from simlab.engine.batches import Schedule
from simlab.engine.files import text_writer, write_files
from simlab.engine.simulate import OnProgress
from simlab.result import Result, run
from simlab.scenario import units
from simlab.scenario.errors import ScenarioError
from simlab.scenario.scenario import Scenario
from simlab.study.fingerprints import Fingerprints
from simlab.study.gaps import Cell

_WORTH_WORKERS_S = 1.5
_SMALL_RUNS = 100_000  # A larger cell is better spread over the cores itself.


@dataclass(frozen=True)
class Variant:
    """Built again when it is needed, since a thousand scenarios would fill the memory."""

    base: Scenario
    settings: Mapping[str, Any]
    policies: list[str] | None = None

    def scenario(self) -> Scenario:
        changed = self.base.with_settings(self.settings)
        return changed.narrowed(self.policies) if self.policies else changed

    def is_valid(self) -> bool:
        try:
            self.scenario()
        except ScenarioError:
            return False
        return True


@dataclass(frozen=True)
class _Job:
    key: str
    variant: Variant
    runs: int
    is_small: bool


class Runner:
    """With `kept_in`, a cell that is found there is not simulated again."""

    def __init__(
        self,
        workers: int | None,
        cluster: str | None,
        margin: float | str = DEFAULT_MARGIN,
        on_progress: OnProgress | None = None,
    ) -> None:
        executors.check_choice(workers, cluster)
        self.margin = units.read_share("margin", margin)
        self.on_progress = on_progress
        self.kept_in: Path | None = None
        self._workers, self._cluster = workers, cluster
        self._fingerprints = Fingerprints(self.margin)
        self._finished: dict[str, Cell] = {}
        self._done = self._total = 0

    def result(self, scenario: Scenario) -> Result:
        """With all its runs."""
        runs = Schedule(scenario, 0).total
        self._total += runs
        result = self._simulate(scenario)
        self._advance(runs)
        return result

    def cells(self, variants: Sequence[Variant]) -> list[Cell]:
        """All are checked before any is simulated."""
        jobs = [self._checked(variant) for variant in variants]
        left = [*{job.key: job for job in jobs if not self._is_finished(job.key)}.values()]
        self._total += sum(job.runs for job in left)
        with closing(self._finish(left)) as finished:  # So that Ctrl-C stops the workers at once.
            for job, cell in finished:
                self._finished[job.key] = cell
                if self.kept_in is not None:
                    write_files(self.kept_in, {f"{job.key}.json": text_writer(json.dumps(cell))})
                self._advance(job.runs)
        return [self._finished[job.key] for job in jobs]

    def _checked(self, variant: Variant) -> _Job:
        scenario = variant.scenario()
        scenario.plans(scenario.policies[0])  # Any draw of the unsure settings may be a bad one.
        runs = Schedule(scenario, 0).total
        is_small = runs <= _SMALL_RUNS and not any(map(scenario.is_agent, scenario.policies))
        return _Job(self._fingerprints.of(scenario), variant, runs, is_small)

    def _is_finished(self, key: str) -> bool:
        if key not in self._finished and self.kept_in is not None:
            try:
                kept = json.loads((self.kept_in / f"{key}.json").read_bytes())
            except OSError, ValueError:  # Not there, or lost in a power cut.
                return False
            if isinstance(kept, dict) and "units" in kept:
                self._finished[key] = kept
        return key in self._finished

    def _finish(self, jobs: list[_Job]) -> Generator[tuple[_Job, Cell]]:
        """Here at first; a cell to each worker once that is worth starting them for."""
        is_chosen = self._workers is not None or self._cluster is not None
        is_alone = self._cluster is None and (self._workers or executors.core_count()) == 1
        can_spread = not is_alone and all(job.is_small for job in jobs)
        seconds_each = 0.0
        for index, job in enumerate(jobs):
            left = len(jobs) - index
            if can_spread and left > 1 and (is_chosen or seconds_each * left > _WORTH_WORKERS_S):
                yield from self._on_workers({job.key: job for job in jobs[index:]})
                return
            started = time.perf_counter()
            yield job, as_cell(self._simulate(job.variant.scenario()))
            seconds_each = time.perf_counter() - started

    def _on_workers(self, jobs: dict[str, _Job]) -> Iterator[tuple[_Job, Cell]]:
        any_one = next(iter(jobs.values())).variant.scenario()
        parcels = (
            (key, pickle.dumps(job.variant.scenario()), self.margin) for key, job in jobs.items()
        )
        with closing(executors.open_executor(any_one, self._workers, self._cluster)) as executor:
            for (key, _, _), cell in executors.finished(executor, _work, parcels):
                yield jobs[key], cell

    def _simulate(self, scenario: Scenario) -> Result:
        return run(
            scenario,
            workers=self._workers,
            cluster=self._cluster,
            margin=self.margin,
            on_progress=lambda done, _: self._show(self._done + done),
        )

    def _advance(self, runs: int) -> None:
        self._done += runs
        self._show(self._done)

    def _show(self, done: int) -> None:
        if self.on_progress is not None:
            self.on_progress(done, self._total)


def as_cell(result: Result) -> Cell:
    """Through JSON, so that a fresh cell and a kept one are alike."""
    cell: Cell = json.loads(json.dumps(result.to_dict() | {"units": result.scenario.units}))
    return cell


def _work(_: Scenario, job: tuple[str, bytes, float]) -> Cell:
    """On a worker. A cell's scenario comes whole, since its settings may name files."""
    _key, packed, margin = job
    return as_cell(run(pickle.loads(packed), workers=1, margin=margin))
