"""The history and tools of an OpenAI Responses request."""

from simlab.live.chat import Message, Recall, ToolCall
from simlab.live.dialects import fields
from simlab.live.dialects.fields import BadRequestError, Json, objects, optional, required, section
from simlab.live.dialects.history import History
from simlab.live.dialects.openai_family import MODES, role_of
from simlab.live.dialects.stored import stored_history
from simlab.live.dialects.tools import NO_ARGUMENTS, Choice, Tools, choose


def read_history(body: Json, recall: Recall) -> tuple[History, str | None]:
    """Also the effort, which an item in the history can change."""
    history = History()
    effort = fields.level(section(body, "reasoning"), "effort")
    history.say("system", optional(body, "instructions", str) or "")
    previous_id = optional(body, "previous_response_id", str)
    if previous_id is not None:
        stored = stored_history(previous_id, recall)
        if stored is None:
            raise BadRequestError(
                f"Previous response with id '{previous_id}' not found.",
                "previous_response_id",
                "previous_response_not_found",
            )
        history.restore(stored)
    given = body.get("input")
    if type(given) is str:
        history.say("user", given)
    elif not given and previous_id is None:
        raise fields.missing("input")
    else:
        for item in objects(given, "input"):
            if item.get("type") == "configuration_update":
                effort = fields.level(section(item, "reasoning"), "effort") or effort
            else:
                _read_item(history, item, recall)
    if history.unanswered:
        first = next(iter(history.unanswered.values()))
        raise BadRequestError(f"No tool output found for function call {first}.", "input")
    return history, effort


def _read_item(history: History, item: Json, recall: Recall) -> None:
    kind = optional(item, "type", str) or ("message" if "role" in item else "item_reference")
    if kind == "message":
        if item.get("content") is None:
            raise fields.missing("content")
        history.say(role_of(item), fields.text_of(item["content"], "content"))
    elif kind in ("function_call", "custom_tool_call"):
        arguments = required(item, "arguments" if kind == "function_call" else "input", str)
        history.call(required(item, "call_id", str), required(item, "name", str), arguments)
    elif kind in ("function_call_output", "custom_tool_call_output"):
        call_id = required(item, "call_id", str)
        if item.get("output") is None:
            raise fields.missing("output")
        was_awaited = history.answer(call_id, fields.text_of(item["output"], "output"))
        if not was_awaited and not history.has_call(call_id):
            message = f"No tool call found for function call output with call_id {call_id}."
            raise BadRequestError(message, "input")
    elif kind == "item_reference":
        _read_reference(history, required(item, "id", str), recall)
    elif kind != "reasoning":
        history.say("assistant", f"[{kind}]")


def _read_reference(history: History, item_id: str, recall: Recall) -> None:
    """An output item's id holds that of its reply, whose items end the stored history."""
    stored = stored_history(item_id, recall) or []
    prefix = item_id.partition("_")[0]
    if stored and prefix == "rs":
        return
    wanted = {"msg": Message, "fc": ToolCall}.get(prefix)
    for item in reversed(stored):
        if type(item) is wanted:
            history.restore([item])
            return
    raise BadRequestError(f"Item with id '{item_id}' not found.", "input", status=404)


def read_tools(body: Json) -> tuple[Tools, Choice]:
    tools = {
        required(function, "name", str): section(function, "parameters") or NO_ARGUMENTS
        for function, _ in functions(body)
    }
    choice = body.get("tool_choice")
    if type(choice) is not dict:
        return choose(tools, optional(body, "tool_choice", str) or "auto", MODES)
    if choice.get("type") == "allowed_tools":
        mode, named = required(choice, "mode", str), objects(choice.get("tools"), "tools")
    else:
        mode, named = "required", [choice]
    names = [required(tool, "name", str) for tool in named if tool.get("type") == "function"]
    return choose(tools, mode, MODES, names)


def functions(body: Json) -> list[tuple[Json, str | None]]:
    """Each function tool, with the namespace that it is declared in."""
    found: list[tuple[Json, str | None]] = []
    for tool in objects(body.get("tools"), "tools"):
        kind = required(tool, "type", str)
        if kind == "function":
            found.append((tool, None))
        elif kind == "namespace":
            namespace = required(tool, "name", str)
            members = objects(tool.get("tools"), "tools")
            found += [(member, namespace) for member in members if member.get("type") == "function"]
    return found
