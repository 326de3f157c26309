"""Find a scenario, and merge in what it includes."""

from dataclasses import replace
from pathlib import Path

from simlab.scenario import bundled
from simlab.scenario.document import Document, key_paths
from simlab.scenario.errors import ScenarioError, SettingError, show, unknown
from simlab.scenario.yaml_reader import read_document

MAX_INCLUDES = 100


def _locate(name: str, folder: Path, known: dict[str, Path]) -> Path | None:
    path = folder / name
    try:
        if path.exists() and not path.is_dir():
            return path
    except OSError, ValueError:
        return None
    return known.get(name.lower().replace("_", "-").removesuffix(".yaml"))


def _not_found(name: str, known: dict[str, Path]) -> str:
    if Path(name).suffix or len(Path(name).parts) > 1:
        return f"no file {show(name)}"
    return f"no such file, and {unknown('bundled name', name, known)}"


def open_scenario(name: str) -> Document:
    path = _locate(name, Path(), bundled.scenarios())
    if path is None:
        raise ScenarioError(_not_found(name, bundled.scenarios()))
    document = read_document(path)
    document.data.setdefault("name", path.stem)
    return with_includes(document, [path])


def with_includes(document: Document, chain: list[Path]) -> Document:
    # What simlab wrote out has its includes written in, so no key is known to be the user's.
    own = set() if "format_version" in document.data else key_paths(document.data)
    return replace(_expand(document, chain, []), own=frozenset(own))


def _expand(document: Document, chain: list[Path], opened: list[Path]) -> Document:
    names = document.data.pop("include", None) or []
    known = bundled.scenarios() | bundled.profiles()
    base = Document({})
    for index, name in enumerate(names if isinstance(names, list) else [names]):
        key = ("include", index)
        path = _locate(str(name), document.origin(key).folder, known)
        if path is None:
            raise document.error(SettingError(key, _not_found(str(name), known)))
        if any(path.resolve() == outer.resolve() for outer in chain):
            cycle = " -> ".join(file.name for file in [*chain, path])
            raise document.error(SettingError(key, f"include cycle: {cycle}"))
        opened.append(path)
        if len(opened) > MAX_INCLUDES:
            raise document.error(SettingError(key, f"more than {MAX_INCLUDES} includes"))
        included = _expand(read_document(path), [*chain, path], opened)
        for own in ("name", "description"):
            included.data.pop(own, None)
        base = base.under(included)
    return base.under(document)
