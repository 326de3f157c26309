"""A try of a fake tool by the user's agent. The caller does the waiting."""

import inspect
import json
import math
import re
from collections.abc import Callable
from decimal import Decimal
from itertools import chain
from typing import Any, cast
from uuid import UUID

from simlab.live import texts
from simlab.live.fixtures import resolve
from simlab.live.lines import Turn
from simlab.live.session import Session, Steps
from simlab.plan.faults import Cause
from simlab.scenario.errors import ScenarioError, unknown
from simlab.scenario.unsure import stable_key
from simlab.world.operations import Status, ToolTry

_NO_RESULT = sentinel("_NO_RESULT")
_PLAIN = (str, int, float, Decimal, UUID)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+>")  # In the default text of an object.


def is_idempotency_key(parameter: object) -> bool:
    return "idempotency" in str(parameter)


def try_tool(
    session: Session,
    name: str,
    arguments: Any,
    timeout_s: float | None,
    idempotency_key: object,
    real: Callable[[], Steps[Any]] | None = None,
) -> Steps[Any]:
    """`real` is the user's own function. It runs if the try gets as far as the tool."""
    if name not in session.catalog.tools:
        raise LookupError(unknown("tool", name, session.catalog.tools))
    arguments = json.loads(arguments) if isinstance(arguments, str) else arguments or {}
    if not isinstance(arguments, dict):
        raise ValueError(f"the arguments of {name} must be a JSON object")
    turn = _turn_for(session, name, arguments)
    # A timeout that the fake model made up as an argument is none of the agent's.
    is_own = timeout_s is not None and turn.arguments.get("timeout") != timeout_s
    longest_s = float(timeout_s or 0) if is_own else math.inf
    key = (name, str(idempotency_key))
    is_repeat = idempotency_key not in (None, "") and key in session.idempotency_keys
    tried = cast(
        ToolTry,
        session.start(turn.line, lambda world: world.try_tool(turn.call, longest_s, is_repeat)),
    )
    if tried.reached_tool:
        session.idempotency_keys.add(key)
    try:
        if real is not None and tried.reached_tool:
            try:
                turn.line.real_results[turn.call.signature] = yield from real()
            except Exception:
                tried.status, tried.wake_at = Status.ERROR, session.now()
                raise
            if tried.status is not Status.TIMEOUT:
                tried.wake_at += session.now() - tried.started
        yield tried.wake_at
    finally:
        if session.settle(tried, completed=False):
            turn.tries.append(tried)
    if turn.handle not in session.turns and tried.status is Status.OK:
        _file_as_evidence(session, turn)
    return _outcome(session, turn, tried, arguments)


def _file_as_evidence(session: Session, turn: Turn) -> None:
    """What the agent fetches by itself fills the first open slot, of that tool if one is."""
    task = session.root.scene.task
    taken = {own.call.slot for own in session.own_results}
    slots = range(len(task.hidden) + math.ceil(task.tool_calls) + len(taken) + 1)
    needed = slots[: len(task.hidden) + math.ceil(task.tool_calls)]
    fitting = (slot for slot in needed if task.tool_for(slot) == turn.call.tool)
    turn.call.slot = next(
        slot for slot in chain(fitting, slots[len(task.hidden) :]) if slot not in taken
    )
    session.own_results.append(turn)


def _turn_for(session: Session, name: str, arguments: dict[str, Any]) -> Turn:
    """The model's call that this carries out, or else one of the agent's own."""
    turns = reversed(session.turns.values())
    unreported = [turn for turn in turns if turn.tool == name and turn.first_report is None]
    for turn in unreported:
        if all(arguments.get(key) == value for key, value in turn.arguments.items()):
            return turn
    for turn in unreported:
        if turn is turn.line.last:
            return turn
    session.root.ledger.tool_calls += 1
    own = session.own_turn()
    own.call.tool = session.catalog.tool_indexes[name]
    own.call.signature = stable_key(name, _what_is_asked(arguments))
    return own


def _what_is_asked(arguments: dict[str, Any]) -> str:
    """A retry is the same call though it has a longer timeout, a fresh key or a new client."""
    kept = (key for key in arguments if key != "timeout" and not is_idempotency_key(key))
    return _ADDRESS.sub(">", texts.canonical({key: _described(arguments[key]) for key in kept}))


def _described(value: Any) -> Any:
    """An object with no text of its own is known by its plain fields, as two orders must be."""
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    if isinstance(value, dict):
        return {key: _described(item) for key, item in value.items()}
    if not _ADDRESS.search(repr(value)):
        return value
    names = [name for name in dir(value) if not name.startswith("__")]
    fields = {name: _stored(value, name) for name in names}
    return [repr(value), {name: each for name, each in fields.items() if isinstance(each, _PLAIN)}]


def _stored(value: object, name: str) -> object:
    """Without running any property."""
    found = inspect.getattr_static(value, name, None)
    return getattr(value, name, None) if inspect.ismemberdescriptor(found) else found


def _outcome(session: Session, turn: Turn, tried: ToolTry, arguments: dict[str, Any]) -> Any:
    name = tried.tool.name
    spec = session.catalog.tools[name]
    if tried.status is Status.TIMEOUT:
        raise _exception(spec.raises.timeout, f"{name} timed out")
    if tried.status is Status.ERROR:
        raise _exception(spec.raises.error, f"{name} failed")
    if tried.status is not Status.OK:
        return texts.PENDING if tried.status is Status.PENDING else ""
    result = turn.line.real_results.get(turn.call.signature, _NO_RESULT)
    if result is _NO_RESULT and spec.returns is not None:
        result = session.fixtures.result(spec, max(0, turn.call.slot), arguments)
    is_oversized = tried.trouble is not None and tried.trouble.cause is Cause.OVERSIZED_RESULT
    if result is _NO_RESULT or is_oversized:
        result = texts.padded(texts.tag("result", turn.handle), tried.tokens)
    turn.result_text = texts.as_text(result)
    return result


def _exception(reference: str, message: str) -> BaseException:
    kind = resolve(reference)
    try:
        return cast(BaseException, kind(message))
    except TypeError as error:
        raise ScenarioError(
            f"`raises`: can't make a `{reference}` from a message: {error}"
        ) from None
