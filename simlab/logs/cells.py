"""Names, outcomes and amounts as people write them, a column at a time."""

import re
from collections.abc import Callable

import polars as pl

from simlab.logs.sheets import PLACE, Sheet, refuse_first
from simlab.scenario import units
from simlab.scenario.errors import show

_BLANK = ["", "null", "n/a", "#n/a", "nan", "-", "\u2013", "\u2014", "<na>"]
_NO_VALUE = [*_BLANK, "none", "na"]  # As names these are real: an effort, a region.
_PASSED = "true t yes y pass passed success succeeded successful resolved solved correct ok 100%"
_FAILED = "false f no n fail failed failure unresolved unsolved incorrect wrong error timeout 0%"
_OUTCOMES = dict.fromkeys(_PASSED.split(), 1.0) | dict.fromkeys(_FAILED.split(), 0.0)

_EITHER_MARK = r"^[1-9][0-9]{0,2}[.,][0-9]{3}$"  # Thousands, or three decimals.
_PARTS = (
    r"^(?<before>[^0-9.,]*)(?<number>[0-9.,](?:[0-9.,' ]*[0-9.])?(?:e[+-]?[0-9]+)?)(?<after>.*)$"
)
_WRITTEN_WITH = {
    ".": r"^(?:[0-9]*|[1-9][0-9]{0,2}(?:[,' ][0-9]{3})+)(?:\.[0-9]*)?(?:e[+-]?[0-9]+)?$",
    ",": r"^(?:[0-9]*|[1-9][0-9]{0,2}(?:[.' ][0-9]{3})+)(?:,[0-9]*)?(?:e[+-]?[0-9]+)?$",
}
_CLOCK = re.compile(r"(\d+):(\d\d):(\d\d(?:[.,]\d+)?)")

Parser = Callable[[object], float]


def names(sheet: Sheet, header: str, *, may_be_none: bool = False) -> pl.Series:
    column = sheet.cells[header]
    text = column.cast(pl.String).str.strip_chars()
    if column.dtype.is_float():  # Whole numbers become these when a column has gaps.
        text = text.str.strip_suffix(".0")
    return text.set(text.str.to_lowercase().is_in(_NO_VALUE if may_be_none else _BLANK), None)


def outcomes(sheet: Sheet, header: str, ours: str, passing: float | str | None) -> pl.Series:
    """`passing` is the least score, or the one word, that passes."""
    text = names(sheet, header, may_be_none=True).str.to_lowercase()
    if isinstance(passing, str):
        return text == passing.lower()
    numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    scores = numbers.fill_null(text.replace_strict(_OUTCOMES, default=None))
    fix = (
        f"say what passes with `--column '{ours}={header}==WORD'`, or name another column with"
        f" `--column {ours}=NAME`"
    )
    _refuse(
        sheet,
        header,
        text.is_not_null() & scores.is_null(),
        lambda cell: f"expected an outcome such as yes, no, 1 or 0, not {show(cell)}; {fix}",
    )
    if passing is not None:
        return scores >= passing
    _refuse(
        sheet,
        header,
        (scores != 0) & (scores != 1),
        lambda cell: (
            f"{show(cell)} is neither a pass nor a failure; say what passes, as in"
            f" `--column '{ours}={header}>=1'`"
        ),
    )
    return scores == 1


def duration(value: object) -> float:
    """As in a scenario, or as a spreadsheet shows it: `0:01:30`."""
    clock = _CLOCK.fullmatch(str(value))
    return units.duration("{}h{}m{}s".format(*clock.groups()) if clock else value)


