import copy
import json
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address, IPv6Address
from typing import Annotated, Any, Literal
from uuid import UUID

import pytest
from jsonschema import Draft202012Validator
from pydantic import UUID4, BaseModel, Field, HttpUrl, TypeAdapter

from simlab.live.instances.placing import with_text
from simlab.live.instances.values import example_of

VARIANTS = range(12)


class Colour(Enum):
    RED = "red"
    GREEN = "green"


class Tree(BaseModel):
    label: str
    children: list[Tree]
    parent: Tree | None


class Sum(BaseModel):
    left: Sum | int
    right: Sum | int


class Cat(BaseModel):
    kind: Literal["cat"]
    name: Annotated[str, Field(pattern="^[A-Z][a-z]+$")]


class Dog(BaseModel):
    kind: Literal["dog"]
    name: str


Pet = Annotated[Cat | Dog, Field(discriminator="kind")]


class AllOptional(BaseModel):
    query: str | None = None
    limit: int = Field(10, le=50)


class Switches(BaseModel):
    colour: Colour
    urgent: bool
    stars: int = Field(ge=1, le=3)


class Order(BaseModel):
    id: UUID
    colour: Colour
    pets: list[Pet] = Field(min_length=2)
    note: str = Field(max_length=20)
    extras: dict[str, Any]


def matching(pattern, **bounds):
    return Annotated[str, Field(pattern=pattern, **bounds)]


TYPES = [
    *(Tree, Sum, Pet, AllOptional, Switches, Order),
    *(date, datetime, time, timedelta, UUID4, HttpUrl, IPv4Address, IPv6Address, Decimal),
    tuple[int, str, bool],
    dict[str, list[float]],
    dict[Colour, int],
    dict[matching("^x_[a-z]+$"), int],
    Annotated[set[int], Field(min_length=5)],
    Annotated[int, Field(gt=100, multiple_of=7)],
    Annotated[int, Field(lt=-5)],
    Annotated[float, Field(gt=0, lt=0.001)],
    Annotated[float, Field(ge=0.1, le=0.3)],
    Annotated[float, Field(ge=-3, multiple_of=0.25)],
    Annotated[str, Field(min_length=40)],
    Annotated[str, Field(min_length=2, max_length=2)],
    matching(r"^ORD-\d{6}$"),
    matching(r"^[^@\s]+@[^@\s]+\.(com|org)$"),
    matching(r"^\+?[1-9]\d{7,14}$"),
    matching(r"^#(?:[0-9a-f]{3}){1,2}$"),
    matching(r"^[a-z]+$", min_length=30, max_length=31),
    matching(r"^\w+( \w+)*$", max_length=5),
]
SCHEMAS = [
    {"type": ["null", "integer"], "maximum": 0},
    {"type": "string", "format": "email"},
    {"allOf": [{"type": "number", "minimum": 3}, {"type": "integer", "minimum": 50}]},
    {
        "allOf": [
            {"properties": {"a": {"type": "integer"}}, "required": ["a"]},
            {"properties": {"a": {"minimum": 9}, "b": {"const": 1}}, "required": ["b"]},
        ]
    },
    {
        "properties": {"id": {"type": "integer"}, "name": {"type": "string"}},
        "oneOf": [{"required": ["id"]}, {"required": ["name"]}],
    },
    {"properties": {"next": {"$ref": "#"}, "never": False, "anything": True}},
    {"type": "object", "minProperties": 3, "additionalProperties": {"type": "boolean"}},
    {"type": "object", "properties": {"a": {}, "b": {}}, "maxProperties": 1},
    {"type": "array", "items": {"type": "integer"}, "contains": {"minimum": 70}},
    {"type": "string", "default": None, "examples": ["", "Oslo"], "minLength": 1},
    {"type": "string", "pattern": r"^([ab]\d)-\1$"},
    {"anyOf": [False, {"type": "integer", "minimum": 2**60 + 1}]},
]


def assert_valid_and_distinct(schema):
    validator = Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER)
    instances = [example_of(schema, variant) for variant in VARIANTS]
    for instance in instances:
        validator.validate(instance)
    encoded = [json.dumps(instance) for instance in instances]
    assert len(set(encoded)) == len(VARIANTS)
    assert instances == [example_of(schema, variant) for variant in VARIANTS]
    return encoded


@pytest.mark.parametrize("annotation", TYPES)
def test_pydantic_accepts_distinct_examples_of_its_own_schemas(annotation):
    adapter = TypeAdapter(annotation)
    for encoded in assert_valid_and_distinct(adapter.json_schema()):
        adapter.validate_json(encoded)


@pytest.mark.parametrize("schema", SCHEMAS)
def test_hand_written_schemas_have_distinct_examples(schema):
    assert_valid_and_distinct(schema)


def test_unique_items_can_use_up_an_enum():
    schema = {"items": {"enum": [1, 2, 3]}, "minItems": 3, "uniqueItems": True}
    assert {tuple(sorted(example_of(schema, variant))) for variant in VARIANTS} == {(1, 2, 3)}


def test_the_first_variant_uses_what_the_schema_suggests():
    properties = {
        "city": {"type": "string", "examples": ["Oslo"]},
        "limit": {"type": "integer", "default": 10, "maximum": 50},
        "unit": {"enum": ["F", "C"], "default": "C"},
    }
    assert example_of({"properties": properties}, 0) == {"city": "Oslo", "limit": 10, "unit": "C"}


@pytest.mark.parametrize("schema", [{"type": "object"}, {"type": "object", "properties": {}}])
def test_a_tool_without_parameters_gets_no_arguments(schema):
    assert example_of(schema, 5) == {}


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"again": {"$ref": "#"}}, "required": ["again"]},
        {"$ref": "#/$defs/missing"},
        {"type": "integer", "minimum": 2, "maximum": 1},
        {"type": "number", "multipleOf": 0},
        {"type": "array", "minItems": 10**9},
        {"type": "string", "minLength": 10**12},
        {"type": "string", "pattern": "((a{9999}){9999}){9999}"},
        {"properties": 5},
    ],
)
def test_an_unusable_schema_gives_an_empty_object(schema):
    assert example_of(schema, 1) == {}


def test_text_goes_in_the_first_free_string_and_the_original_is_kept():
    schema = Order.model_json_schema()
    value = example_of(schema, 0)
    value["pets"] = [{"kind": "cat", "name": "Tom"}, {"kind": "dog", "name": "Rex"}]
    expected, original = copy.deepcopy(value), copy.deepcopy(value)
    expected["pets"][1]["name"] = "the answer"
    assert with_text(schema, value, "the answer") == expected
    assert value == original


def test_text_passes_over_a_string_that_is_too_short_for_it():
    schema = {"properties": {"code": {"type": "string", "maxLength": 3}, "note": {}}}
    assert with_text(schema, {"code": "a", "note": "b"}, "long") == {"code": "a", "note": "long"}


@pytest.mark.parametrize("annotation", [Tree, AllOptional, dict[str, Any], str, list[str] | None])
def test_a_value_stays_valid_with_text_in_it(annotation):
    adapter = TypeAdapter(annotation)
    schema = adapter.json_schema()
    filled = json.dumps(with_text(schema, example_of(schema, 3), "the answer"))
    adapter.validate_json(filled)
    assert filled.count("the answer") == 1


@pytest.mark.parametrize("annotation", [Switches, Cat, Sum, date, Decimal])
def test_there_may_be_no_place_for_text(annotation):
    schema = TypeAdapter(annotation).json_schema()
    assert with_text(schema, example_of(schema, 1), "the answer") is None
