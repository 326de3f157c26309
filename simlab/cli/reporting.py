"""`simlab report`, and the options of every command that reads logs."""

from pathlib import Path
from typing import Annotated

import typer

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


COMMANDS: options.Commands = {}
