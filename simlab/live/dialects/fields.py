"""Read a request body without trusting any part of it."""

from typing import Any

from pydantic_core import from_json

from simlab.live.chat import NOT_SIMULATED

Json = dict[str, Any]

COUNT_MAX = 2**31 - 1
KIND_NAMES = {
    str: "a string",
    int: "an integer",
    bool: "a boolean",
    list: "an array",
    dict: "an object",
}


class BadRequestError(Exception):
    """What is wrong with a request, before a dialect puts it in its provider's envelope."""

    def __init__(
        self, message: str, param: str | None = None, code: str | None = None, status: int = 400
    ) -> None:
        super().__init__(message)
        self.message = message
        self.param = param
        self.code = code
        self.status = status


def decode(content: str | bytes) -> Any:
    """Refuses half a surrogate pair and deep nesting, so whatever it gives can be encoded again."""
    return from_json(content, allow_inf_nan=False)


def load_body(content: bytes) -> Json:
    try:
        body = decode(content)
    except ValueError as error:
        raise BadRequestError(f"The request body is not valid JSON: {error}.") from None
    if type(body) is not dict:
        raise BadRequestError("The request body must be a JSON object.")
    return body


def required[T](parent: Json, name: str, kind: type[T]) -> T:
    value = parent.get(name)
    if type(value) is kind:
        return value
    raise missing(name) if value is None else wrong_type(name, KIND_NAMES[kind])


def optional[T](parent: Json, name: str, kind: type[T]) -> T | None:
    value = parent.get(name)
    if value is None or type(value) is kind:
        return value
    raise wrong_type(name, KIND_NAMES[kind])


def section(parent: Json, name: str) -> Json:
    """An object that may be left out."""
    return optional(parent, name, dict) or {}


def objects(value: Any, name: str) -> list[Json]:
    """An array of objects that may be left out."""
    if value is None:
        return []
    if type(value) is not list:
        raise wrong_type(name, "an array of objects")
    for element in value:
        if type(element) is not dict:
            raise wrong_type(name, "an array of objects")
    return value


def strings(parent: Json, name: str) -> list[str]:
    values: list[Any] = optional(parent, name, list) or []
    if any(type(value) is not str for value in values):
        raise wrong_type(name, "an array of strings")
    return values


def count(parent: Json, name: str, least: int = 1) -> int | None:
    value = optional(parent, name, int)
    if value is not None and not least <= value <= COUNT_MAX:
        message = f"Invalid '{name}': expected a value from {least} to {COUNT_MAX}."
        raise BadRequestError(message, name, "integer_below_min_value" if value < least else None)
    return value


def level(parent: Json, name: str) -> str | None:
    """A named effort. Whether the model has it is for the world to say."""
    value = optional(parent, name, str)
    if value is not None and not value.islower():
        raise invalid_value(name, value)
    return value


def text_of(content: Any, name: str) -> str:
    """Content given as a string or as typed parts."""
    if type(content) is str:
        return content
    return "\n".join([part_text(part) for part in objects(content, name)])


def part_text(part: Json) -> str:
    kind = required(part, "type", str)
    if kind in ("text", "input_text", "output_text"):
        return required(part, "text", str)
    if kind == "refusal":
        return required(part, "refusal", str)
    return f"[{kind}]"


def missing(name: str) -> BadRequestError:
    message = f"Missing required parameter: '{name}'."
    return BadRequestError(message, name, "missing_required_parameter")


def wrong_type(name: str, expected: str) -> BadRequestError:
    return BadRequestError(f"Invalid type for '{name}': expected {expected}.", name, "invalid_type")


def invalid_value(name: str, value: str) -> BadRequestError:
    return BadRequestError(f"Invalid value for '{name}': {value[:80]!r}.", name, "invalid_value")


def not_simulated(name: str, what: str = "") -> BadRequestError:
    message = f"{NOT_SIMULATED} {what or repr(name)}."
    return BadRequestError(message, name, "unsupported_parameter")


def reject_unsimulated(parent: Json, *names: str) -> None:
    for name in names:
        if parent.get(name):
            raise not_simulated(name)
