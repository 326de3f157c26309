"""JSON Schema of scenario files as they are written."""

import ast
import inspect
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, JsonSchemaValue
from pydantic_core import core_schema

from simlab.plan.quantity import Quantity
from simlab.scenario.schema.values import Spec


def _docstrings(spec: type[Spec]) -> dict[str, str]:
    """Of its fields. pydantic can collect these itself, but that adds 0.3 s to every start."""
    found = {}
    for owner in reversed(spec.__mro__):
        if issubclass(owner, Spec) and owner.__name__.isidentifier():
            (definition,) = ast.parse(inspect.getsource(owner)).body
            assert isinstance(definition, ast.ClassDef)
            for pair in pairwise(definition.body):
                match pair:
                    case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[name] = text
    return found


class EditorSchema(GenerateJsonSchema):
    def generate(
        self, schema: core_schema.CoreSchema, mode: JsonSchemaMode = "validation"
    ) -> JsonSchemaValue:
        generated = super().generate(schema, mode)
        return generated | {"$schema": self.schema_dialect, "title": "simlab scenario"}

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        # `search:` with nothing after it is a tool with default settings.
        generated: JsonSchemaValue = super().model_schema(schema) | {"type": ["object", "null"]}
        spec = schema["cls"]
        for name, meaning in _docstrings(spec).items():
            generated["properties"][spec.model_fields[name].alias or name]["description"] = meaning
        return generated

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def encode_default(self, dft: Any) -> Any:
        value = dft.median if isinstance(dft, Quantity) else dft
        return "none" if value == float("inf") else super().encode_default(value)
