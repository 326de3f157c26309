"""Write JSON bodies, server-sent events and the headers that go with them."""

import json
import math
from functools import partial
from typing import Any

from pydantic_core import to_json

from simlab.live.chat import ChatRequest, Refusal, Stream
from simlab.live.dialects.fields import Json
from simlab.live.exchange import HttpResponse
from simlab.world.operations import Failure

DONE = b"data: [DONE]\n\n"
TRANSIENT = (Failure.RATE_LIMIT, Failure.OVERLOADED, Failure.SERVER_ERROR)

encode = partial(to_json, ensure_ascii=True)  # Some clients end a line at U+2028.
# For JSON that a model reads, where escapes would inflate the token count.
as_text = json.JSONEncoder(separators=(",", ":"), check_circular=False, ensure_ascii=False).encode


def json_response(status: int, body: Json, headers: dict[str, str] | None = None) -> HttpResponse:
    all_headers = {"content-type": "application/json", **(headers or {})}
    return HttpResponse(status, all_headers, encode(body))


def data_event(data: Any) -> bytes:
    return b"data: %b\n\n" % encode(data)


def named_event(name: str, data: Json) -> bytes:
    return b"event: %b\n%b" % (name.encode(), data_event(data))


def event_stream(
    opening: list[bytes],
    output: list[bytes],
    closing: list[bytes],
    headers: dict[str, str] | None = None,
) -> Stream:
    all_headers = {"content-type": "text/event-stream; charset=utf-8", **(headers or {})}
    return Stream(all_headers, opening, output, closing)


def halves(text: str) -> tuple[str, str]:
    """The fewest pieces that let a stream be cut in the middle."""
    middle = (len(text) + 1) // 2
    return text[:middle], text[middle:]


def wait_ms(refusal: Refusal) -> int:
    """Rounded up, since a client that comes back early is refused again. Zero for no advice."""
    if refusal.failure not in TRANSIENT or not 0 < refusal.retry_after < math.inf:
        return 0
    return math.ceil(round(refusal.retry_after * 1000, 6))


def retry_headers(refusal: Refusal) -> dict[str, str]:
    wait = wait_ms(refusal)
    return {"retry-after": str(math.ceil(wait / 1000)), "retry-after-ms": str(wait)} if wait else {}


def explain(template: str, request: ChatRequest, refusal: Refusal) -> str:
    return template.format(
        model=request.model,
        effort=request.effort,
        efforts=", ".join(f"'{effort}'" for effort in refusal.efforts),
        tokens=refusal.input_tokens,
        window=refusal.context_window,
    )
