"""Runs from Inspect AI logs: one a sample and epoch."""

import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from compression.zstd import ZstdError
from pathlib import Path
from typing import Any

from simlab.logs.traces.documents import Json, Placed, reading, refuse_if_large, seconds_at
from simlab.logs.traces.failures import model_fault, reply_flaw, tool_fault
from simlab.logs.traces.nesting import Scope
from simlab.logs.traces.record import (
    ModelCall,
    RecordedRun,
    Recording,
    Tokens,
    ToolCall,
    amount,
    digest,
    optional_amount,
    size_in_tokens,
)
from simlab.scenario.errors import ScenarioError, show

KIND = "an Inspect AI log"
_HEADERS = ("header.json", "_journal/start.json")
_SCORES = {"c": 1.0, "i": 0.0, "n": 0.0, "p": 0.5, "yes": 1.0, "no": 0.0, "true": 1.0, "false": 0.0}
_COUNTS = {
    "input": "input_tokens",
    "output": "output_tokens",
    "cached": "input_tokens_cache_read",
    "written": "input_tokens_cache_write",
    "reasoning": "reasoning_tokens",
    "total": "total_tokens",
}


def is_log(document: Json) -> bool:
    header = document.get("eval")
    return isinstance(header, dict) and {"task", "model", "dataset"} <= header.keys()


def read_json(documents: Iterable[Placed]) -> Recording:
    recording = Recording(KIND)
    for place, log in documents:
        with reading(place, KIND):
            for number, sample in enumerate(log.get("samples") or []):
                _add(recording, log["eval"], sample, f"{place}: samples.{number}")
    return recording


def read_archive(path: Path) -> Recording:
    recording = Recording(KIND)
    with reading(path, KIND):
        try:
            with zipfile.ZipFile(path) as archive:
                # A sample that was run again is appended under the same name, and the last counts.
                names = dict.fromkeys(archive.namelist())

                def member(name: str) -> Any:
                    refuse_if_large(path / name, archive.getinfo(name).file_size)
                    return json.loads(archive.read(name))

                header = member(next((name for name in _HEADERS if name in names), _HEADERS[0]))
                for name in names:
                    if name.startswith("samples/") and name.endswith(".json"):
                        _add(recording, header["eval"], member(name), f"{path}: {name}")
        except (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, RuntimeError) as error:
            raise ScenarioError(
                f"{path} is not a whole Inspect archive ({error}); copy it again"
            ) from None
    return recording


def _add(recording: Recording, header: Json, sample: Json, place: str) -> None:
    with reading(place, KIND):
        top = Scope()
        events = list(_outside_scorers(sample.get("events") or []))
        _gather(events, top)
        run = top.as_run()
        run.task_class = str(header["task"])
        run.task = f"{run.task_class}/{sample['id']}"  # Every dataset counts its samples from 1.
        run.trial = str(sample.get("epoch", 1))
        run.id = f"{run.task}#{run.trial}"
        run.attempts = _attempts(sample.get("events") or [], run)
        run.success = _passed(sample.get("scores") or {}, recording)
    recording.note(
        "Each sample's epoch is one trial of the task `TASK/SAMPLE_ID`. Scorers' calls and time"
        " are left out."
    )
    recording.add(run, "sample")


def _outside_scorers(events: list[Json]) -> Iterator[Json]:
    """Newer logs nest events in spans; older ones put them between two `step` events."""
    scoring: set[str] = set()
    open_steps = 0
    for event in events:
        is_scorer = event.get("type") in ("scorer", "scorers")
        if event["event"] == "span_begin" and (is_scorer or event.get("parent_id") in scoring):
            scoring.add(event["id"])
        elif event["event"] == "step" and is_scorer:
            open_steps += 1 if event["action"] == "begin" else -1
        elif not (open_steps or event.get("span_id") in scoring or event.get("origin") == "scorer"):
            yield event


def _gather(events: list[Json], top: Scope) -> None:
    scopes: dict[str | None, Scope] = {}
    callers: dict[str | None, Scope] = {}  # Of each tool's span, which holds the tool's own event.
    for event in events:
        scope = scopes.get(event.get("span_id"), top)
        if event["event"] == "span_begin":
            scope = scopes.get(event.get("parent_id"), top)
            if event.get("type") == "tool":
                callers[event["id"]] = scope
            if event.get("type") in ("agent", "tool", "subtask"):
                scope = scope.open(str(event["name"]), is_tool=event["type"] == "tool")
            scopes[event["id"]] = scope
        elif event["event"] == "model":
            scope.calls.append(_model_call(event))
        elif event["event"] in ("tool", "subtask"):
            if is_tool := event["event"] == "tool":
                callers.get(event.get("span_id"), scope).calls.append(_tool_call(event))
            if event.get("events") and "span_id" not in event:  # How older logs nest.
                name = str(event.get("function") or event.get("name"))
                _gather(event["events"], scope.open(name, is_tool=is_tool))


def _times(event: Json, seconds: Any) -> tuple[float, float]:
    start = seconds_at(event["timestamp"])
    if event.get("completed"):
        return start, max(start, seconds_at(event["completed"]))
    return start, start + amount(seconds or 0)


def _model_call(event: Json) -> ModelCall:
    output, config = event.get("output") or {}, event.get("config") or {}
    usage = output.get("usage") or {}
    counts = {ours: usage.get(theirs) for ours, theirs in _COUNTS.items()}
    error = event.get("error") or output.get("error")
    effort = (
        config.get("reasoning_effort") or config.get("effort") or config.get("reasoning_tokens")
    )
    return ModelCall(
        str(event["model"]),
        *_times(event, output.get("time")),
        tokens=Tokens.reconciled(counts, cache_apart=True),
        error=model_fault(error) if error else "hang" if event.get("pending") else None,
        flaw=reply_flaw(*(choice.get("stop_reason") for choice in output.get("choices") or [])),
        effort=str(effort) if effort else None,
        cost=optional_amount(usage.get("total_cost")),
    )


def _tool_call(event: Json) -> ToolCall:
    error = event.get("error")
    fault = tool_fault(error["type"], error.get("message")) if error else None
    return ToolCall(
        str(event["function"]),
        *_times(event, event.get("working_time")),
        error=fault or ("error" if event.get("failed") else None),
        arguments=digest(event.get("arguments")),
        call_id=str(event["id"]),
        result_tokens=size_in_tokens(event.get("result")),
    )


def _attempts(events: list[Json], run: RecordedRun) -> int:
    """An agent with `attempts` is scored along the way, and goes on after each failure."""
    starts = [call.start for call in run.model_calls]
    scored = (seconds_at(e["timestamp"]) for e in events if e.get("intermediate"))
    resumed_at = {min((start for start in starts if start >= at), default=None) for at in scored}
    return 1 + len(resumed_at - {None})


def _passed(scores: Json, recording: Recording) -> bool | None:
    if not scores:
        return None
    scorer, score = next(iter(scores.items()))
    if len(scores) > 1:
        recording.note(f"Success is by the first of several scorers, {show(scorer)}.")
    written = str(score["value"]).lower()
    try:
        value = _SCORES[written] if written in _SCORES else float(written)
    except ValueError:
        value = -1.0
    if not 0 <= value <= 1:
        recording.note(f"Scores of {show(scorer)} that aren't from 0 to 1 give no outcome.")
        return None
    if 0 < value < 1:
        recording.note("Partial credit counts as a failure.")
    return value == 1
