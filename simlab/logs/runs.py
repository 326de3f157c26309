"""Chain rows into runs, and say which attempt an outcome belongs to."""

import polars as pl

from simlab.logs.sheets import place_of, refuse_first
from simlab.logs.table import Remarks
from simlab.report.formats import plural
from simlab.scenario.errors import show

ROUTE = ["model", "effort"]
_OCCASION = ["policy", "task", "trial", "parent", "role"]
_STRAY_SHARE = 0.05  # Of retried runs. More than this are a misread column, not a few bad rows.

_attempt, _success = pl.col("attempt"), pl.col("success")
_is_retry = _attempt > 1
is_followed = (pl.col("run") == pl.col("run").shift(-1)).fill_null(False)
"""By another attempt, in rows that are sorted by run and attempt."""


def chained(rows: pl.DataFrame, may_infer: bool, remarks: Remarks) -> pl.DataFrame:
    """Numbers `run` and `attempt`, and sorts by them. `parent` is still a name."""
    rows = rows.with_row_index("row").with_columns(occasion=_group(_OCCASION))
    numbered, unnumbered = rows.filter(_attempt.is_not_null()), rows.filter(_attempt.is_null())
    parts = [_by_number(numbered, remarks), _by_order(unnumbered, may_infer, remarks)]
    return pl.concat(parts).drop("row", "occasion").sort("run", "attempt")


def _group(keys: list[str]) -> pl.Expr:
    """A group is known by its first row."""
    return pl.col("row").min().over(keys).cast(pl.Int64)


def _by_number(rows: pl.DataFrame, remarks: Remarks) -> pl.DataFrame:
    routes_at_start = pl.struct(ROUTE).filter(_attempt == 1).n_unique().over("occasion")
    chain = pl.when(routes_at_start > 1).then(_group(["occasion", *ROUTE])).otherwise("occasion")
    rows = rows.with_columns(chain=chain)
    _refuse_twins(rows, ["chain", "attempt"])
    # With no trial to tell them apart, each further first attempt starts a further run.
    starts = _attempt == 1
    repeat = pl.when(starts.sum().over("chain") > 1).then(starts.cum_sum().over("chain"))
    rows = rows.with_columns(repeat=repeat).with_columns(run=_group(["chain", "repeat"]))
    rows = rows.drop("chain", "repeat").sort("run", "attempt")

    is_misplaced = _attempt != pl.col("run").cum_count().over("run")
    broken = rows.filter(is_misplaced)
    retried, gapped = rows.filter(_is_retry)["run"].n_unique(), broken["run"].n_unique()
    if gapped == retried or gapped > max(1, _STRAY_SHARE * retried):
        refuse_first(
            broken,
            lambda row: (
                f"the attempts of the task {show(row['task'])} don't run 1, 2, 3. If the column"
                " counts a run's attempts, pass `--column attempts=NAME`; if runs are mixed up, add"
                " a policy or trial column"
            ),
        )
    is_broken = pl.col("run").is_in(broken["run"].implode())
    return remarks.without(rows, is_broken, "in a run that lacks an attempt")


def _by_order(rows: pl.DataFrame, may_infer: bool, remarks: Remarks) -> pl.DataFrame:
    rows = rows.with_columns(attempt=pl.lit(1, pl.Int64), run=pl.col("row").cast(pl.Int64))
    is_root = pl.col("parent").is_null()
    roots = rows.filter(is_root)
    _refuse_twins(roots, ["occasion", *ROUTE])
    is_folded = (roots["attempts"] > 1).any()
    for keys in (["occasion"], ["occasion", *ROUTE]):
        if may_infer and not is_folded and _look_like_retries(roots, keys):
            remarks.notes.append(
                "A task's rows stop at its first success, so they are taken as the attempts of one"
                " run, in the order written. If they are separate runs, pass `--column attempt=`."
            )
            number = pl.col("row").cum_count().over(keys).cast(pl.Int64)
            return rows.with_columns(
                attempt=pl.when(is_root).then(number).otherwise("attempt"),
                run=pl.when(is_root).then(_group(keys)).otherwise("run"),
            )
    if repeats := roots.height - roots.select("occasion", *ROUTE).n_unique():
        remarks.notes.append(
            f"Rows that repeat a task and model are taken as independent trials ({repeats:,} of"
            " them). If they are retries, add an attempt column."
        )
    return rows


def _look_like_retries(rows: pl.DataFrame, keys: list[str]) -> bool:
    """Some task stopped at once on a success, and only failures were ever followed."""
    followed, first = ~pl.struct(keys).is_last_distinct(), pl.struct(keys).is_first_distinct()
    marks = rows.select("success", followed=followed, first=first)
    earlier = marks.filter("followed")["success"]
    stopped = marks.filter("first")["success"].any()
    return bool(stopped and earlier.count() and not earlier.any())


def _refuse_twins(rows: pl.DataFrame, keys: list[str]) -> None:
    trials = rows.filter(pl.col("trial").is_not_null() & pl.col("parent").is_null())
    twins = trials.filter(~pl.struct(keys).is_first_distinct())
    if twins.height:
        first = trials.join(twins.head(1), on=keys, how="semi", nulls_equal=True).sort("row")
        refuse_first(
            twins,
            lambda row: (
                f"a second row for the task {show(row['task'])}, model {show(row['model'])} and"
                f" trial {show(row['trial'])}, first at {place_of(first.row(0, named=True))};"
                " remove one, tell them apart with an attempt or policy column, or pass"
                " `--column trial=` to take them as separate trials"
            ),
        )


def with_final_outcomes(rows: pl.DataFrame, remarks: Remarks) -> pl.DataFrame:
    """An attempt that was retried did not pass, though the run's outcome may be stamped on it."""
    early = rows.filter(is_followed & _success)
    if not early.height:
        return rows
    runs = rows.group_by("run").agg(size=pl.len(), outcomes=_success.drop_nulls().n_unique())
    retried = runs.filter(pl.col("size") > 1)
    is_stamped = retried["outcomes"].max() == 1 and runs["size"].n_unique() > 1
    count = early["run"].n_unique()
    if not is_stamped and count > _STRAY_SHARE * retried.height:
        refuse_first(
            early,
            lambda row: (
                f"attempt {row['attempt']} of the task {show(row['task'])} passed, yet another"
                " follows. If these are independent repeats, pass `--column trial=NAME`; if they"
                " belong to different runs, add a policy or trial column"
            ),
        )
    remarks.notes.append(
        "A run's outcome stands on all its attempts. It is taken as the last one's; the earlier"
        " ones failed the check."
        if is_stamped
        else f"In {plural(count, 'run')}, an attempt passed and was retried; the last one counts."
    )
    return rows.with_columns(
        success=pl.when(is_followed).then(False).otherwise(_success),
        correct=pl.when(~(is_followed & _success.fill_null(False))).then("correct"),
    )
