"""Vary settings over a grid, and find where the cheapest policy changes."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import pairwise, product
from pathlib import Path
from typing import Any

lazy import polars

from simlab.analysis.compare import DEFAULT_MARGIN
from simlab.analysis.intervals import Estimate
from simlab.engine.simulate import OnProgress
from simlab.report.figures import Findings
from simlab.scenario.errors import ScenarioError
from simlab.scenario.scenario import Scenario, Source, load
from simlab.study import sweep_report, sweep_words
from simlab.study.break_evens import Line
from simlab.study.cells import Runner, Variant
from simlab.study.crossings import ROUNDS
from simlab.study.grid import Axis, build_axes
from simlab.study.outputs import Folder, Outputs, heading
from simlab.study.study import Study


@dataclass(frozen=True)
class BreakEven:
    setting: str
    at: Estimate
    """In shares, dollars, seconds or counts."""
    below: str
    """The policy that is cheaper per success below that value."""
    above: str
    fixed: dict[str, Any]
    """The grid's other settings."""


class Sweep(Study):
    """`print(sweep)` gives the report; `break_evens` and `table()` give the figures."""

    kind = "sweep"

    def __init__(
        self, scenario: Scenario, runner: Runner, axes: list[Axis], lines: list[Line]
    ) -> None:
        super().__init__(scenario, runner)
        self._axes, self._lines = axes, lines
        self.break_evens = [
            BreakEven(line.axis.key, at.estimate(), before.policy, after.policy, line.fixed)
            for line in lines
            for before, after in pairwise(line.leads())
            if (at := after.crossing) is not None
        ]

    def __repr__(self) -> str:
        return sweep_report.render(self.scenario, self._lines)

    def findings(self) -> Findings:
        return sweep_report.findings(self._lines)

    def table(self) -> polars.DataFrame:
        """One row for each cell and policy."""
        return sweep_report.data_table(self._axes, self._lines)

    def to_dict(self) -> dict[str, Any]:
        reported = ("tasks", "trials", "seed", "winner", "verdict", "policies", "comparisons")
        return heading(self.kind) | {
            "name": self.scenario.name,
            "vary": {axis.key: axis.values for axis in self._axes},
            "conclusions": sweep_words.conclusions(self._lines),
            "break_evens": [asdict(each) for each in self.break_evens],
            "cells": [
                {"settings": settings} | {key: cell[key] for key in reported}
                for line in self._lines
                for settings, cell in line.settings_and_cells()
            ],
            "margin": self._runner.margin,
            "assumptions": sweep_words.assumptions(self._lines),
            "scenario": self.scenario.to_dict(),
        }


def sweep(
    source: Source,
    vary: Mapping[str, Any],
    settings: Mapping[str, Any] | None = None,
    *,
    tasks: int | str | None = None,
    trials: int | str | None = None,
    seed: int | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    margin: float | str = DEFAULT_MARGIN,
    out: Folder | None = None,
    on_progress: OnProgress | None = None,
) -> Sweep:
    """Simulate every combination of `vary`: dotted keys, each with a list or `"0%..30%"`.

    With `out`, the result is saved there, and so is each cell as it finishes: the same call then
    does only what is left. The other arguments are as for `run`.
    """
    scenario = load(source, settings, tasks=tasks, trials=trials, seed=seed)
    axes = build_axes(scenario, vary)
    along = next((axis for axis in axes if axis.scale and len(axis.values) > 1), axes[0])
    others = [axis for axis in axes if axis is not along]
    fixed = [
        dict(zip((axis.key for axis in others), values, strict=True))
        for values in product(*(axis.values for axis in others))
    ]

    def variant(rest: Mapping[str, Any], value: Any) -> Variant:
        chosen = {**rest, along.key: value}
        # In the order given, since one key may lie within another.
        return Variant(scenario, {axis.key: chosen[axis.key] for axis in axes})

    variants = [variant(rest, value) for rest in fixed for value in along.values]
    if len({tuple(each.scenario().policies) for each in variants}) > 1:
        raise ScenarioError("every cell must have the same policies; vary their settings instead")
    runner = Runner(workers, cluster, margin, on_progress)
    if out is not None:
        runner.kept_in = Outputs(Path(out), Sweep.kind).ready_for_cells()
    cells = iter(runner.cells(variants))
    positions = along.positions or range(len(along.values))
    lines = [
        Line(along, rest, {at: next(cells) for at in positions}, len(variants)) for rest in fixed
    ]
    for finished_rounds in range(ROUNDS):
        wanted = [
            (line, at, between)
            for line in lines
            for lead in line.leads()
            if lead.crossing is not None
            for at in lead.crossing.worth_trying(finished_rounds)
            if (between := variant(line.fixed, lead.crossing.scale.write(at))).is_valid()
        ]
        added = runner.cells([between for _, _, between in wanted])
        for (line, at, _), cell in zip(wanted, added, strict=True):
            line.between[at] = cell
    result = Sweep(scenario, runner, axes, lines)
    if out is not None:
        result.save(out)
    runner.on_progress = None
    return result
