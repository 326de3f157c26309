"""OpenTelemetry spans, from each of their JSON encodings."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from simlab.logs.traces.documents import Json, seconds_at
from simlab.logs.traces.record import amount

_RESOURCES = ("resourceSpans", "resource_spans", "batches")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
_ERROR_CODES = (2, "2", "STATUS_CODE_ERROR", "ERROR")


@dataclass(eq=False)
class Span:
    place: str
    trace: str
    id: str
    parent: str
    name: str
    start: float
    end: float
    attributes: Json
    status_error: str | None  # The status's message, if it is an error.
    events: list[Json]  # Their attributes.
    children: list[Span] = field(default_factory=list)

    def get(self, *names: str) -> Any:
        """The first of these attributes that it has."""
        values = (self.attributes.get(name) for name in names)
        return next((value for value in values if value not in (None, "", "[]", [])), None)

    def text(self, *names: str) -> str | None:
        value = self.get(*names)
        return None if value is None else str(value)


def holds_spans(document: Json) -> bool:
    resources = _first(_unwrapped(document), *_RESOURCES)
    is_otlp = isinstance(resources, list) and all(isinstance(each, dict) for each in resources)
    return is_otlp or _is_from_console(document)


def spans_in(document: Json, place: str) -> Iterator[Span]:
    if _is_from_console(document):
        yield _from_console(document, place)
    for resource in _first(_unwrapped(document), *_RESOURCES) or []:
        for scope in _first(resource, *_SCOPES) or []:
            for span in scope.get("spans") or []:
                yield _from_otlp(span, place)


def _unwrapped(document: Json) -> Json:
    """Tempo's second API and Jaeger's third put the trace under a key."""
    inner = _first(document, "trace", "result")
    return inner if isinstance(inner, dict) else document


def _is_from_console(document: Json) -> bool:
    context = document.get("context")
    return isinstance(context, dict) and "span_id" in context and "start_time" in document


def _first(data: Json, *keys: str) -> Any:
    return next((data[key] for key in keys if key in data), None)


def _field(span: Json, name: str) -> Any:
    """Protobuf's JSON allows either spelling."""
    return span[name] if name in span else span[re.sub("([A-Z])", r"_\1", name).lower()]


def _from_console(span: Json, place: str) -> Span:
    status = span.get("status") or {}
    return Span(
        place=place,
        trace=_hex(span["context"]["trace_id"]),
        id=_hex(span["context"]["span_id"]),
        parent=_hex(span.get("parent_id") or ""),
        name=str(span.get("name")),
        start=seconds_at(span["start_time"]),
        end=seconds_at(span["end_time"]),
        attributes=dict(span.get("attributes") or {}),
        status_error=_error(status.get("status_code"), status.get("description")),
        events=[dict(event.get("attributes") or {}) for event in span.get("events") or []],
    )


def _from_otlp(span: Json, place: str) -> Span:
    status = span.get("status") or {}
    return Span(
        place=place,
        trace=_hex(_field(span, "traceId")),
        id=_hex(_field(span, "spanId")),
        parent=_hex(_first(span, "parentSpanId", "parent_span_id") or ""),
        name=str(span.get("name")),
        start=amount(_field(span, "startTimeUnixNano")) / 1e9,
        end=amount(_field(span, "endTimeUnixNano")) / 1e9,
        attributes=_pairs(span.get("attributes")),
        status_error=_error(status.get("code"), status.get("message")),
        events=[_pairs(event.get("attributes")) for event in span.get("events") or []],
    )


def _error(code: Any, message: Any) -> str | None:
    return str(message or "") if code in _ERROR_CODES else None


def _hex(written: str) -> str:
    """As tracing tools show it. Tempo and protobuf write base64."""
    if written.endswith("="):
        return base64.b64decode(written).hex()
    return written.lower().removeprefix("0x")


def _pairs(pairs: list[Json] | None) -> Json:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in pairs or []}


def _value(typed: Json) -> Any:
    for kind, value in typed.items():
        if kind.startswith("array"):
            return [_value(item) for item in value.get("values") or []]
        return _pairs(value.get("values")) if kind.startswith("kvlist") else value
    return None
