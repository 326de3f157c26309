"""The runs made so far, by arm: one stratum under one setting of the keys that bear on it."""

import math
from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np

from simlab.analysis.intervals import Floats
from simlab.study.search.goal import Goal
from simlab.study.search.simulator import Simulator
from simlab.study.search.space import FIRST, Pick, Space
from simlab.study.search.strata import Stratum

Arm = tuple[int, Pick]
"""A stratum, and a pick in which the routes of other strata are left at 0."""

_FEWEST_UNITS = 3


class Evidence:
    """A level is a number of units for a whole policy, which the strata share."""

    def __init__(
        self, space: Space, strata: list[Stratum], goal: Goal, simulator: Simulator
    ) -> None:
        self.space = space
        self.strata = strata
        self.goal = goal
        self.simulator = simulator
        self.runs: dict[Arm, Floats] = {}
        self.scores: dict[Arm, Floats] = {}
        places = {each.task_class: at for at, each in enumerate(strata) if each.task_class}
        self.owners = [
            0 if len(strata) == 1 else places.get(each.task_class or "")
            for each in space.dimensions
        ]
        """For each dimension, the only stratum that it bears on, or None."""
        # Between equal parts and parts by share: a rare class is often the dear one.
        roots = [math.sqrt(each.share) for each in strata]
        self._parts = [root / sum(roots) for root in roots]

    def arms_of(self, pick: Pick) -> list[Arm]:
        return [(at, self._seen_by(at, pick)) for at in range(len(self.strata))]

    def pick_of(self, arms: Iterable[Arm]) -> Pick:
        return tuple(map(max, zip(*(pick for _, pick in arms), strict=True)))

    def family_of(self, arm: Arm) -> Pick:
        """Arms of one family agree on the shared keys, so any one a stratum make a policy."""
        return self._seen_by(None, arm[1])

    def arm_count(self) -> int:
        return sum(math.prod(self._widths(at)) for at in range(len(self.strata)))

    def every_arm(self) -> Iterator[Arm]:
        for at in range(len(self.strata)):
            yield from ((at, pick) for pick in product(*map(range, self._widths(at))))

    def units_at(self, stratum: int, level: int) -> int:
        wanted = max(_FEWEST_UNITS, math.ceil(level * self._parts[stratum]))
        return min(wanted, len(self.strata[stratum].units))

    def runs_lacking(self, arm: Arm, level: int) -> int:
        units = self.units_at(arm[0], level) - len(self.scores.get(arm, ()))
        return max(0, units) * self.simulator.unit_size

    def gather(self, arms: Iterable[Arm], level: int) -> None:
        short = [arm for arm in arms if self.runs_lacking(arm, level)]
        requests = [
            (
                self.space.policy_within(pick, self.strata[at].task_class),
                self.strata[at].units[
                    len(self.scores.get((at, pick), ())) : self.units_at(at, level)
                ],
            )
            for at, pick in short
        ]
        for arm, runs in zip(short, self.simulator.run(requests), strict=True):
            for store, new in ((self.runs, runs), (self.scores, self.goal.scores(runs))):
                store[arm] = np.concatenate([store[arm], new]) if arm in store else new

    def _seen_by(self, stratum: int | None, pick: Pick) -> Pick:
        if pick == FIRST:
            return FIRST
        owned = zip(pick, self.owners, strict=True)
        return tuple(at if owner in (None, stratum) else 0 for at, owner in owned)

    def _widths(self, stratum: int) -> list[int]:
        owned = zip(self.space.dimensions, self.owners, strict=True)
        return [len(each.choices) if owner in (None, stratum) else 1 for each, owner in owned]
