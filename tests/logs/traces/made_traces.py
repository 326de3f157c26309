"""Small traces of each kind, written as their tools write them."""

import json
from datetime import UTC, datetime

from simlab.logs.traces.reading import read_trace_log

EPOCH = 1_767_225_600
TRACE = "5b8efff798038103d269b633813fc60c"


def stamp(seconds):
    return datetime.fromtimestamp(EPOCH + seconds, UTC).isoformat()


def write_lines(path, *documents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(each) + "\n" for each in documents))
    return path


def rows_of(path, *columns):
    return read_trace_log(path).rows.select(columns).rows()


def span(number, start, end, attributes, parent=None, error=None, trace=TRACE):
    def typed(value):
        if isinstance(value, bool):
            return {"boolValue": value}
        return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}

    return {
        "traceId": trace,
        "spanId": f"{number:016x}",
        "parentSpanId": "" if parent is None else f"{parent:016x}",
        "name": "span",
        "startTimeUnixNano": str(EPOCH * 10**9 + round(start * 1e9)),
        "endTimeUnixNano": str(EPOCH * 10**9 + round(end * 1e9)),
        "attributes": [{"key": key, "value": typed(value)} for key, value in attributes.items()],
        "status": {} if error is None else {"code": 2, "message": error},
    }


def chat(tokens_in=None, tokens_out=None, model="gpt-4o-mini"):
    usage = {"gen_ai.usage.input_tokens": tokens_in, "gen_ai.usage.output_tokens": tokens_out}
    known = {key: count for key, count in usage.items() if count is not None}
    return {"gen_ai.operation.name": "chat", "gen_ai.request.model": model} | known


def tool(name, arguments=None):
    logged = {} if arguments is None else {"gen_ai.tool.call.arguments": arguments}
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name} | logged


def agent(name):
    return {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}


def otlp(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def in_turn(path, *steps):
    """A trace of `(seconds, attributes)` or `(seconds, attributes, error)`, one after another."""
    spans, now = [], 0
    for number, (seconds, attributes, *error) in enumerate(steps, start=1):
        spans.append(span(number, now, now + seconds, attributes, error=next(iter(error), None)))
        now += seconds
    return write_lines(path, otlp(*spans))
