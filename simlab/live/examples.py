"""Deterministic instances of a JSON Schema: a fake model's tool arguments and structured output."""

import importlib
import math
import re
import string
from collections.abc import Callable
from datetime import date, timedelta
from fractions import Fraction
from functools import lru_cache
from typing import Any

Schema = dict[str, Any]

# Past either of these, only what the schema requires is filled in.
OPTIONAL_DEPTH_MAX = 6
OPTIONAL_VALUES_MAX = 300
# Past any of these, a schema counts as having no instance.
DEPTH_MAX = 48
VALUES_MAX = 20_000
LENGTH_MAX = 100_000

ALPHABET = string.ascii_lowercase + string.digits + string.ascii_uppercase + "_-" + " "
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


class _NoInstanceError(Exception):
    """This part of the schema is contradictory or endless; another branch may do."""


# A schema is whatever a client sent, so any keyword may hold a value of the wrong type.
UNUSABLE = (
    _NoInstanceError,
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)


def example_of(schema: Schema, variant: int) -> Any:
    """An instance that differs by `variant` where there is room, or {} if none can be found."""
    try:
        return _Builder(schema, abs(variant)).build(schema, frozenset(), 0)
    except UNUSABLE:
        return {}


def with_text(schema: Schema, value: Any, text: str) -> Any | None:
    """`value` with `text` in the first free-form string that can hold it. `value` is unchanged."""
    try:
        return _place_text(schema, schema, value, text)
    except UNUSABLE:
        return None


def _flatten(root: Schema, schema: Any, entered: frozenset[str]) -> tuple[Schema, frozenset[str]]:
    """Folds in $ref and allOf. Refuses recursion, which the smallest instance never needs."""
    if schema is False:
        raise _NoInstanceError
    if schema is True:
        return {}, entered
    if "$ref" not in schema and "allOf" not in schema:
        return schema, entered
    flat = _without(schema, "$ref", "allOf")
    parts = [(part, entered) for part in schema.get("allOf", ())]
    if reference := schema.get("$ref"):
        if reference in entered:
            raise _NoInstanceError
        parts.append((_follow(root, reference), entered | {reference}))
    for part, path in parts:
        part, path = _flatten(root, part, path)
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
            merged[keyword] = _common_types(_types(first), _types(second))
        elif keyword in LOWER_BOUNDS:
            merged[keyword] = max(ours, theirs)
        elif keyword in UPPER_BOUNDS:
            merged[keyword] = min(ours, theirs)
    return merged


def _common_types(ours: list[str], theirs: list[str]) -> list[str]:
    common = [kind for kind in ours if kind in theirs]
    both_numeric = all({"integer", "number"} & set(kinds) for kinds in (ours, theirs))
    return common or (["integer"] if both_numeric else [])


def _types(schema: Schema) -> list[str]:
    declared = schema.get("type")
    if declared is None:
        return [next((kind for key, kind in IMPLIED_TYPES.items() if key in schema), "string")]
    return [declared] if isinstance(declared, str) else declared


def _branches(schema: Schema) -> list[Schema] | None:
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


def _suggestions(schema: Schema) -> list[Any]:
    examples = schema.get("examples")
    suggested = list(examples) if isinstance(examples, list) else []
    return suggested + [schema[key] for key in ("example", "default") if key in schema]


def _item_schemas(schema: Schema) -> tuple[list[Any], Any]:
    """Those of the leading items, and that of the rest."""
    items = schema.get("items", True)
    if isinstance(items, list):
        return items, schema.get("additionalItems", True)
    return schema.get("prefixItems", []), items


