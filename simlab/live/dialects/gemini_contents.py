"""The history of a generateContent request. Calls and responses pair by turn; ids are optional."""

import re

from simlab.live.chat import Item, Message, ToolCall, ToolOutput
from simlab.live.dialects.fields import BadRequestError, Json, optional, required, section
from simlab.live.dialects.gemini_fields import camel_objects, camel_section
from simlab.live.dialects.gemini_signatures import handle_in
from simlab.live.dialects.handles import unwrap
from simlab.live.dialects.history import Role
from simlab.live.dialects.tools import arguments_text
from simlab.live.dialects.wire import as_text

ROLES: dict[str, Role] = {"user": "user", "function": "user", "tool": "user", "model": "assistant"}
CHECKS_SIGNATURES = re.compile(r"gemini-([3-9]|[1-9][0-9])\b")
PART_METADATA = ("thought", "thoughtSignature", "partMetadata")


def read_contents(body: Json, model: str) -> list[Item]:
    contents = camel_objects(body, "contents")
    if not contents:
        raise BadRequestError("GenerateContentRequest.contents: contents is not specified")
    reader = _Reader()
    instruction = body.get("systemInstruction")
    if type(instruction) is str:
        reader.read_text("system", {"text": instruction})
    else:
        for part in camel_objects(section(body, "systemInstruction"), "parts"):
            reader.read_text("system", part)
    for content in contents:
        role = ROLES.get(optional(content, "role", str) or "user")
        if role is None:
            raise BadRequestError("Please use a valid role: user, model.")
        parts = camel_objects(content, "parts")
        if not parts:
            raise BadRequestError("GenerateContentRequest.contents.parts must not be empty.")
        if role == "assistant":
            reader.read_model_turn(parts)
        else:
            reader.read_user_turn(parts)
    reader.check_answered()
    if reader.unsigned and CHECKS_SIGNATURES.match(model):
        raise BadRequestError(
            "Function call is missing a thought_signature in functionCall parts:"
            f" `{reader.unsigned}`."
        )
    return reader.items


class _Reader:
    def __init__(self) -> None:
        self.items: list[Item] = []
        self.unanswered: list[ToolCall] = []
        self.unsigned = ""  # A call since the user last spoke that has lost its signature.

    def read_model_turn(self, parts: list[Json]) -> None:
        for part in parts:
            if part.get("functionCall") is None:
                self.read_text("assistant", part)
                continue
            function = section(part, "functionCall")
            signature = optional(part, "thoughtSignature", str) or ""
            handle = handle_in(signature) or unwrap(optional(function, "id", str) or "")
            name = required(function, "name", str)
            # Of parallel calls, only the first is signed.
            if not signature and not self.unanswered:
                self.unsigned = name
            call = ToolCall(handle, name, arguments_text(section(function, "args")))
            self.items.append(call)
            self.unanswered.append(call)

    def read_user_turn(self, parts: list[Json]) -> None:
        if not self.unanswered:
            self.unsigned = ""
        for part in parts:
            if part.get("functionResponse") is None:
                self.read_text("user", part)
                continue
            function = camel_section(part, "functionResponse")
            call = self.take_call(function)
            response = section(function, "response")
            self.items.append(ToolOutput(call.id, _response_text(response), "error" in response))
        self.check_answered()

    def take_call(self, response: Json) -> ToolCall:
        if not self.unanswered:
            raise BadRequestError(
                "Please ensure that function response turn comes immediately after a function"
                " call turn."
            )
        handle = unwrap(optional(response, "id", str) or "")
        name = required(response, "name", str)
        best = max(
            self.unanswered,
            key=lambda call: (bool(handle) and call.id == handle, call.name == name),
        )
        self.unanswered.remove(best)
        return best

    def read_text(self, role: Role, part: Json) -> None:
        if part.get("thought"):
            return
        text = optional(part, "text", str)
        if text is None:
            kinds = (key for key in part if key not in PART_METADATA and part[key] is not None)
            text = next((f"[{kind}]" for kind in kinds), "")
        if not text:
            return
        last = self.items[-1] if self.items else None
        if role == "assistant" and isinstance(last, Message) and last.role == role:
            last.text += text  # Clients keep a streamed reply as the pieces that it came in.
        else:
            self.items.append(Message(role, text))

    def check_answered(self) -> None:
        if self.unanswered:
            raise BadRequestError(
                "Please ensure that the number of function response parts is equal to the number"
                " of function call parts of the function call turn."
            )


def _response_text(response: Json) -> str:
    """A response must be an object, so clients wrap a tool's text under a key of their choice."""
    if len(response) == 1:
        ((key, value),) = response.items()
        if key in ("output", "result", "return_value", "content", "error") and type(value) is str:
            return value
    return as_text(response)
