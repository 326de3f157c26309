"""A sheet's rows under our column names, typed."""

import re
from collections import Counter
from dataclasses import dataclass, field

import polars as pl

from simlab.logs import cells
from simlab.logs.headers import Meanings, plain, time_unit
from simlab.logs.log import COLUMNS
from simlab.logs.sheets import PLACE, Sheet, refuse_first
from simlab.scenario import units
from simlab.scenario.errors import ScenarioError, show
from simlab.scenario.tables import TOTAL

AMOUNTS = [name for name, kind in COLUMNS.items() if kind == pl.Float64]
OUTCOMES = ("success", "correct")

_NAMES = ("task", "model", "effort", "class", "policy", "trial", "id", "parent", "role")
_WHOLE = ("attempt", "attempts", "retries")
_MOST_ATTEMPTS = 10_000
_SUMMARY = re.compile(r"(pass|success|solve|resolved?)_(rate|at_\w+)(_\d+)?|accuracy")
_LISTED = 12


@dataclass
class Remarks:
    """What a reading left out and took for granted."""

    left_out: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def without(self, rows: pl.DataFrame, unwanted: pl.Expr | pl.Series, why: str) -> pl.DataFrame:
        kept = rows.filter(~unwanted.fill_null(False))
        self.left_out[why] += rows.height - kept.height
        return kept


def typed_rows(sheet: Sheet, meanings: Meanings, remarks: Remarks) -> pl.DataFrame:
    """Has only the columns that the sheet has, and its `PLACE` columns."""
    chosen = meanings.headers_of(sheet)
    if "success" not in chosen and "correct" not in chosen:
        _refuse_summary(sheet)
    remarks.left_out += sheet.left_out
    sheet.cells = _data_rows(sheet, chosen, remarks)
    _describe(sheet, chosen, remarks)

    numeric = {ours: theirs for ours, theirs in chosen.items() if ours not in _NAMES + OUTCOMES}
    amounts = cells.Amounts(sheet, list(numeric.values()))
    read = {}
    for ours, theirs in chosen.items():
        if ours in _NAMES:
            read[ours] = cells.names(sheet, theirs, may_be_none=ours == "parent").str.normalize()
        elif ours in OUTCOMES:
            read[ours] = cells.outcomes(sheet, theirs, ours, meanings.passing.get(ours))
        elif ours in ("seconds", "milliseconds"):
            unit = "ms" if ours == "milliseconds" else time_unit(theirs) or "s"
            read["seconds"] = amounts.read(theirs, cells.duration, units.duration(f"1{unit}"))
        else:
            read[ours] = amounts.read(theirs, units.money if ours == "cost_usd" else units.count)
    rows = sheet.cells.select(*PLACE, **read)
    return _with_whole_tokens(_with_attempts(rows, chosen), chosen, remarks)


def _refuse_summary(sheet: Sheet) -> None:
    for header in sheet.headers:
        if _SUMMARY.fullmatch(plain(header)):
            raise ScenarioError(
                f"{sheet.name}: {show(header)} suggests that each row sums up many runs; give one"
                " row a run, or name its outcome with `--column success=NAME`"
            )


def _data_rows(sheet: Sheet, chosen: dict[str, str], remarks: Remarks) -> pl.DataFrame:
    rows = sheet.cells
    texts = {header: rows[header].cast(pl.String).str.strip_chars() for header in chosen.values()}
    if not texts:
        raise ScenarioError(
            f"{sheet.name}: none of its columns is known ({_listed(sheet.headers)}); say what they"
            " mean with `--column OURS=THEIRS`"
        )
    # A total's label may stand in a first column that is otherwise of no use.
    leading = [rows[sheet.headers[0]].cast(pl.String).str.strip_chars()]
    ordered = leading + [texts[header] for header in sheet.headers if header in texts]
    label = pl.select(pl.coalesce(text.replace("", None) for text in ordered)).to_series()
    is_header = pl.select(
        pl.all_horizontal(text == header.strip() for header, text in texts.items())
    ).to_series()

    named = [
        texts[chosen[ours]].fill_null("") != "" for ours in ("task", "model") if ours in chosen
    ]
    is_labelled = label.str.contains(TOTAL).fill_null(False)
    is_last = (is_labelled | label.is_null()).cast(pl.UInt8).cum_min(reverse=True) == 1
    # A task may be called `sum`: a total also lacks a name that other rows have, or ends the table.
    is_named = pl.select(pl.all_horizontal(True, *named)).to_series()
    is_total = is_labelled & (~is_named | (is_last & (len(named) < 2)))
    remarks.left_out["a repeated header"] += int(is_header.sum())
    remarks.left_out["a totals row"] += int(is_total.sum())
    kept = rows.filter(label.is_not_null() & ~is_total & ~is_header.fill_null(False))
    if not kept.height:
        raise ScenarioError(f"{sheet.name}: has no rows")
    return kept


