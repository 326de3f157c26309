"""Recorded runs as the rows of a log."""

from collections import Counter, defaultdict
from typing import Any

import polars as pl

from simlab.logs.log import COLUMNS, Log
from simlab.logs.traces.pricing import cost_of, listing_of, total
from simlab.logs.traces.record import ModelCall, RecordedRun, Recording
from simlab.report.formats import plural
from simlab.scenario.errors import show
from simlab.scenario.prices import DEFAULT_DATE


def as_log(recording: Recording, source: str) -> Log:
    rows: list[dict[str, Any]] = []

    def add(run: RecordedRun, task: str, parent: int | None, root: RecordedRun) -> None:
        number = len(rows)
        place = {"task": task, "run": number, "attempt": 1, "parent": parent}
        rows.append(place | {"trial": root.trial, "policy": root.policy} | _row(run, parent))
        for index, child in enumerate(run.children, start=1):
            add(child, f"{task}/{index}", number, root)

    for run in recording.runs:
        add(run, run.task, None, run)
    notes = [*recording.notes, *_notes([each for run in recording.runs for each in run.family()])]
    return Log(pl.DataFrame(rows, schema=COLUMNS), [source], recording.left_out, notes)


def main_call(calls: list[ModelCall], costs: list[float | None]) -> ModelCall:
    """A call on the route with most spend, or with most tokens if a price is unknown."""
    weights: dict[tuple[str, str | None], float] = defaultdict(float)
    is_priced = None not in costs and any(costs)
    for call, cost in zip(calls, costs, strict=True):
        size = 0 if call.tokens is None else call.tokens.input + call.tokens.output
        weights[call.model, call.effort] += (cost or 0.0) if is_priced else size
    return max(calls, key=lambda call: weights[call.model, call.effort])


def _row(run: RecordedRun, parent: int | None) -> dict[str, Any]:
    calls = run.model_calls
    costs = [cost_of(call) for call in calls]
    main = main_call(calls, costs)
    row = {
        "model": main.model,
        "effort": main.effort,
        "class": run.task_class,
        "attempts": run.attempts,
        "role": None if parent is None else run.role,
        "success": run.success,
        "correct": run.correct,
        "cost_usd": total([*costs, run.other_cost]),
        "model_calls": len(calls),
        "tool_calls": sum(len(turn.tool_calls) for turn in run.turns()),
        "seconds": run.duration,
    }
    if any(map(_lacks_usage, calls)):
        return row
    tokens = [call.tokens for call in calls if call.tokens is not None]
    thought = [each.reasoning for each in tokens if each.reasoning is not None]
    return row | {
        "input_tokens": sum(each.input for each in tokens),
        "cached_tokens": sum(each.cached for each in tokens),
        "output_tokens": sum(each.output for each in tokens),
        "reasoning_tokens": sum(thought) if thought else None,
    }


def _lacks_usage(call: ModelCall) -> bool:
    return call.tokens is None and call.error is None


def _notes(runs: list[RecordedRun]) -> list[str]:
    priced: set[str] = set()
    unpriced: Counter[str] = Counter()
    for run in runs:
        to_price = [call for call in run.model_calls if call.cost is None and call.tokens]
        listings = [(call.model, listing_of(call)) for call in to_price]
        priced |= {f"{found.provider.id} {found.model.id}" for _, found in listings if found}
        unpriced.update({model for model, found in listings if found is None})
    notes = [
        f"genai-prices has no price for {show(model)}, so the cost of {plural(count, 'run')} is"
        " unknown."
        for model, count in unpriced.items()
    ]
    if priced:
        notes.append(
            f"Costs are tokens at the list prices of {DEFAULT_DATE}, from genai-prices"
            f" ({', '.join(sorted(priced))}). Tools are not priced."
        )
    if blind := sum(any(map(_lacks_usage, run.model_calls)) for run in runs):
        notes.append(f"Tokens are unknown for {plural(blind, 'run')} with a call that logs none.")
    if mixed := sum(len({(c.model, c.effort) for c in run.model_calls}) > 1 for run in runs):
        notes.append(
            f"{plural(mixed, 'run')} used several models or efforts; each counts under the one"
            " with most spend."
        )
    return notes
