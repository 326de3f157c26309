"""Put a text into an instance, where its schema allows any."""

from typing import Any

from simlab.live.instances.schemas import (
    UNUSABLE,
    Schema,
    branches_of,
    flatten,
    item_schemas,
    types_of,
)
from simlab.live.instances.strings import fits


def with_text(schema: Schema, value: Any, text: str) -> Any | None:
    """`value` with `text` in the first free-form string that can hold it. `value` is unchanged."""
    try:
        return _place_text(schema, schema, value, text)
    except UNUSABLE:
        return None


def _place_text(root: Schema, schema: Any, value: Any, text: str) -> Any | None:
    if not isinstance(value, str | dict | list):
        return None
    schema, _ = flatten(root, schema, frozenset())
    if "const" in schema or "enum" in schema:
        return None
    branches = branches_of(schema)
    if branches is not None:
        placed = (_place_text(root, branch, value, text) for branch in branches)
        return next((each for each in placed if each is not None), None)
    kind = {str: "string", dict: "object", list: "array"}[type(value)]
    if "type" in schema and kind not in types_of(schema):
        return None
    if isinstance(value, str):
        is_free = "format" not in schema and "pattern" not in schema
        return text if is_free and fits(schema, text) else None
    if isinstance(value, list):
        leading, rest = item_schemas(schema)
        for index, item in enumerate(value):
            filled = _place_text(root, leading[index] if index < len(leading) else rest, item, text)
            if filled is not None:
                return [*value[:index], filled, *value[index + 1 :]]
        return None
    if not _describes(schema, value):
        return None
    others = next(iter(schema.get("patternProperties", {}).values()), None)
    others = others or schema.get("additionalProperties", True)
    for name, item in value.items():
        filled = _place_text(root, schema.get("properties", {}).get(name, others), item, text)
        if filled is not None:
            return {**value, name: filled}
    return None


def _describes(schema: Schema, value: dict[str, Any]) -> bool:
    """Enough of a check to tell the branches of a union of objects apart."""
    properties = schema.get("properties", {})
    if any(name not in value for name in schema.get("required", ())):
        return False
    for name, item in value.items():
        declared = properties.get(name, schema.get("additionalProperties", not properties))
        if declared is False:
            return False
        if declared is not True and item not in declared.get("enum", [declared.get("const", item)]):
            return False
    return True
