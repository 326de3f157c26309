"""What a study adds to a report, apart from how it is drawn."""

from dataclasses import dataclass

from simlab.analysis.intervals import Estimate


@dataclass(frozen=True)
class Curves:
    """One metric against one swept setting, a line for each policy."""

    title: str
    setting: str
    metric: str
    """`cost_per_success` or `success_rate`."""
    labels: list[str]
    """The setting's values, as typed."""
    positions: list[float] | None
    """The same as numbers, if they all are."""
    lines: dict[str, list[Estimate]]
    break_evens: list[float]


@dataclass(frozen=True)
class Swing:
    """The winner's change in cost per success against its best rival: -0.1 is 10% cheaper."""

    setting: str
    low_label: str
    high_label: str
    at_low: float
    at_high: float
    flips: bool


@dataclass(frozen=True)
class Tornado:
    title: str
    baseline: float
    swings: list[Swing]


@dataclass(frozen=True)
class Candidate:
    label: str
    cost_per_success: float
    success_rate: float
    latency_p95: float
    is_on_frontier: bool
    is_winner: bool


@dataclass(frozen=True)
class Frontier:
    title: str
    first: str
    """The policy whose changes the labels name."""
    candidates: list[Candidate]


@dataclass(frozen=True)
class Findings:
    """It leads the report, before the verdict of the scenario as written."""

    title: str
    sentences: list[str]
    """The conclusion first."""
    figures: list[Curves | Tornado | Frontier]
    snippet: str | None = None
    """YAML to paste."""
