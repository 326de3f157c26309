"""A model call in no provider's words: what dialects translate from and to."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from simlab.live.exchange import HttpRequest, HttpResponse
from simlab.world.operations import Failure

NOT_SIMULATED = "simlab does not simulate"


@dataclass
class Message:
    role: Literal["system", "user", "assistant"]
    text: str


@dataclass
class ToolCall:
    id: str  # The handle that the world issued; empty if the history has lost it.
    name: str
    arguments: str  # JSON text, or broken JSON for a malformed call.


@dataclass
class ToolOutput:
    call_id: str
    text: str
    is_error: bool = False


Item = Message | ToolCall | ToolOutput


@dataclass
class ChatRequest:
    model: str
    effort: str | None  # In lower case, or a thinking budget as digits. None if not given.
    items: list[Item]  # The whole history, with any part that the provider stores.
    tools: dict[str, dict[str, Any]]  # JSON Schema of the arguments, by name.
    # A choice of one named tool is "required", with that tool alone in `tools`.
    tool_choice: Literal["auto", "none", "required"] = "auto"
    output_schema: dict[str, Any] | None = None
    max_output_tokens: int | None = None
    cap_counts_reasoning: bool = True
    stream: bool = False
    raw: dict[str, Any] = field(default_factory=dict)  # For the dialect to echo from.


@dataclass
class Usage:
    input_tokens: int  # Cached and written ones included.
    cached_tokens: int
    cache_write_tokens: int
    reasoning_tokens: int
    output_tokens: int  # Visible only.


@dataclass
class ChatReply:
    id: str  # Letters and digits. The dialect adds its prefix.
    created: int  # Unix time.
    effort: str | None  # The one that was applied.
    text: str
    tool_call: ToolCall | None
    hit_cap: bool
    usage: Usage


@dataclass
class Refusal:
    failure: Failure  # Never NONE, TIMEOUT or CONNECTION_LOST.
    retry_after: float = 0.0
    efforts: list[str] = field(default_factory=list)  # The valid ones.
    input_tokens: int = 0
    context_window: int = 0


@dataclass
class Stream:
    """Events as bytes: `opening` at the first token, `output` as it's written, then `closing`."""

    headers: dict[str, str]
    opening: list[bytes]
    output: list[bytes]
    closing: list[bytes]


class InvalidRequestError(Exception):
    """A request that the real provider would refuse whatever the model."""

    def __init__(self, reason: str, response: HttpResponse) -> None:
        super().__init__(reason)
        self.response = response


@dataclass
class Stored:
    """What a provider keeps of a reply, for a later request to continue from."""

    items: list[Item]  # The history, up to and including the reply.
    raw_tools: object  # As the request defined them.


Recall = Callable[[str], Stored | None]  # By `ChatReply.id`.


class Dialect(Protocol):
    """Only translates. What a model does is the world's business."""

    def parse(self, request: HttpRequest, recall: Recall) -> ChatRequest:
        """Raises InvalidRequestError, for broken tool-call pairing too."""

    def respond(self, request: ChatRequest, reply: ChatReply) -> HttpResponse: ...

    def stream(self, request: ChatRequest, reply: ChatReply) -> Stream: ...

    def refuse(self, request: ChatRequest, refusal: Refusal) -> HttpResponse: ...

    def unknown_model(self, request: ChatRequest, hint: str) -> HttpResponse: ...