class _Builder:
    """Open-ended values show the whole variant; each finite choice uses up one digit of it."""

    def __init__(self, root: Schema, variant: int) -> None:
        self.root = root
        self.variant = variant
        self.digits = variant
        self.values = 0

    def pick(self, options: int) -> int:
        if options < 1:
            raise _NoInstanceError
        self.digits, digit = divmod(self.digits, options)
        return digit

    def build(self, schema: Any, entered: frozenset[str], depth: int) -> Any:
        self.values += 1
        if depth > DEPTH_MAX or self.values > VALUES_MAX:
            raise _NoInstanceError
        schema, entered = _flatten(self.root, schema, entered)
        if "const" in schema:
            return schema["const"]
        if "enum" in schema:
            return self.member(schema["enum"], schema)
        branches = _branches(schema)
        if branches is not None:
            return self.alternative(branches, entered, depth)
        kinds = _types(schema)
        if len(kinds) != 1:
            return self.alternative([{**schema, "type": kind} for kind in kinds], entered, depth)
        match kinds[0]:
            case "object":
                return self.mapping(schema, entered, depth)
            case "array":
                return self.array(schema, entered, depth)
            case "integer" | "number":
                return self.number(schema, whole=kinds[0] == "integer")
            case "boolean":
                return self.member([False, True], schema)
            case "null":
                return None
        return _string(schema, self.variant)

    def member(self, members: list[Any], schema: Schema) -> Any:
        start = next((members.index(each) for each in _suggestions(schema) if each in members), 0)
        return members[(start + self.pick(len(members))) % len(members)]

    def alternative(self, branches: list[Schema], entered: frozenset[str], depth: int) -> Any:
        """Null is the last resort, since it gives a tool nothing to work on."""
        kinds = [_own_type(branch) for branch in branches]
        # A string offered beside a number is usually a decimal, which the schema doesn't say.
        avoided = ("null", "string") if "number" in kinds else ("null",)
        solid = [branch for branch in branches if _own_type(branch) not in avoided]
        start = self.pick(len(solid) or 1)
        for branch in solid[start:] + solid[:start]:
            try:
                return self.build(branch, entered, depth + 1)
            except _NoInstanceError:
                continue
        if "null" not in kinds:
            raise _NoInstanceError
        return None

    def has_room(self, depth: int) -> bool:
        return depth < OPTIONAL_DEPTH_MAX and self.values < OPTIONAL_VALUES_MAX

    def mapping(self, schema: Schema, entered: frozenset[str], depth: int) -> dict[str, Any]:
        properties = schema.get("properties", {})
        required = schema.get("required", ())
        others = schema.get("additionalProperties", True)
        least = schema.get("minProperties", 0)
        spare = schema.get("maxProperties", math.inf) - len(set(required))
        instance = {}
        for name in dict.fromkeys([*properties, *required]):
            if name in required:
                instance[name] = self.build(properties.get(name, others), entered, depth + 1)
            elif spare > 0 and (self.has_room(depth) or len(instance) < least):
                try:
                    instance[name] = self.build(properties[name], entered, depth + 1)
                    spare -= 1
                except _NoInstanceError:
                    continue
        # Keys are invented only for a declared map: a function would choke on a stray argument.
        is_map = not properties and (
            schema.get("additionalProperties") or schema.get("patternProperties")
        )
        wanted = max(least, 1 if is_map and spare > 0 and self.has_room(depth) else 0)
        keys = schema.get("propertyNames", {})
        for pattern, values in list(schema.get("patternProperties", {}).items())[:1]:
            keys, others = {**keys, "pattern": pattern}, values
        for index in range(wanted - len(instance)):
            try:
                key = self.nth(keys, index, entered, depth)
                instance[str(key)] = self.build(others, entered, depth + 1)
            except _NoInstanceError:
                if len(instance) < least:
                    raise
        return instance

    def array(self, schema: Schema, entered: frozenset[str], depth: int) -> list[Any]:
        leading, rest = _item_schemas(schema)
        least = schema.get("minItems", 0)
        if "contains" in schema and not leading:
            leading, least = [{"allOf": [rest, schema["contains"]]}], max(least, 1)
        wanted = max(least, len(leading), 1 if self.has_room(depth) else 0)
        instance: list[Any] = []
        for index in range(min(wanted, int(schema.get("maxItems", LENGTH_MAX)))):
            item_schema = leading[index] if index < len(leading) else rest
            try:
                item = self.build(item_schema, entered, depth + 1)
                attempt = 0
                while schema.get("uniqueItems") and item in instance:
                    if attempt > 2 * wanted:
                        raise _NoInstanceError
                    item = self.nth(item_schema, index + attempt, entered, depth)
                    attempt += 1
            except _NoInstanceError:
                if index < least:
                    raise
                break
            instance.append(item)
        return instance

    def nth(self, schema: Any, offset: int, entered: frozenset[str], depth: int) -> Any:
        """The instance that a later variant would have."""
        variant, digits = self.variant, self.digits
        self.variant = self.digits = variant + offset
        try:
            return self.build(schema, entered, depth + 1)
        finally:
            self.variant, self.digits = variant, digits

    def number(self, schema: Schema, whole: bool) -> int | float:
        step: int | Fraction = 1
        if "multipleOf" in schema:
            step = Fraction(str(schema["multipleOf"]))
            step = step.numerator if whole else step
        first, last = _multiples(schema, step)
        if not whole and "multipleOf" not in schema:
            # Binary fractions are exact as floats, so they stay inside the bounds.
            while last - first < 64 and step > 2**-80:
                step = Fraction(step, 64)
                first, last = _multiples(schema, step)
            if last < first and schema.get("minimum", math.nan) == schema.get("maximum"):
                return float(schema["minimum"])
        suggested = next((n for n in _suggestions(schema) if type(n) in (int, float)), 1)
        start = int(min(max(suggested // step, first), last))
        if last == math.inf:
            multiple = start + self.variant
        elif first == -math.inf:
            multiple = start - self.variant
        else:
            options = int(last - first) + 1
            multiple = (self.pick(options) + start - int(first)) % options + int(first)
        return int(multiple * step) if whole else float(multiple * step)


def _own_type(branch: Schema) -> Any:
    own = branch.get("allOf", [branch])[-1]
    return own.get("type") if isinstance(own, dict) else None


def _multiples(schema: Schema, step: int | Fraction) -> tuple[float, float]:
    """The first and last whole number of steps that lie within the bounds."""

    def floor_steps(bound: float) -> int:
        return (bound if isinstance(bound, int) else Fraction(str(bound))) // step

    first, last = -math.inf, math.inf
    # In OpenAPI 3.0 the exclusive keywords are flags on the inclusive ones.
    above, below = schema.get("exclusiveMinimum", False), schema.get("exclusiveMaximum", False)
    if "minimum" in schema:
        first = -floor_steps(-schema["minimum"])
    if "maximum" in schema:
        last = floor_steps(schema["maximum"])
    if above is not False:
        first = max(first, floor_steps(schema["minimum"] if above is True else above) + 1)
    if below is not False:
        last = min(last, -floor_steps(-(schema["maximum"] if below is True else below)) - 1)
    return first, last


def _day(variant: int) -> str:
    return (date(2025, 1, 1) + timedelta(days=variant % 1_000_000)).isoformat()


def _uuid(version: int) -> Callable[[int], str]:
    return lambda n: f"00000000-0000-{version}000-8000-{n % 16**12:012x}"


FORMATS: dict[str, Callable[[int], str]] = {
    "date": _day,
    "date-time": lambda n: f"{_day(n)}T12:00:00Z",
    "time": lambda n: f"{n // 3600 % 24:02}:{n // 60 % 60:02}:{n % 60:02}Z",
    "duration": lambda n: f"PT{n + 1}S",
    "hostname": lambda n: f"host{n}.example.com",
    "ipv4": lambda n: f"192.0.2.{n % 256}",
    "ipv6": lambda n: f"2001:db8::{n % 65536:x}",
    "ipvanyaddress": lambda n: f"192.0.2.{n % 256}",
    "json-pointer": lambda n: f"/item{n}",
    "uuid": _uuid(4),
    **{f"uuid{version}": _uuid(version) for version in range(1, 9)},
    **dict.fromkeys(("email", "idn-email"), lambda n: f"user{n}@example.com"),
    **dict.fromkeys(("uri", "url", "iri", "uri-reference"), lambda n: f"https://example.com/{n}"),
}


def _string(schema: Schema, variant: int) -> str:
    suggested = [each for each in _suggestions(schema) if type(each) is str and _fits(schema, each)]
    if suggested and variant < len(distinct := list(dict.fromkeys(suggested))):
        return distinct[variant]
    least, most = schema.get("minLength", 0), schema.get("maxLength", LENGTH_MAX)
    if least > min(most, LENGTH_MAX):
        raise _NoInstanceError
    if formatted := FORMATS.get(schema.get("format", "")):
        text = formatted(variant)
        if _fits(schema, text):
            return text
    if "pattern" in schema:
        for repeats in (4, 1, 0, *range(2, 12), least, least - 1, least - 2, least // 2):
            matching = _matching(schema["pattern"], variant, repeats)
            if matching is not None and _fits(schema, matching):
                return matching
    text = f"example{variant}"
    if len(text) > most:
        text = "".join(ALPHABET[variant // 62**place % 62] for place in range(most))
    return text.ljust(least, "x")


def _fits(schema: Schema, text: str) -> bool:
    if not schema.get("minLength", 0) <= len(text) <= schema.get("maxLength", math.inf):
        return False
    parsed = _parse_pattern(schema["pattern"]) if "pattern" in schema else None
    return parsed is None or parsed[0].search(text) is not None


@lru_cache(maxsize=256)
def _parse_pattern(pattern: str) -> tuple[re.Pattern[str], Any] | None:
    """The standard library has no public parser for regular expressions."""
    for unicode_class, stand_in in ((r"\p{L}", r"\w"), (r"\p{N}", r"\d")):
        pattern = pattern.replace(unicode_class, stand_in)
    pattern = re.sub(r"\(\?<(?=\w)", "(?P<", pattern)
    try:
        return re.compile(pattern), importlib.import_module("re._parser").parse(pattern)
    except re.error:
        return None


CATEGORIES = {"DIGIT": string.digits, "WORD": ALPHABET[:63], "SPACE": " "}


@lru_cache(maxsize=256)
def _class_members(entries: tuple[Any, ...]) -> str:
    members = ""
    for operation, argument in entries:
        if operation.name == "LITERAL":
            members += chr(argument)
        elif operation.name == "RANGE":
            members += "".join(map(chr, range(argument[0], argument[1] + 1)[:128]))
        elif operation.name == "CATEGORY":
            listed = CATEGORIES.get(argument.name.rpartition("_")[2], "")
            members += _other_than(listed) if "_NOT_" in argument.name else listed
    return _other_than(members) if entries[0][0].name == "NEGATE" else members


def _other_than(excluded: str) -> str:
    return "".join(character for character in ALPHABET if character not in excluded) or "#"


def _matching(pattern: str, variant: int, repeats: int) -> str | None:
    """A likely match, with each repetition taken as near to `repeats` times as it allows."""
    parsed = _parse_pattern(pattern)
    if parsed is None:
        return None
    digits = _Builder({}, variant)
    groups: dict[int, str] = {}

    def write(nodes: Any) -> str:
        text = ""
        for operation, argument in nodes:
            digits.values += 1
            if digits.values > LENGTH_MAX:
                raise _NoInstanceError
            match operation.name:
                case "LITERAL":
                    text += chr(argument)
                case "IN" | "ANY" | "NOT_LITERAL":
                    if operation.name == "IN":
                        members = _class_members(tuple(argument))
                    else:
                        members = _other_than(" " + chr(argument or 0))
                    text += members[digits.pick(len(members))]
                case "BRANCH":
                    text += write(argument[1][digits.pick(len(argument[1]))])
                case "SUBPATTERN":
                    groups[argument[0]] = write(argument[3])
                    text += groups[argument[0]]
                case "GROUPREF":
                    text += groups.get(argument, "")
                case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                    least, most, body = argument
                    times = min(max(least, repeats), most, LENGTH_MAX)
                    text += "".join(write(body) for _ in range(times))
        return text

    return write(parsed[1])


def _place_text(root: Schema, schema: Any, value: Any, text: str) -> Any | None:
    if not isinstance(value, str | dict | list):
        return None
    schema, _ = _flatten(root, schema, frozenset())
    if "const" in schema or "enum" in schema:
        return None
    branches = _branches(schema)
    if branches is not None:
        placed = (_place_text(root, branch, value, text) for branch in branches)
        return next((each for each in placed if each is not None), None)
    kind = {str: "string", dict: "object", list: "array"}[type(value)]
    if "type" in schema and kind not in _types(schema):
        return None
    if isinstance(value, str):
        is_free = "format" not in schema and "pattern" not in schema
        return text if is_free and _fits(schema, text) else None
    if isinstance(value, list):
        leading, rest = _item_schemas(schema)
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
