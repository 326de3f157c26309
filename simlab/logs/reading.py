"""From files, or rows in memory, to one log."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from simlab.logs import naming, own_results, sheets
from simlab.logs.families import with_parents
from simlab.logs.headers import Meanings
from simlab.logs.log import COLUMNS, Log, shaped
from simlab.logs.outcomes import with_outcomes
from simlab.logs.runs import chained, is_followed, with_final_outcomes
from simlab.logs.sheets import Sheet
from simlab.logs.table import AMOUNTS, OUTCOMES, Remarks, typed_rows
from simlab.logs.traces.reading import read_trace_log
from simlab.report.formats import plural
from simlab.scenario.errors import ScenarioError, show, unknown

File = str | os.PathLike[str]
Sources = File | Sequence[File] | pl.DataFrame | Sequence[Mapping[str, Any]]

_TRACES = (".json", ".jsonl", ".eval")
_SUFFIXES = (*_TRACES, ".ndjson", ".csv", ".tsv", ".parquet")
_IN_MEMORY = "table"
_ASSIGNMENTS = ("random", "class")
_IGNORABLE = ("policy", "class", "effort", *OUTCOMES, *AMOUNTS)  # In a trace or a result.
_ROUNDED_TO = (2, 3, 4)  # Decimal places.
_UNLINKED = {name: kind for name, kind in COLUMNS.items() if name != "run"} | {
    "id": pl.String,
    "parent": pl.String,
}


def read_logs(
    sources: Sources, columns: Mapping[str, str] | None = None, outcomes: File | None = None
) -> Log:
    """`columns` maps our column names to the tables'. `outcomes` is a table joined by task."""
    meanings, remarks = Meanings(columns or {}), Remarks()
    names, parts, tables, simulated = [], [], [], []
    for source in _read_each(sources, meanings, outcomes):
        if isinstance(source, Log):
            names += source.sources
            simulated += source.sources if source.shares_luck else []
            ignored = {name: None for name in _IGNORABLE if meanings.is_ruled_out(name)}
            parts.append(shaped(source.rows.with_columns(**ignored)))
            remarks.left_out += source.left_out
            remarks.notes += source.notes
        else:
            names.append(Path(source.name).name)
            tables.append(_table(source, meanings, outcomes is not None, remarks))
    if 0 < len(simulated) < len(names):
        raise ScenarioError(
            f"{simulated[0]} is a simlab result, whose simulated runs would be pooled with the"
            " real ones; name the files of only one kind"
        )
    graded = None
    if outcomes is not None:
        sheet = sheets.read_sheet(_existing(outcomes), meanings.is_known)
        graded = naming.with_efforts(typed_rows(sheet, meanings, remarks))
    meanings.refuse_unused(_IGNORABLE)
    if tables:
        parts.append(_in_runs(tables, meanings, remarks))
    rows = naming.with_one_spelling(_merged(parts), remarks)
    if not rows.height:
        raise ScenarioError(f"{', '.join(names)}: no runs")
    if graded is not None:
        graded = graded if rows["success"].count() else _with_check(graded, remarks)
        rows = with_outcomes(rows, graded, str(outcomes), remarks)
    for ours, passing in meanings.passing.items():
        if isinstance(passing, str) and not rows[ours].any():
            raise ScenarioError(
                f"--column {ours}: no run's {meanings.given[ours]} is {show(passing)}"
            )
    if rows["success"].count():  # What was retried had failed, whether or not the log says so.
        rows = rows.with_columns(success=pl.when(is_followed).then(False).otherwise("success"))
    _note_blanks(rows, remarks)
    return Log(rows, names, +remarks.left_out, list(dict.fromkeys(remarks.notes)), bool(simulated))


def _read_each(sources: Any, meanings: Meanings, outcomes: File | None) -> Iterator[Log | Sheet]:
    if isinstance(sources, pl.DataFrame):
        yield sheets.of_frame(_IN_MEMORY, sources)
        return
    given = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    if not given:
        raise ScenarioError("no log was given")
    if not all(isinstance(each, str | os.PathLike) for each in given):
        yield sheets.of_records(_IN_MEMORY, given)
        return
    covered: set[Path] = set()
    for path in sorted(_files(given, outcomes), key=lambda path: path.stem != "runs"):
        if path.resolve() in covered:
            continue
        if path.suffix.lower() in _TRACES and (log := read_trace_log(path)) is not None:
            yield log
        elif own_results.is_own(sheet := sheets.read_sheet(path, meanings.is_known)):
            covered |= own_results.companions(path.resolve()) if path.stem == "runs" else set()
            yield own_results.read_own(path, sheet)
        else:
            yield sheet


def read_assignment(typed: str | None, log: Log) -> str | None:
    """How tasks reached the models: at `random`, or at random within each `class`."""
    if not typed:
        return None
    if (assignment := typed.strip().lower()) not in _ASSIGNMENTS:
        raise ScenarioError(unknown("assignment", typed, _ASSIGNMENTS))
    if assignment == "class" and not log.rows.filter(pl.col("parent").is_null())["class"].count():
        raise ScenarioError("assignment by class needs a class; name it with `--column class=NAME`")
    return assignment


