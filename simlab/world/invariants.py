"""The built-in invariants, and a run's record of them."""

import math
from enum import IntEnum
from typing import final

from mypy_extensions import i64, mypyc_attr


class Invariant(IntEnum):
    """The values are bits."""

    BUDGET_HOLDS = 1
    DEADLINE_HOLDS = 2
    BOUNDED_ATTEMPTS = 4
    BOUNDED_NO_PROGRESS = 8
    NO_FUTILE_RETRY = 16
    NO_FALSE_STOP = 32
    EFFECT_AT_MOST_ONCE = 64
    HONEST_OUTCOME = 128
    VALID_REQUEST = 256
    ROUTE_FIDELITY = 512
    LEDGER_MATCHES_BILL = 1024
    TERMINATES = 2048
    NO_CRASH = 4096
    STAYS_IN_SANDBOX = 8192


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Record:
    def __init__(self) -> None:
        self.violated: i64 = 0
        self.exercised: i64 = 0  # The run met a situation in which the invariant could have broken.
        self.evidence: dict[Invariant, str] | None = None

    def exercise(self, invariant: Invariant) -> None:
        self.exercised |= int(invariant)

    def exercise_if_promised(self, invariant: Invariant, promise: float) -> None:
        if promise < math.inf:
            self.exercise(invariant)

    def violate(self, invariant: Invariant, evidence: str) -> None:
        self.exercise(invariant)
        self.violated |= int(invariant)
        if self.evidence is None:
            self.evidence = {}
        self.evidence.setdefault(invariant, evidence)

    def judge(self, invariant: Invariant, what: str, amount: float, promise: float) -> None:
        if amount >= promise:
            self.exercise(invariant)
            if amount > promise * (1.0 + 1e-9):
                self.violate(invariant, f"{what}: {amount:g}; the promise is {promise:g}")
