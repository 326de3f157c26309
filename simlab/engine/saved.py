"""A result on disk: the per-run table, the summary, the manifest and the reports."""

import os
import platform
from collections.abc import Mapping
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

from simlab.engine.batches import Runs
from simlab.engine.files import as_json, has_mark, text_writer, write_files
from simlab.scenario.errors import ScenarioError
from simlab.scenario.scenario import Scenario
from simlab.version import VERSION, build_name

FORMAT_VERSION = 1
TABLE_FORMATS = ("parquet", "csv")
REPORT_MARK = "<!-- simlab-report -->"
_REPORTS = ("report.html", "report.md")
_MARK = "simlab-result"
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
    nearest = next(place for place in (folder, *folder.absolute().parents) if os.path.exists(place))
    if not nearest.is_dir():
        raise ScenarioError(f"can't write to {folder}: {nearest} is a file")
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
    return data + [name for name in _REPORTS if _is_own_report(folder / name)]


def _is_own_report(path: Path) -> bool:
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
    texts: Mapping[str, str],
) -> None:
    """`texts` are further files, by name: the reports."""
    from simlab.engine.table import all_tables, write_csv  # Imports polars: 0.3 s.

    refuse_unsafe_folder(folder, table_format)
    tables = {f"{name}.{table_format}": table for name, table in all_tables(scenario, runs).items()}
    writers = {
        "manifest.json": text_writer(as_json(manifest(scenario, list(tables)))),
        "summary.json": text_writer(as_json(summary)),
        **{name: text_writer(text) for name, text in texts.items()},
    }
    for name, table in tables.items():
        writers[name] = (
            table.write_parquet if table_format == "parquet" else partial(write_csv, table)
        )
    write_files(folder, writers, outdated=_own_files(folder))
