"""What all the branches of one run share."""

from typing import final

from mypy_extensions import i64, mypyc_attr

from simlab.plan.faults import Effect
from simlab.world.invariants import Record
from simlab.world.ledger import Ledger
from simlab.world.operations import Operation


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Commons:
    def __init__(self, run_key: i64, trial: int, tracing: bool) -> None:
        self.run_key: i64 = run_key
        self.trial = trial
        self.ledger = Ledger()
        self.record = Record()
        self.spans: list[Operation] | None = [] if tracing else None
        self.operations = 0
        self.requests = 0
        self.cues_used: dict[int, int] = {}  # By script.
        self.calls_seen: dict[int, int] = {}  # By fault.
        self.blocks: dict[int, tuple[Effect, float]] = {}  # By model: why, and until when.
