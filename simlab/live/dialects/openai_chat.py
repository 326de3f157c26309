"""OpenAI Chat Completions."""

from simlab.live.chat import ChatReply, ChatRequest, Recall, Stream, ToolCall
from simlab.live.dialects import fields
from simlab.live.dialects.fields import BadRequestError, Json, objects, optional, required, section
from simlab.live.dialects.handles import wrap
from simlab.live.dialects.history import History
from simlab.live.dialects.openai_family import (
    MODES,
    OpenAiFamily,
    output_schema,
    request_id,
    role_of,
)
from simlab.live.dialects.tools import NO_ARGUMENTS, Choice, Tools, choose
from simlab.live.dialects.wire import DONE, data_event, event_stream, halves, json_response
from simlab.live.exchange import HttpRequest, HttpResponse


class ChatCompletions(OpenAiFamily):
    effort_param = "reasoning_effort"
    history_param = "messages"

    def read(self, request: HttpRequest, body: Json, recall: Recall) -> ChatRequest:
        # Azure names the model in the path.
        deployment = request.path.partition("/deployments/")[2].partition("/")[0]
        model = optional(body, "model", str) or deployment
        if not model:
            raise fields.missing("model")
        if (fields.count(body, "n") or 1) > 1:
            raise fields.not_simulated("n", "more than one choice")
        fields.reject_unsimulated(body, "functions", "audio")
        stream = bool(optional(body, "stream", bool))
        if section(body, "stream_options") and not stream and not self.is_xai(model):
            message = "The 'stream_options' parameter is only allowed when 'stream' is enabled."
            raise BadRequestError(message, "stream_options")
        tools, tool_choice = _tools(body)
        output_format = section(body, "response_format")
        return ChatRequest(
            model=model,
            effort=fields.level(body, "reasoning_effort"),
            items=_history(body).items,
            tools=tools,
            tool_choice=tool_choice,
            output_schema=output_schema(output_format, section(output_format, "json_schema")),
            max_output_tokens=fields.count(body, "max_completion_tokens")
            or fields.count(body, "max_tokens"),
            cap_counts_reasoning=not self.is_xai(model),
            stream=stream,
            raw=body,
        )

    def respond(self, request: ChatRequest, reply: ChatReply) -> HttpResponse:
        message: Json = {"role": "assistant", "content": reply.text, "refusal": None}
        if reply.tool_call:
            message["content"] = reply.text or None
            message["tool_calls"] = [_tool_call(reply.tool_call, reply.tool_call.arguments)]
        body = _envelope("chat.completion", request, reply)
        body["choices"] = [
            {"index": 0, "message": message, "logprobs": None, "finish_reason": _finish(reply)}
        ]
        body["usage"] = self._usage(request, reply)
        return json_response(200, body, request_id(reply))

    def stream(self, request: ChatRequest, reply: ChatReply) -> Stream:
        envelope = _envelope("chat.completion.chunk", request, reply)
        include_usage = section(request.raw, "stream_options").get("include_usage")
        if include_usage:
            envelope["usage"] = None

        def chunk(delta: Json, finish_reason: str | None = None) -> bytes:
            choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}
            return data_event({**envelope, "choices": [choice]})

        output = [chunk({"content": half}) for half in halves(reply.text)] if reply.text else []
        if reply.tool_call:
            first, second = halves(reply.tool_call.arguments)
            output += [
                chunk({"tool_calls": [{"index": 0, **_tool_call(reply.tool_call, first)}]}),
                chunk({"tool_calls": [{"index": 0, "function": {"arguments": second}}]}),
            ]
        closing = [chunk({}, _finish(reply))]
        if include_usage:
            usage = self._usage(request, reply)
            closing.append(data_event({**envelope, "choices": [], "usage": usage}))
        content = None if reply.tool_call and not reply.text else ""
        opening = chunk({"role": "assistant", "content": content, "refusal": None})
        return event_stream([opening], output, [*closing, DONE], request_id(reply))

    def _usage(self, request: ChatRequest, reply: ChatReply) -> Json:
        usage = reply.usage
        generated = usage.output_tokens + usage.reasoning_tokens
        at_xai = self.is_xai(request.model)
        cache = {"cached_tokens": usage.cached_tokens}
        if not at_xai:
            cache["cache_write_tokens"] = usage.cache_write_tokens
        return {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens if at_xai else generated,
            "total_tokens": usage.input_tokens + generated,
            "prompt_tokens_details": cache,
            "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        }


def _history(body: Json) -> History:
    messages = objects(required(body, "messages", list), "messages")
    if not messages:
        raise BadRequestError("Invalid 'messages': empty array.", "messages", "empty_array")
    history = History()
    for message in messages:
        content = message.get("content")
        calls = message.get("tool_calls")
        if content is None and not calls and message.get("refusal") is None:
            raise fields.wrong_type("content", "a string, got null")
        text = fields.text_of(content, "content")
        if message.get("role") == "tool":
            if not history.answer(required(message, "tool_call_id", str), text):
                raise BadRequestError(
                    "Invalid parameter: messages with role 'tool' must be a response to a"
                    " preceeding message with 'tool_calls'.",  # The misspelling is OpenAI's.
                    "messages",
                )
            continue
        _check_answered(history)
        history.say(role_of(message), text)
        if calls is not None:
            _read_calls(history, objects(calls, "tool_calls"))
    _check_answered(history)
    return history


def _read_calls(history: History, calls: list[Json]) -> None:
    if not calls:
        raise BadRequestError("Invalid 'tool_calls': empty array.", "tool_calls", "empty_array")
    for call in calls:
        is_custom = call.get("type") == "custom"
        target = required(call, "custom" if is_custom else "function", dict)
        arguments = required(target, "input" if is_custom else "arguments", str)
        history.call(required(call, "id", str), required(target, "name", str), arguments)


def _check_answered(history: History) -> None:
    if history.unanswered:
        raise BadRequestError(
            "An assistant message with 'tool_calls' must be followed by tool messages responding"
            " to each 'tool_call_id'. The following tool_call_ids did not have response messages:"
            f" {history.unanswered_ids()}",
            "messages",
        )


def _functions(tools: object) -> list[Json]:
    return [
        required(tool, "function", dict)
        for tool in objects(tools, "tools")
        if required(tool, "type", str) == "function"
    ]


def _tools(body: Json) -> tuple[Tools, Choice]:
    tools = {
        required(function, "name", str): section(function, "parameters") or NO_ARGUMENTS
        for function in _functions(body.get("tools"))
    }
    choice = body.get("tool_choice")
    if type(choice) is not dict:
        return choose(tools, optional(body, "tool_choice", str) or "auto", MODES)
    if choice.get("type") == "allowed_tools":
        allowed = required(choice, "allowed_tools", dict)
        mode, named = required(allowed, "mode", str), allowed.get("tools")
    else:
        mode, named = "required", [choice]
    return choose(tools, mode, MODES, [required(each, "name", str) for each in _functions(named)])


def _envelope(kind: str, request: ChatRequest, reply: ChatReply) -> Json:
    return {
        "id": f"chatcmpl-{reply.id}",
        "object": kind,
        "created": reply.created,
        "model": request.model,
    }


def _tool_call(call: ToolCall, arguments: str) -> Json:
    function = {"name": call.name, "arguments": arguments}
    return {"id": wrap("call", call.id), "type": "function", "function": function}


def _finish(reply: ChatReply) -> str:
    if reply.hit_cap:
        return "length"
    return "tool_calls" if reply.tool_call else "stop"
