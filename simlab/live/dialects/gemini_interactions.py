"""Gemini Interactions."""

from datetime import UTC, datetime

from simlab.live.chat import ChatReply, ChatRequest, Recall, Refusal, Stream
from simlab.live.dialects import fields
from simlab.live.dialects.base import JsonDialect
from simlab.live.dialects.fields import BadRequestError, Json, objects, optional, required, section
from simlab.live.dialects.gemini_errors import interaction_error, interaction_refusal, no_such_model
from simlab.live.dialects.gemini_fields import camel_objects, camel_section, json_schema
from simlab.live.dialects.gemini_signatures import sign
from simlab.live.dialects.gemini_steps import read_steps
from simlab.live.dialects.handles import wrap
from simlab.live.dialects.stored import stored_id
from simlab.live.dialects.tools import (
    ANY_OBJECT,
    NO_ARGUMENTS,
    Choice,
    Tools,
    arguments_or_misfit,
    choose,
)
from simlab.live.dialects.wire import (
    DONE,
    as_text,
    event_stream,
    halves,
    json_response,
    named_event,
)
from simlab.live.exchange import HttpRequest, HttpResponse

MODES: dict[str, Choice] = {"auto": "auto", "validated": "auto", "any": "required", "none": "none"}


class Interactions(JsonDialect):
    def read(self, request: HttpRequest, body: Json, recall: Recall) -> ChatRequest:
        fields.reject_unsimulated(body, "agent", "background", "cached_content")
        config = camel_section(body, "generation_config")
        tools, tool_choice = _tools(body, config)
        return ChatRequest(
            model=required(body, "model", str).removeprefix("models/"),
            effort=fields.level(config, "thinkingLevel"),
            items=read_steps(body, recall).items,
            tools=tools,
            tool_choice=tool_choice,
            output_schema=_output_schema(body),
            max_output_tokens=fields.count(config, "maxOutputTokens"),
            stream=bool(optional(body, "stream", bool)),
            raw=body,
        )

    def respond(self, request: ChatRequest, reply: ChatReply) -> HttpResponse:
        finished = _finished(_started(request, reply), reply)
        return json_response(200, {**finished, "steps": _steps(request, reply)})

    def stream(self, request: ChatRequest, reply: ChatReply) -> Stream:
        started = _started(request, reply)
        opening = [_event("interaction.created", interaction=started)]
        output: list[bytes] = []
        for index, step in enumerate(_steps(request, reply)):
            (opening if step["type"] == "thought" else output).extend(_step_events(index, step))
        completed = _event("interaction.completed", interaction=_finished(started, reply))
        return event_stream(opening, output, [completed, b"event: done\n" + DONE])

    def reject(self, body: Json, error: BadRequestError) -> HttpResponse:
        code = "not_found" if error.status == 404 else "invalid_request"
        return interaction_error(error.status, code, error.message)

    def refuse(self, request: ChatRequest, refusal: Refusal) -> HttpResponse:
        return interaction_refusal(request, refusal)

    def unknown_model(self, request: ChatRequest, hint: str) -> HttpResponse:
        return interaction_error(404, "model_not_found", no_such_model(request, hint))


def _tools(body: Json, config: Json) -> tuple[Tools, Choice]:
    tools = {
        required(tool, "name", str): json_schema(section(tool, "parameters")) or NO_ARGUMENTS
        for tool in objects(body.get("tools"), "tools")
        if required(tool, "type", str) == "function"
    }
    if type(config.get("toolChoice")) is not dict:
        return choose(tools, optional(config, "toolChoice", str) or "auto", MODES)
    allowed = section(camel_section(config, "toolChoice"), "allowedTools")
    mode = optional(allowed, "mode", str) or "auto"
    return choose(tools, mode, MODES, fields.strings(allowed, "tools") or None)


def _output_schema(body: Json) -> Json | None:
    schema: Json = {}
    wants_json = body.get("response_mime_type") == "application/json"
    for output_format in camel_objects(body, "response_format"):
        kind = output_format.get("type")
        if kind in ("audio", "image", "video"):
            raise fields.not_simulated("response_format", f"{kind} output")
        # The older form of the field is the schema itself.
        schema = section(output_format, "schema") if kind == "text" else output_format
        wants_json = wants_json or output_format.get("mimeType") == "application/json"
    return json_schema(schema) or (ANY_OBJECT if wants_json else None)


def _started(request: ChatRequest, reply: ChatReply) -> Json:
    created = datetime.fromtimestamp(reply.created, UTC).isoformat().replace("+00:00", "Z")
    return {
        "id": stored_id("v1", request, reply, "system_instruction"),
        "model": request.model,
        "status": "in_progress",
        "created": created,
        "updated": created,
    }


def _finished(started: Json, reply: ChatReply) -> Json:
    usage = reply.usage
    status = "requires_action" if reply.tool_call else "completed"
    return {
        **started,
        "status": "incomplete" if reply.hit_cap else status,
        "usage": {
            "total_input_tokens": usage.input_tokens,
            "total_cached_tokens": usage.cached_tokens,
            "total_output_tokens": usage.output_tokens,
            "total_thought_tokens": usage.reasoning_tokens,
            "total_tool_use_tokens": 0,
            "total_tokens": usage.input_tokens + usage.output_tokens + usage.reasoning_tokens,
        },
    }


def _steps(request: ChatRequest, reply: ChatReply) -> list[Json]:
    steps: list[Json] = []
    if reply.usage.reasoning_tokens:
        steps.append({"type": "thought", "signature": sign(reply.id)})
    if reply.text:
        steps.append({"type": "model_output", "content": [{"type": "text", "text": reply.text}]})
    if call := reply.tool_call:
        step = {"type": "function_call", "id": wrap("call", call.id), "name": call.name}
        steps.append({**step, "arguments": arguments_or_misfit(request, reply, call)})
    return steps


def _event(kind: str, **data: object) -> bytes:
    return named_event(kind, {"event_type": kind, **data})


def _step_events(index: int, step: Json) -> list[bytes]:
    empty = {"type": step["type"]}
    if step["type"] == "thought":
        deltas = [{"type": "thought_signature", "signature": step["signature"]}]
    elif step["type"] == "model_output":
        deltas = [{"type": "text", "text": half} for half in halves(step["content"][0]["text"])]
    else:
        empty = {**step, "arguments": {}}
        pieces = halves(as_text(step["arguments"]))
        deltas = [{"type": "arguments_delta", "arguments": half} for half in pieces]
    return [
        _event("step.start", index=index, step=empty),
        *[_event("step.delta", index=index, delta=delta) for delta in deltas],
        _event("step.stop", index=index),
    ]
