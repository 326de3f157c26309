"""One name for everything that a simulation's result depends on."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterator
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path

from simlab.scenario.scenario import Scenario
from simlab.version import VERSION

_REFERENCE = re.compile(r'"\s*([A-Za-z_]\w*)[\w.]*\s*:\s*[A-Za-z_][\w.]*\s*"')


class Fingerprints:
    """Reads the user's Python files once."""

    def __init__(self, margin: float) -> None:
        self._common = [VERSION, metadata.version("numpy"), metadata.version("simpy"), margin]
        self._digests: dict[Path, str] = {}

    def of(self, scenario: Scenario) -> str:
        written = json.dumps(scenario.to_dict())  # Unsorted: the order of tools and classes counts.
        places = _places_of_code(scenario.folder, set(_REFERENCE.findall(written)))
        for place in places - self._digests.keys():
            self._digests[place] = _hash(
                [(str(file.relative_to(place)), _content(file)) for file in _python_files(place)]
            )
        return _hash([self._common, written, sorted(self._digests[place] for place in places)])


def _hash(parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).hexdigest()


def _content(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() and os.access(file, os.R_OK) else b""


def _places_of_code(folder: Path, modules: set[str]) -> set[Path]:
    """A module may import its neighbours, so the folder that holds it counts as a whole."""
    places = set()
    for module in modules:
        found = PathFinder.find_spec(module, [str(folder), *sys.path, os.getcwd()])
        if found is None:
            continue
        for path in map(Path, found.submodule_search_locations or [str(found.origin)]):
            is_installed = path.is_relative_to(sys.prefix) or path.is_relative_to(sys.base_prefix)
            places.add(path if is_installed and path.parent != folder else path.parent.resolve())
    return places


def _python_files(place: Path) -> Iterator[Path]:
    if place.is_file():
        yield place
    for folder, inner, names in os.walk(place):
        inner[:] = sorted(name for name in inner if not _is_tooling(Path(folder, name)))
        yield from (Path(folder, name) for name in sorted(names) if name.endswith(".py"))


def _is_tooling(folder: Path) -> bool:
    is_environment = os.path.exists(folder / "pyvenv.cfg")
    return is_environment or folder.name.startswith(".") or folder.name == "node_modules"
