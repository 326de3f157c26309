"""What `optimize` returns."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import yaml

from simlab.engine.files import text_writer
from simlab.report import terminal
from simlab.report.figures import Findings
from simlab.report.formats import WIDTH, wrap
from simlab.result import Result
from simlab.scenario.document import Data, plain
from simlab.scenario.scenario import Scenario
from simlab.study.outputs import Folder, Outputs, heading
from simlab.study.search import wording
from simlab.study.search.confirmation import Constraint, Outcome, against_first
from simlab.study.search.frontier import Point
from simlab.study.search.space import Space
lazy from simlab.report.page import notebook_fragment, render_html

_KIND = "optimization"


@dataclass(frozen=True, repr=False)
class Optimization:
    """`print` it for the report. Check `outcome` before acting on `policy`."""

    scenario: Scenario
    outcome: Outcome
    first: str
    """The policy that the search started from."""
    name: str
    policy: Data
    """The winner's settings, or the nearest miss's. The scenario's `defaults` apply under them."""
    constraints: list[Constraint]
    confirmation: Result
    """`name` and `first` on a fresh seed. All figures of the conclusion come from it."""
    frontier: list[Point]
    space: Space
    search_runs: int
    notes: list[str]

    def __repr__(self) -> str:
        return terminal.as_page(wording.sections(self))

    def _repr_html_(self) -> str:
        shown = wording.sections(self)
        return notebook_fragment(self.scenario, "optimize", shown[:3], shown[3:])

    def to_yaml(self) -> str:
        """To paste into the scenario."""
        policies = {"policies": {self.name: plain(self.policy)}}
        return yaml.safe_dump(
            policies, sort_keys=False, default_flow_style=None, allow_unicode=True, width=WIDTH - 25
        )

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        cost, success = against_first(self.confirmation, self.name, self.first)
        return heading(_KIND) | {
            "scenario": self.scenario.name,
            "seed": self.scenario.seed,
            "outcome": self.outcome,
            "conclusion": wording.conclusion(self),
            "first": self.first,
            "name": self.name,
            "policy": self.policy,
            "cost_per_success_change": asdict(cost),
            "success_rate_difference": asdict(success),
            "constraints": [asdict(each) for each in self.constraints],
            "frontier": [
                {
                    key: None if isinstance(value, float) and not math.isfinite(value) else value
                    for key, value in asdict(point).items()
                }
                for point in self.frontier
            ],
            "space": {".".join(each.path): each.choices for each in self.space.dimensions},
            "search_runs": self.search_runs,
            "notes": wording.notes(self),
            "confirmation": self.confirmation.to_dict(),
        }

    def findings(self) -> Findings:
        return wording.findings(self)

    def to_html(self) -> str:
        return render_html(self.confirmation, self.findings())

    def save(self, folder: Folder) -> None:
        """Write `optimization.json`, `policy.yaml` and `report.html`."""
        comment = wrap(" ".join(wording.conclusion(self)), "# ", "# ")
        policy = text_writer(f"{comment}\n{self.to_yaml()}")
        Outputs(Path(folder), _KIND).write(self.to_dict(), policy, self.to_html())
