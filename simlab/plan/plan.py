"""Everything that a run needs, apart from its address."""

from dataclasses import dataclass

from mypy_extensions import i64

from simlab.plan.fakes import Check, Route, Tool
from simlab.plan.faults import Fault
from simlab.plan.policy import Policy
from simlab.plan.workload import Workload


@dataclass
class Promises:
    """Thresholds that invariants judge by. Infinity promises nothing."""

    cost: float
    steps: float
    output_tokens: float
    deadline_s: float
    tries: float
    steps_without_progress: float
    repeats: float
    fallback_s: float
    tier: i64  # -1 for no floor
    trivial_effort: i64  # The highest rank for trivial work.


@dataclass
class Plan:
    seed: i64
    workload: Workload
    routes: list[Route]
    tools: list[Tool]
    checks: list[Check]
    findings_tokens: int
    redo_share: float
    task_faults: list[Fault]
    compaction_faults: list[Fault]
    policy: Policy
    promises: Promises
    horizon_requests: i64
    horizon_s: float
    is_concurrent: bool  # Whether a run can have two things under way at once.
    has_extras: bool  # Whether it has a router, branches or shared capacity to count.
    routes_used: list[Route]
