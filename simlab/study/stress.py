"""Move each input to the ends of its range, and find where a claim gives way."""

import math
from dataclasses import dataclass, field

from simlab.scenario.scenario import Scenario
from simlab.study.cells import Runner, Variant
from simlab.study.crossings import Crossing
from simlab.study.decision import Claim
from simlab.study.gaps import Cell, Gap
from simlab.study.inputs import Input
from simlab.study.sizes import in_whole_lists

_FEWEST_TASKS = 300
_ROUNDS = 2


@dataclass
class Extreme:
    """One input at one end of its range."""

    input: Input
    at: float
    gaps: dict[Claim, Gap] = field(default_factory=dict)
    tasks: dict[Claim, int] = field(default_factory=dict)
    """How many it took to judge each claim."""
    moves: dict[Claim, float] = field(default_factory=dict)
    """Of the gaps that it touches, from where they are on the same tasks with nothing changed."""
    broken: dict[Claim, Crossing | None] = field(default_factory=dict)
    """The first to break on cost, and on success. None where it was never clear that it held."""

    def is_settled(self, claim: Claim, looks: int) -> bool:
        gap = self.gaps[claim]
        return claim not in self.moves or gap.sign() < 0 or gap.sign(looks) > 0


class StressTest:
    def __init__(
        self, scenario: Scenario, baseline: Cell, claims: list[Claim], runner: Runner
    ) -> None:
        self._scenario, self._claims, self._runner = scenario, claims, runner
        self._baselines = self._trusted_baselines(baseline)
        self._gaps = {claim: claim.gap(baseline) for claim in claims}

    def run(self, inputs: list[Input]) -> list[Extreme]:
        extremes = [Extreme(each, at) for each in inputs for at in each.ends]
        looks = len(extremes) * len(self._claims)
        unsettled = [(extreme, self._claims) for extreme in extremes]
        for tasks, baseline in self._baselines.items():
            cells = self._runner.cells(
                [self._variant(each.input, each.at, tasks, claims) for each, claims in unsettled]
            )
            for (extreme, claims), cell in zip(unsettled, cells, strict=True):
                for claim in claims:
                    self._record(extreme, claim, claim.gap(cell), claim.gap(baseline), tasks)
            unsettled = [
                (extreme, unclear)
                for extreme, claims in unsettled
                if (unclear := [c for c in claims if not extreme.is_settled(c, looks)])
            ]
        for extreme in extremes:
            self._note_what_broke(extreme, looks)
        self._locate(extremes)
        return extremes

    def _trusted_baselines(self, full: Cell) -> dict[int, Cell]:
        """By number of tasks. Most inputs are settled on a few, if those few are typical."""
        scenario = self._scenario
        wanted = (max(scenario.tasks // share, _FEWEST_TASKS) for share in (16, 4))
        sizes = sorted({in_whole_lists(scenario, size) for size in wanted})
        # A shorter replication is another system, not a noisier sample of the same one.
        sizes = [
            size for size in sizes if 2 * size <= scenario.tasks and not scenario.shares_capacity
        ]
        cells = self._runner.cells([Variant(scenario, {"workload.tasks": size}) for size in sizes])
        return {
            size: cell
            for size, cell in zip(sizes, cells, strict=True)
            if all(
                _is_typical(c.gap(cell), c.gap(full), size / scenario.tasks) for c in self._claims
            )
        } | {scenario.tasks: full}

    def _record(self, extreme: Extreme, claim: Claim, gap: Gap, before: Gap, tasks: int) -> None:
        extreme.tasks[claim] = tasks
        if gap == before:  # As a price leaves success alone: the full baseline still stands.
            extreme.gaps[claim] = self._gaps[claim]
            extreme.moves.pop(claim, None)
        else:
            extreme.gaps[claim] = gap
            extreme.moves[claim] = 0.0 if gap.value == before.value else gap.value - before.value

    def _variant(self, each: Input, at: float, tasks: int, claims: list[Claim]) -> Variant:
        named = {name for claim in claims for name in (claim.policy, claim.rival)}
        policies = [name for name in self._scenario.policies if name in named]
        return Variant(self._scenario, {**each.settings(at), "workload.tasks": tasks}, policies)

    def _note_what_broke(self, extreme: Extreme, looks: int) -> None:
        def way_there(claim: Claim) -> float:
            start, end = self._gaps[claim].value, extreme.gaps[claim].value
            return start / (start - end) if math.isfinite(start) and start < 0 else 0.0

        broken = [claim for claim, gap in extreme.gaps.items() if gap.sign(looks) > 0]
        for is_on_cost in (True, False):
            alike = [claim for claim in broken if (claim.kind == "is_cheaper") == is_on_cost]
            for claim in sorted(alike, key=way_there)[:1]:
                guess, start = extreme.input.guess, self._gaps[claim]
                gaps = {guess: start, extreme.at: extreme.gaps[claim]}
                crossing = Crossing(gaps, guess, extreme.at, extreme.input.scale)
                extreme.broken[claim] = crossing if start.sign() < 0 else None

    def _locate(self, extremes: list[Extreme]) -> None:
        least = [*self._baselines][-2:][0]
        for finished_rounds in range(_ROUNDS):
            wanted = [
                (extreme, claim, crossing, at)
                for extreme in extremes
                for claim, crossing in extreme.broken.items()
                if crossing is not None
                for at in crossing.worth_trying(finished_rounds)
            ]
            cells = self._runner.cells(
                [
                    self._variant(extreme.input, at, max(extreme.tasks[claim], least), [claim])
                    for extreme, claim, _, at in wanted
                ]
            )
            for (_, claim, crossing, at), cell in zip(wanted, cells, strict=True):
                crossing.gaps[at] = claim.gap(cell)


def _is_typical(few: Gap, all_tasks: Gap, share: float) -> bool:
    """A few tasks that missed a rare, costly run give an interval that is off, or too narrow."""
    width, expected = few.high - few.low, (all_tasks.high - all_tasks.low) / math.sqrt(share)
    return few == all_tasks or (abs(few.value - all_tasks.value) <= width and width > expected / 2)
