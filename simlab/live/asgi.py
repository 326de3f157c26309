"""The fakes as an ASGI application."""

import asyncio
import json
import math
import re
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, MutableMapping
from contextlib import asynccontextmanager, closing
from dataclasses import asdict
from typing import Any
from urllib.parse import parse_qs

from simlab.live.check_calls import verify
from simlab.live.dialects.registry import dialect_for
from simlab.live.exchange import Exchange, HttpRequest, HttpResponse
from simlab.live.remote_runs import RemoteRun, RemoteRuns, RunEndedError
from simlab.live.session import Steps
from simlab.live.tool_calls import try_tool
from simlab.scenario.errors import ScenarioError, unknown
from simlab.scenario.unsure import stable_key

MAX_BODY_BYTES = 16_000_000
RUN_HEADER = "x-simlab-run"

Event = MutableMapping[str, Any]
_KEY_HEADERS = ("x-api-key", "x-goog-api-key", "api-key", "authorization")
_SHOWABLE_KEY = re.compile(r"\d{1,9}|(run|simlab)[\w.-]{0,40}", re.ASCII)
_LOCAL = re.compile(r"(https?://)?(127\.0\.0\.1|localhost)(:\d+)?")
_TOOLS = "/simlab/tools/"


class _RefusalError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class _ClientLeftError(Exception):
    pass


def _json(status: int, content: object) -> HttpResponse:
    return HttpResponse(status, {"content-type": "application/json"}, json.dumps(content).encode())


def _error(status: int, message: object) -> HttpResponse:
    return _json(status, {"error": {"type": "simlab_error", "message": str(message)}})


def run_name(request: HttpRequest) -> str:
    if RUN_HEADER in request.headers:
        return request.headers[RUN_HEADER][:100]
    keys = [request.headers[name] for name in _KEY_HEADERS if name in request.headers]
    key = (keys or parse_qs(request.query).get("key") or ["simlab"])[0].removeprefix("Bearer ")
    # It may be a real key, left set by mistake, and names are printed.
    return key if _SHOWABLE_KEY.fullmatch(key) else f"key-{stable_key(key) % 16**8:08x}"


class Application:
    def __init__(self, runs: RemoteRuns, results: Callable[[bool], dict[str, Any]]) -> None:
        self.runs = runs
        self.results = results

    async def __call__(
        self,
        scope: Event,
        receive: Callable[[], Awaitable[Event]],
        send: Callable[[Event], Awaitable[None]],
    ) -> None:
        call = _Call(self, receive, send)
        try:
            await call.answer(scope)
        except _ClientLeftError:
            pass
        except _RefusalError as refusal:
            await call.respond(_error(refusal.status, refusal))
        except (ScenarioError, RunEndedError) as error:
            await call.respond(_error(400, error))
        except Exception:
            traceback.print_exc()
            raise


