"""The scenarios and profiles that ship with simlab."""

from functools import cache
from importlib import resources
from pathlib import Path

from simlab.scenario.yaml_reader import read_document


@cache
def _by_name(package: str) -> dict[str, Path]:
    folder = Path(str(resources.files(package)))
    paths = sorted(folder.rglob("*.yaml"), key=lambda path: (path.parent != folder, path))
    return {path.stem: path for path in paths}


def scenarios() -> dict[str, Path]:
    return _by_name("simlab.scenarios")


def profiles() -> dict[str, Path]:
    return _by_name("simlab.fakes")


def catalogue() -> dict[str, dict[str, str]]:
    """The bundled `scenarios` and `profiles`, each by name with its description."""
    return {
        group: {name: str(read_document(path).data["description"]) for name, path in paths.items()}
        for group, paths in (("scenarios", scenarios()), ("profiles", profiles()))
    }
