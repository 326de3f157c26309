"""What the results of a sweep and of a sensitivity study can both do."""

import html
from abc import ABC, abstractmethod
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

lazy import polars

from simlab.report.figures import Findings
from simlab.result import Result
from simlab.scenario.scenario import Scenario
from simlab.study.cells import Runner
from simlab.study.outputs import Folder, Outputs
lazy from simlab.engine.table import write_csv
lazy from simlab.report.markdown import render_markdown
lazy from simlab.report.page import render_html


class Study(ABC):
    kind: ClassVar[str]

    def __init__(self, scenario: Scenario, runner: Runner) -> None:
        self.scenario = scenario
        self._runner = runner

    @abstractmethod
    def findings(self) -> Findings:
        """The conclusions and plots that lead the report."""

    @abstractmethod
    def table(self) -> polars.DataFrame: ...

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""

    @cached_property
    def baseline(self) -> Result:
        """The scenario with nothing varied. It is simulated when a report first needs it."""
        return self._runner.result(self.scenario)

    def to_html(self) -> str:
        return render_html(self.baseline, self.findings())

    def to_markdown(self) -> str:
        return render_markdown(self.baseline, self.findings())

    def save(self, folder: Folder) -> None:
        """Write the JSON, the table as CSV, and the report."""
        table = partial(write_csv, self.table())
        Outputs(Path(folder), self.kind).write(self.to_dict(), table, self.to_html())

    def _repr_html_(self) -> str:
        """In a frame, so that the page's styles leave the notebook's alone."""
        page = html.escape(self.to_html())
        return f'<iframe srcdoc="{page}" style="width:100%;height:40em;border:0"></iframe>'
