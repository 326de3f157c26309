"""Fit a profile to a log, and what comes back."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from simlab.engine.files import write_own_file
from simlab.fitting.attempts import Attempts, one_row_an_attempt
from simlab.fitting.estimates import Estimates
from simlab.fitting.gaps import gaps
from simlab.fitting.held_out import HeldOut, held_out_error
from simlab.fitting.profile import Profile
from simlab.fitting.summary import summary
from simlab.fitting.writing import MARK, as_yaml, errors_of, plain_settings
from simlab.logs.log import Log
from simlab.logs.reading import File, Sources, read_assignment, read_logs
from simlab.plan.fakes import EFFORT_ORDER
from simlab.report.formats import plural
from simlab.scenario.document import Data
from simlab.scenario.errors import ScenarioError
from simlab.scenario.schema.values import one_of
from simlab.scenario.yaml_reader import MAX_FILE_BYTES


@dataclass(frozen=True, repr=False)
class Fit:
    """`print(fit)` gives the summary. `fit.settings | {"policies": ...}` is a scenario."""

    settings: Data
    yaml: str
    gaps: list[str]
    """What the log can't tell, what was assumed, and what to log next."""
    held_out: HeldOut | None
    log: Log
    profile: Profile

    def __repr__(self) -> str:
        return summary(self.log, self.profile, self.gaps, self.held_out)

    def save(self, file: str | os.PathLike[str]) -> None:
        """Replaces only an earlier fit."""
        if len(self.yaml.encode()) > MAX_FILE_BYTES:
            raise ScenarioError(
                "the profile is larger than a scenario may be; fit fewer models, or leave the"
                " classes out with `--column class=`"
            )
        write_own_file(Path(file), self.yaml, MARK)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "rows": self.log.rows.height,
            "tasks": self.profile.estimates.tasks,
            "left_out": dict(self.log.left_out),
            "notes": self.log.notes,
            "gaps": self.gaps,
            "held_out": self.held_out and asdict(self.held_out),
            "settings": self.settings,
        }


def fit(
    logs: Sources,
    columns: Mapping[str, str] | None = None,
    outcomes: File | None = None,
    *,
    assignment: str | None = None,
    add_efforts: str | Iterable[str] = (),
    held_out: bool = True,
) -> Fit:
    """Turn logs, or rows in memory, into a workload and models.

    `assignment` is `random` or `class` if nothing else about a task decided which model it got.
    `held_out=False` skips the fit's test of itself.
    """
    efforts = _efforts(add_efforts)
    log = read_logs(logs, columns, outcomes)
    is_assigned = read_assignment(assignment, log) is not None
    attempts = Attempts(one_row_an_attempt(log))
    profile = Profile(Estimates(attempts, is_assigned), efforts)
    missing = gaps(profile, efforts)
    name = log.sources[0] + (f" and {len(log.sources) - 1} more" if log.sources[1:] else "")
    doubts = {"unmatched": profile.unmatched} if profile.unmatched else {}
    uncertainty = {name: doubts | {"notes": missing, "errors": errors_of(profile.settings)}}
    heading = (
        f"from {name}: {plural(log.rows.height, 'row')}, {plural(profile.estimates.tasks, 'task')}."
        " List this file under `include` in a scenario, and route to its models."
    )
    return Fit(
        settings=plain_settings(profile.settings) | {"uncertainty": uncertainty},
        yaml=as_yaml(heading, profile.settings, uncertainty),
        gaps=missing,
        held_out=held_out_error(attempts, is_assigned) if held_out else None,
        log=log,
        profile=profile,
    )


def _efforts(typed: str | Iterable[str]) -> list[str]:
    names = typed.replace(",", " ").split() if isinstance(typed, str) else typed
    try:
        return list(dict.fromkeys(map(one_of(EFFORT_ORDER), names)))
    except ValueError as error:
        raise ScenarioError(f"add_efforts: {error}") from None
