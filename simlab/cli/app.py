"""The `simlab` command."""

import gc
import os
import sys
from typing import Annotated

import typer

from simlab.cli import (
    authoring,
    breaking,
    fitting,
    importing,
    optimizing,
    reporting,
    running,
    serving,
    studying,
)
from simlab.report.formats import printable
from simlab.scenario.errors import ScenarioError
from simlab.version import VERSION, build_name

BAD_INPUT = 2

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for group in (
    running,
    studying,
    optimizing,
    fitting,
    reporting,
    importing,
    breaking,
    serving,
    authoring,
):
    for name, command in group.COMMANDS.items():
        app.command(name)(command)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"simlab {VERSION} ({build_name()})")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and build.")
    ] = False,
) -> None:
    """Simulate LLM agent loops offline, and see what policies and faults do to cost per success."""


def main(arguments: list[str] | None = None) -> None:
    # Nothing here multiplies matrices, and idle BLAS threads spin for a while.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(20_000)  # The default spends a tenth of start-up looking for garbage.
    try:
        app(arguments, prog_name="simlab")
    except ScenarioError as error:
        typer.echo(f"error: {printable(str(error))}", err=True)
        sys.exit(BAD_INPUT)
