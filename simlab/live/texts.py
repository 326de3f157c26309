"""The text that the fakes write. Handles in it let the world recognise it in a later request."""

import dataclasses
import json
import re
from typing import Any

CHARS_PER_TOKEN = 4
PENDING = "pending: the job is still running; call again for its result"

_HANDLE = re.compile(r"\[(result|answer|findings) ([0-9a-z]+)\]", re.IGNORECASE)
_FILLER = "Nothing in this text matters but its length.\n"


def tokens_in(text: str) -> int:
    return -(-len(text) // CHARS_PER_TOKEN)


def tag(kind: str, handle: str) -> str:
    return f"[{kind} {handle}]"


def handles_in(text: str) -> list[tuple[str, str]]:
    found = _HANDLE.findall(text) if "[" in text else []
    return [(kind.lower(), handle.lower()) for kind, handle in found]


def padded(text: str, tokens: int) -> str:
    """As long as so many tokens would be, so that the agent's own truncation has work to do."""
    missing = tokens * CHARS_PER_TOKEN - len(text) - 1
    return (
        f"{text} {_FILLER * (missing // len(_FILLER) + 1)}"[: len(text) + 1 + missing]
        if missing > 0
        else text
    )


def _as_data(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return vars(value) if hasattr(value, "__dict__") else dataclasses.asdict(value)
    return repr(value)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, default=_as_data, ensure_ascii=False)
    except TypeError, ValueError, RecursionError:
        return repr(value)


def canonical(value: Any) -> str:
    """Equal for a JSON text and for whatever a parser made of it."""
    text = as_text(value).strip()
    try:
        data = json.loads(text, parse_int=float)
    except ValueError, RecursionError:
        return text
    return data if isinstance(data, str) else json.dumps(data, sort_keys=True, ensure_ascii=False)