def _describe(sheet: Sheet, chosen: dict[str, str], remarks: Remarks) -> None:
    renamed = [
        f"{show(theirs)} as {ours}"
        for ours, theirs in chosen.items()
        if plain(theirs) != ours and (ours != "id" or "parent" in chosen)
    ]
    if renamed:
        remarks.notes.append(f"Read {', '.join(renamed)}.")
    unused = [name for name in sheet.headers if name.strip() and name not in chosen.values()]
    if unused:
        remarks.notes.append(f"Columns not read: {_listed(unused)}.")
    timed = chosen.get("seconds")
    if timed and not time_unit(timed) and sheet.cells[timed].dtype != pl.Duration:
        remarks.notes.append(
            f"Bare numbers in {show(timed)} are taken as seconds. If they are not, pass"
            f" `--column milliseconds={timed}`."
        )


def _listed(headers: list[str]) -> str:
    return ", ".join(map(show, headers[:_LISTED])) + (", ..." if len(headers) > _LISTED else "")


def _with_attempts(rows: pl.DataFrame, chosen: dict[str, str]) -> pl.DataFrame:
    for ours in (name for name in _WHOLE if name in rows):
        least = 1 if ours == "attempts" else 0
        is_whole = (pl.col(ours) % 1 == 0) & pl.col(ours).is_between(least, _MOST_ATTEMPTS)
        refuse_first(
            rows.filter(~is_whole),
            lambda row, ours=ours, least=least: (  # type: ignore[misc]
                f"{chosen[ours]}: expected a whole number from {least} to {_MOST_ATTEMPTS:,}, not"
                f" `{row[ours]:g}`; to ignore the column, pass `--column {ours}=`"
            ),
        )
        rows = rows.with_columns(pl.col(ours).cast(pl.Int64))
    if "attempt" in rows:
        first = 0 if rows["attempt"].min() == 0 else 1
        rows = rows.with_columns(pl.col("attempt").fill_null(first) + 1 - first)
        # Beside numbered attempts, a count is the run's total, repeated.
        return rows.drop("attempts", "retries", strict=False)
    if "retries" in rows and "attempts" not in rows:
        rows = rows.with_columns(attempts=pl.col("retries") + 1)
    return rows.drop("retries", strict=False)


def _with_whole_tokens(
    rows: pl.DataFrame, chosen: dict[str, str], remarks: Remarks
) -> pl.DataFrame:
    """Some providers count cached or reasoning tokens apart from input or output."""
    for whole, parts in (
        ("input_tokens", ["cached_tokens", "cache_write_tokens"]),
        ("output_tokens", ["reasoning_tokens"]),
    ):
        present = [part for part in parts if part in rows]
        if whole not in rows or not present:
            continue
        is_anthropic = plain(chosen[whole]).endswith("input_tokens") and plain(
            chosen[present[0]]
        ).endswith(("cache_read_input_tokens", "cache_creation_input_tokens"))
        apart = pl.sum_horizontal(present)
        if is_anthropic or rows.select((apart > pl.col(whole)).any()).item():
            rows = rows.with_columns(pl.col(whole) + apart)
            added = _listed([chosen[part] for part in present])
            remarks.notes.append(f"{show(chosen[whole])} leaves out {added}, so they were added.")
    return rows.drop("cache_write_tokens", strict=False)
