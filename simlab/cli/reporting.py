"""`simlab report`, and the options of every command that reads logs."""

from pathlib import Path
from typing import Annotated

import typer

import simlab
from simlab.cli import options
from simlab.scenario.errors import ScenarioError, show

Logs = Annotated[
    list[Path], typer.Argument(metavar="LOG...", help="Tables, traces, results, or their folders.")
]
ColumnNames = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="OURS=THEIRS", help="What a column means. May be repeated."),
]
Outcomes = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A table of outcomes, joined by task.")
]
Assignment = Annotated[
    str | None,
    typer.Option(metavar="random|class", help="How tasks reached models that share few of them."),
]


def parse_columns(pairs: list[str] | None) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in pairs or []:
        ours, equals, theirs = (part.strip() for part in pair.partition("="))
        if not ours or not equals:
            raise ScenarioError(
                f"--column {show(pair)}: expected OURS=THEIRS, such as `success=resolved`"
            )
        if columns.setdefault(ours, theirs) != theirs:
            raise ScenarioError(f"--column: {show(ours)} is given twice")
    return columns


def report(
    logs: Logs,
    columns: ColumnNames = None,
    outcomes: Outcomes = None,
    assignment: Assignment = None,
    margin: options.Margin = "2%",
    as_json: options.AsJson = False,
) -> None:
    """Benchmark the real runs in a log, with no simulation."""
    measured = simlab.report_log(
        logs, parse_columns(columns), outcomes, assignment=assignment, margin=margin
    )
    options.echo(measured.to_dict() if as_json else str(measured))


COMMANDS: options.Commands = {"report": report}
