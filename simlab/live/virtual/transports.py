"""httpx and httpx2, intercepted at class level so that clients the user builds are covered."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from simlab.live.exchange import HttpRequest
from simlab.live.virtual.imports import when_imported
from simlab.live.virtual.playback import DroppedError, Playback, ReadTimedOutError, start_playback
from simlab.live.virtual.waits import async_sleep_until, await_cancellation_if_over, sleep_until


def patch_transports() -> None:
    for name in ("httpx", "httpx2"):
        when_imported(name, _patch_library)


class _Body:
    def __init__(self, library: Any, request: Any, playback: Playback) -> None:
        self._library, self._request, self._playback = library, request, playback

    def read(self) -> bytes | None:
        try:
            cue = self._playback.next_cue(self._read_timeout_s())
            sleep_until(cue.at)
            return self._playback.deliver(cue)
        except BaseException as error:
            self._give_up(error)
            raise

    async def aread(self) -> bytes | None:
        try:
            cue = self._playback.next_cue(self._read_timeout_s())
            await async_sleep_until(cue.at)
            return self._playback.deliver(cue)
        except BaseException as error:
            self._give_up(error)
            raise

    def close(self) -> None:
        self._playback.close()

    async def aclose(self) -> None:
        self._playback.close()

    def _read_timeout_s(self) -> float | None:
        # Looked up for every read: anthropic lowers it once a stream has started.
        timeout_s: float | None = self._request.extensions.get("timeout", {}).get("read")
        return timeout_s

    def _give_up(self, error: BaseException) -> None:
        self._playback.close()
        if isinstance(error, ReadTimedOutError):
            raise self._library.ReadTimeout(str(error), request=self._request) from None
        if isinstance(error, DroppedError):
            raise self._library.RemoteProtocolError(str(error), request=self._request) from None


def _patch_library(library: Any) -> None:
    real_handle = library.HTTPTransport.handle_request
    real_handle_async = library.AsyncHTTPTransport.handle_async_request

    class SyncBody(_Body, library.SyncByteStream):  # type: ignore[misc]
        head = b""

        def __iter__(self) -> Iterator[bytes]:
            if self.head:
                yield self.head
            while (data := self.read()) is not None:
                yield data

    class AsyncBody(_Body, library.AsyncByteStream):  # type: ignore[misc]
        head = b""

        async def __aiter__(self) -> AsyncIterator[bytes]:
            if self.head:
                yield self.head
            while (data := await self.aread()) is not None:
                yield data

    def respond(playback: Playback, body: _Body) -> Any:
        response = playback.exchange.response
        stream = body if playback.exchange.chunks else library.ByteStream(response.body)
        return library.Response(response.status, headers=response.headers, stream=stream)

    def handle_request(transport: Any, request: Any) -> Any:
        playback = start_playback(_translate(request, request.read()))
        if playback is None:
            return real_handle(transport, request)
        body = SyncBody(library, request, playback)
        body.head = body.read() or b""
        return respond(playback, body)

    async def handle_async_request(transport: Any, request: Any) -> Any:
        await await_cancellation_if_over()
        playback = start_playback(_translate(request, await request.aread()))
        if playback is None:
            return await real_handle_async(transport, request)
        body = AsyncBody(library, request, playback)
        body.head = await body.aread() or b""
        return respond(playback, body)

    library.HTTPTransport.handle_request = handle_request
    library.AsyncHTTPTransport.handle_async_request = handle_async_request


def _translate(request: Any, body: bytes) -> HttpRequest:
    url = request.url
    raw = request.headers.raw
    headers = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in raw}
    if len(headers) < len(raw):  # The library's slower way joins the values of a repeated name.
        headers = dict(request.headers.items())
    return HttpRequest(request.method, url.host, url.path, url.query.decode(), headers, body)
