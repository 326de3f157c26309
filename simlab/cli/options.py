"""Input and output that several commands share."""

import json
from collections.abc import Callable
from typing import Annotated, Any

import typer

import simlab
lazy from simlab.scenario.overrides import parse_assignments
lazy from simlab.scenario.scenario import Scenario

Commands = dict[str, Callable[..., None]]

Source = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A file, or a name from `simlab list`.")
]
Tasks = Annotated[str | None, typer.Option(metavar="N", help="Number of tasks, such as 50k.")]
Trials = Annotated[str | None, typer.Option(metavar="N", help="Runs of each task.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Replaces the scenario's seed.")]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="Processes. By default all cores, for long jobs.")
]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY.PATH=VALUE", help="Change a setting. May be repeated."),
]
Margin = Annotated[
    str, typer.Option(metavar="SHARE", help="Differences within this count as equivalent.")
]
Policy = Annotated[str | None, typer.Option(metavar="NAME", help="Only this policy.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def load(
    source: str,
    assignments: list[str] | None,
    tasks: str | None = None,
    trials: str | None = None,
    seed: int | None = None,
) -> Scenario:
    settings = parse_assignments(assignments or [])
    return simlab.load(source, settings, tasks=tasks, trials=trials, seed=seed)


def echo(output: str | dict[str, Any]) -> None:
    """Text as it is, and data as strict JSON."""
    typer.echo(output if isinstance(output, str) else json.dumps(output, indent=2, allow_nan=False))
