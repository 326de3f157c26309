"""Groups of tasks that can be searched apart.

A class's route changes nothing for tasks of other classes, unless a router confuses them or they
share capacity. So ten routes for each of five classes take fifty trials, not 100,000.
"""

import math
from dataclasses import dataclass

import numpy as np

from simlab.engine.batches import indivisible_runs
from simlab.scenario.scenario import Scenario
from simlab.study.search.simulator import Ints, plan_policies
from simlab.study.search.space import Dimension, Space
from simlab.study.sizes import in_whole_lists
from simlab.world.task import root_task


@dataclass(frozen=True)
class Stratum:
    task_class: str | None
    """None for all the tasks that no other stratum has."""
    share: float
    units: Ints


class Pool:
    """The units that a search draws on, in the order that every candidate meets them."""

    def __init__(self, scenario: Scenario, first: Space, runs: int) -> None:
        units = math.ceil(runs / indivisible_runs(scenario))
        self.size = units if scenario.shares_capacity else in_whole_lists(scenario, units)
        # Shuffled, since a list of tasks may be sorted by class or difficulty.
        self.units = np.random.default_rng(0).permutation(self.size)
        self.by_class: dict[str, Ints] = {}
        if not scenario.shares_capacity:
            (plan,) = plan_policies(scenario, [first.changed({})])
            found = np.array([root_task(plan, n).task_class.index for n in self.units.tolist()])
            classes = plan.workload.classes
            self.by_class = {classes[at].name: self.units[found == at] for at in np.unique(found)}

    def strata(self, dimensions: list[Dimension], has_router: bool) -> list[Stratum]:
        named = {dimension.task_class for dimension in dimensions}
        if has_router or any(dimension.path[0] == "router" for dimension in dimensions):
            named = set()
        apart = {name: units for name, units in self.by_class.items() if name in named}
        rest = self.units[~np.isin(self.units, np.concatenate([self.units[:0], *apart.values()]))]
        return [
            Stratum(name, len(units) / self.size, units)
            for name, units in [*apart.items(), (None, rest)]
            if len(units)
        ]