def _existing(file: File) -> Path:
    if not os.path.exists(file):
        raise ScenarioError(f"{file}: no such file or folder")
    return Path(file)


def _files(given: list[File], outcomes: File | None) -> list[Path]:
    """Each once, however often it is named."""
    files: dict[Path, Path] = {}
    for path in map(_existing, given):
        found = [path]
        if path.is_dir():
            found = [
                file
                for file in _logs_in(path)
                if outcomes is None or file.resolve() != Path(outcomes).resolve()
            ]
        if not found:
            raise ScenarioError(f"{path}: holds no {', '.join(_SUFFIXES)} files")
        files |= {file.resolve(): file for file in found}
    if sum(file.stat().st_size for file in files) > sheets.MAX_BYTES:
        sheets.refuse_size(", ".join(map(str, given[:3])), f"{sheets.MAX_BYTES / 1e6:g} MB")
    return list(files.values())


def _logs_in(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in _SUFFIXES
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def _table(sheet: Sheet, meanings: Meanings, is_graded: bool, remarks: Remarks) -> pl.DataFrame:
    rows = typed_rows(sheet, meanings, remarks)
    if not is_graded and not any(name in rows for name in (*OUTCOMES, *AMOUNTS)):
        raise ScenarioError(
            f"{sheet.name}: has no outcome, cost, time or tokens; give one row a run, and name"
            " their columns, as in `--column success=NAME`"
        )
    if not is_graded:
        rows = _with_check(rows, remarks)
    return naming.with_names(rows, sheet.name, remarks)


def _with_check(rows: pl.DataFrame, remarks: Remarks) -> pl.DataFrame:
    if "success" in rows or "correct" not in rows:
        return rows
    remarks.notes.append("The only outcome, correct, is taken as the check's.")
    return rows.rename({"correct": "success"})


def _in_runs(tables: list[pl.DataFrame], meanings: Meanings, remarks: Remarks) -> pl.DataFrame:
    """All tables at once, since a run may go on in the next day's file."""
    if sum(table.height for table in tables) > sheets.MAX_ROWS:
        sheets.refuse_size("the tables", f"{sheets.MAX_ROWS:,} rows")
    rows = pl.concat([pl.DataFrame(schema=_UNLINKED), *tables], how="diagonal")
    rows = naming.with_one_spelling(rows.with_columns(pl.col("attempts").fill_null(1)), remarks)
    rows = _without_unlogged_costs(_with_known_classes(rows), remarks)
    rows = chained(rows, not meanings.is_ruled_out("attempt"), remarks)
    return shaped(with_parents(with_final_outcomes(rows, remarks), remarks))


def _with_known_classes(rows: pl.DataFrame) -> pl.DataFrame:
    """A task's class may be written on only one of its rows."""
    if not 0 < rows["class"].count() < rows.height:
        return rows
    known = pl.col("class").drop_nulls()
    only = pl.when(known.n_unique() == 1).then(known.first()).over("task", "parent")
    return rows.with_columns(pl.col("class").fill_null(only))


def _without_unlogged_costs(rows: pl.DataFrame, remarks: Remarks) -> pl.DataFrame:
    cost = pl.col("cost_usd")
    least = cost.filter(cost > 0).min().over("model")
    is_zero = (cost == 0) & (least > 0) & pl.col("model_calls").ne_missing(0)
    if not rows.select(is_zero.any()).item():
        return rows
    # Shown in whole cents, a cheap run costs 0, and leaving it out would keep only the dear ones.
    is_rounded = pl.any_horizontal(
        (least == 10**-places) & (cost == cost.round(places)).all().over("model")
        for places in _ROUNDED_TO
    )
    if count := rows.select((is_zero & is_rounded).sum()).item():
        remarks.notes.append(
            f"A cost of 0 is taken as rounded down in {plural(count, 'row')}. That makes the mean"
            " rough: export costs with more decimals."
        )
    is_unlogged = is_zero & ~is_rounded
    if count := rows.select(is_unlogged.sum()).item():
        remarks.notes.append(
            f"A cost of 0 is taken as not logged in {plural(count, 'row')}, since the same model's"
            " other rows cost money."
        )
    return rows.with_columns(cost_usd=pl.when(is_unlogged).then(None).otherwise(cost))


def _merged(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """With runs numbered from 0."""
    renumbered, first = [], 0
    for rows in parts:
        runs = rows["run"].unique(maintain_order=True)
        numbers = pl.int_range(first, first + len(runs), eager=True)
        renumbered.append(
            rows.with_columns(
                run=pl.col("run").rle_id().cast(pl.Int64) + first,
                parent=pl.col("parent").replace(runs, numbers),
            )
        )
        first += len(runs)
    return pl.concat(renumbered)


def _note_blanks(rows: pl.DataFrame, remarks: Remarks) -> None:
    roots = rows.filter(pl.col("parent").is_null())
    for column, noun in ((roots["success"], "outcome"), (rows["cost_usd"], "cost")):
        if 0 < column.null_count() < len(column):
            remarks.notes.append(
                f"No {noun} is known for {column.null_count():,} of {plural(len(column), 'row')}."
                " Their other cells still count."
            )
    if roots["success"].has_nulls() and roots["success"].min():
        remarks.notes.append("Every known outcome is a pass. If a blank is a failure, write it in.")
