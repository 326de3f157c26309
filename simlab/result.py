"""Run a scenario, and what comes back."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

lazy import polars

from simlab.analysis.analysis import Analysis, analyse
from simlab.analysis.compare import DEFAULT_MARGIN, Comparison
from simlab.analysis.summary import PolicySummary
from simlab.engine import saved
from simlab.engine.batches import Runs
from simlab.engine.search import first_address
from simlab.engine.simulate import Driver, OnProgress, simulate
from simlab.engine.trace import rebuild
from simlab.report import caveats, markdown, terminal, verdict
from simlab.scenario import units
from simlab.scenario.scenario import Scenario, Source, load
lazy from simlab.engine.table import attempt_table, run_table, spawn_table
lazy from simlab.report.page import render_for_notebook, render_html

_WORTH_EXPLAINING = ("agent_error", "deadlock", "not_an_answer", "tool_not_offered")


class Result(Analysis):
    """`print(result)` gives the report; `result["low"]["success_rate"].value` gives a figure."""

    def __getitem__(self, policy: str) -> PolicySummary:
        return self.policies[policy]

    def __repr__(self) -> str:
        return terminal.render(self)

    def _repr_html_(self) -> str:
        return render_for_notebook(self)

    def to_html(self) -> str:
        """The whole report as one self-contained page."""
        return render_html(self)

    def to_markdown(self) -> str:
        """The report without its pictures, for a pull request."""
        return markdown.render_markdown(self)

    def comparison(self, one: str, other: str) -> Comparison:
        """In whichever order puts the one that is cheaper per success first."""
        for pair in self.comparisons:
            if {pair.policy, pair.against} == {one, other}:
                return pair
        raise KeyError(f"no pair of policies {one} and {other}")

    def table(self) -> polars.DataFrame:
        """One row a run."""
        return run_table(self.scenario, self.runs)

    def attempt_table(self) -> polars.DataFrame:
        """One row an attempt, in the shape that `simlab fit` reads."""
        return attempt_table(self.scenario, self.runs)

    def spawn_table(self) -> polars.DataFrame:
        """One row for each child: its role, complexity, tier, effort, cost and outcome."""
        return spawn_table(self.scenario, self.runs)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "format_version": saved.FORMAT_VERSION,
            "name": self.scenario.name,
            "seed": self.scenario.seed,
            "tasks": self.scenario.tasks,
            "trials": self.scenario.trials,
            "policies": {name: policy.to_dict() for name, policy in self.policies.items()},
            "comparisons": [asdict(pair) for pair in self.comparisons],
            "margin": self.margin,
            "winner": self.winner,
            "verdict": verdict.verdict(self),
            "limits_reached": caveats.limits_reached(self),
            "assumptions": caveats.assumptions(self),
            "tracebacks": self.tracebacks,
        }

    def save(self, folder: str | os.PathLike[str], table_format: str = "parquet") -> None:
        """Write the per-run table (`parquet` or `csv`), summary, manifest and reports."""
        reports = {"report.html": self.to_html, "report.md": self.to_markdown}
        saved.save(Path(folder), self.scenario, self.runs, self.to_dict(), table_format, reports)


def _tracebacks(scenario: Scenario, runs: Runs) -> dict[str, str]:
    found = {}
    for policy, columns in runs.policies.items():
        if scenario.is_agent(policy):
            addresses = (first_address(columns, policy, ending) for ending in _WORTH_EXPLAINING)
            if address := next(filter(None, addresses), None):
                found[policy] = f"In run {address}:\n{rebuild(scenario, address).detail}"
    return found


def run(
    source: Source,
    settings: Mapping[str, Any] | None = None,
    *,
    tasks: int | str | None = None,
    trials: int | str | None = None,
    seed: int | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    margin: float | str = DEFAULT_MARGIN,
    driver: Driver = "direct",
    on_progress: OnProgress | None = None,
) -> Result:
    """Simulate every policy of a scenario. `source` and the first settings are as for `load`.

    Policies within `margin` of each other are equivalent. `on_progress(done, total)` counts runs.
    """
    scenario = load(source, settings, tasks=tasks, trials=trials, seed=seed)
    share = units.read_share("margin", margin)
    runs = simulate(scenario, workers, driver, on_progress, cluster)
    return Result(
        scenario, runs, share, *analyse(scenario, runs, share), _tracebacks(scenario, runs)
    )