class _Call:
    def __init__(
        self,
        application: Application,
        receive: Callable[[], Awaitable[Event]],
        send: Callable[[Event], Awaitable[None]],
    ) -> None:
        self._application = application
        self._runs = application.runs
        self._receive = receive
        self._send = send

    async def answer(self, scope: Event) -> None:
        request = await self._read(scope)
        name = run_name(request)
        match request.method, request.path:
            case "GET" | "POST", "/simlab/results":
                response = _json(200, self._application.results(request.method == "POST"))
            case "GET", "/simlab/task":
                with self._runs.visit(name) as run:
                    response = _json(200, asdict(run.session.fixtures.task))
            case "POST", "/simlab/check":
                response = await self._check(name, _fields(request.body))
            case "POST", "/simlab/finish":
                response = self._finish(name, _fields(request.body))
            case "POST", path if path.startswith(_TOOLS):
                response = await self._try(name, path.removeprefix(_TOOLS), _fields(request.body))
            case _ if dialect_for(request) is not None:
                with self._runs.visit(name) as run:
                    exchange = run.endpoint.handle(request)
                    assert exchange is not None
                    await self._play(run, exchange)
                return
            case method, path:
                raise _RefusalError(404, f"simlab doesn't serve {method} {path[:200]}")
        await self.respond(response)

    async def respond(self, response: HttpResponse) -> None:
        await self._start(response, {"content-length": str(len(response.body))})
        await self._send({"type": "http.response.body", "body": response.body})

    async def _read(self, scope: Event) -> HttpRequest:
        headers = {
            name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]
        }
        host = headers.get("host", "")
        if not _LOCAL.fullmatch(host) or not _LOCAL.fullmatch(headers.get("origin", host)):
            raise _RefusalError(403, "simlab serves only programs and pages on this machine")
        body = bytearray()
        size = int(headers.get("content-length", 0))
        while size <= MAX_BODY_BYTES:
            event = await self._receive()
            if event["type"] == "http.disconnect":
                raise _ClientLeftError
            body += event.get("body", b"")
            size = max(size, len(body))
            if not event.get("more_body") and size <= MAX_BODY_BYTES:
                query = scope["query_string"].decode("latin-1")
                return HttpRequest(
                    scope["method"], host, scope["path"], query, headers, bytes(body)
                )
        raise _RefusalError(413, f"a request can have at most {MAX_BODY_BYTES:,} bytes")

    async def _check(self, name: str, given: dict[str, Any]) -> HttpResponse:
        with self._runs.visit(name) as run:
            steps = verify(run.session, given.get("answer", ""), given.get("timeout"))
            report = await self._wait_through(run, steps)
        return _json(200, asdict(report) | {"passed": report.passed})

    def _finish(self, name: str, given: dict[str, Any]) -> HttpResponse:
        verdict = self._runs.hand_in(name, given.get("answer"))
        if verdict is None:
            return _error(404, f"there is no run `{name}`; name it as its other requests do")
        return _json(200, verdict)

    async def _try(self, name: str, tool: str, given: dict[str, Any]) -> HttpResponse:
        tools = self._runs.catalog.tools
        if tool not in tools:
            return _error(404, unknown("tool", tool, tools))
        arguments, timeout, key = map(given.get, ("arguments", "timeout", "idempotency_key"))
        with self._runs.visit(name) as run:
            steps = try_tool(run.session, tool, arguments, timeout, key)
            try:
                result = await self._wait_through(run, steps)
            except (TimeoutError, ConnectionError) as error:
                return _error(504 if isinstance(error, TimeoutError) else 502, error)
            except ValueError as error:
                return _error(400, error)
        return _json(200, {"result": result})

    async def _play(self, run: RemoteRun, exchange: Exchange) -> None:
        completed = False
        try:
            async with self._in_its_turn(run) as queued_s:
                await self._wait_until(run, exchange.responds_at + queued_s)
                if exchange.chunks or exchange.drops:
                    await self._start(exchange.response, {})
                    for at, chunk in exchange.chunks:
                        await self._wait_until(run, at + queued_s)
                        await self._write(chunk)
                    await self._wait_until(run, exchange.ends_at + queued_s)
            completed = True
        finally:
            exchange.close(completed)
        if not exchange.chunks and not exchange.drops:
            await self.respond(exchange.response)
        elif not exchange.drops:  # Returning with the body unfinished drops the connection.
            await self._send({"type": "http.response.body", "body": b""})

    async def _start(self, response: HttpResponse, more_headers: dict[str, str]) -> None:
        headers = [(k.encode(), v.encode()) for k, v in (response.headers | more_headers).items()]
        await self._send(
            {"type": "http.response.start", "status": response.status, "headers": headers}
        )

    async def _write(self, chunk: bytes) -> None:
        await self._send({"type": "http.response.body", "body": chunk, "more_body": True})

    async def _wait_through[T](self, run: RemoteRun, steps: Steps[T]) -> T:
        with closing(steps):
            try:
                while True:
                    ends_at = next(steps)
                    async with self._in_its_turn(run) as queued_s:
                        await self._wait_until(run, ends_at + queued_s)
            except StopIteration as finished:
                outcome: T = finished.value
                return outcome

    @asynccontextmanager
    async def _in_its_turn(self, run: RemoteRun) -> AsyncIterator[float]:
        """Holds a slot for what has just started, if it needs one. Gives the seconds queued."""
        session = run.session
        operation, session.needs_slot = session.needs_slot, None
        if operation is None or operation.pool is None:
            yield 0.0
            return
        slots = self._runs.capacity.slots(operation.pool)
        if slots.locked():
            session.join_queue(operation)
            await self._unless_client_leaves(slots.acquire())
            session.leave_queue(operation)
        else:
            await slots.acquire()
        try:
            yield operation.queued_s
        finally:
            slots.release()

    async def _unless_client_leaves(self, waiting: Awaitable[object]) -> None:
        wanted, leaving = asyncio.ensure_future(waiting), asyncio.ensure_future(self._receive())
        try:
            await asyncio.wait([wanted, leaving], return_when=asyncio.FIRST_COMPLETED)
            if not wanted.done():
                raise _ClientLeftError
        finally:
            wanted.cancel()
            leaving.cancel()

    async def _wait_until(self, run: RemoteRun, at: float) -> None:
        """Once the body is read, the only event left to receive is the client leaving."""
        while (left_s := (at - run.session.now()) / self._runs.speed) > 0:
            try:
                async with asyncio.timeout(None if left_s == math.inf else left_s):
                    await self._receive()
            except TimeoutError:
                continue
            raise _ClientLeftError


def _fields(body: bytes) -> dict[str, Any]:
    types: dict[str, Any] = {
        "answer": object,
        "arguments": dict | str,
        "timeout": int | float,
        "idempotency_key": str | int,
    }
    try:
        given = json.loads(body or b"{}")
    except (ValueError, RecursionError) as error:
        raise _RefusalError(400, f"the body is not JSON: {error}") from None
    if not isinstance(given, dict):
        raise _RefusalError(400, "the body must be a JSON object")
    for key, value in given.items():
        if key not in types:
            raise _RefusalError(400, unknown("field", key, types))
        if value is not None and (
            not isinstance(value, types[key]) or (key == "timeout" and not 0 < value < 1e300)
        ):
            raise _RefusalError(400, f"`{key}` can't be {value!r:.60}")
    return given
