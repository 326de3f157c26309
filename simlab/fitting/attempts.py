"""A log as arrays, with one entry for each attempt."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from simlab.analysis.intervals import Floats
from simlab.logs.log import Log
from simlab.report.formats import printable
from simlab.scenario.errors import ScenarioError
from simlab.scenario.schema.values import ANY_CLASS

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

MAX_ROUTES = 200
MAX_CLASSES = 40
MAX_ATTEMPTS = 20_000_000
TOKENS = ("input_tokens", "cached_tokens", "reasoning_tokens", "output_tokens")
TOTALS = ("cost", "seconds", "tool_calls", *TOKENS)

_AMOUNTS = ("cost_usd", "seconds", "model_calls", "tool_calls", *TOKENS)
# As keys of a mapping, these words mean something else in a scenario.
_RESERVED = (ANY_CLASS, "between", "samples", "exponential")


@dataclass(frozen=True)
class LoggedRoute:
    model: str
    effort: str | None

    def __str__(self) -> str:
        return self.model if self.effort is None else f"{self.model}@{self.effort}"


class Attempts:
    """A cell is one route on one class. Unknown outcomes and amounts are NaN."""

    def __init__(self, rows: pl.DataFrame) -> None:
        """`rows` are as `one_row_an_attempt` gives them."""
        self.rows = rows
        self.route, routes = _coded(rows, "model", "effort")
        self.routes = [LoggedRoute(*route) for route in routes.rows()]
        self.models = routes["model"].unique(maintain_order=True).to_list()
        self.model_of_route = np.array([self.models.index(each.model) for each in self.routes])
        self.task_class, classes = _coded(rows, "is_child", "class")
        self.classes: list[str] = classes["class"].to_list()
        self.is_role: Mask = classes["is_child"].to_numpy()
        self.task, tasks = _coded(rows, "class", "task")
        self.task_count = tasks.height
        self.class_of_task = np.zeros(tasks.height, np.intp)
        self.class_of_task[self.task] = self.task_class
        self.cell = self.route * len(self.classes) + self.task_class
        self.cell_count = len(self.routes) * len(self.classes)
        self.number: Indices = rows["attempt"].to_numpy()
        self.is_first: Mask = self.number == 1
        self.is_child: Mask = rows["is_child"].to_numpy()
        self.is_copy: Mask = rows["is_copy"].to_numpy()  # It would pass for a second trial.
        self.passed, self.correct = _floats(rows["success"]), _floats(rows["correct"])
        self.totals = {name: _floats(rows[name]) for name in TOTALS if rows[name].sum()}

    def cells_of(self, route: int) -> slice:
        return slice(route * len(self.classes), (route + 1) * len(self.classes))

    def rows_by_route(self, among: Mask) -> list[Indices]:
        rows = np.flatnonzero(among)
        rows = rows[np.argsort(self.route[rows], kind="stable")]
        return np.split(rows, np.searchsorted(self.route[rows], np.arange(1, len(self.routes))))


def one_row_an_attempt(log: Log) -> pl.DataFrame:
    """With amounts as a profile's `attempt` means them."""
    rows = log.rows
    if rows.select(pl.struct("model", "effort").n_unique()).item() > MAX_ROUTES:
        raise ScenarioError(
            f"more than the limit of {MAX_ROUTES} models and efforts; is `model` the right column?"
        )
    if rows["attempts"].sum() > MAX_ATTEMPTS:
        raise ScenarioError(f"more than the limit of {MAX_ATTEMPTS:,} attempts")
    rows = _named(rows.with_columns(is_child=pl.col("parent").is_not_null()))
    rows = _unfolded(_children_whole(rows))
    waits = rows.drop_nulls("parent").group_by("parent").agg(wait=pl.col("seconds").max())
    rows = rows.join(waits, left_on="run", right_on="parent", how="left", maintain_order="left")
    delegates = pl.col("run").is_in(waits["parent"].implode()) & (pl.col("attempt") == 1)
    waited = pl.when(delegates).then("wait").fill_null(0)
    asking = (pl.col("model_calls") - 1 - delegates).clip(0)
    luck = pl.struct("task", "trial", "attempt", "model", "effort")
    return rows.with_columns(
        is_copy=~luck.is_first_distinct() if log.shares_luck else False,
        cost="cost_usd",
        seconds=(pl.col("seconds") - waited).clip(0),
        tool_calls=pl.coalesce(asking, "tool_calls"),
        output_tokens=(pl.col("output_tokens") - pl.col("reasoning_tokens").fill_null(0)).clip(0),
    )


