"""Collect a conversation's items and keep track of the tool calls that await a result."""

from typing import Literal

from simlab.live.chat import Item, Message, ToolCall, ToolOutput
from simlab.live.dialects.handles import unwrap, wrap

Role = Literal["system", "user", "assistant"]


class History:
    def __init__(self) -> None:
        self.items: list[Item] = []
        self.called: set[str] = set()
        self.unanswered: dict[str, str] = {}  # The id as the client knows it, by handle.

    def restore(self, stored: list[Item]) -> None:
        self.items += stored
        for item in stored:
            if isinstance(item, ToolCall):
                self.called.add(item.id)
                self.unanswered[item.id] = wrap("call", item.id)
            elif isinstance(item, ToolOutput):
                self.unanswered.pop(item.call_id, None)

    def say(self, role: Role, text: str) -> None:
        if text:
            self.items.append(Message(role, text))

    def call(self, wire_id: str, name: str, arguments: str) -> None:
        handle = unwrap(wire_id)
        self.items.append(ToolCall(handle, name, arguments))
        self.called.add(handle)
        self.unanswered[handle] = wire_id

    def answer(self, wire_id: str, text: str, is_error: bool = False) -> bool:
        """Whether a call was waiting for this result."""
        handle = unwrap(wire_id)
        self.items.append(ToolOutput(handle, text, is_error))
        return self.unanswered.pop(handle, None) is not None

    def has_call(self, wire_id: str) -> bool:
        return unwrap(wire_id) in self.called

    def unanswered_ids(self) -> str:
        return ", ".join(self.unanswered.values())
