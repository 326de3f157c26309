"""Rebuild any one run, and explain it."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from simlab.engine import replay_file
from simlab.engine.search import find_first
from simlab.engine.trace import Address, Trace, rebuild
from simlab.report import otlp, timeline
from simlab.scenario.errors import ScenarioError
from simlab.scenario.scenario import Scenario, Source, load


@dataclass(frozen=True, repr=False)
class Run(Trace):
    """One run with its spans. `print(run)` gives the timeline."""

    drift: str | None = None
    """For a run from a replay file: how it differs from the one that was saved, if it does."""

    def __repr__(self) -> str:
        return self.timeline()

    def timeline(self, *, whole: bool = False) -> str:
        """The middle of a long run is left out unless `whole` is set."""
        return timeline.timeline(self, whole=whole)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a self-contained file that `replay` reads."""
        replay_file.save(self, Path(path))

    def to_otlp(self, start: datetime = otlp.DEFAULT_START) -> dict[str, Any]:
        return otlp.to_otlp(self, start)

    def to_dict(self) -> dict[str, Any]:
        shown = [
            field.name for field in fields(self) if field.name not in ("scenario", "exercised")
        ]
        return {name: getattr(self, name) for name in shown} | {
            "address": str(self.address),
            "spans": [asdict(span) for span in self.spans],
        }

    @property
    def replay_command(self) -> str:
        command = timeline.replay_command(self.scenario, self.address)
        if command is not None:
            return command
        return f"simlab.replay(scenario, {str(self.address)!r}, {self.scenario.changes})"


def run_at(scenario: Scenario, address: Address, saved: replay_file.SavedRun | None = None) -> Run:
    trace = rebuild(scenario, address)
    return Run(**vars(trace), drift=None if saved is None else saved.difference(trace))


def replay(
    source: Source,
    address: str | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    first: str | None = None,
    policy: str | None = None,
    tasks: int | str | None = None,
    trials: int | str | None = None,
    seed: int | None = None,
) -> Run:
    """The run at `address` (`"low:17"`), the `first` that ended some way, or a replay file's.

    `first` is a failure class, a cause, a stop reason, a broken invariant, `failure`, `escape` or
    `success`. With neither, it is the first run.
    """
    if address is not None and (first is not None or policy is not None):
        raise ScenarioError("an address names its policy and run; leave out `first` and `policy`")
    saved = None
    if isinstance(source, str | os.PathLike) and replay_file.is_replay_file(Path(source)):
        saved = replay_file.SavedRun(Path(source))
    scenario = load(
        saved.scenario if saved else source, settings, tasks=tasks, trials=trials, seed=seed
    )
    policies = scenario.policies if policy is None else [policy]
    if first is not None:
        return run_at(scenario, find_first(scenario, policies, first))
    if address is not None:
        return run_at(scenario, Address(address) if address in policies else Address.parse(address))
    if saved is None:
        return run_at(scenario, Address(policies[0]))
    at = replace(saved.address, policy=policy or saved.address.policy)
    is_unchanged = scenario is saved.scenario and at == saved.address
    return run_at(scenario, at, saved if is_unchanged else None)
