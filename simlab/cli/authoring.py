"""Commands that help to write a scenario: `init`, `list`, `validate` and `schema`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import simlab
from simlab.cli import options
from simlab.report.formats import size_of, table, wrap
lazy from simlab.engine.agent_pool import prepare


def init(
    file: Annotated[Path, typer.Argument(help="Where to write it.")] = Path("scenario.yaml"),
    cost: Annotated[str | None, typer.Option(metavar="USD", help="Mean cost of a run.")] = None,
    success: Annotated[str | None, typer.Option(metavar="RATE", help="Such as 72%.")] = None,
    p50: Annotated[str | None, typer.Option(metavar="TIME", help="Median latency.")] = None,
    p95: Annotated[str | None, typer.Option(metavar="TIME", help="Such as 4m.")] = None,
) -> None:
    """Write a starter scenario, from your dashboard's numbers if you give them."""
    text = simlab.starter(cost, success, p50, p95)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as opened:
            opened.write(text)
    except OSError as error:
        raise simlab.ScenarioError(f"can't write {file}: {error.strerror}") from None
    typer.echo(f"Wrote {file}. Next: simlab run {shlex.quote(str(file))}")


def list_bundled(as_json: options.AsJson = False) -> None:
    """List the bundled scenarios, and the profiles that a scenario can include."""
    catalogue = simlab.catalogue()
    if as_json:
        options.echo(catalogue)
        return
    tables = [
        table([group, ""], [list(entry) for entry in entries.items()], text_columns=2)
        for group, entries in catalogue.items()
    ]
    typer.echo("\n\n".join(tables))


def validate(source: options.Source, assignments: options.Assignments = None) -> None:
    """Check a scenario without running it."""
    scenario = options.load(source, assignments)
    prepare(scenario)
    typer.echo(
        wrap(f"{scenario.name} is valid: {size_of(scenario)} for {', '.join(scenario.policies)}.")
    )


def schema() -> None:
    """Print the JSON Schema of scenario files, for editors."""
    options.echo(simlab.json_schema())


COMMANDS: options.Commands = {
    "init": init,
    "list": list_bundled,
    "validate": validate,
    "schema": schema,
}
