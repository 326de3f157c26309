"""Give every row a task and a model, and every name one spelling."""

import unicodedata

import polars as pl

from simlab.logs.sheets import LINE, refuse_first
from simlab.logs.table import Remarks
from simlab.scenario.errors import show

DEFAULT_MODEL = "agent"
_ANY_CASE = ("model", "effort", "class", "policy", "role")
# Vertex AI writes a model's version where a route has its effort: `claude-sonnet-4@20250514`.
_ROUTE = r"^(?<model>.+?)\s*@\s*(?<effort>[A-Za-z][\w-]*|[1-9][0-9]{0,5}k?|0)$"


def with_names(rows: pl.DataFrame, source: str, remarks: Remarks) -> pl.DataFrame:
    if "model" not in rows:
        remarks.notes.append(
            f"With no model column, all rows are one model, `{DEFAULT_MODEL}`. If there is one,"
            " pass `--column model=NAME`."
        )
        rows = rows.with_columns(model=pl.lit(DEFAULT_MODEL))
    if "task" not in rows:
        remarks.notes.append(
            "With no task column, each row is a task of its own. If there is one, pass"
            " `--column task=NAME`."
        )
        rows = rows.with_columns(task=f"{source}:" + pl.col(LINE).cast(pl.String))
    is_root = pl.col("parent").is_null() if "parent" in rows else pl.lit(True)
    for name, is_blank in (
        ("task", pl.col("task").is_null() & is_root),
        ("model", pl.col("model").is_null()),
    ):
        blank = rows.filter(is_blank)
        if blank.height * 2 > rows.height:  # Merged cells, most likely.
            refuse_first(
                blank,
                lambda _, name=name: (  # type: ignore[misc]
                    f"{name} is blank here and in most rows; fill it in, or ignore the column with"
                    f" `--column {name}=`"
                ),
            )
        rows = remarks.without(rows, is_blank, f"no {name}")
    return with_efforts(rows)


def with_efforts(rows: pl.DataFrame) -> pl.DataFrame:
    """Splits `model@effort`."""
    if "model" not in rows or not rows["model"].str.contains("@", literal=True).any():
        return rows
    parts = rows["model"].str.extract_groups(_ROUTE).struct.unnest()
    effort = parts["effort"]
    if "effort" in rows:
        refuse_first(
            rows.filter(rows["effort"].str.to_lowercase() != effort.str.to_lowercase()),
            lambda row: f"the model {show(row['model'])} has the effort {show(row['effort'])} too",
        )
        effort = effort.fill_null(rows["effort"])
    return rows.with_columns(model=parts["model"].fill_null(rows["model"]), effort=effort)


def with_one_spelling(rows: pl.DataFrame, remarks: Remarks) -> pl.DataFrame:
    """Of names that differ only in how they were typed, the commonest stands for all."""
    for name in _ANY_CASE:
        used = rows.group_by(name, maintain_order=True).len().drop_nulls()
        usual: dict[str, str] = {}
        respelt = {}
        for spelling in used.sort("len", descending=True, maintain_order=True)[name]:
            if (kept := usual.setdefault(_folded(spelling), spelling)) != spelling:
                respelt[spelling] = kept
        if respelt:
            other, kept = next(iter(respelt.items()))
            remarks.notes.append(
                f"Names that are typed alike are one {name}, as {show(other)} and {show(kept)}."
            )
            rows = rows.with_columns(pl.col(name).replace(respelt))
    return rows


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())
