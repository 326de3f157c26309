"""JSON Schema of scenario files as they are written."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, JsonSchemaValue
from pydantic_core import core_schema

from simlab.plan.quantity import Quantity


class EditorSchema(GenerateJsonSchema):
    def generate(
        self, schema: core_schema.CoreSchema, mode: JsonSchemaMode = "validation"
    ) -> JsonSchemaValue:
        generated = super().generate(schema, mode)
        return generated | {"$schema": self.schema_dialect, "title": "simlab scenario"}

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        # `search:` with nothing after it is a tool with default settings.
        return super().model_schema(schema) | {"type": ["object", "null"]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def encode_default(self, dft: Any) -> Any:
        value = dft.median if isinstance(dft, Quantity) else dft
        return "none" if value == float("inf") else super().encode_default(value)
