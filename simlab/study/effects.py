"""What a sensitivity study found about each input."""

import math
from dataclasses import dataclass
from typing import Literal

from simlab.analysis.intervals import Estimate
from simlab.study.decision import Claim, Kind
from simlab.study.gaps import Cell
from simlab.study.inputs import Input
from simlab.study.scales import FACTOR
from simlab.study.stress import Extreme

Outcome = Literal["flips", "too_close", "holds", "no_effect"]
_ORDER: tuple[Outcome, ...] = ("flips", "too_close", "holds", "no_effect")


@dataclass(frozen=True)
class Flip:
    claim: Kind
    """What stops being true of the cheapest policy."""
    rival: str
    towards: float
    """The end of the range at which it clearly has."""
    at: Estimate
    """Undefined if the claim was never clear in the first place."""


@dataclass(frozen=True)
class Effect:
    setting: str
    outcome: Outcome
    low: float
    guess: float
    high: float
    is_multiple: bool
    """Whether these numbers, and those of the flips, multiply what the scenario says."""
    change_at_low: float | None
    """The cheapest policy's cost per success against its best rival's: -0.1 is 10% cheaper."""
    change_at_high: float | None
    tasks: int
    """The fewest on which those two were measured."""
    flips: list[Flip]

    @property
    def swing(self) -> float:
        if self.change_at_low is None or self.change_at_high is None:
            return math.inf if self.change_at_low != self.change_at_high else 0.0
        return abs(self.change_at_high - self.change_at_low)

    def urgency(self) -> tuple[int, float, float]:
        """Lowest for the input that flips the decision within the least share of its range."""
        shares = (
            1.0 if at is None else (at - self.guess) / (flip.towards - self.guess)
            for flip in self.flips
            for at in [flip.at.value]
        )
        return _ORDER.index(self.outcome), min(shares, default=1.0), -self.swing


def change_against_best_rival(
    baseline: Cell, claims: list[Claim], moved: Extreme | None = None
) -> float | None:
    """Moves are added to the full baseline, which takes out most of a small sample's noise."""
    log_ratios = []
    for claim in (claim for claim in claims if claim.kind == "is_cheaper"):
        log_ratio = claim.gap(baseline).value + (moved.moves.get(claim, 0.0) if moved else 0.0)
        is_off_the_scale = not math.isfinite(log_ratio)
        log_ratios.append(moved.gaps[claim].value if moved and is_off_the_scale else log_ratio)
    return math.expm1(max(log_ratios)) if max(log_ratios) < math.inf else None


def effect_of(each: Input, extremes: list[Extreme], baseline: Cell, claims: list[Claim]) -> Effect:
    ends = {extreme.at: extreme for extreme in extremes if extreme.input is each}
    flips = [
        Flip(claim.kind, claim.rival, at, crossing.estimate() if crossing else Estimate())
        for at, extreme in ends.items()
        for claim, crossing in extreme.broken.items()
    ]
    outcome: Outcome = "holds"
    if flips:
        outcome = "flips"
    elif not any(extreme.moves for extreme in ends.values()):
        outcome = "no_effect"
    elif any(
        extreme.gaps[claim].sign() > claim.gap(baseline).sign()
        for extreme in ends.values()
        for claim in claims
    ):
        outcome = "too_close"
    at_low, at_high = (
        change_against_best_rival(baseline, claims, ends.get(at)) for at in (each.low, each.high)
    )
    is_multiple = each.scale is FACTOR
    tasks = min(count for extreme in ends.values() for count in extreme.tasks.values())
    span = each.low, each.guess, each.high
    return Effect(each.name, outcome, *span, is_multiple, at_low, at_high, tasks, flips)
