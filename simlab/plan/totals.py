"""What a whole attempt takes, as a log records it."""

from dataclasses import dataclass


@dataclass
class Total:
    """Lognormal. Part of its spread comes with the task's difficulty, and the rest is its own."""

    means: list[float]  # By task class.
    log_per_difficulty: float
    own_sigma: float
    on_retry: float


@dataclass
class Totals:
    """None leaves an amount to the profile of single calls."""

    cost: Total | None
    seconds: Total | None
    tool_calls: Total | None
    input_tokens: Total | None
    cached_tokens: Total | None
    reasoning_tokens: Total | None
    output_tokens: Total | None
