"""One real run, as every kind of trace is read. It holds no prompts, arguments or results."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any


def amount(value: Any) -> float:
    number = float(value)
    if not 0 <= number < math.inf:
        raise ValueError(f"expected an amount of 0 or more, not {number}")
    return number


def optional_amount(value: Any) -> float | None:
    return None if value is None else amount(value)


def decoded(logged: Any) -> Any:
    """The same whether it was logged as data or as JSON text."""
    if not isinstance(logged, str):
        return logged
    try:
        return json.loads(logged)
    except ValueError:
        return logged.strip() or None


def digest(arguments: Any) -> str | None:
    if (arguments := decoded(arguments)) is None:
        return None
    return hashlib.sha256(json.dumps(arguments, sort_keys=True).encode()).hexdigest()


def size_in_tokens(result: Any) -> int | None:
    if result is None:
        return None
    return math.ceil(len(result if isinstance(result, str) else json.dumps(result)) / 4)


@dataclass(frozen=True)
class Tokens:
    """`input` includes those read from and written to the cache, and `output` the reasoning."""

    input: int = 0
    output: int = 0
    cached: int = 0
    written: int = 0
    written_for_an_hour: int = 0
    reasoning: int | None = None

    @staticmethod
    def reconciled(counts: dict[str, Any], *, cache_apart: bool) -> Tokens | None:
        """Loggers differ on what a count includes. A `total` tells; else `cache_apart` does."""
        if counts["input"] is None or counts["output"] is None:
            return None
        given = {name: int(amount(count)) for name, count in counts.items() if count is not None}
        total = given.pop("total", None)
        read, wrote = given.pop("input"), given.pop("output")
        cache, thought = given.get("cached", 0) + given.get("written", 0), given.get("reasoning", 0)
        inputs = [read + cache, read] if cache_apart else [read, read + cache]
        possible = [
            (all_in, all_out)
            for all_out in (wrote, wrote + thought)
            for all_in in inputs
            if all_in >= cache and all_out >= thought
        ]
        return Tokens(
            *next((pair for pair in possible if sum(pair) == total), possible[0]), **given
        )


@dataclass
class ModelCall:
    model: str
    start: float
    end: float
    tokens: Tokens | None = None
    error: str | None = None  # One of simlab's fault kinds.
    flaw: str | None = None  # Likewise, for a reply that came but was of no use.
    retry_after: float | None = None
    effort: str | None = None
    served_by: str | None = None  # What replied, where `model` may be a deployment's name.
    cost: float | None = None


@dataclass
class ToolCall:
    """One try."""

    name: str
    start: float
    end: float
    error: str | None = None  # `timeout`, `error`, `hang` or `empty`.
    arguments: str | None = None  # A `digest`.
    call_id: str | None = None
    result_tokens: int | None = None


@dataclass
class Turn:
    """A model call, and for each tool call that followed it, the tries."""

    call: ModelCall | None
    tool_calls: list[list[ToolCall]] = field(default_factory=list)


@dataclass
class RecordedRun:
    id: str = ""
    task: str = ""
    calls: list[ModelCall | ToolCall] = field(default_factory=list)
    children: list[RecordedRun] = field(default_factory=list)
    role: str | None = None
    trial: str | None = None
    task_class: str | None = None
    policy: str | None = None
    attempts: int = 1
    success: bool | None = None
    correct: bool | None = None
    seconds: float | None = None  # Where more is known than the times of its calls.
    other_cost: float = 0.0  # Of tools and checks.

    @property
    def model_calls(self) -> list[ModelCall]:
        return [call for call in self.calls if isinstance(call, ModelCall)]

    @property
    def tool_tries(self) -> list[ToolCall]:
        return [call for call in self.calls if isinstance(call, ToolCall)]

    @property
    def start(self) -> float:
        return min(call.start for call in self.calls)

    @property
    def duration(self) -> float:
        if self.seconds is not None:
            return self.seconds
        return max(call.end for call in self.calls) - self.start

    def family(self) -> Iterator[RecordedRun]:
        yield self
        for child in self.children:
            yield from child.family()

    def turns(self) -> list[Turn]:
        turns = [Turn(None)]
        for call in sorted(self.calls, key=lambda call: call.start):
            if isinstance(call, ModelCall):
                turns.append(Turn(call))
                continue
            so_far = turns[-1].tool_calls
            retried = next((tries for tries in so_far if _is_retry(call, tries[-1])), None)
            if retried is None:
                so_far.append([call])
            else:
                retried.append(call)
        return turns if turns[0].tool_calls else turns[1:]


def _is_retry(call: ToolCall, earlier: ToolCall) -> bool:
    """With no model call in between, it was the agent's own code that tried again."""
    if call.name != earlier.name:
        return False
    if call.call_id is not None and call.call_id == earlier.call_id:
        return True
    follows_failure = earlier.error is not None and call.start > (earlier.start + earlier.end) / 2
    is_asked_anew = call.call_id is not None and earlier.call_id is not None
    return follows_failure and not is_asked_anew and call.arguments == earlier.arguments


@dataclass
class Recording:
    """What one file holds. Each run has at least one model call."""

    kind: str
    runs: list[RecordedRun] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def add(self, run: RecordedRun, what: str) -> None:
        if run.model_calls:
            self.runs.append(run)
        else:
            self.left_out[f"{what} with no model call"] += 1

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)
