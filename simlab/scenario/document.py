"""Plain scenario data that remembers where each key was written."""

import inspect
import json
import math
import numbers
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from simlab.scenario.errors import KeyPath, ScenarioError, SettingError, show

MAX_DEPTH = 40

Data = dict[str, Any]


@dataclass(frozen=True)
class Origin:
    source: str
    line: int | None = None
    folder: Path = Path()  # What file names written here are relative to.

    def __str__(self) -> str:
        return self.source if self.line is None else f"{self.source}:{self.line}"


@dataclass
class Document:
    data: Data
    origins: dict[KeyPath, Origin] = field(default_factory=dict)  # Holds the root, `()`.
    opened_as: str | None = None
    changes: tuple[tuple[str, Any], ...] = ()  # Settings made since, in order.
    own: frozenset[KeyPath] = frozenset()  # Keys that the user wrote here, and didn't include.

    def origin(self, path: KeyPath) -> Origin:
        return self.origins[self._written_part(path)]

    def error(self, problem: SettingError) -> ScenarioError:
        path = problem.path
        if path[:1] == ("policies",):
            inherited = ("defaults", *path[2:])
            if len(self._written_part(inherited)) + 1 > max(len(self._written_part(path)), 2):
                path = inherited
        key = f"{dotted(path)}: " if path else ""
        return ScenarioError(f"{self.origin(path)}: {key}{problem}")

    def changes_any(self, path: KeyPath) -> bool:
        """Whether a setting was made since, at this path or within it."""
        return any(f"{key}.".startswith(f"{dotted(path)}.") for key, _ in self.changes)

    def under(self, winner: Document) -> Document:
        return Document(merge(self.data, winner.data), self.origins | winner.origins)

    def _written_part(self, path: KeyPath) -> KeyPath:
        while path not in self.origins:
            path = path[:-1]
        return path


def dotted(path: KeyPath) -> str:
    return ".".join(str(key) for key in path)


def key_paths(value: Any, path: KeyPath = ()) -> set[KeyPath]:
    """Of the keys on the way to `path`, and of those in the mappings below it."""
    found = {path[:length] for length in range(1, len(path) + 1)}
    for key, item in value.items() if isinstance(value, dict) else ():
        found |= key_paths(item, (*path, key))
    return found


def as_flow(value: Any) -> str:
    """One line of YAML."""
    if isinstance(value, dict):
        pairs = (f"{as_flow(key)}: {as_flow(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(as_flow, value))}]"
    if not isinstance(value, str):
        return json.dumps(value)
    is_bare = re.fullmatch(r"[\w$][\w.%@/-]*", value, re.ASCII)
    if is_bare and value.lower() not in ("true", "false", "null"):
        return value
    is_legible = value.isprintable()
    return yaml.dump(value, default_style='"', width=math.inf, allow_unicode=is_legible).strip()


def merge(base: Any, winner: Any) -> Any:
    """Mapping by mapping. A distribution in another form replaces the one below it."""
    if not isinstance(base, dict) or not isinstance(winner, dict):
        return winner
    merged = without_rivals(base, winner)
    for key, value in winner.items():
        merged[key] = merge(merged.get(key), value) if key != "route" else value
    return merged


def without_rivals(base: Data, keys: Data) -> Data:
    """A copy of `base` less what can't stand beside `keys`."""
    if any(form in base or form in keys for form in ("between", "samples", "exponential")):
        return {}
    rivals = {"sigma": "p95", "p95": "sigma"}
    return {key: value for key, value in base.items() if rivals.get(key) not in keys}


def plain(value: object, path: KeyPath = ()) -> Any:
    """A copy of Python data in the types that a file would give."""
    if len(path) > MAX_DEPTH:
        raise SettingError(path[:3], f"nested more than {MAX_DEPTH} levels deep")
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item, (*path, str(key))) for key, item in value.items()}
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if inspect.isfunction(value) or inspect.isclass(value):
        if value.__module__ == "__main__" or "<" in value.__qualname__:
            raise SettingError(
                path, "a function must stand at the top of a module that can be imported"
            )
        return f"{value.__module__}:{value.__qualname__}"
    if hasattr(value, "tolist"):
        return plain(value.tolist(), path)
    if isinstance(value, Sequence):
        return [plain(item, (*path, index)) for index, item in enumerate(value)]
    raise SettingError(path, f"expected text, a number, a list or a mapping, not {show(value)}")
