"""A result on disk: the per-run table, the summary, the manifest and the reports."""

import os
import platform
from collections.abc import Callable, Mapping
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

lazy import polars  # Takes 0.3 s.

from simlab.engine.batches import Runs
from simlab.engine.files import (
    Writer,
    as_json,
    has_mark,
    refuse_blocked_folder,
    text_writer,
    write_files,
)
from simlab.scenario.errors import ScenarioError
from simlab.scenario.scenario import Scenario
from simlab.version import VERSION, build_name
lazy from simlab.engine import table

FORMAT_VERSION = 1
TABLE_FORMATS = ("parquet", "csv")
REPORT_MARK = "<!-- simlab-report -->"
_REPORTS = ("report.html", "report.md")
_MARK = "simlab-result"
_ROWS_AT_ONCE = 20_000
_FILES = (
    "manifest.json",
    "summary.json",
    "runs.parquet",
    "runs.csv",
    "attempts.parquet",
    "attempts.csv",
    "spawns.parquet",
    "spawns.csv",
)


def refuse_unsafe_folder(folder: Path, table_format: str) -> None:
    """An earlier result may be replaced; anybody else's files may not."""
    if table_format not in TABLE_FORMATS:
        raise ScenarioError(f"the table format is `parquet` or `csv`, not `{table_format}`")
    refuse_blocked_folder(folder)
    needed = [name for name in _FILES if name.endswith((".json", table_format))]
    own = _own_files(folder)
    for name in (*needed, *_REPORTS):
        if name not in own and os.path.lexists(folder / name):
            raise ScenarioError(
                f"{folder / name} is not part of a simlab result; choose another folder"
            )


def _own_files(folder: Path) -> list[str]:
    """Those of an earlier result in this folder."""
    manifest = folder / "manifest.json"
    if not has_mark(manifest, _MARK):
        return []
    data = [name for name in _FILES if name.endswith(".json") or has_mark(manifest, f'"{name}"')]
    return data + [name for name in _REPORTS if is_own_report(folder / name)]


def is_own_report(path: Path) -> bool:
    """Only with the mark at the very start: somebody's notes may quote a report further down."""
    try:
        with path.open("rb") as file:
            return file.read(len(REPORT_MARK)) == REPORT_MARK.encode()
    except OSError:
        return False


def manifest(scenario: Scenario, tables: list[str]) -> dict[str, Any]:
    libraries = {name: metadata.version(name) for name in ("numpy", "simpy", "genai-prices")}
    return {
        "format": _MARK,
        "format_version": FORMAT_VERSION,
        "versions": {"simlab": VERSION, "python": platform.python_version(), **libraries},
        "build": build_name(),
        "seed": scenario.seed,
        "tables": tables,
        "scenario": scenario.to_dict(),
    }


def save(
    folder: Path,
    scenario: Scenario,
    runs: Runs,
    summary: dict[str, Any],
    table_format: str,
    reports: Mapping[str, Callable[[], str]],
) -> None:
    """`reports` renders each report, by its file name."""
    refuse_unsafe_folder(folder, table_format)
    # Each is built only while it is written, the largest first, to keep the peak of memory low.
    builders = {"attempts": table.attempt_table, "runs": table.run_table}
    builders |= {"spawns": table.spawn_table} if runs.spawns else {}
    tables = {f"{name}.{table_format}": build for name, build in builders.items()}

    def write(name: str, path: Path) -> None:
        if name in reports:
            text_writer(reports[name]())(path)
        elif table_format == "parquet":
            tables[name](scenario, runs).write_parquet(path, row_group_size=_ROWS_AT_ONCE)
        else:
            with polars.Config(streaming_chunk_size=_ROWS_AT_ONCE):
                table.write_csv(tables[name](scenario, runs), path)

    writers: dict[str, Writer] = {
        "manifest.json": text_writer(as_json(manifest(scenario, list(tables)))),
        "summary.json": text_writer(as_json(summary)),
        **{name: partial(write, name) for name in (*tables, *reports)},
    }
    write_files(folder, writers, outdated=_own_files(folder))
