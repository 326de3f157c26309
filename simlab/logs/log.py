"""The one shape that every kind of log is read into."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from simlab.report.formats import plural

# One row an attempt. Only `task`, `model`, `run`, `attempt` and `attempts` are never null.
COLUMNS: dict[str, type[pl.DataType]] = {
    "task": pl.String,  # A child's own task, if it has a `parent`.
    "model": pl.String,
    "effort": pl.String,
    "class": pl.String,
    "policy": pl.String,
    "trial": pl.String,
    "run": pl.Int64,  # Shared by the attempts of one run, and by no other row.
    "attempt": pl.Int64,  # From 1 within its run, with no gaps.
    "attempts": pl.Int64,  # How many the row sums up; all but the last of them failed.
    "parent": pl.Int64,  # The `run` that spawned this one. Its amounts leave this one's out.
    "role": pl.String,
    "success": pl.Boolean,  # It passed the team's check.
    "correct": pl.Boolean,  # It was truly right, where somebody audited it.
    "cost_usd": pl.Float64,
    "model_calls": pl.Float64,
    "tool_calls": pl.Float64,
    "seconds": pl.Float64,
    "input_tokens": pl.Float64,  # Cached ones included.
    "cached_tokens": pl.Float64,
    "output_tokens": pl.Float64,  # Reasoning included.
    "reasoning_tokens": pl.Float64,
}


@dataclass
class Log:
    rows: pl.DataFrame
    """Has `COLUMNS`, sorted by `run` and `attempt`."""
    sources: list[str]
    """File names, without their folders."""
    left_out: Counter[str] = field(default_factory=Counter)
    """Rows, by the reason."""
    notes: list[str] = field(default_factory=list)
    """Sentences on how it was read, such as which column was taken for what."""
    shares_luck: bool = False
    """In simulated runs, policies that make the same attempt on the same route get the same one."""


def how_it_was_read(left_out: Mapping[str, int], notes: list[str]) -> list[str]:
    return [f"Left out {plural(count, 'row')}: {why}." for why, count in left_out.items()] + notes


def shaped(rows: pl.DataFrame) -> pl.DataFrame:
    """With exactly `COLUMNS`, null where absent, in a log's order."""
    absent = [pl.lit(None).alias(name) for name in COLUMNS if name not in rows]
    typed = (pl.col(name).cast(kind) for name, kind in COLUMNS.items())
    return rows.with_columns(absent).select(typed).sort("run", "attempt")
