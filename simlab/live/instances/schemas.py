"""Read a JSON Schema: references, unions and implied types."""

from typing import Any

Schema = dict[str, Any]

LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
IMPLIED_TYPES = {
    "properties": "object",
    "additionalProperties": "object",
    "required": "object",
    "items": "array",
    "prefixItems": "array",
    "minimum": "number",
    "maximum": "number",
}


class NoInstanceError(Exception):
    """This part of the schema is contradictory or endless; another branch may do."""


# A schema is whatever a client sent, so any keyword may hold a value of the wrong type.
UNUSABLE = (
    NoInstanceError,
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)


def flatten(root: Schema, schema: Any, entered: frozenset[str]) -> tuple[Schema, frozenset[str]]:
    """Folds in $ref and allOf. Refuses recursion, which the smallest instance never needs."""
    if schema is False:
        raise NoInstanceError
    if schema is True:
        return {}, entered
    if "$ref" not in schema and "allOf" not in schema:
        return schema, entered
    flat = _without(schema, "$ref", "allOf")
    parts = [(part, entered) for part in schema.get("allOf", ())]
    if reference := schema.get("$ref"):
        if reference in entered:
            raise NoInstanceError
        parts.append((_follow(root, reference), entered | {reference}))
    for part, path in parts:
        part, path = flatten(root, part, path)
        flat, entered = _merge(flat, part), entered | path
    return flat, entered


def _follow(root: Schema, reference: str) -> Any:
    target: Any = root
    for step in reference.split("/")[1:]:
        name = step.replace("~1", "/").replace("~0", "~")
        target = target[int(name) if isinstance(target, list) else name]
    return target


def _without(schema: Schema, *keywords: str) -> Schema:
    return {keyword: value for keyword, value in schema.items() if keyword not in keywords}


def _merge(first: Schema, second: Schema) -> Schema:
    merged = {**second, **first}
    for keyword in first.keys() & second.keys():
        ours, theirs = first[keyword], second[keyword]
        if keyword == "properties":
            shared = {
                name: {"allOf": [ours[name], theirs[name]]} for name in ours if name in theirs
            }
            merged[keyword] = {**ours, **theirs, **shared}
        elif keyword == "required":
            merged[keyword] = [*ours, *theirs]
        elif keyword == "items":
            merged[keyword] = {"allOf": [ours, theirs]}
        elif keyword == "enum":
            merged[keyword] = [member for member in ours if member in theirs]
        elif keyword == "type":
            merged[keyword] = _common_types(types_of(first), types_of(second))
        elif keyword in LOWER_BOUNDS:
            merged[keyword] = max(ours, theirs)
        elif keyword in UPPER_BOUNDS:
            merged[keyword] = min(ours, theirs)
    return merged


def _common_types(ours: list[str], theirs: list[str]) -> list[str]:
    common = [kind for kind in ours if kind in theirs]
    both_numeric = all({"integer", "number"} & set(kinds) for kinds in (ours, theirs))
    return common or (["integer"] if both_numeric else [])


def types_of(schema: Schema) -> list[str]:
    declared = schema.get("type")
    if declared is None:
        return [next((kind for key, kind in IMPLIED_TYPES.items() if key in schema), "string")]
    return [declared] if isinstance(declared, str) else declared


def branches_of(schema: Schema) -> list[Schema] | None:
    """Each alternative, joined with the keywords beside it."""
    keyword = "anyOf" if "anyOf" in schema else "oneOf"
    if keyword not in schema:
        return None
    rest = _without(schema, keyword)
    branches = []
    for branch in schema[keyword]:
        shared = rest
        if keyword == "oneOf" and "properties" in rest:
            # Filling in what a rival branch requires would match that branch too.
            rivals = {name for rival in schema[keyword] for name in rival.get("required", ())}
            rivals -= {*branch.get("required", ()), *rest.get("required", ())}
            shared = {**rest, "properties": _without(rest["properties"], *rivals)}
        branches.append({"allOf": [shared, branch]})
    return branches


def suggestions_of(schema: Schema) -> list[Any]:
    examples = schema.get("examples")
    suggested = list(examples) if isinstance(examples, list) else []
    return suggested + [schema[key] for key in ("example", "default") if key in schema]


def item_schemas(schema: Schema) -> tuple[list[Any], Any]:
    """Those of the leading items, and that of the rest."""
    items = schema.get("items", True)
    if isinstance(items, list):
        return items, schema.get("additionalItems", True)
    return schema.get("prefixItems", []), items
