"""One run as a timeline: what the agent saw, beside what was true."""

import shlex

from simlab.analysis.blind_spots import unmeasured_metrics
from simlab.engine.trace import Address, Span, Trace
from simlab.report.advice import LEVERS, usual_fix
from simlab.report.blocks import Table
from simlab.report.formats import bullets, plural, seconds, table, usd, verbatim, wrap
from simlab.scenario.scenario import Scenario

_HEAD, _TAIL = 45, 15


def is_timed(trace: Trace) -> bool:
    return "latency_mean" not in unmeasured_metrics(trace.scenario, trace.address.policy)


def steps(trace: Trace, *, whole: bool = False) -> Table:
    spans = trace.spans
    if whole or len(spans) <= _HEAD + _TAIL + 1:
        rows = [_row(span) for span in spans]
    else:
        gap = ["...", f"{len(spans) - _HEAD - _TAIL:,} more", "", "", "", ""]
        rows = [*map(_row, spans[:_HEAD]), gap, *map(_row, spans[-_TAIL:])]
    header = ["at", "step", "the agent saw", "in truth", "took", "cost"]
    if is_timed(trace):
        return Table(header, rows, text_columns=4)
    header, *rows = ([*row[1:4], row[5]] for row in (header, *rows))
    return Table(header, rows, text_columns=3)


def replay_command(scenario: Scenario, address: Address) -> str | None:
    """For the shell. None where the scenario has no file, or the command couldn't be typed."""
    typed = str(address)
    command = scenario.command("replay", typed)
    if command is None or not command.isprintable():
        return None
    if typed.startswith("-"):  # It would be read as an option.
        return f"{scenario.command('replay')} -- {shlex.quote(typed)}"
    return command


def broken_invariants(trace: Trace) -> list[str]:
    return [f"{name}: {why}. {usual_fix(name, trace)}" for name, why in trace.violations.items()]


def timeline(trace: Trace, *, whole: bool = False) -> str:
    scenario = trace.scenario
    title = f"{scenario.name}, run {trace.address} (class {trace.task_class}), seed {scenario.seed}"
    sections = [
        wrap(title),
        table(**vars(steps(trace, whole=whole))),
        "\n".join(map(wrap, ending(trace))),
        bullets("Broken invariants", broken_invariants(trace)),
        verbatim(trace.detail),
    ]
    return "\n\n".join(section for section in sections if section)


def ending(trace: Trace) -> list[str]:
    calls = plural(len(trace.spans_of("model")), "model call")
    took = f"{seconds(trace.seconds)}, " if is_timed(trace) else ""
    lines = [f"Ended as {trace.stop_reason}: {took}{calls}, {usd(trace.cost)}."]
    if trace.failure_class is None:
        return [*lines, "The answer was right."]
    escaped = "The answer was wrong. " if trace.verified else ""
    lines.append(
        f"{escaped}Class: {trace.failure_class}. Cause: {trace.cause}."
        f" Lever: {LEVERS[trace.failure_class]}."
    )
    if trace.blamed_fault is not None:
        lines.append(
            f"To see the run without that fault, add --set faults.{trace.blamed_fault}.rate=0"
        )
    return lines


def _row(span: Span) -> list[str]:
    step = span.name if span.kind in ("model", "wait") else f"{span.kind} {span.name}"
    step = f"[{span.seen['branch']}] {step}" if "branch" in span.seen else step
    cost = usd(span.cost) if span.cost else ""
    return [
        f"{span.start:,.1f}s",
        step,
        _seen(span),
        _truth(span),
        seconds(span.end - span.start),
        cost,
    ]


def _seen(span: Span) -> str:
    seen, outcome = span.seen, span.outcome.replace("_", " ")
    if span.outcome == "tool_call":
        aside = (
            ", the cut part"
            if "follows_pointer" in seen
            else ", denied"
            if "denied" in seen
            else ""
        )
        return f"calls {seen['tool']} #{seen['call']}{aside}"
    if "class" in seen:
        return f"takes it for {seen['class']}"
    if "retry_after" in seen:
        return f"{outcome}, wait {seconds(seen['retry_after'])}"
    if "truncated_to" in seen:
        return f"{seen['tokens']:,} tokens, cut to {seen['truncated_to']:,}"
    if span.outcome == "ok":
        return f"ok, {plural(seen['tokens'], 'token')}"
    if seen.get("tests_run", 0) > 1:
        return f"{outcome}, {seen['tests_passed']} of {seen['tests_run']} tests"
    return "" if span.kind == "wait" else outcome


def _truth(span: Span) -> str:
    truth = span.truth
    parts = list(truth.get("troubles", []))
    if span.kind == "model" and "right" in truth:
        flaw = truth.get("flaw", "wrong_answer")
        is_named = flaw == "wrong_answer" or flaw in parts
        parts.append("right" if truth["right"] else "wrong" if is_named else f"wrong: {flaw}")
    if "queued" in span.seen:
        parts.append(f"queued {seconds(span.seen['queued'])}")
    if "facts_lost" in truth:
        parts.append(f"{plural(truth['facts_lost'], 'fact')} dropped")
    if "took_effect" in truth:
        parts.append("took effect" if truth["took_effect"] == 1 else "TOOK EFFECT AGAIN")
    return ", ".join(parts)
