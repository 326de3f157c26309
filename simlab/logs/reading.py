"""From files or rows in memory to one log."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from simlab.logs.log import COLUMNS, Log

File = str | os.PathLike[str]
Sources = File | Sequence[File] | pl.DataFrame | Sequence[Mapping[str, Any]]


def read_logs(
    sources: Sources, columns: Mapping[str, str] | None = None, outcomes: File | None = None
) -> Log:
    given: Any = [sources] if isinstance(sources, str | os.PathLike) else sources
    if isinstance(given, pl.DataFrame) or isinstance(given[0], Mapping):
        rows, names = pl.DataFrame(given), ["table"]
    else:
        rows = pl.concat([pl.read_csv(path, infer_schema_length=None) for path in given])
        names = [Path(path).name for path in given]
    usual = {"resolved": "success", "reward": "success", "task_solved": "success"}
    usual |= {"repeat": "trial", "cost": "cost_usd"}
    rows = rows.rename(usual | {b: a for a, b in (columns or {}).items()}, strict=False)
    fill = {"model": "agent", "attempt": 1, "attempts": 1}
    rows = rows.select(
        (pl.col(name) if name in rows else pl.lit(fill.get(name))).cast(kind).alias(name)
        for name, kind in COLUMNS.items()
    )
    starts = pl.col("attempt") == 1
    rows = rows.with_columns(
        run=starts.cum_sum().cast(pl.Int64) - 1,
        success=pl.col("success") & starts.shift(-1, fill_value=True),
        cost_usd=pl.col("cost_usd").replace(0, None),
    )
    return Log(rows, names)
