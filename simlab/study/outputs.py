"""The folder that a study is saved in."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simlab.engine.files import (
    Writer,
    as_json,
    has_mark,
    refuse_blocked_folder,
    text_writer,
    write_files,
)
from simlab.engine.saved import is_own_report
from simlab.scenario.errors import ScenarioError

FORMAT_VERSION = 1

Folder = str | os.PathLike[str]


def heading(study: str) -> dict[str, Any]:
    """What a study's JSON opens with."""
    return {"format": f"simlab-{study}", "format_version": FORMAT_VERSION}


@dataclass(frozen=True)
class Outputs:
    """They replace only those of an earlier study of the same kind, known by its JSON."""

    folder: Path
    study: str

    def refuse_if_unsafe(self) -> None:
        refuse_blocked_folder(self.folder)
        paths = summary, _, report = [self.folder / name for name in self._names]
        has_earlier = has_mark(summary, f'"{heading(self.study)["format"]}"')
        for path in filter(os.path.lexists, paths):
            if not has_earlier or path.is_dir() or (path == report and not is_own_report(path)):
                raise ScenarioError(
                    f"{path} is not part of a simlab {self.study}; choose another folder"
                )

    def ready_for_cells(self) -> Path:
        """Fails now, not after the work, if the study couldn't be saved."""
        self.refuse_if_unsafe()
        write_files(self.folder / "cells", {})
        return self.folder / "cells"

    def write(self, data: Mapping[str, Any], product: Writer, page: str) -> None:
        self.refuse_if_unsafe()
        # The JSON first: it is what marks the others as ours, should the rest be interrupted.
        writers = (text_writer(as_json(data)), product, text_writer(page))
        write_files(self.folder, dict(zip(self._names, writers, strict=True)))

    @property
    def _names(self) -> tuple[str, str, str]:
        product = "policy.yaml" if self.study == "optimization" else f"{self.study}.csv"
        return f"{self.study}.json", product, "report.html"
