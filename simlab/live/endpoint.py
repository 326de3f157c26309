"""The fake provider on the wire: a request in, and its response laid out in time."""

import math
from collections.abc import Callable
from typing import cast

from simlab.live import texts
from simlab.live.chat import (
    NOT_SIMULATED,
    ChatReply,
    ChatRequest,
    Dialect,
    InvalidRequestError,
    Message,
    Refusal,
    Stored,
    Stream,
    Usage,
)
from simlab.live.dialects.registry import dialect_for
from simlab.live.evidence import Reading
from simlab.live.exchange import Exchange, HttpRequest, HttpResponse
from simlab.live.lines import Turn
from simlab.live.reader import Reader
from simlab.live.scripts import skip_answered_turns
from simlab.live.session import Session
from simlab.live.writer import Writer
from simlab.plan.fakes import Route
from simlab.scenario.errors import ScenarioError
from simlab.scenario.planning.names import ONLY_EFFORT
from simlab.world.conversation import Request
from simlab.world.invariants import Invariant
from simlab.world.operations import Failure, ModelCall, Says, Stop

_HISTORIES_KEPT = 200
_PROVIDERS = (
    "api.openai.com",
    "api.anthropic.com",
    "api.x.ai",
    "generativelanguage.googleapis.com",
)
_REPLACE = "let a tool's `replaces` stand in for the function that needs it"


class Endpoint:
    def __init__(self, session: Session, epoch: float, speed: float = 1.0) -> None:
        """`epoch` is the Unix time at the start; `speed` is run seconds for each client second."""
        self._session = session
        self._epoch = epoch
        self._speed = speed
        self._reader = Reader(session)
        self._writer = Writer(session)
        self._stored: dict[str, Stored] = {}

    def handle(self, http: HttpRequest) -> Exchange | None:
        dialect = dialect_for(http)
        if dialect is None:
            if http.host.partition(":")[0] in _PROVIDERS:
                raise ScenarioError(f"{NOT_SIMULATED} {http.method} {http.path}; {_REPLACE}")
            return None
        session = self._session
        try:
            request = dialect.parse(http, self._stored.get)
        except InvalidRequestError as error:
            if str(error).startswith(NOT_SIMULATED):  # No fault of the agent's.
                raise ScenarioError(str(error)) from None
            return self._invalid(str(error), error.response)
        model = session.catalog.model_named(request.model)
        if model is None:
            hint = session.catalog.hint_for(request.model)
            return self._invalid(hint, dialect.unknown_model(request, hint))
        route = session.catalog.route(session.plan, model, request.effort)
        reading = self._reader.read(request)
        skip_answered_turns(session, route.model, reading)
        call = cast(
            ModelCall,
            session.start(reading.line, lambda world: world.send(_ask(request, route, reading))),
        )
        if call.says is Says.SCRIPT_ENDED:
            session.abort(Stop.SCRIPT_ENDED)
        if call.failure is Failure.NONE or call.failure is Failure.CONNECTION_LOST:
            return self._reply(dialect, request, reading, call)

        def close(completed: bool) -> None:
            session.settle(call, completed=completed)

        if call.failure is Failure.TIMEOUT:
            return Exchange(HttpResponse(504, {}), math.inf, math.inf, close)
        window = route.model.context_window
        refusal = Refusal(
            failure=call.failure,
            retry_after=call.retry_after / self._speed,
            efforts=[name for name in session.catalog.names.efforts[model] if name != ONLY_EFFORT],
            input_tokens=call.context_tokens,
            context_window=int(window) if window < math.inf else 0,
        )
        return Exchange(dialect.refuse(request, refusal), call.wake_at, call.wake_at, close)

    def _invalid(self, reason: str, response: HttpResponse) -> Exchange:
        """Refused before any model saw it. It still counts towards the horizon."""
        session = self._session
        commons = session.root.scene.commons
        commons.record.violate(Invariant.VALID_REQUEST, reason[:300])
        commons.requests += 1
        if commons.requests > session.plan.horizon_requests:
            session.abort(Stop.RUNAWAY)
        session.last_operation = None
        return Exchange(response, session.now(), session.now(), lambda _: None)

    def _reply(
        self, dialect: Dialect, request: ChatRequest, reading: Reading, call: ModelCall
    ) -> Exchange:
        session = self._session
        turn = session.new_turn(call, reading.line)
        tool_call = self._writer.write(request, reading, turn)
        reply = ChatReply(
            id=turn.handle,
            created=int(self._epoch + call.started / self._speed),
            effort=None if call.route.effort == ONLY_EFFORT else call.route.effort,
            text="" if tool_call else turn.text,
            tool_call=tool_call,
            hit_cap=call.says is Says.TRUNCATED,
            usage=Usage(
                call.input_tokens,
                call.cached_tokens,
                call.written_tokens,
                call.reasoning_tokens,
                call.output_tokens,
            ),
        )

        def close(completed: bool) -> None:
            if session.settle(call, completed=completed) and call.says is not Says.ERROR:
                said = tool_call or Message("assistant", reply.text)
                whole = Stored([*request.items, said], request.raw.get("tools"))
                self._remember(turn.handle, whole, reading.line.last)
                session.turns[turn.handle] = reading.line.last = turn
                if call.says is Says.ANSWER:
                    session.answers.append(turn)

        is_broken = call.failure is Failure.CONNECTION_LOST
        if request.stream:
            return _streamed(dialect.stream(request, reply), call, is_broken, close)
        response = HttpResponse(200, {}) if is_broken else dialect.respond(request, reply)
        return Exchange(response, call.wake_at, call.wake_at, close, drops=is_broken)

    def _remember(self, handle: str, stored: Stored, follows: Turn | None) -> None:
        """Each request brings a new copy of its history, which mustn't be kept many times over."""
        if follows and (earlier := self._stored.get(follows.handle)):
            pairs = zip(earlier.items, stored.items, strict=False)
            stored.items[: len(earlier.items)] = [old if old == new else new for old, new in pairs]
            if stored.raw_tools == earlier.raw_tools:
                stored.raw_tools = earlier.raw_tools
        self._stored[handle] = stored
        if len(self._stored) > _HISTORIES_KEPT:
            del self._stored[next(iter(self._stored))]


def _ask(request: ChatRequest, route: Route, reading: Reading) -> Request:
    summary_tokens = 0
    if reading.line.is_aside:
        given = texts.as_text(reading.purpose.reply or "")
        summary_tokens = max(1, texts.tokens_in(given) or int(route.output_tokens.median))
    asked = Request(route, reading.conversation, summary_tokens)
    asked.cap_counts_reasoning = request.cap_counts_reasoning
    if request.max_output_tokens is not None:
        asked.max_output_tokens = float(request.max_output_tokens)
    return asked


def _streamed(
    stream: Stream, call: ModelCall, is_broken: bool, close: Callable[[bool], None]
) -> Exchange:
    """Silent while the model reasons; a broken stream gets halfway through its output."""
    output = stream.output[: (len(stream.output) + 1) // 2] if is_broken else stream.output
    last_at = call.stalls_at if is_broken else call.would_end_at
    gap = (last_at - call.first_output_at) / max(1, len(output) - 1)
    chunks = [(call.generates_from, event) for event in stream.opening]
    chunks += [
        (min(last_at, call.first_output_at + gap * at), event) for at, event in enumerate(output)
    ]
    if not is_broken:
        chunks += [(last_at, event) for event in stream.closing]
    response = HttpResponse(200, stream.headers)
    return Exchange(response, call.generates_from, call.wake_at, close, chunks, drops=is_broken)
