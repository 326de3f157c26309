"""Put arms together into whole policies, without trying every combination.

A policy is a row with one arm for each stratum, and its scores are the sums of its arms'.
"""

from collections import defaultdict

import numpy as np

from simlab.analysis.intervals import Floats
from simlab.study.search.evidence import Arm, Evidence
from simlab.study.search.simulator import Ints
from simlab.study.search.space import Pick

Family = list[Ints]
"""For each stratum, the positions of the arms that may serve it."""

_FINE_STEPS = 400
_COARSE_STEPS = 6


def families(evidence: Evidence, arms: list[Arm]) -> list[Family]:
    found: dict[Pick, list[list[int]]] = defaultdict(lambda: [[] for _ in evidence.strata])
    for position, arm in enumerate(arms):
        found[evidence.family_of(arm)][arm[0]].append(position)
    return [[np.array(each) for each in family] for family in found.values() if all(family)]


def efficient_rows(family: Family, scores: Floats) -> Ints:
    """A part that another beats on every score can't be in such a policy, so it goes early."""
    rows, totals = np.zeros((1, 0), np.int64), np.zeros((1, scores.shape[1]))
    for members in family:
        arms = members[_unbeaten(scores[members])]
        sums = (totals[:, None] + scores[arms]).reshape(-1, scores.shape[1])
        kept = _unbeaten(sums)
        rows = np.column_stack([rows[kept // len(arms)], arms[kept % len(arms)]])
        totals = sums[kept]
    return rows


def with_one_swap(rows: Ints, family: Family) -> Ints:
    """Each row with each arm of the family in turn in its place."""
    blocks = []
    for stratum, members in enumerate(family):
        block = np.repeat(rows if len(family) > 1 else rows[:1], len(members), axis=0)
        block[:, stratum] = np.resize(members, len(block))
        blocks.append(block)
    return np.concatenate(blocks)


def _unbeaten(scores: Floats) -> Ints:
    """Lower is better. The second score is told apart finely, and later ones coarsely."""
    spread = (scores - scores.min(axis=0)) / (np.ptp(scores, axis=0) * (1 + 1e-9) + 1e-300)
    coarse = np.floor(spread[:, 2:] * _COARSE_STEPS)
    cells = coarse @ _COARSE_STEPS ** np.arange(coarse.shape[1])
    order = np.lexsort((scores[:, 0], cells))
    # Each cell lies wholly below the one before it, so one running minimum serves them all.
    steps = (np.ceil(spread[:, 1] * _FINE_STEPS) - cells * (_FINE_STEPS + 1))[order]
    least_so_far = np.concatenate([[np.inf], np.minimum.accumulate(steps)[:-1]])
    return np.asarray(order[steps < least_so_far])
