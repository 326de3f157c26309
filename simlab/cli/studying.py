"""`simlab sweep`, `sensitivity`, `plan` and `diff`."""

from pathlib import Path
from typing import Annotated

import typer

import simlab
from simlab.cli import options
from simlab.cli.progress import progress_bar
lazy from simlab.study.grid import parse_vary

Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Save the table, JSON and report here, and resume from here."),
]


def sweep(
    source: options.Source,
    vary: Annotated[
        list[str],
        typer.Option(
            metavar="KEY.PATH=VALUES",
            help="Such as 1,2,3 or 0%..30%, or 0%..30%:4 for four values. Repeat it for a grid.",
        ),
    ],
    tasks: options.Tasks = None,
    trials: options.Trials = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    assignments: options.Assignments = None,
    margin: options.Margin = "2%",
    out: Out = None,
    as_json: options.AsJson = False,
) -> None:
    """Vary settings over a grid, and find the break-even points."""
    with progress_bar("runs") as on_progress:
        result = simlab.sweep(
            options.load(source, assignments, tasks, trials, seed),
            parse_vary(vary),
            workers=workers,
            cluster=cluster,
            margin=margin,
            out=out,
            on_progress=on_progress,
        )
    options.echo(result.to_dict() if as_json else str(result))
    _say_where(out)


def sensitivity(
    source: options.Source,
    tasks: options.Tasks = None,
    trials: options.Trials = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    assignments: options.Assignments = None,
    margin: options.Margin = "2%",
    out: Out = None,
    as_json: options.AsJson = False,
) -> None:
    """Say which guesses could flip the decision, and how wrong they must be."""
    with progress_bar("runs") as on_progress:
        result = simlab.sensitivity(
            options.load(source, assignments, tasks, trials, seed),
            workers=workers,
            cluster=cluster,
            margin=margin,
            out=out,
            on_progress=on_progress,
        )
    options.echo(result.to_dict() if as_json else str(result))
    _say_where(out)


def plan(
    source: options.Source,
    policies: Annotated[
        list[str] | None,
        typer.Argument(metavar="[POLICY POLICY]", help="By default, the best two on the metric."),
    ] = None,
    metric: Annotated[
        str,
        typer.Option(metavar="cost_per_success|success_rate", help="What to tell them apart on."),
    ] = "cost_per_success",
    power: Annotated[
        str, typer.Option(metavar="SHARE", help="The chance that the experiment shows the gap.")
    ] = "80%",
    max_tasks: Annotated[
        str | None,
        typer.Option(
            metavar="N", help="The real tasks that you have. More trials make up for few."
        ),
    ] = None,
    tasks: Annotated[
        str | None, typer.Option(metavar="N", help="Of the simulated pilot. By default, enough.")
    ] = None,
    trials: options.Trials = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    assignments: options.Assignments = None,
    margin: options.Margin = "2%",
    as_json: options.AsJson = False,
) -> None:
    """Size the real experiment that tells two policies apart."""
    with progress_bar("runs") as on_progress:
        result = simlab.plan_experiment(
            options.load(source, assignments, None, trials, seed),
            policies or None,
            metric=metric,
            power=power,
            max_tasks=max_tasks,
            tasks=tasks,
            workers=workers,
            cluster=cluster,
            margin=margin,
            on_progress=on_progress,
        )
    options.echo(result.to_dict() if as_json else str(result))


def diff(
    before: Annotated[Path, typer.Argument(help="A folder that `simlab run --out` wrote.")],
    after: Annotated[Path, typer.Argument(help="Another.")],
    margin: options.Margin = "2%",
    as_json: options.AsJson = False,
) -> None:
    """Compare two saved results."""
    result = simlab.diff(before, after, margin=margin)
    options.echo(result.to_dict() if as_json else str(result))


def _say_where(out: Path | None) -> None:
    if out is not None:
        typer.echo(f"\nSaved to {out}", err=True)


COMMANDS: options.Commands = {
    "sweep": sweep,
    "sensitivity": sensitivity,
    "plan": plan,
    "diff": diff,
}
