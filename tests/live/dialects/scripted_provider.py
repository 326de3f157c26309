"""The dialects behind a mock transport, holding all that they send to the SDKs' own types."""

import json
from functools import cache

import httpx2
from anthropic import types as anthropic_types
from anthropic.types import beta
from google.genai import types as gemini_types
from google.genai._gaos.types import interactions
from openai.types import chat, responses
from pydantic import BaseModel, TypeAdapter

from simlab.live.chat import (
    ChatReply,
    InvalidRequestError,
    Message,
    Refusal,
    Stored,
    ToolCall,
    Usage,
)
from simlab.live.dialects.registry import dialect_for
from simlab.live.exchange import HttpRequest

USAGE = Usage(
    input_tokens=1000,
    cached_tokens=600,
    cache_write_tokens=100,
    reasoning_tokens=70,
    output_tokens=30,
)
# Of a whole response and of a stream event, by a part of the URL.
WIRE_TYPES = {
    "/responses": (responses.Response, responses.ResponseStreamEvent),
    "/chat/completions": (chat.ChatCompletion, chat.ChatCompletionChunk),
    "beta=true": (beta.BetaMessage, beta.BetaRawMessageStreamEvent),
    "/messages": (anthropic_types.Message, anthropic_types.RawMessageStreamEvent),
    "enerateContent": (gemini_types.GenerateContentResponse,) * 2,
    "/interactions": (interactions.Interaction, interactions.InteractionSSEEvent),
}


def says(text, hit_cap=False, usage=USAGE):
    return ChatReply("", 1_800_000_000, "low", text, None, hit_cap, usage)


def calls(handle, arguments, name="weather", text="", hit_cap=False):
    call = ToolCall(handle, name, arguments)
    return ChatReply("", 1_800_000_000, "low", text, call, hit_cap, USAGE)


class ScriptedProvider:
    """Each step of the script is a reply, a refusal, or the hint for an unknown model."""

    def __init__(self, *script):
        self.script = list(script)
        self.requests = []
        self.sent = []  # Bodies and events, decoded.
        self.streams = []
        self.stored = {}

    def client(self):
        return httpx2.Client(transport=httpx2.MockTransport(self.handle))

    def async_client(self):
        return httpx2.AsyncClient(transport=httpx2.MockTransport(self.handle))

    def handle(self, sent):
        url = sent.url
        http = HttpRequest(
            sent.method, url.host, url.path, url.query.decode(), dict(sent.headers), sent.content
        )
        dialect = dialect_for(http)
        try:
            request = dialect.parse(http, self.stored.get)
        except InvalidRequestError as error:
            return _to_httpx(error.response)
        self.requests.append(request)
        step = self.script.pop(0)
        if isinstance(step, Refusal):
            return _to_httpx(dialect.refuse(request, step))
        if isinstance(step, str):
            return _to_httpx(dialect.unknown_model(request, step))
        step.id = f"r{len(self.requests)}"
        history = [
            *request.items,
            *([Message("assistant", step.text)] if step.text else []),
            *([step.tool_call] if step.tool_call else []),
        ]
        self.stored[step.id] = Stored(history, request.raw.get("tools"))
        whole_type, event_type = next(WIRE_TYPES[key] for key in WIRE_TYPES if key in str(url))
        if not request.stream:
            response = dialect.respond(request, step)
            self.check(whole_type, response.body)
            return _to_httpx(response)
        stream = dialect.stream(request, step)
        self.streams.append(stream)
        events = [*stream.opening, *stream.output, *stream.closing]
        for event in events:
            data = event.partition(b"data: ")[2].strip()
            if data != b"[DONE]":
                self.check(event_type, data)
        return httpx2.Response(200, headers=stream.headers, content=b"".join(events))

    def check(self, wire_type, content):
        self.sent.append(json.loads(content))
        # Google's models rework their input before validating, which strict mode then refuses.
        strict = "google" not in repr(wire_type)
        _assert_all_known(_adapter(wire_type).validate_json(content, strict=strict), self.sent[-1])


def _to_httpx(response):
    return httpx2.Response(response.status, headers=response.headers, content=response.body)


@cache
def _adapter(wire_type):
    return TypeAdapter(wire_type)


def _assert_all_known(parsed, sent):
    assert not type(parsed).__name__.startswith(("Unknown", "Unrecognized")), sent
    if isinstance(parsed, BaseModel):
        names = {field.alias or name: name for name, field in type(parsed).model_fields.items()}
        assert sent.keys() <= names.keys(), type(parsed)
        for key, value in sent.items():
            _assert_all_known(getattr(parsed, names[key]), value)
    elif isinstance(parsed, list):
        for parsed_item, sent_item in zip(parsed, sent, strict=True):
            _assert_all_known(parsed_item, sent_item)
