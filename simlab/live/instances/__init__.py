"""Instances of a JSON Schema: a fake model's tool arguments and structured output."""
