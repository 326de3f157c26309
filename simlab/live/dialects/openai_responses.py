"""OpenAI Responses."""

import itertools

from simlab.live.chat import ChatReply, ChatRequest, Recall, Stream
from simlab.live.dialects import fields
from simlab.live.dialects.fields import Json, optional, required, section
from simlab.live.dialects.handles import wrap
from simlab.live.dialects.openai_family import OpenAiFamily, output_schema, request_id
from simlab.live.dialects.openai_responses_input import functions, read_history, read_tools
from simlab.live.dialects.stored import stored_id
from simlab.live.dialects.wire import event_stream, halves, json_response, named_event
from simlab.live.exchange import HttpRequest, HttpResponse

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
OUTPUT_TOKENS_MIN = 16
ECHOED: Json = {
    "instructions": None,
    "max_output_tokens": None,
    "metadata": {},
    "parallel_tool_calls": True,
    "previous_response_id": None,
    "temperature": 1.0,
    "text": {"format": {"type": "text"}},
    "tool_choice": "auto",
    "tools": [],
    "top_p": 1.0,
}

Event = tuple[str, Json]


class Responses(OpenAiFamily):
    effort_param = "reasoning.effort"
    history_param = "input"

    def read(self, request: HttpRequest, body: Json, recall: Recall) -> ChatRequest:
        model = required(body, "model", str)
        at_xai = self.is_xai(model)
        fields.reject_unsimulated(body, "background", "conversation", "prompt")
        history, effort = read_history(body, recall)
        tools, tool_choice = read_tools(body)
        output_format = section(section(body, "text"), "format")
        cap = fields.count(body, "max_output_tokens", 1 if at_xai else OUTPUT_TOKENS_MIN)
        return ChatRequest(
            model=model,
            effort=effort,
            items=history.items,
            tools=tools,
            tool_choice=tool_choice,
            output_schema=output_schema(output_format, output_format),
            max_output_tokens=cap,
            cap_counts_reasoning=not at_xai,
            stream=bool(optional(body, "stream", bool)),
            raw=body,
        )

    def respond(self, request: ChatRequest, reply: ChatReply) -> HttpResponse:
        response = _finished(_started(request, reply), request, reply)
        return json_response(200, response, request_id(reply))

    def stream(self, request: ChatRequest, reply: ChatReply) -> Stream:
        started = _started(request, reply)
        finished = _finished(started, request, reply)
        opening: list[Event] = [
            ("created", {"response": started}),
            ("in_progress", {"response": started}),
        ]
        output: list[Event] = []
        for index, item in enumerate(finished["output"]):
            (opening if item["type"] == "reasoning" else output).extend(_item_events(index, item))
        numbers = itertools.count()

        def encoded(events: list[Event]) -> list[bytes]:
            return [
                named_event(
                    f"response.{name}",
                    {"type": f"response.{name}", "sequence_number": next(numbers), **data},
                )
                for name, data in events
            ]

        closing = [(finished["status"], {"response": finished})]
        return event_stream(encoded(opening), encoded(output), encoded(closing), request_id(reply))


def _started(request: ChatRequest, reply: ChatReply) -> Json:
    response: Json = {
        "id": stored_id("resp", request, reply, "instructions"),
        "object": "response",
        "created_at": reply.created,
        "status": "in_progress",
        "error": None,
        "incomplete_details": None,
        "model": request.model,
        "output": [],
        "reasoning": {"effort": reply.effort if reply.effort in EFFORTS else None, "summary": None},
        "usage": None,
    }
    for name, default in ECHOED.items():
        value = request.raw.get(name)
        response[name] = default if value is None else value
    return response


def _finished(started: Json, request: ChatRequest, reply: ChatReply) -> Json:
    usage = reply.usage
    generated = usage.output_tokens + usage.reasoning_tokens
    status = "incomplete" if reply.hit_cap else "completed"
    return {
        **started,
        "status": status,
        "incomplete_details": {"reason": "max_output_tokens"} if reply.hit_cap else None,
        "output": _output(request, reply, status),
        "usage": {
            "input_tokens": usage.input_tokens,
            "input_tokens_details": {
                "cached_tokens": usage.cached_tokens,
                "cache_write_tokens": usage.cache_write_tokens,
            },
            "output_tokens": generated,
            "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
            "total_tokens": usage.input_tokens + generated,
        },
    }


def _output(request: ChatRequest, reply: ChatReply, status: str) -> list[Json]:
    def item(kind: str, prefix: str, **content: object) -> Json:
        return {"id": stored_id(prefix, request, reply, "instructions"), "type": kind, **content}

    output = []
    call = reply.tool_call
    if reply.usage.reasoning_tokens:
        output.append(item("reasoning", "rs", summary=[], encrypted_content=wrap("enc", reply.id)))
    if reply.text or not (call or reply.hit_cap):
        part = {"type": "output_text", "text": reply.text, "annotations": [], "logprobs": []}
        output.append(item("message", "msg", role="assistant", status=status, content=[part]))
    if call:
        called = item("function_call", "fc", status=status, call_id=wrap("call", call.id))
        called.update(name=call.name, arguments=call.arguments)
        for function, namespace in functions(request.raw):
            if namespace and function["name"] == call.name:
                called["namespace"] = namespace
        output.append(called)
    return output


def _item_events(index: int, item: Json) -> list[Event]:
    place = {"item_id": item["id"], "output_index": index}
    added = item
    events: list[Event] = []
    if item["type"] == "message":
        added = {**item, "status": "in_progress", "content": []}
        part = item["content"][0]
        place["content_index"] = 0
        events = [
            ("content_part.added", {**place, "part": {**part, "text": ""}}),
            *[
                ("output_text.delta", {**place, "delta": half, "logprobs": []})
                for half in halves(part["text"])
                if half
            ],
            ("output_text.done", {**place, "text": part["text"], "logprobs": []}),
            ("content_part.done", {**place, "part": part}),
        ]
    elif item["type"] == "function_call":
        added = {**item, "status": "in_progress", "arguments": ""}
        events = [
            *[
                ("function_call_arguments.delta", {**place, "delta": half})
                for half in halves(item["arguments"])
            ],
            ("function_call_arguments.done", {**place, "arguments": item["arguments"]}),
        ]
    return [
        ("output_item.added", {"output_index": index, "item": added}),
        *events,
        ("output_item.done", {"output_index": index, "item": item}),
    ]
