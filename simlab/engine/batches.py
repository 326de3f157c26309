"""Cut a scenario's runs into batches, and put the rows back in order."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simlab.drivers.batch import COLUMNS, EXTRA_COLUMNS, run_batch
from simlab.engine import agent_pool
from simlab.scenario.scenario import Scenario
from simlab.scenario.unsure import DRAWS
from simlab.world.attempts import ATTEMPT_COLUMNS
from simlab.world.spawn_log import SPAWN_COLUMNS
lazy from simlab.drivers.replications import run_replications  # Imports SimPy.

Columns = dict[str, NDArray[Any]]
Packed = tuple[bytes, bytes, bytes, bytes]  # Runs, extra columns, spawns, earlier attempts.

_LARGEST_BATCH = 20_000


def unpack(runs: bytes, extras: bytes = b"") -> Columns:
    tables = [np.frombuffer(runs, np.dtype(COLUMNS))]
    tables += [np.frombuffer(extras, np.dtype(EXTRA_COLUMNS))] if extras else []
    return {name: table[name] for table in tables for name in table.dtype.names or ()}


@dataclass(frozen=True)
class Served:
    """How a server's runs depend on each other."""

    unit_of: NDArray[np.int64]
    are_one_replication: bool

    @staticmethod
    def of(columns: Columns, are_one_replication: bool) -> Served:
        """Otherwise the unit is the task, which a client may have run more than once."""
        _, by_task = np.unique(columns["task"], return_inverse=True)
        return Served(by_task * (not are_one_replication), are_one_replication)


@dataclass
class Runs:
    """One row a run, task by task, for each policy.

    With unsure settings, `probes` repeats one sample of the runs under every parameter draw, draw
    by draw. The same luck under each, so what differs between draws is the settings' doing.
    With a fit's errors, `centres` is that sample without them.
    """

    policies: dict[str, Columns]
    probes: dict[str, Columns] = field(default_factory=dict)
    oracles: dict[str, Columns] = field(default_factory=dict)
    spawns: dict[str, NDArray[Any]] = field(default_factory=dict)
    earlier_attempts: dict[str, NDArray[Any]] = field(default_factory=dict)
    centres: dict[str, Columns] = field(default_factory=dict)
    served: Served | None = None


@dataclass(frozen=True)
class Batch:
    policy: str
    draw: int | None  # None for the main runs, which take the draws in turn.
    offset: int
    run_numbers: NDArray[np.int64]

    def simulate(self, scenario: Scenario, on_simpy: bool) -> Packed:
        numbers = self.run_numbers.tolist()
        if scenario.is_agent(self.policy):
            runs = [divmod(run, scenario.trials) for run in numbers]
            rows = agent_pool.play(scenario, self.policy, runs, False, self.draw)
            return b"".join(row for row, _ in rows), b"".join(more for _, more in rows), b"", b""
        if self.draw is None:
            plans = scenario.plans(self.policy)
        else:
            plans = [scenario.probe_plan(self.policy, self.draw)]
        if scenario.shares_capacity:
            return run_replications(plans, numbers).joined()
        return run_batch(plans, numbers, scenario.trials, on_simpy).joined()


def indivisible_runs(scenario: Scenario) -> int:
    """A replication can't be split between batches."""
    return scenario.tasks // scenario.units


class Schedule:
    """Batches start small for each policy and grow to the time asked for, as runs get timed."""

    def __init__(self, scenario: Scenario, batch_seconds: float) -> None:
        count = scenario.tasks * scenario.trials
        self._scenario = scenario
        self._together = indivisible_runs(scenario)
        self._run_numbers = np.arange(count)
        self._probe_numbers = self._run_numbers[:0]
        if scenario.is_probed and scenario.shares_capacity:
            self._probe_numbers = self._run_numbers[: self._together]
        elif scenario.is_probed:
            # 500 runs measure the spread to about a tenth of itself; a larger job affords more.
            size = min(count, max(500, min(count // 20, 5000), count // DRAWS))
            self._probe_numbers = np.random.default_rng(0).choice(count, size, replace=False)
        names = [*scenario.policies, *scenario.oracles.values()]
        self.total = (count + DRAWS * len(self._probe_numbers)) * len(names)
        self.done = 0
        self.batch_seconds = batch_seconds
        self._sizes = dict.fromkeys(names, 8)
        self._main: dict[str, Columns] = {name: {} for name in names}
        self._probes: dict[str, Columns] = {name: {} for name in names if scenario.is_probed}
        self._spawns: dict[str, dict[int, bytes]] = {name: {} for name in scenario.policies}
        self._attempts: dict[str, dict[int, bytes]] = {name: {} for name in scenario.policies}

    def batches(self) -> Iterator[Batch]:
        for policy in self._main:
            yield from self._cut(policy, None, 0, self._run_numbers)
            for draw in range(DRAWS if self._probes else 0):
                offset = draw * len(self._probe_numbers)
                yield from self._cut(policy, draw, offset, self._probe_numbers)

    def store(self, batch: Batch, packed: Packed, seconds: float) -> None:
        runs, extras, spawns, attempts = packed
        is_main, count = batch.draw is None, len(batch.run_numbers)
        table = (self._main if is_main else self._probes)[batch.policy]
        length = len(self._run_numbers) if is_main else DRAWS * len(self._probe_numbers)
        for name, column in unpack(runs, extras).items():
            if name not in table:
                table[name] = np.empty(length, column.dtype)
            table[name][batch.offset : batch.offset + count] = column
        if is_main and batch.policy in self._spawns:
            self._spawns[batch.policy][batch.offset] = spawns
            self._attempts[batch.policy][batch.offset] = attempts
        self.done += count
        fitting = int(count * self.batch_seconds / max(seconds, 1e-6))
        self._sizes[batch.policy] = min(fitting, 8 * count, _LARGEST_BATCH)

    def runs(self) -> Runs:
        scenario = self._scenario
        return Runs(
            policies={name: self._main[name] for name in scenario.policies},
            probes=self._probes,
            oracles={twin: self._main[twin] for twin in scenario.oracles.values()},
            spawns=_in_order(self._spawns, SPAWN_COLUMNS),
            earlier_attempts=_in_order(self._attempts, ATTEMPT_COLUMNS),
            centres={
                policy: {name: column[self._probe_numbers] for name, column in columns.items()}
                for policy, columns in self._main.items()
                if scenario.fit_errors.errors
            },
        )

    def _cut(
        self, policy: str, draw: int | None, offset: int, numbers: NDArray[np.int64]
    ) -> Iterator[Batch]:
        start = 0
        while start < len(numbers):
            size = max(1, self._sizes[policy] // self._together) * self._together
            yield Batch(policy, draw, offset + start, numbers[start : start + size])
            start += size


def _in_order(
    parts: dict[str, dict[int, bytes]], columns: list[tuple[str, str]]
) -> dict[str, NDArray[Any]]:
    return {
        policy: np.frombuffer(b"".join(own[at] for at in sorted(own)), np.dtype(columns))
        for policy, own in parts.items()
        if any(own.values())
    }
