"""Which simlab this is."""

from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

VERSION = "0.2.0"


def build_name() -> str:
    world = Path(__file__).parent / "world"
    compiled = any((world / f"chance{suffix}").exists() for suffix in EXTENSION_SUFFIXES)
    return "compiled" if compiled else "interpreted"
