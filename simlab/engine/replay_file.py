"""A small file that holds one run, and notices when it no longer replays the same."""

import json
import math
import os
from collections.abc import Callable
from dataclasses import astuple
from itertools import zip_longest
from pathlib import Path
from typing import Any

from simlab.engine.files import has_mark, write_own_file
from simlab.engine.trace import Address, Trace, rebuild
from simlab.plan.faults import Effect, Occasion
from simlab.plan.plan import Plan
from simlab.scenario.document import Data, Document, Origin
from simlab.scenario.errors import ScenarioError
from simlab.scenario.scenario import Scenario
from simlab.scenario.schema.fault_kinds import KINDS
from simlab.scenario.yaml_reader import read_text
from simlab.version import VERSION

FORMAT_VERSION = 1
MARK = "simlab-replay"
_MAX_FILE_BYTES = 10_000_000
_SPANS_KEPT = 200
_AIMS = ("model", "tool", "verifier", "class")
# Part of the file format: saved files name this function.
_RECORDED = "simlab.engine.replay_file:recorded"


def is_replay_file(path: Path) -> bool:
    return has_mark(path, f'"{MARK}"')


def save(trace: Trace, path: Path) -> None:
    address = trace.address
    scenario = trace.scenario.narrowed([address.policy], address.task)
    content = {
        "format": MARK,
        "format_version": FORMAT_VERSION,
        "simlab_version": VERSION,
        "address": str(address),
        "scenario": _without_own_kinds(scenario, address),
        "code_folder": _code_folder(scenario, address.policy, path),
        "ending": _ending(trace),
        "spans": _spans(trace),
    }
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
    write_own_file(path, "{\n" + ",\n".join(lines) + "\n}\n", MARK)


def _code_folder(scenario: Scenario, policy: str, path: Path) -> str:
    """Where the user's own agent or router is, seen from the file. No other run needs any code."""
    rules = scenario.plan(policy).policy
    if not (
        scenario.is_agent(policy) or rules.routing.function or rules.subagents.routing.function
    ):
        return "."
    return Path(os.path.relpath(scenario.folder, path.resolve().parent)).as_posix()


class SavedRun:
    def __init__(self, path: Path) -> None:
        try:
            content = json.loads(read_text(path, _MAX_FILE_BYTES))
            if int(content["format_version"]) > FORMAT_VERSION:
                raise ScenarioError(
                    f"{path}: written by simlab {content.get('simlab_version')}, in a newer format"
                    f" than simlab {VERSION} reads; upgrade simlab"
                )
            self.address = Address.parse(content["address"])
            self._version = str(content["simlab_version"])
            self._ending = dict(content["ending"])
            self._spans = [list(span) for span in content["spans"]]
            data = dict(content["scenario"])
            folder = path.resolve().parent / content["code_folder"]
        except ScenarioError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise ScenarioError(f"{path}: a damaged replay file ({error!r})") from None
        origin = Origin(str(path), None, folder)
        self.scenario = Scenario(Document(data, {(): origin}, opened_as=str(path)))

    def difference(self, trace: Trace) -> str | None:
        """How the trace departs from the one that was saved, if it does."""
        spans = enumerate(zip_longest(self._spans, _spans(trace)), start=1)
        pairs = [(f"span {number}", saved, new) for number, (saved, new) in spans]
        pairs += [(key, self._ending.get(key), new) for key, new in _ending(trace).items()]
        for what, saved, new in pairs:
            if not _same(saved, new):
                why = f"It was saved by simlab {self._version}, and this is {VERSION}"
                if self._version == VERSION:
                    why = (
                        "The version is the same, so the file or the code that it names has changed"
                    )
                return f"No longer replays as saved: {what} was {saved}, and is now {new}. {why}."
        return None


def _same(saved: Any, new: Any) -> bool:
    """Maths libraries differ between machines in the last digit."""
    if isinstance(saved, list) and isinstance(new, list):
        return len(saved) == len(new) and all(map(_same, saved, new, strict=True))
    if isinstance(saved, int | float) and isinstance(new, float):
        return math.isclose(saved, new, rel_tol=1e-6, abs_tol=1e-12)
    return bool(saved == new)


def _spans(trace: Trace) -> list[list[Any]]:
    return [
        [float(f"{part:.9g}") if isinstance(part, float) else part for part in astuple(span)[:6]]
        for span in trace.spans[:_SPANS_KEPT]
    ]


def _ending(trace: Trace) -> Data:
    return {
        "span_count": len(trace.spans),
        "stop_reason": trace.stop_reason,
        "success": trace.success,
        "cause": trace.cause,
        "violations": sorted(trace.violations),
        "cost": trace.cost,
        "seconds": trace.seconds,
    }


def recorded(occasion: Occasion, outcomes: dict[str, Data]) -> Data | None:
    """Stands in for a user's own fault kind, doing what that did in the saved run."""
    return outcomes.get(str(occasion.call))


def _without_own_kinds(scenario: Scenario, address: Address) -> Data:
    data = scenario.to_dict()
    if all(fault.kind in KINDS for fault in scenario.spec.faults):
        return data
    outcomes = _record_own_kinds(scenario.plan(address.policy, address.task))
    rebuild(scenario, address)
    faults = data["faults"] if isinstance(data["faults"], list) else [data["faults"]]
    for position, fault in enumerate(scenario.spec.faults):
        if fault.kind not in KINDS:
            aims = {key: faults[position][key] for key in _AIMS if key in faults[position]}
            options = {"outcomes": outcomes.get(position, {})}
            faults[position] = {"kind": _RECORDED, **aims, "with": options}
    return data | {"faults": faults}


def _record_own_kinds(plan: Plan) -> dict[int, dict[str, Data]]:
    outcomes: dict[int, dict[str, Data]] = {}

    def recording(
        decide: Callable[[Occasion], Effect | None], record: dict[str, Data]
    ) -> Callable[[Occasion], Effect | None]:
        def decide_and_record(occasion: Occasion) -> Effect | None:
            if (effect := decide(occasion)) is not None:
                kind = effect.cause.name.lower()
                settings = {key: getattr(effect, key) for key in KINDS[kind].defaults}
                written = {key: "never" if v == math.inf else v for key, v in settings.items()}
                record[str(occasion.call)] = {"kind": kind, **written}
            return effect

        return decide_and_record

    for faults in (
        [each.faults for each in plan.routes]
        + [each.faults for each in plan.tools]
        + [each.faults for each in plan.checks]
    ):
        for fault in faults:
            if fault.decide is not None and fault.effect.fault not in outcomes:
                fault.decide = recording(fault.decide, outcomes.setdefault(fault.effect.fault, {}))
    return outcomes