class Amounts:
    """Reads a table's amounts together, since one column may show another's decimal mark."""

    def __init__(self, sheet: Sheet, headers: list[str]) -> None:
        self._sheet = sheet
        self._parts = {
            header: _parts(names(sheet, header, may_be_none=True))
            for header in headers
            if not _is_typed(sheet.cells[header])
        }
        self._marks = {header: _marks_shown(parts) for header, parts in self._parts.items()}

    def read(self, header: str, parse: Parser, bare_unit: float = 1.0) -> pl.Series:
        """`bare_unit` is what a number with no unit is multiplied by."""
        column = self._sheet.cells[header]
        if header in self._parts:
            values = self._from_text(header, parse, bare_unit)
        elif column.dtype == pl.Duration:
            values = column.dt.total_microseconds() / 1e6
        else:
            values = column.cast(pl.Float64).fill_nan(None) * bare_unit
        _refuse(self._sheet, header, values < 0, lambda cell: f"{show(cell)} is negative")
        _refuse(
            self._sheet, header, values > units.LARGEST, lambda cell: f"{show(cell)} is too large"
        )
        return values

    def _from_text(self, header: str, parse: Parser, bare_unit: float) -> pl.Series:
        parts = self._parts[header]
        mark = self._mark_for(header, parse)
        with_comma = pl.col("fits,") & (~pl.col("fits.") | (mark == ","))
        digits = pl.col("number").str.replace_all("[' ]", "")
        number = (
            pl.when(with_comma)
            .then(digits.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True))
            .when(pl.col("fits."))
            .then(digits.str.replace_all(",", "", literal=True))
        )
        # Each unit is parsed once, by what it makes of a 1.
        scales = {one: _parsed(parse, one) for one in parts["one"].drop_nulls().unique()}
        scales["1"] = bare_unit
        scale = pl.col("one").replace_strict(scales, default=None, return_dtype=pl.Float64)
        values = parts.select(number.cast(pl.Float64, strict=False) * scale).to_series()
        odd = parts["text"].filter(values.is_null()).drop_nulls().unique(maintain_order=True)
        parsed = {text: self._odd_cell(header, parse, text) for text in odd}
        if not parsed:
            return values
        return values.fill_null(parts["text"].replace_strict(parsed, default=None))

    def _odd_cell(self, header: str, parse: Parser, text: str) -> float:
        try:
            return parse(text)
        except ValueError as error:
            reason = str(error)
        _refuse(self._sheet, header, self._parts[header]["text"] == text, lambda _: reason)
        raise AssertionError("the cell is in its column")

    def _mark_for(self, header: str, parse: Parser) -> str:
        """What a cell such as `1.234` or `1,234` is read with."""
        sheet, parts = self._sheet, self._parts[header]
        own = self._marks[header]
        shown = own or set().union(*self._marks.values())
        mark = next(iter(shown)) if len(shown) == 1 else None if shown else sheet.decimal_mark
        has_point = parts["number"].str.contains(".", literal=True)
        unsure = parts["either"]
        if mark is not None:
            is_decimal = has_point == (mark == ".")
            if parse is units.count:  # A fraction of a call, among whole numbers.
                unsure &= is_decimal & (not own)
            else:  # Thousands of dollars a run, or a stray point among decimal commas.
                unsure &= ~is_decimal & (mark == "," or (parse is units.money and not own))
        _refuse(sheet, header, unsure, _both_readings)
        return mark or "."


def _is_typed(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype == pl.Duration


def _parts(text: pl.Series) -> pl.DataFrame:
    """Each cell's number, what stands around it, and the decimal marks that it may have."""
    frame = pl.DataFrame({"text": text})
    if text.str.contains("[^0-9.,]").any():
        tidy = pl.col("text").str.to_lowercase().str.replace_all("[\u00a0\u202f]", " ")
        frame = frame.with_columns(tidy.str.extract_groups(_PARTS).struct.unnest())
        frame = frame.select("text", "number", one=pl.col("before") + "1" + pl.col("after"))
        # What goes on with more digits, as `1m30s` does, is no number with a unit.
        frame = frame.with_columns(
            one=pl.when(pl.col("one").str.contains("^[^0-9]*1[^0-9]*$")).then("one")
        )
    else:
        frame = frame.with_columns(number="text", one=pl.lit("1"))
    number = pl.col("number")
    fits = {f"fits{mark}": number.str.contains(form) for mark, form in _WRITTEN_WITH.items()}
    return frame.with_columns(either=number.str.contains(_EITHER_MARK), **fits)


def _marks_shown(parts: pl.DataFrame) -> set[str]:
    only = {".": parts["fits."] & ~parts["fits,"], ",": parts["fits,"] & ~parts["fits."]}
    return {mark for mark, cells in only.items() if cells.any()}


def _parsed(parse: Parser, text: str) -> float | None:
    try:
        return parse(text)
    except ValueError:
        return None


def _both_readings(cell: str) -> str:
    whole, decimal = re.sub("[.,]", "", cell), re.sub(r"[.,](\d{3})", r".\g<1>0", cell)
    return f"{show(cell)} is ambiguous; write `{whole}` or `{decimal}`"


def _refuse(sheet: Sheet, header: str, at_fault: pl.Series, why: Callable[[str], str]) -> None:
    if at_fault.any():
        rows = sheet.cells[[*PLACE, header]].filter(at_fault)
        refuse_first(rows, lambda row: f"{header.strip()}: {why(str(row[header]).strip())}")
