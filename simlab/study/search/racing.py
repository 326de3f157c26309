"""Successive halving: double the runs of the candidates that still have a chance."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from simlab.study.search.evidence import Arm, Evidence
from simlab.study.search.space import FIRST, Pick
from simlab.study.search.standings import LIKELY, Standings

_FIRST_RUNS = 32  # Of an arm, on average.
_FINALISTS = 10  # A race ends at the level where its whole budget would pay for so many policies.
_FOR_TRYING_ALL = 0.22
_FOR_EXPLORING = 0.45
_PASSES = 6
_PARENTS = 12
# Savings that a candidate which is too near a limit to call might bring.
_WORTH_OVERTIME = 0.01
_WORTH_A_MENTION = 0.05


@dataclass(frozen=True)
class Finish:
    winner: Pick
    seems_feasible: bool
    close_call: Pick | None
    ranking: list[Pick]
    """Those that lasted longest come first."""


def search(evidence: Evidence, budget: int, overtime: int) -> Finish:
    """Every arm gets a start if the budget allows. Otherwise short races explore from the first.

    The `overtime` runs are spent only while the last few are too close to tell apart.
    """
    simulator = evidence.simulator
    end, start_runs = simulator.runs + budget, _start_runs(evidence)
    if evidence.arm_count() * start_runs <= _FOR_TRYING_ALL * budget:
        return _race(evidence, evidence.every_arm(), budget, overtime)
    centre = (0,) * len(evidence.space.dimensions)
    parents, pass_budget = [centre], int(budget * _FOR_EXPLORING / _PASSES)
    for _ in range(_PASSES):
        new = _untried(evidence, _offspring(evidence, centre, parents), pass_budget // 2)
        if not new:
            break
        centre = parents[0]
        old = [arm for pick in parents for arm in evidence.arms_of(pick)]
        ranking = _race(evidence, [*old, *new], pass_budget).ranking
        parents = [pick for pick in ranking if pick != FIRST][:_PARENTS] or parents
    return _race(evidence, sorted(evidence.scores), end - simulator.runs, overtime)


def _first_level(evidence: Evidence) -> int:
    return max(1, _FIRST_RUNS * len(evidence.strata) // evidence.simulator.unit_size)


def _start_runs(evidence: Evidence) -> float:
    units = [evidence.units_at(at, _first_level(evidence)) for at in range(len(evidence.strata))]
    return sum(units) / len(units) * evidence.simulator.unit_size


def _race(evidence: Evidence, entrants: Iterable[Arm], budget: int, overtime: int = 0) -> Finish:
    simulator, first = evidence.simulator, evidence.arms_of(FIRST)
    end, level = simulator.runs + budget, _first_level(evidence)
    rounds_left = max(1, budget // (_FINALISTS * level * simulator.unit_size)).bit_length() - 1
    arms = list(dict.fromkeys([*first, *entrants]))
    ranking: list[Pick] = []
    while True:
        evidence.gather(arms, level)
        standings = Standings(evidence, arms, level)
        contenders = standings.contenders(_hopeless_doubt(0.5 ** max(1, rounds_left)))
        ranking = list(dict.fromkeys([*contenders, *ranking]))
        level, left = 2 * level, end - simulator.runs
        allowance = left / rounds_left if rounds_left > 0 else (left + overtime) / 2
        arms = sorted(_affordable(evidence, [FIRST, *contenders], level, allowance, at_least=4))
        runs = sum(evidence.runs_lacking(arm, level) for arm in arms)
        is_over = rounds_left <= 0 and not (
            0 < runs <= min(overtime, left + overtime) and standings.close_call(_WORTH_OVERTIME)
        )
        if is_over or standings.is_settled(contenders):
            return Finish(
                *standings.leader(LIKELY), standings.close_call(_WORTH_A_MENTION), ranking
            )
        rounds_left -= 1


def _hopeless_doubt(share_seen: float) -> float:
    """Beyond it, with this share of its runs made, a candidate has under 1 chance in 160."""
    return 2.5 * math.sqrt(1 - share_seen) - LIKELY * math.sqrt(share_seen)


def _affordable(
    evidence: Evidence, picks: Iterable[Pick], level: int, runs: float, at_least: int
) -> list[Arm]:
    """The arms of as many whole policies as the runs pay for."""
    arms: dict[Arm, None] = {}
    for count, pick in enumerate(picks):
        new = [arm for arm in evidence.arms_of(pick) if arm not in arms]
        runs -= sum(evidence.runs_lacking(arm, level) for arm in new)
        if runs < 0 and count >= at_least:
            break
        arms |= dict.fromkeys(new)
    return list(arms)


def _untried(evidence: Evidence, picks: Iterable[Pick], runs: int) -> list[Arm]:
    tried = evidence.scores
    fresh = (pick for pick in picks if any(arm not in tried for arm in evidence.arms_of(pick)))
    return _affordable(evidence, fresh, _first_level(evidence), runs, at_least=_PARENTS)


def _offspring(evidence: Evidence, centre: Pick, parents: list[Pick]) -> Iterator[Pick]:
    """Keys are nearly separable, so changes that each helped are likely to help together."""
    stacked = parents[0]
    for parent in parents:
        each_key = zip(centre, stacked, parent, strict=True)
        stacked = tuple(theirs if ours == old else ours for old, ours, theirs in each_key)
        yield stacked
    widths = [len(dimension.choices) for dimension in evidence.space.dimensions]
    # A key at a time: any choice of the best parent's, and ever fewer of each later one's.
    moves = [
        ((choice + 1) * (rank + 1) ** 2, rank, key, choice)
        for rank in range(len(parents))
        for key, width in enumerate(widths)
        for choice in range(width)
    ]
    for _, rank, key, choice in sorted(moves):
        yield (*parents[rank][:key], choice, *parents[rank][key + 1 :])
