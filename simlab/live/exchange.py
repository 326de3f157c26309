"""An HTTP request, and its response laid out in virtual time. Free of any HTTP library."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class HttpRequest:
    method: str
    host: str
    path: str
    query: str
    headers: dict[str, str]  # Names in lower case.
    body: bytes


@dataclass
class HttpResponse:
    status: int
    headers: dict[str, str]
    body: bytes = b""


@dataclass
class Exchange:
    """Times are on the run's virtual clock; infinity is never.

    `response` arrives at `responds_at`, then each of `chunks` at its time. At `ends_at` the body
    ends, cleanly or, with `drops`, as a lost connection.

    Whoever plays it calls `close` exactly once: with True on reaching `ends_at`, or with False at
    the moment that the client gives up first, by a timeout, a cancellation or closing the stream.
    """

    response: HttpResponse
    responds_at: float
    ends_at: float
    close: Callable[[bool], None]
    chunks: list[tuple[float, bytes]] = field(default_factory=list)
    drops: bool = False


# None for a request that isn't meant for a fake provider.
Handler = Callable[[HttpRequest], Exchange | None]
