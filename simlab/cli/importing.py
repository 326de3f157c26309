"""`simlab import`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import simlab
from simlab.cli import options
from simlab.report.formats import printable, wrap
lazy from simlab.logs.traces.choosing import WhichRunError


def import_trace(
    trace: Annotated[
        Path,
        typer.Argument(help="OpenTelemetry JSON, an Inspect AI log or a Claude Code transcript."),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the scenario.")] = Path(
        "incident.yaml"
    ),
    run: Annotated[
        str | None, typer.Option(metavar="ID", help="Which run, if the file holds several.")
    ] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="MODULE:FUNCTION", help="Add your own agent as a policy.")
    ] = None,
    tools: Annotated[
        str | None,
        typer.Option(metavar="MODULE", help="Replace this module's functions with the fake tools."),
    ] = None,
    idempotent: Annotated[
        list[str] | None,
        typer.Option(metavar="TOOL", help="A tool that is safe to repeat. May be repeated."),
    ] = None,
) -> None:
    """Turn a production trace into a scripted scenario, without its payloads."""
    try:
        incident = simlab.import_trace(
            trace, out, run=run, agent=agent, tools=tools, idempotent=idempotent or []
        )
    except WhichRunError as error:
        typer.echo(error.listing, err=True)
        raise
    lines = [*incident.remarks]
    lines += [f"It breaks {name}: {why}." for name, why in incident.run.violations.items()]
    if "effect_at_most_once" in incident.run.violations:
        lines.append(
            "That is assumed to do harm. If the tool is safe to repeat, pass --idempotent."
        )
    if agent is not None and tools is None and incident.run.spans_of("tool"):
        lines.append(
            "Your agent's real tools will run, and meet no fault, until each has `replaces` or"
            " `wraps`; --tools MODULE writes that."
        )
    file = printable(shlex.quote(str(out)))
    typer.echo("\n".join(map(wrap, lines)))
    typer.echo(f"Wrote {file}. Next: simlab {'check' if agent else 'replay'} {file}")


COMMANDS: options.Commands = {"import": import_trace}
