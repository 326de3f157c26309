"""Commands that break a loop and explain it: `replay`, `fuzz` and `check`."""

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

import simlab
from simlab.cli import options
from simlab.cli.progress import progress_bar
from simlab.report.formats import wrap
lazy from simlab import testing
lazy from simlab.engine import files
lazy from simlab.scenario.errors import SettingError
lazy from simlab.scenario.overrides import parse_assignments
lazy from simlab.scenario.user_code import find_function
lazy from simlab.testing import gate

FAILED = 1


def replay(
    source: Annotated[
        str, typer.Argument(metavar="SCENARIO", help="A scenario, or a saved replay file.")
    ],
    address: Annotated[
        str | None, typer.Argument(help="POLICY:TASK or POLICY:TASK.TRIAL, counted from 0.")
    ] = None,
    first: Annotated[
        str | None,
        typer.Option(
            "--first",
            "--class",
            metavar="ENDING",
            help="Find the first run with this failure class, cause, stop reason or broken"
            " invariant; or `failure`, `escape`, `success`.",
        ),
    ] = None,
    policy: options.Policy = None,
    tasks: options.Tasks = None,
    trials: options.Trials = None,
    seed: options.Seed = None,
    assignments: options.Assignments = None,
    whole: Annotated[bool, typer.Option("--all", help="Show every span of a long run.")] = False,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a self-contained replay file.")
    ] = None,
    otlp: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write OpenTelemetry spans as OTLP JSON.")
    ] = None,
    now: Annotated[
        bool, typer.Option("--now", help="Date the spans from now, not from a fixed day.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Rebuild one run, and show what the agent saw beside what was true."""
    if now and otlp is None:
        raise simlab.ScenarioError("--now dates the spans of --otlp; give that too")
    settings = parse_assignments(assignments or [])
    with progress_bar("runs"):
        run = simlab.replay(
            source,
            address,
            settings,
            first=first,
            policy=policy,
            tasks=tasks,
            trials=trials,
            seed=seed,
        )
    options.echo(run.to_dict() if as_json else run.timeline(whole=whole))
    if save is not None:
        run.save(save)
    if otlp is not None:
        spans = run.to_otlp(datetime.now().astimezone()) if now else run.to_otlp()
        files.write_own_file(otlp, files.as_json(spans), '"name": "simlab"')
    if run.drift is not None:
        typer.echo(f"\n{wrap(run.drift)}", err=True)
        raise typer.Exit(FAILED)


def fuzz(
    source: options.Source,
    policy: options.Policy = None,
    examples: Annotated[
        int, typer.Option(metavar="N", help="Fault schedules to try on each policy.")
    ] = 1000,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Steers the search.")] = None,
    kinds: Annotated[
        list[str] | None,
        typer.Option("--kind", metavar="KIND", help="Only add this kind. May be repeated."),
    ] = None,
    invariants: Annotated[
        list[str] | None,
        typer.Option(
            "--invariant", metavar="MODULE:FUNCTION", help="One of your own. May be repeated."
        ),
    ] = None,
    allowed: Annotated[
        list[str] | None,
        typer.Option("--allow", metavar="INVARIANT", help="Let this one break. May be repeated."),
    ] = None,
    fail_fast: Annotated[bool, typer.Option("--fail-fast", help="Stop at one finding.")] = False,
    assignments: options.Assignments = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a replay file for each finding.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Search for faults that break an invariant, and shrink them to the fewest."""
    with progress_bar("examples") as on_progress:
        scenario = options.load(source, assignments)
        try:
            own = [find_function(name, [scenario.folder, Path()], ()) for name in invariants or []]
        except SettingError as problem:
            raise simlab.ScenarioError(f"--invariant: {problem}") from None
        report = testing.fuzz(
            scenario,
            policy,
            examples=examples,
            seed=seed,
            kinds=kinds or None,
            invariants=own,
            allow=allowed or (),
            fail_fast=fail_fast,
            on_progress=on_progress,
        )
    options.echo(report.to_dict() if as_json else str(report))
    if out is not None:
        for finding in report.findings:
            name = re.sub(r"[^\w-]", "_", f"{finding.policy}-{finding.invariant}")
            finding.run.save(out / f"{name}.json")
    if report.findings:
        raise typer.Exit(FAILED)


def check(
    source: options.Source,
    policy: options.Policy = None,
    tasks: options.Tasks = None,
    trials: options.Trials = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    assignments: options.Assignments = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Judge a scenario's `expect` block and invariants. Exits 1 on failure, 3 if inconclusive."""
    with progress_bar("runs") as on_progress:
        scenario = options.load(source, assignments, tasks, trials, seed)
        judged = gate.check(scenario, policy, workers=workers, on_progress=on_progress)
    options.echo(judged.to_dict() if as_json else str(judged))
    if junit is not None:
        files.write_own_file(junit, judged.to_junit(), "<testsuite")
    raise typer.Exit(gate.EXIT_STATUS[judged.status])


COMMANDS: options.Commands = {"replay": replay, "fuzz": fuzz, "check": check}
