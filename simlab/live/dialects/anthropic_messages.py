"""Anthropic Messages."""

from simlab.live.chat import ChatReply, ChatRequest, Recall, Refusal, Stream
from simlab.live.dialects import fields
from simlab.live.dialects.anthropic_errors import error_response, refusal_response
from simlab.live.dialects.anthropic_input import continued_thread, read_history
from simlab.live.dialects.base import JsonDialect
from simlab.live.dialects.fields import BadRequestError, Json, objects, optional, required, section
from simlab.live.dialects.handles import wrap
from simlab.live.dialects.tools import Choice, Tools, arguments_or_misfit, choose
from simlab.live.dialects.wire import as_text, event_stream, halves, json_response, named_event
from simlab.live.exchange import HttpRequest, HttpResponse

MODES: dict[str, Choice] = {"auto": "auto", "none": "none", "any": "required", "tool": "required"}
THINKING_BUDGET_MIN = 1024
VERTEX_MODELS = "/publishers/anthropic/models/"


class Messages(JsonDialect):
    def read(self, request: HttpRequest, body: Json, recall: Recall) -> ChatRequest:
        model_in_path = request.path.partition(VERTEX_MODELS)[2].partition(":")[0]
        model = model_in_path or required(body, "model", str)
        cap = fields.count(body, "max_tokens")
        if cap is None:
            raise BadRequestError("max_tokens: Field required")
        thread = continued_thread(body, recall)
        if thread is not None:
            body = {**body, "tools": thread.raw_tools}
        history, effort = read_history(body, thread)
        tools, tool_choice = _tools(body)
        output_format = section(section(body, "output_config"), "format")
        output_format = output_format or section(body, "output_format")
        return ChatRequest(
            model=model,
            effort=_effort(request, body, effort, tool_choice),
            items=history.items,
            tools=tools,
            tool_choice=tool_choice,
            output_schema=required(output_format, "schema", dict) if output_format else None,
            max_output_tokens=cap,
            stream=bool(optional(body, "stream", bool)),
            raw=body,
        )

    def respond(self, request: ChatRequest, reply: ChatReply) -> HttpResponse:
        return json_response(200, _message(request, reply), _request_id(reply))

    def stream(self, request: ChatRequest, reply: ChatReply) -> Stream:
        message = _message(request, reply)
        usage = dict(message["usage"])
        first_usage = {**usage, "output_tokens": min(1, usage["output_tokens"])}
        del first_usage["output_tokens_details"], usage["cache_creation"], usage["service_tier"]
        started: Json = {**message, "content": [], "stop_reason": None, "usage": first_usage}
        opening = [_event("message_start", message=started)]
        output: list[bytes] = []
        for index, block in enumerate(message["content"]):
            (opening if block["type"] == "thinking" else output).extend(_block_events(index, block))
        ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
        closing = [_event("message_delta", delta=ending, usage=usage), _event("message_stop")]
        return event_stream(opening, output, closing, _request_id(reply))

    def reject(self, body: Json, error: BadRequestError) -> HttpResponse:
        return error_response(error.status, error.message)

    def refuse(self, request: ChatRequest, refusal: Refusal) -> HttpResponse:
        return refusal_response(request, refusal)

    def unknown_model(self, request: ChatRequest, hint: str) -> HttpResponse:
        return error_response(404, f"model: {request.model}. {hint}")


def _effort(request: HttpRequest, body: Json, named: str | None, choice: Choice) -> str | None:
    thinking = section(body, "thinking")
    kind = required(thinking, "type", str) if thinking else "adaptive"
    if kind == "disabled":
        return "none"
    if kind in ("adaptive", "between_tools"):
        return named
    if kind != "enabled":
        raise fields.invalid_value("thinking.type", kind)
    budget = fields.count(thinking, "budget_tokens", THINKING_BUDGET_MIN)
    if budget is None:
        raise fields.missing("thinking.budget_tokens")
    # An interleaved budget spans the whole turn, so it may exceed one reply's cap.
    is_interleaved = "interleaved-thinking" in request.headers.get("anthropic-beta", "")
    if budget >= body["max_tokens"] and not is_interleaved:
        raise BadRequestError("`max_tokens` must be greater than `thinking.budget_tokens`.")
    if choice == "required":
        raise BadRequestError("Thinking may not be enabled when tool_choice forces tool use.")
    return named or str(budget)


def _tools(body: Json) -> tuple[Tools, Choice]:
    tools = {
        required(tool, "name", str): required(tool, "input_schema", dict)
        for tool in objects(body.get("tools"), "tools")
        if tool.get("type") in (None, "custom")
    }
    choice = section(body, "tool_choice")
    mode = required(choice, "type", str) if choice else "auto"
    return choose(tools, mode, MODES, [required(choice, "name", str)] if mode == "tool" else None)


def _request_id(reply: ChatReply) -> dict[str, str]:
    return {"request-id": wrap("req", reply.id)}


def _message(request: ChatRequest, reply: ChatReply) -> Json:
    usage = reply.usage
    stop_reason = "tool_use" if reply.tool_call else "end_turn"
    return {
        "id": wrap("msg", reply.id),
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": _content(request, reply),
        "stop_reason": "max_tokens" if reply.hit_cap else stop_reason,
        "stop_sequence": None,
        "usage": {
            "input_tokens": usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens,
            "cache_read_input_tokens": usage.cached_tokens,
            "cache_creation_input_tokens": usage.cache_write_tokens,
            "cache_creation": {
                "ephemeral_5m_input_tokens": usage.cache_write_tokens,
                "ephemeral_1h_input_tokens": 0,
            },
            "output_tokens": usage.output_tokens + usage.reasoning_tokens,
            "output_tokens_details": {"thinking_tokens": usage.reasoning_tokens},
            "service_tier": "standard",
        },
    }


def _content(request: ChatRequest, reply: ChatReply) -> list[Json]:
    content: list[Json] = []
    if reply.usage.reasoning_tokens:
        content.append({"type": "thinking", "thinking": "", "signature": wrap("sig", reply.id)})
    if reply.text:
        content.append({"type": "text", "text": reply.text})
    if call := reply.tool_call:
        arguments = arguments_or_misfit(request, reply, call)
        call_id = wrap("toolu", call.id)
        content.append({"type": "tool_use", "id": call_id, "name": call.name, "input": arguments})
    return content


def _event(kind: str, **data: object) -> bytes:
    return named_event(kind, {"type": kind, **data})


def _block_events(index: int, block: Json) -> list[bytes]:
    if block["type"] == "thinking":
        empty = {**block, "signature": ""}
        deltas = [{"type": "signature_delta", "signature": block["signature"]}]
    elif block["type"] == "text":
        empty = {**block, "text": ""}
        deltas = [{"type": "text_delta", "text": half} for half in halves(block["text"])]
    else:
        empty = {**block, "input": {}}
        pieces = halves(as_text(block["input"]))
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in pieces]
    return [
        _event("content_block_start", index=index, content_block=empty),
        *[_event("content_block_delta", index=index, delta=delta) for delta in deltas],
        _event("content_block_stop", index=index),
    ]
