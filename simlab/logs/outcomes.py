"""Outcomes from a second table."""

import polars as pl

from simlab.logs.sheets import PLACE, refuse_first
from simlab.logs.table import OUTCOMES, Remarks
from simlab.report.formats import plural
from simlab.scenario.errors import ScenarioError, show

_KEYS = ("task", "policy", "model", "effort", "trial", "attempt")


def with_outcomes(
    rows: pl.DataFrame, graded: pl.DataFrame, source: str, remarks: Remarks
) -> pl.DataFrame:
    """`rows` are in runs already. Without attempt numbers, an outcome is a run's last attempt's."""
    given = [name for name in OUTCOMES if name in graded]
    if "task" not in graded or not given:
        raise ScenarioError(f"{source}: a table of outcomes needs the columns task and success")
    keys = [key for key in _KEYS if key in graded and graded[key].count() and rows[key].count()]
    if "model" in keys and rows["model"].n_unique() == 1 == graded["model"].n_unique():
        keys.remove("model")  # A trace has the provider's name for it, and a grader its own.
    folded = [
        (pl.col(key) if key in ("task", "attempt") else pl.col(key).str.to_lowercase())
        for key in keys
    ]
    graded = graded.select(*PLACE, *folded, *given).unique([*keys, *given], maintain_order=True)
    refuse_first(
        graded.filter(~pl.struct(keys).is_first_distinct()),
        lambda row: (
            f"a second, different outcome for the task {show(row['task'])}; tell them apart with a"
            " model or trial column in both tables"
        ),
    )

    is_last = pl.col("attempt") == pl.col("attempt").max().over("run")
    is_open = pl.col("parent").is_null() & (pl.lit(True) if "attempt" in keys else is_last)
    matches = (
        rows.select(*folded, is_open.alias("is_open"))
        .with_row_index("row")
        .filter("is_open")
        .join(graded.with_row_index("outcome"), on=keys, nulls_equal=True)
    )
    if not matches.height:
        raise ScenarioError(
            f"{source}: no row matches the log by {', '.join(keys)}; its tasks are like"
            f" {show(graded['task'][0])}, and the log's like {show(rows['task'][0])}"
        )
    refuse_first(
        matches.filter(pl.col("outcome").is_duplicated()),
        lambda row: (
            f"the log has several runs of the task {show(row['task'])} that this outcome could be"
            " for; tell them apart with a model, policy or trial column in both tables"
        ),
    )
    remarks.left_out["an outcome that matches no run"] += graded.height - matches.height
    remarks.notes.append(
        f"Joined {plural(matches.height, 'outcome')} by {', '.join(keys)}. They replace any that"
        " the log has."
    )
    return rows.with_columns(
        pl.repeat(None, rows.height, dtype=pl.Boolean, eager=True)
        .scatter(matches["row"], matches[name])
        .fill_null(rows[name])
        .alias(name)
        for name in given
    )
