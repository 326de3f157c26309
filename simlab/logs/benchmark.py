"""What is measured of real runs."""

from dataclasses import asdict, dataclass
from typing import Any

from simlab.analysis.compare import Comparison, winner_of
from simlab.analysis.intervals import Estimate
from simlab.logs.pairs import Pair


@dataclass(frozen=True)
class LoggedPolicy:
    """Index it by a metric's name: `policy["cost_per_success"].value`."""

    runs: int
    tasks: int
    model_calls: int | None
    metrics: dict[str, Estimate]

    def __getitem__(self, metric: str) -> Estimate:
        return self.metrics[metric]

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        metrics: dict[str, Any] = fields.pop("metrics")
        return fields | metrics


@dataclass(frozen=True, repr=False)
class Benchmark:
    sources: list[str]
    tasks: int
    policies: dict[str, LoggedPolicy]
    """The cheapest per success first."""
    pairs: list[Pair]
    margin: float
    left_out: dict[str, int]
    assumptions: list[str]
    notes: list[str]
    """On how the log was read."""

    @property
    def comparisons(self) -> list[Comparison]:
        return [pair.comparison for pair in self.pairs]

    @property
    def winner(self) -> str | None:
        return winner_of(self.policies, self.comparisons)
