"""A trace as OpenTelemetry GenAI spans, in OTLP's JSON encoding."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Any

from simlab.engine.trace import Span, Trace
from simlab.version import VERSION

DEFAULT_START = datetime(2027, 1, 1, tzinfo=UTC)
_INTERNAL, _CLIENT = 1, 3
_ERROR = 2
_FINISH_REASONS = {
    "tool_call": "tool_calls",
    "malformed_call": "tool_calls",
    "unknown_tool": "tool_calls",
    "truncated": "length",
    "delegates": "tool_calls",
    "answer": "stop",
    "summary": "stop",
    "empty": "stop",
    "cannot_answer": "stop",
    "script_ended": "stop",
}


def to_otlp(trace: Trace, start: datetime = DEFAULT_START) -> dict[str, Any]:
    """Ids follow from the scenario, the address and `start`, so an export is repeatable."""
    address = trace.address
    identity = json.dumps([trace.scenario.to_dict(), str(address), start.isoformat()])
    trace_id = hashlib.sha256(identity.encode()).hexdigest()[:32]
    start_ns = round(start.timestamp() * 1e6) * 1000

    def span_id(number: int) -> str:
        return hashlib.sha256(f"{trace_id}{number}".encode()).hexdigest()[:16]

    def encoded(
        number: int, name: str, times: tuple[float, float], attributes: dict[str, Any]
    ) -> dict[str, Any]:
        is_call = attributes.get("gen_ai.operation.name") == "chat"
        return {
            "traceId": trace_id,
            "spanId": span_id(number),
            **({"parentSpanId": span_id(0)} if number else {}),
            "name": name,
            "kind": _CLIENT if is_call else _INTERNAL,
            "startTimeUnixNano": str(start_ns + round(times[0] * 1e9)),
            "endTimeUnixNano": str(start_ns + round(times[1] * 1e9)),
            "attributes": _attributes(attributes),
            "status": {"code": _ERROR} if attributes.get("error.type") else {},
        }

    spans = [encoded(0, f"invoke_agent {address.policy}", (0.0, trace.seconds), _of_run(trace))]
    requests = _tool_requests(trace.spans)
    for number, span in enumerate(trace.spans, start=1):
        name, attributes = _of_span(span)
        attributes |= requests.get(number, {})
        attributes |= {"simlab.outcome": span.outcome, "simlab.cost_usd": span.cost}
        attributes |= {f"simlab.truth.{key}": value for key, value in span.truth.items()}
        spans.append(encoded(number, name, (span.start, span.end), attributes))
    resource = {"attributes": _attributes({"service.name": trace.scenario.name})}
    scope = {"scope": {"name": "simlab", "version": VERSION}, "spans": spans}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [scope]}]}


def _of_run(trace: Trace) -> dict[str, Any]:
    # Usage stands on the model calls alone, so that a sum over all spans is right.
    return {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.provider.name": "simlab",
        "gen_ai.agent.name": trace.address.policy,
        "gen_ai.conversation.id": str(trace.address),
        "error.type": None if trace.verified else trace.stop_reason,
        "simlab.task": trace.address.task,
        "simlab.trial": trace.address.trial,
        "simlab.class": trace.task_class,
        "simlab.stop_reason": trace.stop_reason,
        "simlab.truth.success": trace.success,
        "simlab.truth.failure_class": trace.failure_class,
        "simlab.truth.cause": trace.cause,
        "simlab.truth.violations": list(trace.violations) or None,
    }


def _tool_requests(spans: list[Span]) -> dict[int, dict[str, str]]:
    """By span number. The tries of one call share its id, and equal calls their arguments."""
    requests, checks = {}, 0
    asked: dict[str | None, tuple[int, dict[str, Any]]] = {}
    distinct: dict[tuple[object, ...], int] = {}
    for number, span in enumerate(spans, start=1):
        branch = span.seen.get("branch")
        checks += span.kind == "check"  # The calls of a new attempt are new calls.
        if span.kind == "model":
            asked[branch] = number, span.seen
        elif span.kind == "tool" and branch in asked and asked[branch][1].get("tool") == span.name:
            turn, seen = asked[branch]
            identity = (branch, checks, span.name, seen["signature"])
            arguments = {"call": distinct.setdefault(identity, len(distinct) + 1)}
            requests[number] = {
                "gen_ai.tool.call.id": f"call_{turn}",
                "gen_ai.tool.call.arguments": json.dumps(arguments),
            }
    return requests


def _of_span(span: Span) -> tuple[str, dict[str, Any]]:
    seen = span.seen
    if span.kind == "model":
        finish = _FINISH_REASONS.get(span.outcome)
        return f"chat {seen['model']}", {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "simlab",
            "gen_ai.request.model": seen["model"],
            "gen_ai.request.reasoning.level": seen["effort"],
            "gen_ai.response.finish_reasons": finish and [finish],
            "gen_ai.usage.input_tokens": seen["input_tokens"],
            "gen_ai.usage.output_tokens": seen["output_tokens"] + seen["reasoning_tokens"],
            "gen_ai.usage.reasoning.output_tokens": seen["reasoning_tokens"],
            "gen_ai.usage.cache_read.input_tokens": seen["cached_tokens"],
            "gen_ai.usage.cache_write.input_tokens": seen["cache_write_tokens"],
            "error.type": None if finish else span.outcome,
            "simlab.retry_after": seen.get("retry_after"),
        }
    if span.kind == "tool":
        return f"execute_tool {span.name}", {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": span.name,
            "gen_ai.tool.type": "function",
            "error.type": span.outcome if span.outcome in ("error", "timeout") else None,
            "simlab.result_tokens": seen["tokens"],
        }
    return f"{span.kind} {span.name}", {f"simlab.{key}": value for key, value in seen.items()}


def _attributes(values: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"key": key, "value": _value(value)} for key, value in values.items() if value is not None
    ]


def _value(value: Any) -> dict[str, Any]:
    match value:
        case bool():
            return {"boolValue": value}
        case int():
            return {"intValue": str(value)}
        case float():
            return {"doubleValue": value}
        case list():
            return {"arrayValue": {"values": [_value(item) for item in value]}}
    return {"stringValue": str(value)}
