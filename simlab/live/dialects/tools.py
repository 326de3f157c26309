"""Tool declarations, tool choice and arguments: the parts that providers have in common."""

from typing import Any, Literal

from simlab.live.chat import ChatReply, ChatRequest, ToolCall
from simlab.live.dialects.fields import BadRequestError, Json, decode, invalid_value
from simlab.live.dialects.wire import as_text

Tools = dict[str, Json]
Choice = Literal["auto", "none", "required"]

NO_ARGUMENTS: Json = {"type": "object", "properties": {}}
ANY_OBJECT: Json = {"type": "object", "additionalProperties": True}
BROKEN_KEY = "INVALID_JSON"


def choose(
    tools: Tools, mode: str, modes: dict[str, Choice], allowed: list[str] | None = None
) -> tuple[Tools, Choice]:
    """The tools left to the model, and whether it must call one."""
    if mode not in modes:
        raise invalid_value("tool_choice", mode)
    if allowed is not None:
        for name in allowed:
            if name not in tools:
                message = f"Tool choice '{name}' not found in 'tools' parameter."
                raise BadRequestError(message, "tool_choice")
        tools = {name: tools[name] for name in allowed}
    if modes[mode] == "required" and not tools:
        message = f"Tool choice '{mode}' needs at least one function in 'tools'."
        raise BadRequestError(message, "tool_choice")
    return tools, modes[mode]


def arguments_object(call: ToolCall) -> Json | None:
    """None for a malformed call."""
    try:
        arguments = decode(call.arguments)
    except ValueError:
        return None
    return arguments if type(arguments) is dict else None


def arguments_or_misfit(request: ChatRequest, reply: ChatReply, call: ToolCall) -> Json:
    """For formats in which even a malformed call has an object for its arguments."""
    arguments = arguments_object(call)
    if arguments is not None or reply.hit_cap:
        return arguments or {}
    arguments = {BROKEN_KEY: call.arguments}
    properties: Any = request.tools.get(call.name, NO_ARGUMENTS).get("properties")
    if type(properties) is dict:
        # An unknown key alone would pass a schema that requires nothing.
        for name, schema in properties.items():
            takes_array = type(schema) is dict and schema.get("type") == "array"
            arguments.setdefault(name, {} if takes_array else [[]])
    return arguments


def arguments_text(arguments: Json) -> str:
    """Undoes `arguments_or_misfit`."""
    broken = arguments.get(BROKEN_KEY)
    return broken if type(broken) is str else as_text(arguments)
