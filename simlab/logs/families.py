"""Tie sub-agents' runs to the runs that spawned them."""

import polars as pl

from simlab.logs.runs import ROUTE
from simlab.logs.sheets import refuse_first
from simlab.logs.table import Remarks
from simlab.scenario.errors import show

_DOUBLINGS = 8  # Follows 256 generations.
_parent = pl.col("parent")


def with_parents(rows: pl.DataFrame, remarks: Remarks) -> pl.DataFrame:
    """Turns the names in `parent` into run numbers."""
    children = rows.filter(_parent.is_not_null() & (pl.col("attempt") == 1))
    if not children.height:
        return rows.with_columns(_parent.cast(pl.Int64))
    by_id = children["parent"].is_in(rows["id"].drop_nulls().implode()).any()
    children = children.with_columns(found=_find(children, rows, "id" if by_id else "task"))
    if not children["found"].count():
        refuse_first(
            children,
            lambda row: (
                f"the parent {show(row['parent'])} is no task or id in the log; name the ids"
                " with `--column id=NAME`, or ignore parents with `--column parent=`"
            ),
        )
    # A family whose top is missing descends from -1.
    found = children["found"].fill_null(-1)
    rows = rows.with_columns(
        parent=pl.col("run").replace_strict(children["run"], found, default=None)
    )
    rows = rows.with_columns(root=root_runs(rows))
    is_circular = pl.col("root").is_in(children["run"].implode())
    refuse_first(rows.filter(is_circular), lambda _: "this row is its own ancestor")
    rows = remarks.without(rows, pl.col("root") == -1, "a child whose parent is not in the log")
    if not rows["parent"].count():
        return rows
    remarks.notes.append(
        "A parent's cost, calls and tokens are taken to leave out its children's, and its time to"
        " include the wait for them."
    )
    return _with_own_tasks(rows.drop("root"))


def root_runs(rows: pl.DataFrame) -> pl.Series:
    """For each row, the run at the top of its family."""
    links = rows.filter(_parent.is_not_null()).select("run", "parent").unique("run")
    if not links.height:
        return rows["run"]
    above = links["parent"]
    for _ in range(_DOUBLINGS):
        above = above.replace(links["run"], above)
    return rows["run"].replace(links["run"], above)


def _find(children: pl.DataFrame, rows: pl.DataFrame, name: str) -> pl.Series:
    """Where several runs bear the name, what else they share with the child decides."""
    if name == "task":  # A child may bear its parent's task.
        rows = rows.filter(pl.col("task").ne_missing(_parent))
    named = rows.with_columns(parent=pl.col(name)).drop_nulls("parent")
    shared = [key for key in ("policy", "trial") if children[key].count()]
    ways = [[], shared, [*shared, "task"]] if name == "id" else [shared]
    ways.append([*ways[-1], *ROUTE])
    found = pl.repeat(None, children.height, dtype=pl.Int64, eager=True)
    is_named = None
    for way in ways:
        keys = ["parent", *way]
        runs = named.group_by(keys).agg(only=pl.col("run").first(), count=pl.col("run").n_unique())
        met = children.join(runs, on=keys, how="left", nulls_equal=True, maintain_order="left")
        found = found.fill_null(met["only"].set(met["count"] > 1, None))
        is_named = met["count"].is_not_null() if is_named is None else is_named
    refuse_first(
        children.filter(found.is_null() & is_named),
        lambda row: (
            f"the parent {show(row['parent'])} could be any of several runs; give each run an id"
            " column and name that, or add a policy or trial column"
        ),
    )
    return found


def _with_own_tasks(rows: pl.DataFrame) -> pl.DataFrame:
    """For children that bear none, or their root's."""
    roots = rows.filter(_parent.is_null()).unique("run")
    root = root_runs(rows)
    rows = rows.with_columns(root=root, above=root.replace_strict(roots["run"], roots["task"]))
    borrows = _parent.is_not_null() & (pl.col("task") == pl.col("above")).fill_null(True)
    own = child_task("above", pl.col("run").rank("dense").over("root", "role", _parent.is_null()))
    return rows.with_columns(task=pl.when(borrows).then(own).otherwise("task")).drop(
        "root", "above"
    )


def child_task(root_task: str, number: pl.Expr) -> pl.Expr:
    return pl.format("{}/{}#{}", root_task, pl.col("role").fill_null("child"), number)
