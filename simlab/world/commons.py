"""What all the branches of one run share."""

from typing import final

from mypy_extensions import i64, mypyc_attr

from simlab.plan.faults import Effect
from simlab.world.buckets import Fleet
from simlab.world.invariants import Record
from simlab.world.ledger import Ledger
from simlab.world.operations import Operation
from simlab.world.stage import Stage


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Commons:
    def __init__(self, run_key: i64, trial: int, tracing: bool) -> None:
        self.run_key: i64 = run_key
        self.outage_key: i64 = run_key  # The same for all runs of a replication.
        self.trial = trial
        self.ledger = Ledger()
        self.record = Record()
        self.spans: list[Operation] | None = [] if tracing else None
        self.stage: Stage | None = None
        self.fleet: Fleet | None = None
        self.arrived = 0.0  # On the fleet's clock.
        self.spawn_rows: list[bytes] | None = None
        self.attempt_rows = b""
        self.is_runaway = False
        self.operations: i64 = 0
        self.requests: i64 = 0
        self.counts: dict[int, int] | None = None
        self.blocks: dict[int, tuple[Effect, float]] | None = None  # By model: why, until when.

    def count(self, key: int) -> int:
        """One more use of a script, by its id, or call of a fault's targets, by its position."""
        if self.counts is None:
            self.counts = {}
        count = self.counts[key] = self.counts.get(key, 0) + 1
        return count

    def block(self, model: int, why: Effect, until: float) -> None:
        if self.blocks is None:
            self.blocks = {}
        self.blocks[model] = (why, until)

    def shared_fleet(self) -> Fleet:
        """With no arrivals, a run has the provider's limits to itself."""
        if self.fleet is None:
            self.fleet = Fleet()
        return self.fleet
