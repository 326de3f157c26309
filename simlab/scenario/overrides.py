"""Change settings by their dotted keys, as `--set` does."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from simlab.scenario.document import Document, Origin, key_paths, merge, plain, without_rivals
from simlab.scenario.errors import KeyPath, ScenarioError, SettingError, show, unknown
from simlab.scenario.yaml_reader import read_value

# Keys under these are the user's own names, where a typo would quietly add an entry.
_NAMED = {
    "models": "model",
    "tools": "tool",
    "policies": "policy",
    "classes": "class",
    "roles": "role",
    "efforts": "effort",
    "checks": "check",
}


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    settings = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise ScenarioError(f"--set: expected key.path=value, not {show(assignment)}")
        if not text.strip():  # It would lift a limit, and is what a shell makes of `cost=$1`.
            raise ScenarioError(f"--set {key}: no value; quote any `$`, or write `null` for none")
        settings[key.strip()] = read_value(text, f"--set {key}")
    return settings


def with_settings(document: Document, settings: Mapping[str, Any]) -> Document:
    changed = replace(document)
    for key, value in settings.items():
        parts = re.sub(r"\[(\d+)\]", r".\1", key).split(".")
        try:
            if parts[0] == "include":
                raise SettingError((), "includes can only be listed in the scenario")
            changed.data, path = _assign(changed.data, (), parts, plain(value))
        except SettingError as problem:
            raise ScenarioError(f"setting {key}: {problem}") from None
        # Only a mapping merges with an earlier setting of its key; anything else replaces it.
        earlier = [old for old in changed.changes if old[0] != key or isinstance(value, Mapping)]
        changed.changes = (*earlier, (key, plain(value)))
        changed.own |= key_paths(plain(value), path)
        changed.origins = {
            at: origin for at, origin in changed.origins.items() if at[: len(path)] != path
        }
        for length in range(1, len(path) + 1):
            changed.origins.setdefault(path[:length], Origin(f"setting {key}"))
    return changed


def _assign(node: Any, path: KeyPath, parts: list[str], value: Any) -> tuple[Any, KeyPath]:
    """A changed copy of `node`, and the full path that `parts` turned out to mean."""
    if not parts:
        return (value if path[-1] == "route" else merge(node, value)), path
    node = [] if node is None and path == ("faults",) else node
    if isinstance(node, list):
        if not parts[0].isdecimal() or len(parts[0]) > 9 or int(parts[0]) >= len(node):
            raise SettingError(path, f"`{path[-1]}` is a list of {len(node)}, numbered from 0")
        index = int(parts[0])
        item, full_path = _assign(node[index], (*path, index), parts[1:], value)
        return [*node[:index], item, *node[index + 1 :]], full_path

    mapping = node if isinstance(node, dict) else {}
    # Names may hold dots, as `gpt-5.1` does: take the longest that exists.
    lengths = (n for n in range(len(parts), 0, -1) if ".".join(parts[:n]) in mapping)
    length = next(lengths, 1)
    key = ".".join(parts[:length])
    in_policy = path[:1] == ("defaults",) or (path[:1] == ("policies",) and len(path) > 1)
    if path and path[-1] in _NAMED and not in_policy and key not in mapping and parts[length:]:
        raise SettingError(path, unknown(_NAMED[str(path[-1])], key, mapping))
    item, full_path = _assign(mapping.get(key), (*path, key), parts[length:], value)
    kept = mapping if key in mapping else without_rivals(mapping, {key: item})
    return kept | {key: item}, full_path
