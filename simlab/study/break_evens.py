"""Which policy is cheapest along one line of a sweep, and where that changes."""

import math
from dataclasses import dataclass, field
from typing import Any

from simlab.study.crossings import Crossing
from simlab.study.gaps import Cell, cheapest, cost_gap, success_gap
from simlab.study.grid import Axis


@dataclass(frozen=True)
class Lead:
    """A stretch of the line in which no policy is clearly cheaper per success than this one."""

    policy: str
    positions: list[float]
    crossing: Crossing | None
    """From the lead before. None for the first, or if that one was never clearly ahead of this."""


@dataclass
class Line:
    """The cells along one setting, with the others fixed.

    A position is the setting's value, or its place in the list if the values aren't numbers.
    """

    axis: Axis
    fixed: dict[str, Any]
    grid: dict[float, Cell]
    cells_in_sweep: int
    between: dict[float, Cell] = field(default_factory=dict)
    """Cells that were added to find a break-even point."""

    @property
    def cells(self) -> dict[float, Cell]:
        return dict(sorted((self.grid | self.between).items()))

    @property
    def policies(self) -> list[str]:
        return list(next(iter(self.grid.values()))["policies"])

    @property
    def _looks(self) -> int:
        return self.cells_in_sweep * math.comb(len(self.policies), 2)

    def settings_and_cells(self) -> list[tuple[dict[str, Any], Cell]]:
        pairs = zip(self.axis.values, self.grid.values(), strict=True)
        return [({self.axis.key: value} | self.fixed, cell) for value, cell in pairs]

    def label(self, position: float) -> str:
        if position in self.grid or self.axis.scale is None:
            return self.axis.labels[list(self.grid).index(position)]
        return self.axis.scale.label(position)

    def is_cheaper(self, policy: str, against: str, position: float) -> bool:
        cell = self.grid.get(position) or self.between[position]
        return policy != against and cost_gap(cell, policy, against).sign(self._looks) < 0

    def level_with(self, policy: str, position: float) -> list[str]:
        others = (other for other in self.policies if other != policy)
        return [other for other in others if not self.is_cheaper(policy, other, position)]

    def success_given_up(self, policy: str, positions: list[float]) -> dict[str, float]:
        """The most by which each other policy clearly succeeds more often at these positions."""
        cells = self.cells
        losses = sorted(
            (gap.value, other)
            for other in self.policies
            if other != policy
            for at in positions
            if (gap := success_gap(cells[at], other, policy)).sign(self._looks) > 0
        )
        return {other: loss for loss, other in losses}

    def leads(self) -> list[Lead]:
        leads: list[Lead] = []
        for at, cell in self.cells.items():
            best = cheapest(cell)
            if best is None:
                continue
            if not leads:
                leads.append(Lead(best, [], None))
            elif ahead := [p for p in self.policies if self.is_cheaper(p, leads[-1].policy, at)]:
                rival = min(ahead, key=lambda p: cell["policies"][p]["cost_per_success"]["value"])
                leads.append(Lead(rival, [], self._crossing(leads[-1], rival, at)))
            leads[-1].positions.append(at)
        return leads

    def _crossing(self, lead: Lead, rival: str, end: float) -> Crossing | None:
        ahead = [at for at in lead.positions if self.is_cheaper(lead.policy, rival, at)]
        if not ahead or self.axis.scale is None:
            return None
        gaps = {at: cost_gap(cell, lead.policy, rival) for at, cell in self.cells.items()}
        return Crossing(gaps, ahead[-1], end, self.axis.scale)
