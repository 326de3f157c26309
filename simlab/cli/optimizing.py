"""`simlab optimize`."""

from pathlib import Path
from typing import Annotated

import typer

import simlab
from simlab.cli import options
from simlab.cli.progress import progress_bar
lazy from simlab.study.outputs import Outputs


def optimize(
    source: options.Source,
    min_success: Annotated[
        str | None, typer.Option(metavar="SHARE", help="By default, the first policy's success.")
    ] = None,
    max_escapes: Annotated[
        str | None, typer.Option(metavar="SHARE", help="Of runs that pass with a wrong answer.")
    ] = None,
    max_p95: Annotated[
        str | None, typer.Option("--max-p95", metavar="TIME", help="Latency, such as 5m.")
    ] = None,
    space: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Policy keys with their choices. By default derived."),
    ] = None,
    policy: Annotated[
        str | None, typer.Option(metavar="NAME", help="Start from this policy, not the first.")
    ] = None,
    runs: Annotated[
        str | None, typer.Option(metavar="N", help="The search's budget, such as 2M.")
    ] = None,
    tasks: Annotated[
        str | None, typer.Option(metavar="N", help="Fresh tasks that confirm the winner.")
    ] = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    assignments: options.Assignments = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the policy, JSON and report here.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Search for the policy with the lowest cost per success, under constraints."""
    if out is not None:
        Outputs(out, "optimization").refuse_if_unsafe()
    with progress_bar("runs") as on_progress:
        found = simlab.optimize(
            options.load(source, assignments, seed=seed),
            space=space,
            policy=policy,
            min_success=min_success,
            max_escapes=max_escapes,
            max_p95=max_p95,
            runs=runs,
            tasks=tasks,
            workers=workers,
            cluster=cluster,
            on_progress=on_progress,
        )
    options.echo(found.to_dict() if as_json else str(found))
    if out is not None:
        found.save(out)
        typer.echo(f"\nSaved to {out}", err=True)


COMMANDS: options.Commands = {"optimize": optimize}
