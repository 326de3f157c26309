"""The decision that a result supports, as claims that a wrong guess could overturn."""

from dataclasses import dataclass
from typing import Literal

from simlab.scenario.errors import ScenarioError
from simlab.study.gaps import Cell, Gap, cheapest, cost_gap, success_gap

Kind = Literal["is_cheaper", "keeps_up", "gives_up_success"]


@dataclass(frozen=True)
class Claim:
    """About the policy that is cheapest per success, against one rival."""

    kind: Kind
    policy: str
    rival: str

    def gap(self, cell: Cell) -> Gap:
        """Below 0 while the claim holds."""
        if self.kind == "is_cheaper":
            return cost_gap(cell, self.policy, self.rival)
        lead = success_gap(cell, self.policy, self.rival)
        return (-lead).shifted(-cell["margin"]) if self.kind == "keeps_up" else lead


def claims_of(cell: Cell) -> list[Claim]:
    """Which policy is cheapest per success, and whether choosing it gives up success."""
    policy = cheapest(cell)
    if policy is None:
        raise ScenarioError("no policy ever succeeded, so there is no decision to test")
    pairs = [pair for pair in cell["comparisons"] if pair["policy"] == policy]
    claims = [Claim("is_cheaper", policy, pair["against"]) for pair in pairs]
    if ahead := [pair["against"] for pair in pairs if pair["verdict"] == "trade_off"]:
        strongest = max(ahead, key=lambda rival: success_gap(cell, rival, policy).value)
        return [*claims, Claim("gives_up_success", policy, strongest)]
    return [*claims, *(Claim("keeps_up", policy, pair["against"]) for pair in pairs)]
