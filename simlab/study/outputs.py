"""The folder that a sweep or a sensitivity study is saved in."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simlab.engine.files import (
    Writer,
    as_json,
    has_mark,
    refuse_foreign_file,
    text_writer,
    write_files,
)
from simlab.engine.saved import REPORT_MARK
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

    def ready_for_cells(self) -> Path:
        """Fails now, not after the work, if the study couldn't be saved."""
        self._refuse_foreign_files()
        write_files(self.folder / "cells", {})
        return self.folder / "cells"

    def write(self, data: Mapping[str, Any], table: Writer, page: str) -> None:
        self._refuse_foreign_files()
        # The JSON first: it is what marks the others as ours, should the rest be interrupted.
        writers = (text_writer(as_json(data)), table, text_writer(page))
        write_files(self.folder, dict(zip(self._names, writers, strict=True)))

    @property
    def _names(self) -> tuple[str, str, str]:
        return f"{self.study}.json", f"{self.study}.csv", "report.html"

    def _refuse_foreign_files(self) -> None:
        paths = summary, _, report = [self.folder / name for name in self._names]
        is_ours = has_mark(summary, f'"{heading(self.study)["format"]}"')
        for path in paths:
            if os.path.isdir(path) or (os.path.lexists(path) and not is_ours):
                raise ScenarioError(
                    f"{path} is not part of a simlab {self.study}; choose another folder"
                )
        refuse_foreign_file(report, REPORT_MARK)
