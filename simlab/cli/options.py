"""Arguments that several commands share."""

from typing import TYPE_CHECKING, Annotated

import typer

import simlab

if TYPE_CHECKING:
    from simlab.scenario.scenario import Scenario

Source = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A file, or a name from `simlab list`.")
]
Tasks = Annotated[str | None, typer.Option(metavar="N", help="Number of tasks, such as 50k.")]
Trials = Annotated[str | None, typer.Option(metavar="N", help="Runs of each task.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Replaces the scenario's seed.")]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="Processes. By default all cores, for long jobs.")
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY.PATH=VALUE", help="Change a setting. May be repeated."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def load(
    source: str,
    assignments: list[str] | None,
    tasks: str | None = None,
    trials: str | None = None,
    seed: int | None = None,
) -> "Scenario":
    from simlab.scenario.overrides import parse_assignments

    settings = parse_assignments(assignments or [])
    return simlab.load(source, settings, tasks=tasks, trials=trials, seed=seed)
