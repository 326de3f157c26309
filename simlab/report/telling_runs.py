"""Choose the few runs that explain a result, and rebuild them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from simlab.analysis.analysis import Analysis
from simlab.engine.batches import indivisible_runs
from simlab.engine.search import ended_as
from simlab.engine.trace import Address, Trace, rebuild
from simlab.report.timeline import replay_command
from simlab.scenario.errors import ScenarioError
from simlab.world.operations import Stop

_MOST_RUNS = 4
_MOST_CALLS_REBUILT = 12_000  # A count, not a time, so that the page is the same on any machine.


@dataclass(frozen=True)
class TellingRun:
    title: str
    command: str
    trace: Trace | None
    why_no_trace: str = ""


def telling_runs(analysis: Analysis, best_first: list[str]) -> list[TellingRun]:
    if analysis.runs.served:  # Only their clients could play them again.
        return []
    titles: dict[tuple[str, int], str] = {}
    for title, policy, row in _in_order_of_interest(analysis, best_first):
        titles.setdefault((policy, row), title)
        if len(titles) == _MOST_RUNS:
            break
    return [_rebuilt(analysis, title, *run) for run, title in titles.items()]


def _in_order_of_interest(
    analysis: Analysis, best_first: list[str]
) -> Iterator[tuple[str, str, int]]:
    policies, columns = analysis.policies, analysis.runs.policies
    leader = analysis.winner or best_first[0]

    def typical(title: str, policy: str, ending: str) -> Iterator[tuple[str, str, int]]:
        """The run of median cost among those that ended so."""
        rows = np.flatnonzero(ended_as(columns[policy], ending))
        if rows.size:
            by_cost = np.argsort(columns[policy]["cost"][rows], kind="stable")
            yield title, policy, int(rows[by_cost[rows.size // 2]])

    yield from typical(f"A typical success of {leader}", leader, "success")
    broken = [
        (n, name, rule) for name, each in policies.items() for rule, n in each.violations.items()
    ]
    if broken:
        _, name, rule = max(broken)
        yield from typical(f"{name} breaks {rule}", name, rule)
    failing = next((name for name in (leader, *best_first) if policies[name].failure_classes), None)
    classes = (
        [] if failing is None else [(failing, each) for each in policies[failing].failure_classes]
    )
    for name, each in classes[:2]:
        yield from typical(f"A typical {each} failure of {name}", name, each)
    dearest = max(policies, key=lambda name: columns[name]["cost"].max())
    if columns[dearest]["cost"].max() > columns[dearest]["cost"].min():
        yield f"The costliest run, under {dearest}", dearest, int(columns[dearest]["cost"].argmax())


def _rebuilt(analysis: Analysis, title: str, policy: str, row: int) -> TellingRun:
    scenario, columns = analysis.scenario, analysis.runs.policies[policy]
    address = Address(policy, int(columns["task"][row]), int(columns["trial"][row]))
    in_python = f"simlab.replay(result.scenario, {str(address)!r})"
    command, together = replay_command(scenario, address) or in_python, indivisible_runs(scenario)
    # Under shared capacity, a run can only be rebuilt with the rest of its replication.
    calls = columns["model_calls"][row - row % together :][:together].sum()
    if calls > _MOST_CALLS_REBUILT or columns["stop"][row] == Stop.HUNG:
        return TellingRun(title, command, None, "It takes too long to rebuild for this page.")
    try:
        trace = rebuild(scenario, address)
    except ScenarioError:
        return TellingRun(title, command, None, "It couldn't be rebuilt; the command says why.")
    amounts = ((trace.cost, columns["cost"][row]), (trace.seconds, columns["seconds"][row]))
    if trace.success != columns["success"][row] or not all(math.isclose(*two) for two in amounts):
        why = "It went differently when rebuilt: the agent keeps state, or its code has changed."
        return TellingRun(title, command, None, why)
    return TellingRun(title, command, trace)
