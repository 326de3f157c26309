"""Cut a scenario's runs into batches, and put the rows back in order."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simlab.drivers.batch import COLUMNS, run_batch
from simlab.engine import agent_pool
from simlab.scenario.scenario import Scenario
from simlab.scenario.unsure import DRAWS

Columns = dict[str, NDArray[Any]]

_ROW = np.dtype(COLUMNS)
_LARGEST_BATCH = 20_000


@dataclass
class Runs:
    """One row a run, task by task, for each policy.

    With unsure settings, `probes` repeats one sample of the runs under every parameter draw, draw
    by draw. The same luck under each, so what differs between draws is the settings' doing.
    """

    policies: dict[str, Columns]
    probes: dict[str, Columns]


@dataclass(frozen=True)
class Batch:
    policy: str
    draw: int | None  # None for the main runs, whose tasks take the draws in turn.
    offset: int
    run_numbers: NDArray[np.int64]

    def simulate(self, scenario: Scenario, on_simpy: bool) -> NDArray[Any]:
        if scenario.spec.policies[self.policy].agent is not None:
            runs = [divmod(run, scenario.trials) for run in self.run_numbers.tolist()]
            rows = b"".join(agent_pool.play(scenario, self.policy, runs, False, self.draw))
            return as_rows(rows)
        draws = range(scenario.draws) if self.draw is None else [self.draw]
        plans = [scenario.plan(self.policy, draw) for draw in draws]
        rows = run_batch(plans, self.run_numbers.tolist(), scenario.trials, on_simpy)
        return as_rows(rows)


def as_rows(packed: bytes) -> NDArray[Any]:
    return np.frombuffer(packed, dtype=_ROW)


class Schedule:
    """Batches start small for each policy and grow to the time asked for, as runs get timed."""

    def __init__(self, scenario: Scenario, batch_seconds: float) -> None:
        count = scenario.tasks * scenario.trials
        self._run_numbers = np.arange(count)
        self._probe_numbers = self._run_numbers[:0]
        if scenario.unsure:
            # 500 runs measure the spread to about a tenth of itself; a larger job affords more.
            size = min(count, max(500, min(count // 20, 5000), count // DRAWS))
            self._probe_numbers = np.random.default_rng(0).choice(count, size, replace=False)
        probe_count = DRAWS * len(self._probe_numbers)
        self.runs = Runs(
            {policy: _empty(count) for policy in scenario.policies},
            {policy: _empty(probe_count) for policy in scenario.policies if probe_count},
        )
        self.total = (count + probe_count) * len(scenario.policies)
        self.done = 0
        self.batch_seconds = batch_seconds
        self._sizes = dict.fromkeys(scenario.policies, 8)

    def batches(self) -> Iterator[Batch]:
        for policy in self.runs.policies:
            yield from self._cut(policy, None, 0, self._run_numbers)
            for draw in range(DRAWS if self.runs.probes else 0):
                offset = draw * len(self._probe_numbers)
                yield from self._cut(policy, draw, offset, self._probe_numbers)

    def store(self, batch: Batch, rows: NDArray[Any], seconds: float) -> None:
        tables = self.runs.policies if batch.draw is None else self.runs.probes
        for name, column in tables[batch.policy].items():
            column[batch.offset : batch.offset + len(rows)] = rows[name]
        self.done += len(rows)
        fitting = int(len(rows) * self.batch_seconds / max(seconds, 1e-6))
        self._sizes[batch.policy] = max(1, min(fitting, 8 * len(rows), _LARGEST_BATCH))

    def _cut(
        self, policy: str, draw: int | None, offset: int, numbers: NDArray[np.int64]
    ) -> Iterator[Batch]:
        start = 0
        while start < len(numbers):
            part = numbers[start : start + self._sizes[policy]]
            yield Batch(policy, draw, offset + start, part)
            start += len(part)


def _empty(count: int) -> Columns:
    return {name: np.empty(count, dtype) for name, dtype in COLUMNS}
