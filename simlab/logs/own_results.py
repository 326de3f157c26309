"""simlab's own results as a log."""

from pathlib import Path

import polars as pl

from simlab.logs.families import child_task
from simlab.logs.log import COLUMNS, Log, shaped
from simlab.logs.naming import DEFAULT_MODEL
from simlab.logs.sheets import PLACE, Sheet, read_sheet
from simlab.scenario.errors import ScenarioError

_RUN = ["policy", "task", "trial"]
_NEEDED = {*_RUN, "verified", "attempts", "cost", "reasoning_tokens", "output_tokens"}
_TELLTALES = ({"stop_reason", "escape_cost"}, {"attempt", "class", "cached_tokens"})
_FLAGS = ("verified", "success", "correct", "right")
_TEXTS = [*_RUN, "class", "model", "effort", "role", "route"]


def is_own(sheet: Sheet) -> bool:
    headers = set(sheet.headers)
    return headers >= _NEEDED and any(headers >= telltales for telltales in _TELLTALES)


def companions(runs: Path) -> set[Path]:
    """The other files of a result, which say nothing that reading its runs doesn't."""
    tables = (runs.with_stem(name) for name in ("attempts", "spawns"))
    return {*tables, runs.with_name("summary.json"), runs.with_name("manifest.json")}


def read_own(path: Path, sheet: Sheet) -> Log:
    """The attempts and spawns tables beside a runs table belong to it."""
    notes = ["These runs are simulated, so every answer counts as audited."]
    if {"replication", "draw"} & set(sheet.headers):
        notes.append("Its runs share capacity or parameter draws, which intervals by task ignore.")
    try:
        rows = _typed(sheet)
        has_siblings = path.stem in ("runs", "attempts")
        if path.stem == "runs" and (attempts := _sibling(path, "attempts")) is not None:
            rows = attempts.join(rows, on=_RUN, how="semi", maintain_order="left")
        rows = _as_log(rows)
        if has_siblings and (spawns := _sibling(path, "spawns")) is not None:
            rows = _with_children(rows, spawns.filter(pl.col("depth").cast(pl.Int64) == 1))
            notes.append(
                "Children's cost is taken off their parents'. Their calls and tokens, and deeper"
                " children's cost, stay with the parent."
            )
    except pl.exceptions.PolarsError as error:
        reason = str(error).splitlines()[0]
        raise ScenarioError(f"{path}: not as simlab wrote it; save it again ({reason})") from None
    return Log(shaped(rows), [path.name], notes=notes, shares_luck=True)


def _sibling(path: Path, name: str) -> pl.DataFrame | None:
    sibling = path.with_stem(name)
    return _typed(read_sheet(sibling, _RUN.__contains__)) if sibling.is_file() else None


def _typed(sheet: Sheet) -> pl.DataFrame:
    rows = sheet.cells.drop(PLACE)
    rows = rows.filter(rows["task"].cast(pl.String).fill_null("") != "")
    # Undoes the apostrophe that keeps a spreadsheet from running a name.
    unguard = r"^'([=+\-@\t\r])" if sheet.name.lower().endswith(".csv") else r"^()"
    texts = [
        pl.col(name).cast(pl.String).str.replace(unguard, "$1") for name in _TEXTS if name in rows
    ]
    flags = [
        pl.col(name)
        .cast(pl.String)
        .str.to_lowercase()
        .replace_strict({"true": True, "false": False})
        for name in _FLAGS
        if name in rows
    ]
    kinds = COLUMNS | {"cost": pl.Float64}
    numbers = [
        pl.col(name).cast(kinds[name])
        for name in rows.columns
        if kinds.get(name) in (pl.Float64, pl.Int64)
    ]
    return rows.with_columns(*texts, *flags, *numbers)


def _as_log(rows: pl.DataFrame) -> pl.DataFrame:
    model = pl.col("model") if "model" in rows else pl.lit(None, pl.String)
    return rows.with_row_index("run").with_columns(
        run=pl.col("run").min().over(_RUN).cast(pl.Int64),
        attempt=pl.col("attempt") if "attempt" in rows else 1,
        # A run that was stopped before its first call has no attempt and no model.
        attempts=pl.col("attempts").clip(lower_bound=1),
        model=model.fill_null(DEFAULT_MODEL),
        success="verified",
        correct="correct" if "correct" in rows else "success",
        cost_usd="cost",
        output_tokens=pl.col("output_tokens") + pl.col("reasoning_tokens"),
    )


def _with_children(rows: pl.DataFrame, spawns: pl.DataFrame) -> pl.DataFrame:
    parents = rows.select(*_RUN, "class", parent="run").unique("parent")
    children = spawns.join(parents, on=_RUN, maintain_order="left")
    spent = children.group_by("parent").agg(pl.col("cost").sum())
    theirs = pl.col("run").replace_strict(spent["parent"], spent["cost"], default=0.0)
    # The table doesn't say which attempt spawned them, so each gives up the same share.
    own_share = (1 - theirs / pl.col("cost_usd").sum().over("run")).fill_nan(1.0).clip(0, 1)
    route = pl.col("route").str.strip_suffix("@" + pl.col("effort").fill_null(""))
    children = children.select(
        "policy",
        "trial",
        "parent",
        "role",
        "effort",
        "seconds",
        pl.col("role").alias("class"),
        task=child_task("task", pl.col("parent").cum_count().over("parent", "role")),
        model=route.fill_null(DEFAULT_MODEL),
        run=pl.int_range(pl.len()) + rows.height,
        attempt=1,
        attempts=1,
        success="right",
        correct="right",
        cost_usd="cost",
    )
    return pl.concat([shaped(rows.with_columns(pl.col("cost_usd") * own_share)), shaped(children)])
