"""Gemini generateContent and streamGenerateContent."""

from simlab.live.chat import ChatReply, ChatRequest, Recall, Refusal, Stream
from simlab.live.dialects import fields
from simlab.live.dialects.base import JsonDialect
from simlab.live.dialects.fields import BadRequestError, Json, optional, required, section
from simlab.live.dialects.gemini_contents import read_contents
from simlab.live.dialects.gemini_errors import no_such_model, rpc_error, rpc_refusal
from simlab.live.dialects.gemini_fields import camel, camel_objects, camel_section, json_schema
from simlab.live.dialects.gemini_signatures import sign
from simlab.live.dialects.handles import wrap
from simlab.live.dialects.tools import (
    ANY_OBJECT,
    NO_ARGUMENTS,
    Choice,
    Tools,
    arguments_object,
    choose,
)
from simlab.live.dialects.wire import data_event, encode, event_stream, halves, json_response
from simlab.live.exchange import HttpRequest, HttpResponse

MODES: dict[str, Choice] = {
    "mode_unspecified": "auto",
    "auto": "auto",
    "validated": "auto",
    "any": "required",
    "none": "none",
}


class GenerateContent(JsonDialect):
    def read(self, request: HttpRequest, body: Json, recall: Recall) -> ChatRequest:
        body = camel(body)
        model, _, method = request.path.rstrip("/").rpartition("/")[2].rpartition(":")
        config = camel_section(body, "generationConfig")
        fields.reject_unsimulated(body, "cachedContent")
        if (fields.count(config, "candidateCount") or 1) > 1:
            raise fields.not_simulated("candidateCount", "more than one candidate")
        tools, tool_choice = _tools(body)
        return ChatRequest(
            model=model,
            effort=_effort(camel_section(config, "thinkingConfig")),
            items=read_contents(body, model),
            tools=tools,
            tool_choice=tool_choice,
            output_schema=_output_schema(config),
            max_output_tokens=fields.count(config, "maxOutputTokens"),
            stream=method == "streamGenerateContent",
            raw={**body, "alt": "sse" if "alt=sse" in request.query else "json"},
        )

    def respond(self, request: ChatRequest, reply: ChatReply) -> HttpResponse:
        call = _call_part(reply)
        parts = [{"text": reply.text}] if reply.text else []
        if call:
            parts.append(call)
        elif parts:
            parts = [_signed(parts[0], reply)]
        return json_response(200, _last_chunk(request, reply, parts, call))

    def stream(self, request: ChatRequest, reply: ChatReply) -> Stream:
        call = _call_part(reply)
        parts: list[Json] = [{"text": half} for half in halves(reply.text)] if reply.text else []
        if call:
            # A call arrives whole. The empty text after it gives a cut somewhere to fall.
            parts += [call] if parts else [call, {"text": ""}]
        last: Json = {"text": ""} if call else _signed({"text": ""}, reply)
        output = [_chunk(request, reply, [part]) for part in parts]
        closing = _last_chunk(request, reply, [last] if parts else [], call)
        if request.raw.get("alt") == "json":
            elements = [encode(chunk) + b",\n" for chunk in output]
            headers = {"content-type": "application/json"}
            return Stream(headers, [b"["], elements, [encode(closing) + b"]"])
        return event_stream([], [data_event(chunk) for chunk in output], [data_event(closing)])

    def reject(self, body: Json, error: BadRequestError) -> HttpResponse:
        return rpc_error(error.status, error.message)

    def refuse(self, request: ChatRequest, refusal: Refusal) -> HttpResponse:
        return rpc_refusal(request, refusal)

    def unknown_model(self, request: ChatRequest, hint: str) -> HttpResponse:
        return rpc_error(404, no_such_model(request, hint))


def _effort(thinking: Json) -> str | None:
    level = (optional(thinking, "thinkingLevel", str) or "").lower()
    budget = fields.count(thinking, "thinkingBudget", least=-1)
    if level in ("", "thinking_level_unspecified"):
        return {None: None, -1: None, 0: "none"}.get(budget, str(budget))
    if budget is not None:
        raise BadRequestError("You can only set only one of thinking budget and thinking level.")
    return fields.level({"thinkingLevel": level}, "thinkingLevel")


def _schema(parent: Json, plain_name: str, openapi_name: str) -> Json:
    return section(parent, plain_name) or json_schema(section(parent, openapi_name))


def _output_schema(config: Json) -> Json | None:
    schema = _schema(config, "responseJsonSchema", "responseSchema")
    mime_type = optional(config, "responseMimeType", str)
    if mime_type == "text/x.enum":
        raise fields.not_simulated("responseMimeType", "text/x.enum output")
    return schema or (ANY_OBJECT if mime_type == "application/json" else None)


def _tools(body: Json) -> tuple[Tools, Choice]:
    tools = {
        required(function, "name", str): _schema(function, "parametersJsonSchema", "parameters")
        or NO_ARGUMENTS
        for tool in camel_objects(body, "tools")
        for function in camel_objects(tool, "functionDeclarations")
    }
    config = camel_section(camel_section(body, "toolConfig"), "functionCallingConfig")
    mode = (optional(config, "mode", str) or "auto").lower()
    return choose(tools, mode, MODES, fields.strings(config, "allowedFunctionNames") or None)


def _call_part(reply: ChatReply) -> Json | None:
    """Gemini withholds a call that it cannot parse."""
    call = reply.tool_call
    arguments = arguments_object(call) if call else None
    if call is None or arguments is None:
        return None
    function = {"id": wrap("call", call.id), "name": call.name, "args": arguments}
    return {"functionCall": function, "thoughtSignature": sign(call.id)}


def _signed(part: Json, reply: ChatReply) -> Json:
    return {**part, "thoughtSignature": sign(reply.id)} if reply.usage.reasoning_tokens else part


def _chunk(request: ChatRequest, reply: ChatReply, parts: list[Json]) -> Json:
    content = {"role": "model", "parts": parts} if parts else {"role": "model"}
    input_tokens = reply.usage.input_tokens
    return {
        "candidates": [{"content": content, "index": 0}],
        "usageMetadata": {"promptTokenCount": input_tokens, "totalTokenCount": input_tokens},
        "modelVersion": request.model,
        "responseId": reply.id,
    }


def _last_chunk(
    request: ChatRequest, reply: ChatReply, parts: list[Json], call: Json | None
) -> Json:
    chunk = _chunk(request, reply, parts)
    finish_reason = "MALFORMED_FUNCTION_CALL" if reply.tool_call and not call else "STOP"
    chunk["candidates"][0]["finishReason"] = "MAX_TOKENS" if reply.hit_cap else finish_reason
    usage = reply.usage
    counts = {
        "candidatesTokenCount": usage.output_tokens,
        "thoughtsTokenCount": usage.reasoning_tokens,
        "cachedContentTokenCount": usage.cached_tokens,
        "totalTokenCount": usage.input_tokens + usage.output_tokens + usage.reasoning_tokens,
    }
    # Zero counts are left out, so clients see None for them, as they do in production.
    chunk["usageMetadata"].update({name: tokens for name, tokens in counts.items() if tokens})
    return chunk
