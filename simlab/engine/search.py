"""Find the first run that ended a certain way."""

import numpy as np
from numpy.typing import NDArray

from simlab.engine.batches import Batch, Columns, indivisible_runs, unpack
from simlab.engine.trace import Address
from simlab.plan.faults import Cause
from simlab.scenario.errors import ScenarioError, show, unknown
from simlab.scenario.scenario import Scenario
from simlab.world.blame import FailureClass, class_of
from simlab.world.invariants import Invariant
from simlab.world.operations import Stop

_LARGEST_BATCH = 4096
_UNNAMED = (Cause.NONE, Cause.STOPPED, Stop.NONE, FailureClass.NONE)
ENDINGS = [
    "failure",
    "success",
    "escape",
    *dict.fromkeys(
        member.name.lower()
        for members in (FailureClass, Invariant, Stop, Cause)
        for member in members
        if not any(member is unnamed for unnamed in _UNNAMED)
    ),
]


def ended_as(rows: Columns, ending: str) -> NDArray[np.bool_]:
    """`ending` is a failure class, a cause, a stop reason, a broken invariant, or an outcome."""
    success: NDArray[np.bool_] = rows["success"]
    outcomes = {"failure": ~success, "success": success, "escape": rows["verified"] & ~success}
    if ending in outcomes:
        return outcomes[ending]
    name = ending.upper()
    causes = [cause for cause in Cause if name in (cause.name, class_of(cause).name)]
    matches = np.isin(rows["cause"], causes)
    if name in Stop.__members__:
        matches |= rows["stop"] == Stop[name]
    if name in Invariant.__members__:
        matches |= rows["violated"] & int(Invariant[name]) != 0
    return matches


def first_address(rows: Columns, policy: str, ending: str) -> Address | None:
    found = np.flatnonzero(ended_as(rows, ending))
    if not found.size:
        return None
    return Address(policy, int(rows["task"][found[0]]), int(rows["trial"][found[0]]))


def find_first(scenario: Scenario, policies: list[str], typed_ending: str) -> Address:
    ending = typed_ending.strip().lower().replace("-", "_")
    if ending not in ENDINGS:
        raise ScenarioError(unknown("ending", typed_ending, ENDINGS))
    count, together = scenario.tasks * scenario.trials, indivisible_runs(scenario)
    for policy in policies:
        start = 0
        while start < count:
            end = min(count, start + max(1, min(start, _LARGEST_BATCH) // together) * together)
            runs, *_ = Batch(policy, None, 0, np.arange(start, end)).simulate(scenario, False)
            rows = unpack(runs)
            if (address := first_address(rows, policy, ending)) is not None:
                return address
            start = end
    raise ScenarioError(
        f"none of {count * len(policies):,} runs ended as {show(ending)}; try more with --tasks"
    )
