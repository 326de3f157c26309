"""A file's cells under their own headers, before anything is known of their meaning."""

import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import polars as pl

from simlab.scenario import tables
from simlab.scenario.errors import ScenarioError

MAX_BYTES = 500_000_000
MAX_ROWS = 5_000_000

# Every row carries its place, for messages: `runs.csv:` and 12, or `runs.parquet: row ` and 12.
SOURCE, LINE = "\0source", "\0line"
PLACE = (SOURCE, LINE)

_NUMBER = re.compile(r"\$?\d[\d.,]*")
_LOOKS_AHEAD = 10_000_000  # Characters in which the header is sought.


@dataclass
class Sheet:
    name: str
    cells: pl.DataFrame
    """Has the `PLACE` columns too."""
    decimal_mark: str | None = "."
    """What the format implies. Semicolons and tabs are used with either mark."""
    left_out: Counter[str] = field(default_factory=Counter)

    @property
    def headers(self) -> list[str]:
        return [header for header in self.cells.columns if header not in PLACE]


def place_of(row: Mapping[str, Any]) -> str:
    return f"{row[SOURCE]}{row[LINE]}"


def refuse_first(rows: pl.DataFrame, message: Callable[[dict[str, Any]], str]) -> None:
    """`rows` are those at fault, if any."""
    if rows.height:
        row = rows.row(0, named=True)
        raise ScenarioError(f"{place_of(row)}: {message(row)}")


def refuse_size(name: object, limit: str) -> NoReturn:
    raise ScenarioError(f"{name}: more than the limit of {limit}; give a random sample of tasks")


def read_sheet(path: Path, is_known: Callable[[str], object]) -> Sheet:
    """`is_known` tells the header from a title above it."""
    if path.suffix.lower() in (".parquet", ".pq"):
        return _parquet(path)
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise ScenarioError(f"{path}: save the sheet as CSV")
    text = tables.table_text(path, MAX_BYTES)
    if not text or text.isspace():
        raise ScenarioError(f"{path}: is empty")
    if tables.is_json(text, path):
        return _json(text, path)
    return _csv(text, path, is_known)


def of_frame(name: str, frame: pl.DataFrame, lines: pl.Series | None = None) -> Sheet:
    if frame.height > MAX_ROWS:
        refuse_size(name, f"{MAX_ROWS:,} rows")
    if not frame.height:
        raise ScenarioError(f"{name}: has no rows")
    source = f"{name}: row " if lines is None else f"{name}:"
    numbers = pl.int_range(1, frame.height + 1, eager=True) if lines is None else lines
    cells = pl.DataFrame({LINE: numbers.cast(pl.Int64)} | dict(_leaves(frame, "")))
    return Sheet(name, cells.with_columns(pl.lit(source, pl.Categorical).alias(SOURCE)))


def of_records(name: str, records: Iterable[Any], lines: pl.Series | None = None) -> Sheet:
    """As text, since one key's values may be of several types."""
    rows = []
    for number, record in enumerate(records, start=1):
        if not isinstance(record, Mapping):
            raise ScenarioError(f"{name}: row {number}: expected an object of columns and values")
        rows.append(dict(_flattened(record, "")))
    schema = {key: pl.String for row in rows for key in row}
    return of_frame(name, pl.from_dicts(rows, schema) if schema else pl.DataFrame(), lines)


def _flattened(record: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is not None and not isinstance(value, list):
            is_whole = isinstance(value, float) and value.is_integer()
            yield f"{prefix}{key}", str(int(value) if is_whole else value)


def _leaves(frame: pl.DataFrame, prefix: str) -> Iterator[tuple[str, pl.Series]]:
    for column in frame:
        if isinstance(column.dtype, pl.Struct):
            if column.dtype.fields:
                yield from _leaves(column.struct.unnest(), f"{prefix}{column.name}.")
        elif not column.dtype.is_nested() and column.dtype not in (pl.Binary, pl.Object):
            yield prefix + column.name, column


def _parquet(path: Path) -> Sheet:
    try:
        scan = pl.scan_parquet(path.absolute(), glob=False)
        if scan.select(pl.len()).collect().item() > MAX_ROWS:
            refuse_size(path, f"{MAX_ROWS:,} rows")
        return of_frame(str(path), scan.collect())
    except (pl.exceptions.PolarsError, OSError) as error:
        raise ScenarioError(f"{path}: not valid Parquet: {str(error).splitlines()[0]}") from None


def _json(text: str, path: Path) -> Sheet:
    if re.match(r"\s*\[", text):
        try:
            return of_records(str(path), json.loads(text))
        except json.JSONDecodeError as error:
            raise ScenarioError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
        except RecursionError:
            raise ScenarioError(f"{path}: nested too deeply") from None
    lines = pl.Series([number for number, line in enumerate(text.split("\n"), 1) if line.strip()])
    try:
        return of_frame(str(path), pl.read_ndjson(text.encode(), infer_schema_length=None), lines)
    except pl.exceptions.PolarsError:  # Polars names no line, and takes no NaN or mixed types.
        return of_records(str(path), (row for _, row in tables.json_records(text, path)), lines)


def _csv(text: str, path: Path, is_known: Callable[[str], object]) -> Sheet:
    found = tables.find_header(text[:_LOOKS_AHEAD], is_known)
    start, separator = found or (0, ",")
    *titles, body = text.split("\n", start)
    _, header = next(tables.csv_records([body.partition("\n")[0]], separator, path, start))
    # A row of data may hold a word such as `passed`.
    is_data = any(map(_NUMBER.fullmatch, header)) and sum(map(bool, map(is_known, header))) < 2
    if found is None or is_data:
        raise ScenarioError(
            f"{path}: no header row; name columns such as task, model, success and cost_usd, or"
            " say what yours mean with `--column OURS=THEIRS`"
        )
    grid = _plain_grid(body, separator, len(header), start)
    if grid is None:
        grid = _irregular_grid(body, separator, len(header), start, path)
    names = _distinct([name.strip() for name in header])
    cells = grid[1:].drop(LINE).rename({str(at): name for at, name in enumerate(names)})
    sheet = of_frame(str(path), cells, grid[LINE][1:])
    sheet.decimal_mark = "." if separator == "," else None
    sheet.left_out["above the header"] = sum(bool(line.strip(f" {separator}")) for line in titles)
    return sheet


def _plain_grid(body: str, separator: str, width: int, skipped: int) -> pl.DataFrame | None:
    """None unless the text keeps to RFC 4180, on which polars relies."""
    if f'{separator} "' in body:
        return None
    try:
        grid = pl.read_csv(
            body.encode(),
            has_header=False,
            separator=separator,
            schema={str(at): pl.String for at in range(width)},
        )
    except pl.exceptions.PolarsError:
        return None
    breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
    return grid.with_columns(((breaks + 1).cum_sum() + skipped).alias(LINE))


def _irregular_grid(
    body: str, separator: str, width: int, skipped: int, path: Path
) -> pl.DataFrame:
    records = list(tables.csv_records(io.StringIO(body), separator, path, skipped))
    columns = {
        str(at): [cells[at] if at < len(cells) else "" for _, cells in records]
        for at in range(width)
    }
    return pl.DataFrame(columns | {LINE: [line for line, _ in records]})


def _distinct(names: list[str]) -> list[str]:
    """Trailing spaces keep twins apart, and they still read as the same name."""
    return [name + " " * names[:at].count(name) for at, name in enumerate(names)]
