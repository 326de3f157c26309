"""Google's APIs take each field in two spellings, and schemas in a style of their own."""

import re
from functools import lru_cache
from typing import Any

from simlab.live.dialects.fields import Json, objects, section

# Protocol buffers write 64-bit integers as strings.
COUNTS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")
RENAMED = {"ref": "$ref", "defs": "$defs"}


@lru_cache(maxsize=512)
def _camel(name: str) -> str:
    return re.sub(r"_([a-z])", lambda match: match[1].upper(), name)


def camel(parent: Json) -> Json:
    """One level only: deeper keys may be the user's own."""
    for name in parent:
        if "_" in name:
            return {_camel(name): value for name, value in parent.items()}
    return parent


def camel_section(parent: Json, name: str) -> Json:
    return camel(section(parent, name))


def camel_objects(parent: Json, name: str) -> list[Json]:
    """A lone object stands for an array of one."""
    value = parent.get(name)
    return [camel(each) for each in ([value] if type(value) is dict else objects(value, name))]


def json_schema(openapi: Any) -> Any:
    """Leaves a schema that is already JSON Schema as it is."""
    if type(openapi) is not dict:
        return openapi
    schema: Json = {}
    for keyword, value in camel(openapi).items():
        if keyword == "type" and type(value) is str:
            if value != "TYPE_UNSPECIFIED":
                schema["type"] = value.lower()
        elif keyword in ("properties", "defs", "$defs") and type(value) is dict:
            members = {name: json_schema(member) for name, member in value.items()}
            schema[RENAMED.get(keyword, keyword)] = members
        elif keyword in ("anyOf", "oneOf", "allOf", "prefixItems") and type(value) is list:
            schema[keyword] = [json_schema(member) for member in value]
        elif keyword in ("items", "additionalProperties"):
            schema[keyword] = json_schema(value)
        elif keyword == "ref" and type(value) is str:
            schema["$ref"] = value.replace("#/defs/", "#/$defs/")
        elif keyword in COUNTS:
            schema[keyword] = _whole(value)
        elif keyword not in ("nullable", "propertyOrdering"):
            schema[keyword] = value
    if schema.get("type") in ("integer", "number") and type(schema.get("enum")) is list:
        schema["enum"] = [_whole(member) for member in schema["enum"]]
    if schema.get("format") == "enum":
        del schema["format"]
    return {"anyOf": [schema, {"type": "null"}]} if openapi.get("nullable") is True else schema


def _whole(value: Any) -> Any:
    return int(value) if type(value) is str and re.fullmatch(r"-?[0-9]{1,19}", value) else value
