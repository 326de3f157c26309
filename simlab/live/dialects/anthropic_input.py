"""The history of an Anthropic Messages request, and the rules that it must keep."""

from simlab.live.chat import Recall, Stored
from simlab.live.dialects import fields
from simlab.live.dialects.fields import BadRequestError, Json, objects, optional, required, section
from simlab.live.dialects.handles import unwrap
from simlab.live.dialects.history import History, Role
from simlab.live.dialects.tools import arguments_text

ROLES: dict[str, Role] = {"system": "system", "user": "user", "assistant": "assistant"}


def read_history(body: Json, thread: Stored | None) -> tuple[History, str | None]:
    """Also the effort, which a system message in the history can change."""
    messages = objects(required(body, "messages", list), "messages")
    if not messages:
        raise BadRequestError("messages: at least one message is required")
    history = History()
    if thread is None:
        history.say("system", fields.text_of(body.get("system"), "system"))
    else:
        history.restore(thread.items)
    effort = fields.level(section(body, "output_config"), "effort")
    previous_role = None
    calls_index = 0
    for index, message in enumerate(messages):
        role = ROLES.get(required(message, "role", str))
        if role is None:
            raise fields.invalid_value(f"messages.{index}.role", message["role"])
        if role == "system":
            effort = fields.level(section(message, "output_config"), "effort") or effort
        # Consecutive messages with one role count as one turn.
        if role != "user" and role != previous_role:
            _check_answered(history, calls_index)
        previous_role = role
        content = message.get("content")
        is_prefill = role == "assistant" and index == len(messages) - 1
        if not content and role != "system" and not is_prefill:
            raise BadRequestError(
                f"messages.{index}: all messages must have non-empty content except for the"
                " optional final assistant message"
            )
        if role == "assistant":
            calls_index = index
        if type(content) is str:
            if role == "user":
                _check_answered(history, calls_index)
            history.say(role, content)
            continue
        for block in objects(content, "content"):
            if role == "user" and block.get("type") != "tool_result":
                _check_answered(history, calls_index)
            _read_block(history, role, block, index)
    _check_answered(history, calls_index)
    return history, effort


def continued_thread(body: Json, recall: Recall) -> Stored | None:
    """The server holds a thread's system prompt, tools and earlier turns."""
    thread = section(body, "thread")
    if thread.get("type") != "continue":
        return None
    previous = required(thread, "previous_message_id", str)
    stored = recall(unwrap(previous))
    if stored is None:
        raise BadRequestError(f"thread.previous_message_id: no message {previous[:80]} was found")
    return stored


def _read_block(history: History, role: Role, block: Json, index: int) -> None:
    kind = required(block, "type", str)
    if kind == "text":
        if not required(block, "text", str):
            raise BadRequestError("messages: text content blocks must be non-empty")
        history.say(role, block["text"])
    elif kind == "tool_use":
        call_id = required(block, "id", str)
        if role != "assistant":
            raise BadRequestError(f"messages.{index}: `tool_use` blocks belong to the assistant")
        if history.has_call(call_id):
            raise BadRequestError(f"messages.{index}: `tool_use` ids must be unique")
        arguments = arguments_text(required(block, "input", dict))
        history.call(call_id, required(block, "name", str), arguments)
    elif kind == "tool_result":
        call_id = required(block, "tool_use_id", str)
        content = block.get("content")
        if type(content) is not str:
            content = "\n".join([_block_text(part) for part in objects(content, "content")])
        is_error = bool(optional(block, "is_error", bool))
        if role != "user" or not history.answer(call_id, content, is_error):
            raise BadRequestError(
                f"messages.{index}: unexpected `tool_use_id` found in `tool_result` blocks:"
                f" {call_id}. Each `tool_result` block must have a corresponding `tool_use` block"
                " in the previous message."
            )
    elif kind == "thinking":
        if not required(block, "signature", str):
            raise BadRequestError(f"messages.{index}: Invalid `signature` in `thinking` block")
    elif kind != "redacted_thinking":
        history.say(role, _block_text(block))


def _block_text(block: Json) -> str:
    kind = block.get("type")
    if kind == "search_result":
        return fields.text_of(block.get("content"), "content")
    if kind == "document":
        source = section(block, "source")
        if source.get("type") == "text":
            return required(source, "data", str)
        if source.get("type") == "content":
            return fields.text_of(source.get("content"), "content")
    return fields.part_text(block)


def _check_answered(history: History, calls_index: int) -> None:
    if history.unanswered:
        raise BadRequestError(
            f"messages.{calls_index}: `tool_use` ids were found without `tool_result` blocks"
            f" immediately after: {history.unanswered_ids()}. Each `tool_use` block must have a"
            " corresponding `tool_result` block in the next message."
        )
