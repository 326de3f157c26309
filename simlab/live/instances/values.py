"""Build an instance of a schema, deterministically."""

import math
from fractions import Fraction
from typing import Any

from simlab.live.instances.digits import Digits
from simlab.live.instances.schemas import (
    UNUSABLE,
    NoInstanceError,
    Schema,
    branches_of,
    flatten,
    item_schemas,
    suggestions_of,
    types_of,
)
from simlab.live.instances.strings import LENGTH_MAX, string_for

# Past either of these, only what the schema requires is filled in.
OPTIONAL_DEPTH_MAX = 6
OPTIONAL_VALUES_MAX = 300
# Past any of these, a schema counts as having no instance.
DEPTH_MAX = 48
VALUES_MAX = 20_000


def example_of(schema: Schema, variant: int) -> Any:
    """An instance that differs by `variant` where there is room, or {} if none can be found."""
    try:
        return _Builder(schema, abs(variant)).build(schema, frozenset(), 0)
    except UNUSABLE:
        return {}


class _Builder(Digits):
    """Open-ended values show the whole variant."""

    def __init__(self, root: Schema, variant: int) -> None:
        super().__init__(variant)
        self.root = root
        self.variant = variant

    def build(self, schema: Any, entered: frozenset[str], depth: int) -> Any:
        self.values += 1
        if depth > DEPTH_MAX or self.values > VALUES_MAX:
            raise NoInstanceError
        schema, entered = flatten(self.root, schema, entered)
        if "const" in schema:
            return schema["const"]
        if "enum" in schema:
            return self.member(schema["enum"], schema)
        branches = branches_of(schema)
        if branches is not None:
            return self.alternative(branches, entered, depth)
        kinds = types_of(schema)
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
        return string_for(schema, self.variant)

    def member(self, members: list[Any], schema: Schema) -> Any:
        start = next((members.index(each) for each in suggestions_of(schema) if each in members), 0)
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
            except NoInstanceError:
                continue
        if "null" not in kinds:
            raise NoInstanceError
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
                except NoInstanceError:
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
            except NoInstanceError:
                if len(instance) < least:
                    raise
        return instance

    def array(self, schema: Schema, entered: frozenset[str], depth: int) -> list[Any]:
        leading, rest = item_schemas(schema)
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
                        raise NoInstanceError
                    item = self.nth(item_schema, index + attempt, entered, depth)
                    attempt += 1
            except NoInstanceError:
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
        suggested = next((n for n in suggestions_of(schema) if type(n) in (int, float)), 1)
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
