"""One exchange as its client meets it. This decides; the transports wait."""

import math
from dataclasses import dataclass
from typing import Literal

from simlab.live.exchange import Exchange, Handler, HttpRequest
from simlab.live.virtual.kernel import kernel

_REQUEST_STEPS = 5.0

_handler: Handler | None = None
_open: dict[Playback, None] = {}


class ReadTimedOutError(Exception):
    """Each transport turns this into its own library's error."""


class DroppedError(Exception):
    """Each transport turns this into its own library's error."""


@dataclass
class Cue:
    """What the client meets next, and when."""

    at: float
    kind: Literal["head", "chunk", "end", "timeout"]


class Playback:
    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange
        self.closed = False
        self._head_delivered = False
        self._chunks_delivered = 0
        _open[self] = None

    def next_cue(self, read_timeout_s: float | None) -> Cue:
        exchange, now = self.exchange, kernel.clock.now
        if self.closed:
            return Cue(now, "end")
        if not self._head_delivered:
            # A client that reads a whole body gets it, or loses it, only at the end.
            at = exchange.responds_at
            cue = Cue(at if exchange.chunks else max(at, exchange.ends_at), "head")
        elif self._chunks_delivered < len(exchange.chunks):
            cue = Cue(exchange.chunks[self._chunks_delivered][0], "chunk")
        else:
            cue = Cue(exchange.ends_at, "end")
        gives_up_at = math.inf if read_timeout_s is None else now + read_timeout_s
        return Cue(gives_up_at, "timeout") if gives_up_at < cue.at else cue

    def deliver(self, cue: Cue) -> bytes | None:
        """Call at the cue's time. Gives the bytes that arrive, or None at the end of the body."""
        exchange = self.exchange
        if cue.kind == "timeout":
            self.close()
            raise ReadTimedOutError("The read operation timed out")
        if cue.kind == "chunk":
            data: bytes | None = exchange.chunks[self._chunks_delivered][1]
            self._chunks_delivered += 1
        else:
            self._head_delivered = True
            data = exchange.response.body if cue.kind == "head" else None
        # Without waiting for the client: SDKs stop at the final event and never read to the end.
        if self._is_complete():
            self.close()
        if exchange.drops and (cue.kind == "end" or not exchange.chunks):
            raise DroppedError("peer closed connection without sending complete message body")
        return data

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            del _open[self]
            self.exchange.close(kernel.outcome is None and self._is_complete())

    def _is_complete(self) -> bool:
        return (
            self._head_delivered
            and self._chunks_delivered == len(self.exchange.chunks)
            and self.exchange.ends_at <= kernel.clock.now
        )


def set_handler(handler: Handler | None) -> None:
    global _handler
    _handler = handler


def start_playback(request: HttpRequest) -> Playback | None:
    """None for a request that should go to the real transport."""
    strand = kernel.current()
    if _handler is None or strand is None:
        return None
    if kernel.outcome is not None:
        kernel.unwind(strand)
    kernel.step(strand, _REQUEST_STEPS)
    exchange = _handler(request)
    return None if exchange is None else Playback(exchange)


def oldest_open_playback() -> Playback | None:
    return next(iter(_open), None)
