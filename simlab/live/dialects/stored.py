"""Ids for replies that a later request can continue from.

A provider stores the conversation but not the instructions, and nothing at all if told not to.
The world remembers every history whole, so a letter in the id says what to forget.
"""

from simlab.live.chat import ChatReply, ChatRequest, Item, Recall
from simlab.live.dialects.handles import unwrap, wrap

WHOLE, INSTRUCTED, UNSTORED = "W", "I", "U"


def stored_id(prefix: str, request: ChatRequest, reply: ChatReply, instructions_field: str) -> str:
    if request.raw.get("store") is False:
        return wrap(prefix, UNSTORED + reply.id)
    return wrap(prefix, (INSTRUCTED if request.raw.get(instructions_field) else WHOLE) + reply.id)


def stored_history(wire_id: str, recall: Recall) -> list[Item] | None:
    handle = unwrap(wire_id)
    if handle == wire_id or handle[0] not in (WHOLE, INSTRUCTED):
        return None
    stored = recall(handle[1:])
    if stored is None:
        return None
    return stored.items[1:] if handle[0] == INSTRUCTED else stored.items
