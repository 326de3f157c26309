"""Turn one run of a trace into a scripted scenario."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from simlab.engine.files import write_own_file
from simlab.logs.traces.choosing import choose_run
from simlab.logs.traces.incident_text import MARK, REFERENCE, as_text
from simlab.logs.traces.pricing import cost_of, listing_of, total
from simlab.logs.traces.reading import read_recording
from simlab.logs.traces.record import ModelCall, RecordedRun
from simlab.logs.traces.rows import main_call
from simlab.logs.traces.screenplay import Screenplay
from simlab.replaying import Run, replay
from simlab.report import formats
from simlab.scenario.document import Data
from simlab.scenario.errors import ScenarioError, show, unknown
from simlab.scenario.planning.names import ONLY_EFFORT

MAX_CALLS = 5000  # So many still fit in a scenario file.
_COMMON_EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"]


@dataclass(frozen=True)
class Incident:
    text: str = field(repr=False)
    """The scenario file."""
    run: Run = field(repr=False)
    """The incident, as the reference loop plays it."""
    remarks: list[str]
    """How that compares with the trace."""


def import_trace(
    trace: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    run: str | None = None,
    agent: str | None = None,
    tools: str | None = None,
    idempotent: Sequence[str] = (),
) -> Incident:
    """A scenario with a run's turns, delays and errors, and none of its payloads.

    `run` chooses among several, by id or task. `agent` is your own `module:function`, and `tools`
    the module whose functions the fakes replace. `out` may replace only an earlier import.
    """
    _refuse_unless(agent, r"[\w.]+:[\w.]+", "`agent` is `module:function`")
    _refuse_unless(tools, r"[\w.]+", "`tools` is the name of a module, such as `app.tools`")
    path = Path(trace)
    recording = read_recording(path)
    if recording is None:
        raise ScenarioError(
            f"{path} is not a trace that simlab reads: OpenTelemetry spans in JSON, an Inspect AI"
            " log or a Claude Code transcript, in UTF-8"
        )
    recorded = choose_run(recording, run, path)
    if len(recorded.calls) > MAX_CALLS:
        raise ScenarioError(
            f"{path}: the run has {len(recorded.calls):,} calls; an import can have {MAX_CALLS:,}"
        )
    screenplay = Screenplay(recorded)
    safe = [idempotent] if isinstance(idempotent, str) else idempotent
    scenario = _scenario(recorded, screenplay, safe, tools, any_effort=agent is not None)
    try:
        played = replay(scenario | {"name": "incident"})
    except ScenarioError as error:
        raise ScenarioError(f"{path}: this run can't be made a {error}") from None

    broken = list(played.violations)
    expect: Data = {REFERENCE: {"breaks": broken}} if broken else {}
    if agent is not None:
        scenario["policies"]["agent"] = {"agent": agent}
        if broken:
            expect["agent"] = {"holds": broken}
        elif not screenplay.is_hopeless:
            expect["agent"] = {"success_rate": {"at_least": "100%"}}
    remarks = [*_comparison(recorded, played), *screenplay.liberties]
    text = as_text(scenario | ({"expect": expect} if expect else {}), remarks)
    if out is not None:
        write_own_file(Path(out), text, MARK)
    return Incident(text, played, remarks)


def _refuse_unless(given: str | None, pattern: str, rule: str) -> None:
    if given is not None and not re.fullmatch(pattern, given):
        raise ScenarioError(f"{rule}, not {show(given)}")


def _scenario(
    run: RecordedRun,
    screenplay: Screenplay,
    idempotent: Sequence[str],
    module: str | None,
    *,
    any_effort: bool,
) -> Data:
    tools: Data = {
        name: {"replaces": f"{module}:{name}"} if module else {} for name in screenplay.tools
    }
    for name in idempotent:
        if name not in tools:
            raise ScenarioError(f"idempotent: {unknown('tool', name, tools)}")
        tools[name]["idempotent"] = True
    for name, script in screenplay.tools.items():
        tools[name]["script"] = script
    calls = sorted(run.model_calls, key=lambda call: call.start)
    main = main_call(calls, [cost_of(call) for call in calls])
    prompt = next((call.tokens.input for call in calls if call.tokens and call.tokens.input), 0)
    return {
        "workload": {"tasks": 1, "classes": {"incident": {"prompt_tokens": prompt}}},
        "models": {main.model: _model(main, calls, any_effort) | {"script": screenplay.turns}},
        **({"tools": tools} if tools else {}),
        "policies": {REFERENCE: {"route": main.model} | screenplay.reference_settings()},
    }


def _model(main: ModelCall, calls: list[ModelCall], any_effort: bool) -> Data:
    """It answers to any name, so that a fix may change the model and still meet the script."""
    model: Data = {"aliases": "*", "accuracy": "100%"}
    if listing := listing_of(main):
        model["price"] = {"lookup": listing.model.id, "provider": listing.provider.id}
        if not any(call.tokens and call.tokens.cached + call.tokens.written for call in calls):
            model["cache_min_tokens"] = "100M"  # The run used no cache, so neither may this.
    usual = (main.effort or ONLY_EFFORT).lower()
    efforts = [usual, *(call.effort.lower() for call in calls if call.effort)]
    efforts += _COMMON_EFFORTS if any_effort else []
    if set(efforts) != {ONLY_EFFORT}:
        model |= {"efforts": {name: {} for name in efforts}, "default_effort": usual}
    return model


def _summary(calls: int, tries: int, seconds: float, cost: float | None) -> str:
    tried = "1 tool try" if tries == 1 else f"{tries:,} tool tries"
    spent = "no known price" if cost is None else formats.usd(cost)
    return f"{formats.plural(calls, 'model call')}, {tried}, {formats.seconds(seconds)}, {spent}."


def _comparison(recorded: RecordedRun, played: Run) -> Iterator[str]:
    calls = recorded.model_calls
    cost = total([cost_of(call) for call in calls])
    yield f"Traced:   {_summary(len(calls), len(recorded.tool_tries), recorded.duration, cost)}"
    counts = len(played.spans_of("model")), len(played.spans_of("tool"))
    yield f"Replayed: {_summary(*counts, played.seconds, played.cost or None)}"
    if len({call.model for call in calls}) > 1:
        yield "The run used several models. The one with most spend plays all the turns."
    if recorded.children:
        yield "Sub-agents' calls are left out of both; a tool call that ran one keeps its time."
