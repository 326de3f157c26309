"""Property tests, statistical assertions and the CI gate."""

from simlab.plan.faults import Occasion
from simlab.testing.expectations import InconclusiveError, assert_cheaper, assert_metric
from simlab.testing.fuzzing import Finding, FuzzReport, assert_holds, fuzz
from simlab.testing.gate import Gate, check
from simlab.testing.random_scenarios import scenarios
from simlab.testing.single_runs import assert_invariants, simulate
from simlab.testing.strategies import fault_schedules, faults, scripts

__all__ = [
    "Finding",
    "FuzzReport",
    "Gate",
    "InconclusiveError",
    "Occasion",
    "assert_cheaper",
    "assert_holds",
    "assert_invariants",
    "assert_metric",
    "check",
    "fault_schedules",
    "faults",
    "fuzz",
    "scenarios",
    "scripts",
    "simulate",
]
