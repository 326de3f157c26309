"""What the runs at one level say: which policy leads, and which others may yet beat it."""

from collections.abc import Callable
from itertools import zip_longest

import numpy as np

from simlab.analysis.intervals import Floats
from simlab.study.search.combining import efficient_rows, families, with_one_swap
from simlab.study.search.evidence import Arm, Evidence
from simlab.study.search.goal import LATENESS, SLOW
from simlab.study.search.simulator import Ints
from simlab.study.search.space import FIRST, Pick

# In standard errors.
SURE = 3.0  # By which a policy must meet the constraints before others are dropped for it.
LIKELY = 1.25  # By which a winner must meet each constraint.

_WORTHWHILE = 0.004  # A smaller saving isn't chased.
_PER_CHANGE = 0.001  # What a changed key must save, so that idle ones are left alone.
_CONTEXTS = 24
_TINY = 1e-12


class Standings:
    """All arms of a stratum have met the same tasks, so differences are paired."""

    def __init__(self, evidence: Evidence, arms: list[Arm], level: int) -> None:
        self._evidence, self._arms = evidence, arms
        self._families = families(evidence, arms)
        self._strata = np.array([stratum for stratum, _ in arms])
        self._samples = [evidence.scores[arm][: evidence.units_at(arm[0], level)] for arm in arms]
        self._shares = np.array([evidence.strata[at].share for at in self._strata])
        self._means = np.array([each.mean(axis=0) for each in self._samples])
        self._means *= self._shares[:, None]
        changes = np.array([len(evidence.space.changes(pick)) for _, pick in arms])
        self._costs = self._means[:, 0] * (1 + _PER_CHANGE * changes)
        self._first = np.array([arms.index(arm) for arm in evidence.arms_of(FIRST)])
        self._limits = evidence.goal.limits(self._means[self._first, 1].sum())

        self._is_paired = np.array([evidence.goal.min_success is None, False, False, False])
        self._variances = self._variances_of(
            lambda own, first: own[..., 1:] - self._is_paired * first[..., 1:], self._first
        )
        # One run that went otherwise, which the sample may just have missed.
        sizes = np.array([len(each) for each in self._samples]) * evidence.simulator.unit_size
        self._unseen = np.square(self._shares / sizes)
        scores = np.column_stack([self._costs, self._means[:, 1:LATENESS]])
        self._rows = [efficient_rows(family, scores) for family in self._families]

    def leader(self, errors: float) -> tuple[Pick, bool]:
        """The cheapest that meets the constraints by so many errors, or else the nearest to it.

        With it, whether its estimates meet them.
        """
        row = self._leading_row(errors)
        return self._pick(row), bool(self._shortfall(row[None], 0.0)[0] == 0)

    def close_call(self, saving: float) -> Pick | None:
        """A policy so much cheaper than the leader, which may meet the constraints or may not."""
        rows = np.array([self._leading_row(-LIKELY), self._leading_row(LIKELY)])
        bold, safe = self._cost_per_success(rows)
        return self._pick(rows[0]) if bold < (1 - saving) * safe else None

    def contenders(self, most_doubt: float) -> list[Pick]:
        """The most promising first, with the strata taking turns to name an arm.

        A policy's doubt is how many errors it is from being both cheaper and within the limits.
        """
        # Against the safe leader alone, cheap policies near a limit would rank behind dearer ones.
        likely, sure, bold = leaders = [self._leading_row(errors) for errors in (LIKELY, SURE, 0.0)]
        queues = [
            queue
            for row in {tuple(row): row for row in leaders}.values()
            for queue in self._queues(self._doubt_of_beating(row), most_doubt)
        ]
        if self._shortfall(sure[None], SURE)[0] > 0:
            # Nothing is sure to meet the constraints, so cost is no reason to drop a candidate.
            least = max(0.0, float(self._doubt_of_limits(sure[None])[0]))
            queues += self._queues(self._doubt_of_limits, least + most_doubt)
        in_turn = (row for turn in zip_longest(*queues) for row in turn if row is not None)
        return list(dict.fromkeys(map(self._pick, (likely, sure, bold, *in_turn))))

    def _doubt_of_beating(self, row: Ints) -> Callable[[Ints], Floats]:
        ratio = float(self._cost_per_success(row[None])[0])
        ratio = ratio if np.isfinite(ratio) else 0.0
        weights = np.array([1.0, ratio, 0.0, 0.0, 0.0])
        variances = self._variances_of(lambda own, other: (own - other) @ weights[:, None], row)
        variances = variances[:, 0] + ratio**2 * self._unseen
        variances[row] = 0.0

        def doubt(rows: Ints) -> Floats:
            successes = 1 - self._means[rows, 1].sum(axis=1)
            excess = self._costs[rows].sum(axis=1) - (1 - _WORTHWHILE) * ratio * successes
            of_cost = excess / (np.sqrt(variances[rows].sum(axis=1)) + _TINY)
            # Orders those whose doubt is about a constraint that they meet alike.
            nudge = np.tanh(of_cost / 4) / 20
            return np.asarray(np.maximum(of_cost, self._doubt_of_limits(rows)) + nudge)

        return doubt

    def is_settled(self, contenders: list[Pick]) -> bool:
        return len(contenders) == 1 and not self._shortfall(self._leading_row(SURE)[None], SURE)[0]

    def _queues(self, doubt: Callable[[Ints], Floats], most: float) -> list[Ints]:
        """For each stratum, the least doubtful policy of each of its arms."""
        blocks = []
        for family, rows in zip(self._families, self._rows, strict=True):
            contexts = rows[np.argsort(doubt(rows), kind="stable")[:_CONTEXTS]]
            blocks.append(with_one_swap(contexts, family))
        rows = np.concatenate(blocks)
        doubts = doubt(rows)
        rows = rows[np.argsort(doubts, kind="stable")[: np.count_nonzero(doubts < most)]]
        return [rows[np.sort(np.unique(arms, return_index=True)[1])] for arms in rows.T]

    def _leading_row(self, errors: float) -> Ints:
        def best_first(rows: Ints) -> Ints:
            return rows[np.lexsort((self._cost_per_success(rows), self._shortfall(rows, errors)))]

        leaders = []
        for family, rows in zip(self._families, self._rows, strict=True):
            # Efficient rows were thinned, and chosen with no regard to their errors.
            leaders.append(best_first(with_one_swap(best_first(rows)[:3], family))[0])
        return np.asarray(best_first(np.array(leaders))[0])

    def _excess(self, rows: Ints) -> Floats:
        return np.asarray(self._means[rows, 1:].sum(axis=1) - self._limits - _TINY)

    def _shortfall(self, rows: Ints, errors: float) -> Floats:
        # Without `unseen`, a sample with no failure in it would settle the matter.
        variances = self._variances + self._unseen[:, None] * (errors >= SURE)
        variances[self._first] *= ~self._is_paired
        margins = errors * np.sqrt(variances[rows].sum(axis=1))
        shortfalls = np.maximum(self._excess(rows) + margins, 0.0)
        shortfalls[:, SLOW - 1] *= 1 + self._means[rows, LATENESS].sum(axis=1)
        return np.asarray(shortfalls.sum(axis=1))

    def _doubt_of_limits(self, rows: Ints) -> Floats:
        variances = (self._variances + self._unseen[:, None])[rows].sum(axis=1)
        return np.asarray((self._excess(rows) / np.sqrt(variances)).max(axis=1))

    def _cost_per_success(self, rows: Ints) -> Floats:
        successes = 1 - self._means[rows, 1].sum(axis=1)
        ratios = self._costs[rows].sum(axis=1) / np.maximum(successes, _TINY)
        return np.asarray(np.where(successes > _TINY, ratios, np.inf))

    def _variances_of(self, figures: Callable[[Floats, Floats], Floats], row: Ints) -> Floats:
        """Each arm's part in the variance of figures that set it against this row's arm."""
        found = np.zeros((0, 0))
        for stratum, other in enumerate(row):
            members = np.flatnonzero(self._strata == stratum)
            values = figures(np.stack([self._samples[at] for at in members]), self._samples[other])
            found = found if found.size else np.zeros((len(self._arms), values.shape[-1]))
            found[members] = values.var(axis=1) / max(1, values.shape[1] - 1)
        return np.asarray(found * np.square(self._shares)[:, None])

    def _pick(self, row: Ints) -> Pick:
        return self._evidence.pick_of(self._arms[at] for at in row.tolist())
