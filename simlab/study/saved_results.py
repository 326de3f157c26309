"""Read back what `simlab run --out` wrote. The scenario isn't loaded, so none of its code runs."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from simlab.analysis.intervals import Estimate
from simlab.analysis.metrics import METRICS, Sample
from simlab.drivers.batch import COLUMNS, EXTRA_COLUMNS
from simlab.engine import saved
from simlab.scenario.errors import ScenarioError
from simlab.scenario.unsure import find_unsure
from simlab.study.outputs import Folder

_TYPES = {"?": pl.Boolean, "d": pl.Float64}
_NUMBERS = {
    name: _TYPES.get(code, pl.Int64)
    for name, code in [*COLUMNS, *EXTRA_COLUMNS]
    if name != "cause"  # Saved by name.
}
_NEEDED = {"task", "trial", "verified", "success", "cost", "seconds"}


@dataclass(frozen=True)
class SavedResult:
    scenario: dict[str, Any]
    versions: dict[str, Any]
    seed: int
    tasks: int
    trials: int
    replications: int | None
    samples: dict[str, Sample]
    reported: dict[str, dict[str, Estimate]]
    """By policy and metric, as the summary has them."""

    @property
    def fit(self) -> list[Any]:
        """The errors of its fitted values, which tell one log from another."""
        logs = self.scenario.get("uncertainty")
        stated = (
            (log.get("errors") for log in logs.values() if log) if isinstance(logs, dict) else ()
        )
        return list(filter(None, stated))

    @property
    def has_draws(self) -> bool:
        return bool(self.fit or find_unsure(self.scenario))


def read_result(place: Folder) -> SavedResult:
    """`place` is the folder, or one of its files."""
    folder = Path(place).parent if os.path.isfile(place) else Path(place)
    if not os.path.isfile(folder / "manifest.json"):
        why = "has no manifest.json" if os.path.isdir(folder) else "is not a folder"
        raise ScenarioError(f"{folder} {why}; name one that `simlab run --out` wrote")
    try:
        return _read(folder)
    except ScenarioError:
        raise
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        pl.exceptions.PolarsError,
    ) as error:
        cause = f"no {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise ScenarioError(
            f"{folder} is not a whole simlab result ({cause}); save it again with `--out`"
        ) from None


def _read(folder: Path) -> SavedResult:
    manifest, summary = (
        json.loads((folder / f"{name}.json").read_bytes()) for name in ("manifest", "summary")
    )
    if manifest["format_version"] > saved.FORMAT_VERSION:
        raise ScenarioError(f"{folder} was saved by a later simlab; upgrade to read it")
    table = _run_table(folder, manifest["tables"])
    tasks, trials = int(summary["tasks"]), int(summary["trials"])
    replications = table["replication"].n_unique() if "replication" in table.columns else None
    samples = {}
    for name, reported in summary["policies"].items():
        # In CSV, a name that starts like a formula has gained an apostrophe.
        written = name if (table["policy"] == name).any() else f"'{name}"
        rows = table.filter(policy=written).sort("task", "trial")
        filled = [key for key in rows.columns if key in _NUMBERS and not rows[key].has_nulls()]
        columns = {key: rows[key].to_numpy() for key in {*filled, *_NEEDED}}
        addresses = columns["task"] * trials + columns["trial"]
        is_whole = len(rows) == tasks * trials and (addresses == np.arange(len(rows))).all()
        cost = reported["cost_per_run"]["value"]
        if not (is_whole and set(filled) >= _NEEDED and np.isclose(columns["cost"].mean(), cost)):
            raise ValueError(f"the runs of `{name}` don't match summary.json")
        samples[name] = Sample(columns, replications or tasks, None, replications is not None)
    return SavedResult(
        scenario=dict(manifest["scenario"]),
        versions=manifest["versions"] | {"build": manifest["build"]},
        seed=manifest["seed"],
        tasks=tasks,
        trials=trials,
        replications=replications,
        samples=samples,
        reported={
            name: {metric: Estimate(**policy.get(metric, {})) for metric in METRICS}
            for name, policy in summary["policies"].items()
        },
    )


def _run_table(folder: Path, tables: list[str]) -> pl.DataFrame:
    if "runs.parquet" in tables:
        table = pl.read_parquet(folder / "runs.parquet", glob=False)
        return table.with_columns(pl.col("policy").cast(pl.String))
    file = folder / "runs.csv"
    header = pl.read_csv(file, n_rows=0, infer_schema=False, glob=False).columns
    types = {name: _NUMBERS.get(name, pl.String) for name in header}
    return pl.read_csv(file, schema=types, glob=False)
