"""Write files so that a failure leaves the earlier ones whole."""

import json
import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from simlab.scenario.errors import ScenarioError

Writer = Callable[[Path], object]


def as_json(data: Any) -> str:
    return json.dumps(data, indent=2, allow_nan=False) + "\n"


def text_writer(text: str) -> Writer:
    return lambda path: path.write_text(text, encoding="utf-8")


def write_files(folder: Path, writers: Mapping[str, Writer]) -> None:
    """All are written aside first, then moved into place."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".simlab-") as staging:
            for name, write in writers.items():
                write(Path(staging, name))
            for name in writers:
                os.replace(Path(staging, name), folder / name)
    except OSError as error:
        raise ScenarioError(f"can't write to {folder}: {error.strerror or error}") from None


def write_own_file(path: Path, text: str, mark: str) -> None:
    """Replaces only a file of the same kind, known by `mark` near its start."""
    refuse_foreign_file(path, mark)
    write_files(path.parent, {path.name: text_writer(text)})


def refuse_foreign_file(path: Path, mark: str) -> None:
    if os.path.isdir(path):
        raise ScenarioError(f"{path} is a folder; name a file")
    if os.path.isfile(path) and path.stat().st_size > 0 and not has_mark(path, mark):
        raise ScenarioError(f"{path} exists and is not simlab's to replace; choose another place")


def has_mark(path: Path, mark: str) -> bool:
    try:
        with path.open("rb") as file:
            return mark.encode() in file.read(1000)
    except OSError:
        return False