def _named(rows: pl.DataFrame) -> pl.DataFrame:
    """Roles become classes, and every name one that a scenario can hold."""
    roots = rows.filter(~pl.col("is_child"))
    unnamed = "unclassified" if roots["class"].count() else "task"
    taken = roots["class"].fill_null(unnamed).str.to_lowercase().unique().implode()
    role = pl.col("role").fill_null("child")
    role = pl.when(role.str.to_lowercase().is_in(taken)).then(role + " (child)").otherwise(role)
    rows = rows.with_columns(
        pl.when("is_child").then(role).otherwise(pl.col("class").fill_null(unnamed)).alias("class")
    )
    if rows["class"].n_unique() > MAX_CLASSES:
        sizes = rows["class"].value_counts().sort("count", "class", descending=True)
        is_kept = pl.col("class").is_in(sizes["class"].head(MAX_CLASSES - 2).implode())
        rest = pl.when("is_child").then(pl.lit("other roles")).otherwise(pl.lit("other classes"))
        rows = rows.with_columns(pl.when(is_kept).then("class").otherwise(rest).alias("class"))
    has_efforts = pl.col("effort").count().over("model") > 0
    rows = rows.with_columns(
        effort=pl.when(has_efforts).then(pl.col("effort").fill_null("unstated"))
    )
    return rows.with_columns(
        pl.col(column).replace({name: _usable(name) for name in rows[column].drop_nulls().unique()})
        for column in ("class", "model", "effort")
        if rows[column].count()
    )


def _usable(name: str) -> str:
    return f"{name}_" if name in _RESERVED else printable(name)


def _children_whole(rows: pl.DataFrame) -> pl.DataFrame:
    """A child gets one attempt by default, so its logged ones count as one."""
    if not rows["is_child"].any():
        return rows
    sums = [pl.when(pl.col(name).count() > 0).then(pl.col(name).sum()) for name in _AMOUNTS]
    children = rows.filter("is_child").group_by("run", maintain_order=True)
    whole = children.agg(*sums, pl.exclude(_AMOUNTS).last()).with_columns(
        attempt=1, attempts=1, success=pl.coalesce("correct", "success"), correct=None
    )
    return pl.concat([rows.filter(~pl.col("is_child")), whole], how="diagonal_relaxed")


def _unfolded(rows: pl.DataFrame) -> pl.DataFrame:
    """A row that sums up several attempts gives each the same amounts."""
    if not (rows["attempts"] > 1).any():
        return rows
    is_last = pl.col("part") == pl.col("attempts") - 1
    return (
        rows.with_columns(part=pl.int_ranges("attempts"))
        .explode("part")
        .with_columns(
            pl.col(_AMOUNTS) / pl.col("attempts"),
            success=pl.when(is_last).then("success").otherwise(False),
            correct=pl.when(is_last).then("correct"),
            attempt=pl.int_range(1, pl.len() + 1).over("run"),
        )
        .drop("part")
    )


def _coded(rows: pl.DataFrame, *keys: str) -> tuple[Indices, pl.DataFrame]:
    """Numbered by name, so that the order of a log's rows changes nothing."""
    names = rows.select(keys).unique().sort(keys)
    found = rows.select(keys).join(
        names.with_row_index("code"), on=keys, how="left", nulls_equal=True, maintain_order="left"
    )
    return found["code"].to_numpy().astype(np.intp), names


def _floats(column: pl.Series) -> Floats:
    values: NDArray[Any] = column.cast(pl.Float64).to_numpy()
    return values
