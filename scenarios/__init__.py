"""Bundled scenarios, each answering one question."""
