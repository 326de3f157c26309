"""A result on disk: the per-run table, the summary and the manifest."""

import os
import platform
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
_MARK = "simlab-result"
_FILES = ("manifest.json", "summary.json", "runs.parquet", "runs.csv")


def refuse_unsafe_folder(folder: Path, table_format: str) -> None:
    """An earlier result may be replaced; anybody else's files may not."""
    if table_format not in TABLE_FORMATS:
        raise ScenarioError(f"the table format is `parquet` or `csv`, not `{table_format}`")
    nearest = next(place for place in (folder, *folder.absolute().parents) if os.path.exists(place))
    if not nearest.is_dir():
        raise ScenarioError(f"can't write to {folder}: {nearest} is a file")
    if not has_mark(folder / "manifest.json", _MARK):
        for name in _FILES:
            if os.path.exists(folder / name):
                raise ScenarioError(
                    f"{folder / name} is not part of a simlab result; choose another folder"
                )


def manifest(scenario: Scenario, table_format: str) -> dict[str, Any]:
    libraries = {name: metadata.version(name) for name in ("numpy", "simpy", "genai-prices")}
    return {
        "format": _MARK,
        "format_version": FORMAT_VERSION,
        "versions": {"simlab": VERSION, "python": platform.python_version(), **libraries},
        "build": build_name(),
        "seed": scenario.seed,
        "table": f"runs.{table_format}",
        "scenario": scenario.to_dict(),
    }


def save(
    folder: Path, scenario: Scenario, runs: Runs, summary: dict[str, Any], table_format: str
) -> None:
    from simlab.engine.table import run_table, write_csv  # polars takes 0.3 s to import.

    refuse_unsafe_folder(folder, table_format)
    table = run_table(scenario, runs)
    other = folder / ("runs.csv" if table_format == "parquet" else "runs.parquet")
    other_is_outdated = has_mark(folder / "manifest.json", f'"table": "{other.name}"')
    write_files(
        folder,
        {
            "manifest.json": text_writer(as_json(manifest(scenario, table_format))),
            "summary.json": text_writer(as_json(summary)),
            f"runs.{table_format}": table.write_parquet
            if table_format == "parquet"
            else lambda path: write_csv(table, path),
        },
    )
    if other_is_outdated:
        other.unlink(missing_ok=True)
