"""The benchmark of real runs, with no simulation."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from itertools import combinations
from typing import Any

import polars as pl

from simlab.analysis.compare import DEFAULT_MARGIN, Comparison
from simlab.analysis.metrics import METRICS
from simlab.engine.saved import FORMAT_VERSION
from simlab.logs import wording
from simlab.logs.benchmark import Benchmark, LoggedPolicy
from simlab.logs.pairs import Group, compare
from simlab.logs.reading import File, Sources, read_assignment, read_logs
from simlab.logs.sample import LoggedSample
from simlab.logs.totals import run_totals, with_truth
from simlab.report.formats import a_few, plural
from simlab.scenario import units
from simlab.scenario.errors import ScenarioError

MOST_GROUPS = 100


class LogReport(Benchmark):
    """`print(report)` gives the text; `report["low"]["success_rate"].value` gives a figure."""

    def __getitem__(self, policy: str) -> LoggedPolicy:
        return self.policies[policy]

    def __repr__(self) -> str:
        return wording.render(self)

    def comparison(self, one: str, other: str) -> Comparison:
        """In whichever order puts the one that is cheaper per success first."""
        for pair in self.pairs:
            if set(pair.names) == {one, other}:
                return pair.comparison
        raise KeyError(f"no pair of policies {one} and {other}")

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "format_version": FORMAT_VERSION,
            "sources": self.sources,
            "tasks": self.tasks,
            "policies": {name: policy.to_dict() for name, policy in self.policies.items()},
            "comparisons": [
                asdict(pair.comparison) | {"basis": pair.basis, "tasks": pair.tasks}
                for pair in self.pairs
            ],
            "margin": self.margin,
            "winner": self.winner,
            "verdict": wording.verdict(self),
            "assumptions": self.assumptions,
            "left_out": self.left_out,
            "notes": self.notes,
        }


def report_log(
    sources: Sources,
    columns: Mapping[str, str] | None = None,
    outcomes: File | None = None,
    *,
    assignment: str | None = None,
    margin: float | str = DEFAULT_MARGIN,
) -> LogReport:
    """Metrics and verdicts for each logged policy, or else for each model and effort.

    `sources` are files, folders, a polars DataFrame or a list of dicts. `assignment` says that
    tasks reached the policies at `random`, or at random within each `class`.
    """
    share = units.read_share("margin", margin)
    log = read_logs(sources, columns, outcomes)
    assignment = read_assignment(assignment, log)
    runs, meaning = with_truth(run_totals(log.rows))
    if (count := runs["group"].n_unique()) > MOST_GROUPS:
        raise ScenarioError(
            f"{count:,} policies or models are more than the {MOST_GROUPS} that a report compares;"
            " keep fewer, or name another column with `--column policy=NAME`"
        )
    by_name = {str(name): part for (name,), part in runs.group_by("group", maintain_order=True)}
    measured = {name: _measure(part) for name, part in by_name.items()}
    policies = dict(sorted(measured.items(), key=lambda item: _cheapest_first(item[1])))
    groups = list(combinations((Group(name, by_name[name]) for name in policies), 2))
    pairs = [compare(*two, assignment, share, len(groups)) for two in groups]
    assumptions = [meaning, *_cautions(runs, policies), *wording.bases(pairs, policies)]
    return LogReport(
        log.sources,
        runs["task"].n_unique(),
        policies,
        pairs,
        share,
        dict(log.left_out),
        assumptions,
        log.notes,
    )


def _measure(runs: pl.DataFrame) -> LoggedPolicy:
    sample, calls = LoggedSample.of(runs), runs["model_calls"]
    total = None if calls.has_nulls() else round(calls.sum())
    return LoggedPolicy(
        runs.height, sample.units, total, {name: sample.estimate(name) for name in METRICS}
    )


def _cheapest_first(policy: LoggedPolicy) -> tuple[float, float]:
    cost = policy["cost_per_success"].value
    return math.inf if cost is None else cost, -(policy["success_rate"].value or 0)


def _cautions(runs: pl.DataFrame, policies: dict[str, LoggedPolicy]) -> list[str]:
    cautions = []
    blanks = runs.group_by("group", maintain_order=True).agg(
        pl.col("cost_usd", "verified").is_null().mean()
    )
    for column, noun in (("verified", "outcome"), ("cost_usd", "cost")):
        partial = blanks.filter(pl.col(column).is_between(0, 1, "none"))
        shares = partial.sort(column, descending=True, maintain_order=True).select("group", column)
        if listed := [f"{name} ({share:.1%})" for name, share in shares.rows()]:
            cautions.append(f"Runs with no {noun} are taken to be like the rest: {a_few(listed)}.")
    if free := [name for name, policy in policies.items() if policy["cost_per_run"].value == 0]:
        cautions.append(f"Every logged cost of {a_few(free)} is 0, which is taken as free.")
    escalated = runs.filter(pl.col("policy").is_null() & pl.col("changed_route"))["group"]
    if names := escalated.unique(maintain_order=True).to_list():
        cautions.append(
            f"The figures of {a_few(names)} are those of a cascade: they include the later attempts"
            f" on other routes, in {plural(len(escalated), 'run')}. `simlab fit` tells them apart."
        )
    routes = runs.drop_nulls("policy").group_by("policy", "task", "trial", maintain_order=True)
    if (mixed := routes.agg(pl.col("route").n_unique()).filter(pl.col("route") > 1)).height:
        cautions.append(
            f"{mixed['policy'][0]} ran the same task on several models, which are pooled. To"
            " compare the models instead, pass `--column policy=`."
        )
    return cautions
