"""Runs from OpenTelemetry GenAI spans: one a trace."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from simlab.logs.traces import conventions
from simlab.logs.traces.conventions import kind_of, task_of
from simlab.logs.traces.documents import Placed, reading
from simlab.logs.traces.nesting import Scope
from simlab.logs.traces.record import RecordedRun, Recording
from simlab.logs.traces.spans import Span, spans_in

KIND = "OpenTelemetry spans"
_TRIAL = ("simlab.trial", "task.trial")
_VERDICTS = {
    **dict.fromkeys(("true", "1", "1.0", "pass", "passed", "correct", "yes"), True),
    **dict.fromkeys(("false", "0", "0.0", "fail", "failed", "incorrect", "no"), False),
}


def read_spans(documents: Iterable[Placed]) -> Recording:
    traces: dict[str, dict[str, Span]] = defaultdict(dict)
    for place, document in documents:
        with reading(place, KIND):
            for span in spans_in(document, place):
                traces[span.trace][span.id] = span  # An exporter that retries sends one twice.
    recording = Recording(KIND)
    for by_id in traces.values():
        spans = sorted(by_id.values(), key=lambda span: span.start)
        for span in spans:
            if span.parent in by_id:
                by_id[span.parent].children.append(span)
        with reading(spans[0].place, KIND):
            roots = [span for span in spans if span.parent not in by_id]
            for name, tops in _tasks_in(roots).items():
                recording.add(_run(spans[0].trace + name, tops), "trace")
    recording.note(
        "Each trace is one run. Its task is the attribute `task.id` or `gen_ai.task.id`, or else"
        " the trace id."
    )
    return recording


def _tasks_in(roots: list[Span]) -> dict[str, list[Span]]:
    """A script that works through a batch may put all its tasks in one trace."""
    tasks: dict[str, list[Span]] = defaultdict(list)
    pending = list(roots)
    for span in pending:
        if (task := task_of(span)) is not None:
            trial = span.text(*_TRIAL)
            tasks[f":{task}" + ("" if trial is None else f"#{trial}")].append(span)
        elif kind_of(span) == "model":  # The others are its sub-agents' tasks.
            return {"": roots}
        else:
            pending += span.children
    return tasks if len(tasks) > 1 else {"": roots}


def _family(spans: list[Span]) -> Iterator[Span]:
    for span in spans:
        yield span
        yield from _family(span.children)


def _run(name: str, roots: list[Span]) -> RecordedRun:
    spans = sorted(_family(roots), key=lambda span: span.start)
    top = Scope()
    _gather(roots, top, {})
    run = top.as_run()

    def first(*names: str) -> str | None:
        found = (span.text(name) for name in names for span in spans if name in span.attributes)
        return next(found, None)

    run.id = name
    run.task = task_of(*spans) or run.id
    run.trial = first(*_TRIAL)
    run.task_class = first("simlab.class", "task.class")
    run.success = _verdict(first("task.success")) if first("task.success") else _evaluation(spans)
    if known := [span for span in spans if kind_of(span)]:
        run.seconds = max(0.0, max(span.end for span in known) - known[0].start)
    if stop_reason := first("simlab.stop_reason"):
        run.policy = first("gen_ai.agent.name")
        run.success = stop_reason == "verified"
        run.correct = _verdict(first("simlab.truth.success")) if run.success else None
        _add_simulated_checks(run, spans)
    return run


def _add_simulated_checks(run: RecordedRun, spans: list[Span]) -> None:
    others = [span for span in spans if kind_of(span) != "model"]
    run.other_cost = sum(conventions.cost_of(span) or 0.0 for span in others)
    steps = [span for span in spans if span.name.startswith(("check ", "chat "))]
    run.attempts += sum(
        check.name.startswith("check ") and following.name.startswith("chat ")
        for check, following in pairwise(steps)
    )


def _verdict(value: Any) -> bool | None:
    return _VERDICTS.get(str(value).lower())


def _evaluation(spans: list[Span]) -> bool | None:
    """It passed if every evaluation that gives a verdict says so."""
    labels = (
        attributes.get("gen_ai.evaluation.score.label")
        for span in spans
        for attributes in (span.attributes, *span.events)
    )
    verdicts = [verdict for verdict in map(_verdict, filter(None, labels)) if verdict is not None]
    return all(verdicts) if verdicts else None


def _gather(spans: list[Span], scope: Scope, replies: dict[str, float]) -> None:
    for span in spans:
        kind, inside = kind_of(span), scope
        if kind == "agent":
            inside = scope.open(conventions.agent_name(span), is_tool=False)
        elif kind is not None and (same := list(_same_call_below(span, kind))):
            _hand_down(span, same)
        elif kind == "tool":
            scope.calls.append(conventions.tool_call(span))
            inside = scope.open(conventions.tool_name(span), is_tool=True)
        elif kind == "model" and not _is_echo(span, replies):
            scope.calls.append(conventions.model_call(span))
        _gather(span.children, inside, replies)


def _same_call_below(span: Span, kind: str) -> Iterator[Span]:
    """Each layer of a stack traces the one call. The innermost spans are its real tries."""
    for child in span.children:
        if kind_of(child) is None:
            yield from _same_call_below(child, kind)
        elif kind_of(child) == kind and (
            kind == "model" or conventions.tool_name(child) == conventions.tool_name(span)
        ):
            yield child


def _hand_down(outer: Span, inner: list[Span]) -> None:
    """What only the outer layer knows. Its usage is a sum unless just one try brought a reply."""
    replied = [span for span in inner if not conventions.error_clues(span)]
    for span in inner:
        has_usage = span in replied and len(replied) == 1
        span.attributes = {
            name: value
            for name, value in outer.attributes.items()
            if name != "error.type" and (has_usage or not _is_usage(name))
        } | span.attributes
    # An outer timeout leaves the inner span running to a sound end, which the agent never saw.
    if (clues := conventions.error_clues(outer)) and inner[-1] in replied:
        inner[-1].status_error = " ".join(clues)
        inner[-1].end = min(inner[-1].end, outer.end)


def _is_usage(attribute: str) -> bool:
    return any(word in attribute for word in ("usage", "token_count", "cost", "response.id"))


def _is_echo(span: Span, replies: dict[str, float]) -> bool:
    """Two tracers side by side report one reply at overlapping times."""
    reply = span.text("gen_ai.response.id")
    if reply is None:
        return False
    is_echo = (span.start + span.end) / 2 < replies.get(reply, 0.0)
    replies[reply] = span.end
    return is_echo
