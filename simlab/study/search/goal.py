"""The constraints that a winner must meet."""

import math
from dataclasses import dataclass

import numpy as np

from simlab.analysis.intervals import Floats
from simlab.scenario import units
from simlab.study.arguments import read
from simlab.study.search.simulator import COST, ESCAPED, SECONDS, SUCCESS

SLOW, LATENESS = 3, 4  # Among the scores.
_BEYOND_P95 = 0.05


@dataclass(frozen=True)
class Goal:
    min_success: float | None
    """None asks for no less than the first policy's."""
    max_escapes: float | None
    max_p95: float | None

    @staticmethod
    def of(min_success: object, max_escapes: object, max_p95: object) -> Goal:
        return Goal(
            read("min-success", min_success, units.probability),
            read("max-escapes", max_escapes, units.probability),
            read("max-p95", max_p95, units.duration),
        )

    def scores(self, runs: Floats) -> Floats:
        """By unit: cost, the shares of runs that failed, escaped and were too slow, and lateness.

        A limit on p95 is a limit on the slow share, which adds up over classes as p95 doesn't.
        Lateness tells which policy is nearest where all runs of all are too slow.
        """
        escaped = runs[..., ESCAPED] * (self.max_escapes is not None)
        limit = math.inf if self.max_p95 is None else self.max_p95
        slow = runs[..., SECONDS] > limit
        lateness = np.log(np.maximum(runs[..., SECONDS] / max(limit, 1e-3), 1.0))
        by_run = np.stack(
            [runs[..., COST], 1 - runs[..., SUCCESS], escaped, slow, lateness], axis=-1
        )
        return np.asarray(by_run.mean(axis=1))

    def limits(self, first_failure_rate: float) -> Floats:
        """On the scores after cost."""
        failures = first_failure_rate if self.min_success is None else 1 - self.min_success
        return np.array(
            [
                math.inf if self.min_success == 0 else failures,
                math.inf if self.max_escapes is None else self.max_escapes,
                math.inf if self.max_p95 is None else _BEYOND_P95,
                math.inf,
            ]
        )
