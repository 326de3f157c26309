"""`simlab serve`."""

import signal
import threading
from typing import Annotated

import typer

import simlab
from simlab.cli import options
from simlab.report.formats import bullets
lazy from simlab.scenario.overrides import parse_assignments


def serve(
    source: options.Source,
    port: Annotated[int, typer.Option(metavar="N", help="0 picks a free one.")] = 8642,
    speed: Annotated[
        float, typer.Option(metavar="FACTOR", help="Simulated seconds for each real one.")
    ] = 1.0,
    policy: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The `agent` policy to judge by, if not the remote one."),
    ] = None,
    seed: options.Seed = None,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """Serve the fakes on loopback, for an agent in any language. Ctrl-C prints the results."""
    stopped = threading.Event()
    for interruption in (signal.SIGINT, signal.SIGTERM):
        signal.signal(interruption, lambda *_: stopped.set())
    settings = parse_assignments(assignments or [])
    with simlab.serve(source, settings, policy=policy, speed=speed, port=port, seed=seed) as server:
        lines = [f"export {name}={value}" for name, value in server.environment.items()]
        lines.append("# Name each run with an x-simlab-run header, or by its API key.")
        lines.append(f"# Results: curl -X POST {server.url}/simlab/results")
        typer.echo("\n".join(lines), err=as_json)
        while not stopped.wait(0.2):
            pass
    results = server.results()
    findings = [
        "{run} broke {invariant}: {evidence}".format(**each) for each in results["findings"]
    ]
    report = f"\n{server.result() or 'No run was served.'}\n\n{bullets('Findings', findings)}"
    options.echo(results if as_json else report.rstrip())


COMMANDS: options.Commands = {"serve": serve}
