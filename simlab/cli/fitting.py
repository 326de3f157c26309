"""`simlab fit`."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

import simlab
from simlab.cli import options, reporting
from simlab.report.formats import printable, verbatim
lazy from simlab.engine.files import refuse_foreign_file
lazy from simlab.fitting.summary import first_scenario
lazy from simlab.fitting.writing import MARK


def fit(
    logs: reporting.Logs,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the profile.")] = Path(
        "fitted.yaml"
    ),
    columns: reporting.ColumnNames = None,
    outcomes: reporting.Outcomes = None,
    assignment: reporting.Assignment = None,
    add_efforts: Annotated[
        str, typer.Option(metavar="low,high", help="Guess at efforts that were never logged.")
    ] = "",
    as_json: options.AsJson = False,
) -> None:
    """Fit a workload and models to your logs."""
    refuse_foreign_file(out, MARK)
    fitted = simlab.fit(
        logs,
        reporting.parse_columns(columns),
        outcomes,
        assignment=assignment,
        add_efforts=add_efforts,
    )
    fitted.save(out)
    if as_json:
        options.echo(fitted.to_dict())
        return
    scenario = textwrap.indent(verbatim(first_scenario(fitted.profile, str(out))), "    ")
    options.echo(f"{fitted}\n\nWrote {printable(str(out))}. Next, `simlab run` a file like this:")
    options.echo(f"\n{scenario}")


COMMANDS: options.Commands = {"fit": fit}
