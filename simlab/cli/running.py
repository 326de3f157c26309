"""`simlab run`."""

from pathlib import Path
from typing import Annotated

import typer

import simlab
from simlab.cli import options
from simlab.cli.progress import progress_bar
lazy from simlab.engine.saved import refuse_unsafe_folder


def run(
    source: options.Source,
    tasks: options.Tasks = None,
    trials: options.Trials = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    assignments: options.Assignments = None,
    margin: options.Margin = "2%",
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the report, per-run table and summary here."),
    ] = None,
    table_format: Annotated[
        str, typer.Option("--format", metavar="parquet|csv", help="Of the per-run table.")
    ] = "parquet",
    as_json: options.AsJson = False,
    as_markdown: Annotated[
        bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")
    ] = False,
) -> None:
    """Simulate each policy, and say which is cheapest per success."""
    if as_json and as_markdown:
        raise simlab.ScenarioError("choose one of --json and --markdown; --out DIR writes both")
    table_format = table_format.lower()
    if out is not None:
        refuse_unsafe_folder(out, table_format)
    with progress_bar("runs") as on_progress:
        scenario = options.load(source, assignments, tasks, trials, seed)
        result = simlab.run(
            scenario, workers=workers, cluster=cluster, margin=margin, on_progress=on_progress
        )
    if as_markdown:
        typer.echo(result.to_markdown(), nl=False)
    else:
        options.echo(result.to_dict() if as_json else str(result))
    if out is not None:
        result.save(out, table_format)
        typer.echo(f"\nSaved to {out}. The report is {out / 'report.html'}", err=True)


COMMANDS: options.Commands = {"run": run}
