"""One row for each run at the top of its family, with all that it spent."""

import polars as pl

from simlab.logs.families import root_runs
from simlab.report.formats import plural

_SHARED = ("cost_usd", "model_calls", "tool_calls")  # Not time: a parent waits for its children.


def run_totals(rows: pl.DataFrame) -> pl.DataFrame:
    """`group` is the policy, or else the first route. `task` and `class` are numbered."""
    is_root = pl.col("parent").is_null()
    route = pl.concat_str("model", "effort", separator="@", ignore_nulls=True)
    runs = (
        rows.filter(is_root)
        .with_columns(route=route)
        .group_by("run", maintain_order=True)
        .agg(
            pl.col("task", "class", "policy", "trial", "route").first(),
            *_complete_sums("seconds", *_SHARED),
            verified=pl.col("success").last(),
            correct=pl.col("correct").last(),
            retries=pl.col("attempts").sum() - 1,
            changed_route=pl.col("route").first() != pl.col("route").last(),
        )
    )
    runs = _with_children(runs, rows.with_columns(root=root_runs(rows)).filter(~is_root))
    return runs.with_columns(
        pl.col("task", "class").fill_null("").rank("dense").cast(pl.Int64) - 1,
        group=pl.coalesce("policy", "route"),
        # A log that shows no retry may just not record them.
        retries=pl.when(pl.col("retries").max() > 0).then("retries"),
    )


def _complete_sums(*names: str) -> list[pl.Expr]:
    """A part of a run's cost is not its cost."""
    return [pl.when(pl.col(name).null_count() == 0).then(pl.col(name).sum()) for name in names]


def _with_children(runs: pl.DataFrame, children: pl.DataFrame) -> pl.DataFrame:
    if not children.height:
        return runs.with_columns(children=pl.lit(None, pl.Int64))
    logged = [name for name in _SHARED if children[name].count()]  # Otherwise the parents have it.
    spent = children.group_by("root").agg(
        *_complete_sums(*logged), children=pl.col("run").n_unique()
    )
    joined = runs.join(spent, left_on="run", right_on="root", how="left", maintain_order="left")
    has_children = pl.col("children").is_not_null()
    return joined.with_columns(
        *(
            pl.col(name) + pl.when(has_children).then(f"{name}_right").otherwise(0)
            for name in logged
        ),
        pl.col("children").fill_null(0),
    ).drop(f"{name}_right" for name in logged)


def with_truth(runs: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    """Adds what is known of passed runs being right, and says what success then means."""
    verified = pl.col("verified")
    passed = runs.filter(verified)
    audits = passed.group_by("group", maintain_order=True).agg(pl.col("correct").count())
    unaudited = audits.filter(pl.col("correct") == 0)["group"]
    audited = passed["correct"].count()
    if not runs["verified"].count():
        meaning = "The log has no outcomes. Add a success column, or pass `--outcomes FILE`."
    elif not audited:
        meaning = (
            "Success means that a run passed your check. Escapes are not measured: for those, audit"
            " a random sample of passed runs and add a `correct` column."
        )
    elif len(unaudited):
        meaning = (
            f"Success means that a run passed your check, since no passed run of {unaudited[0]} was"
            " audited. Escapes are given where there was an audit."
        )
    elif audited < passed.height:
        meaning = (
            f"Success means passed and right. That rests on an audit of {audited:,} of the"
            f" {plural(passed.height, 'passed run')}, taken to be a random sample."
        )
    else:
        meaning = "Success means passed and right. Every passed run was audited."
    # All groups are held to one standard.
    right = pl.when(verified).then(pl.lit(True) if len(unaudited) else pl.col("correct"))
    at_once = pl.when(verified.is_not_null() & pl.col("retries").is_not_null()).then(
        verified & (pl.col("retries") == 0)
    )
    runs = runs.with_columns(
        right=right,
        wrong=pl.when(verified).then(~pl.col("correct")),
        verified_at_once=at_once,
        right_at_once=pl.when(at_once).then(right),
    )
    return runs, meaning
