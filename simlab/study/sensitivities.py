"""Which of a scenario's guesses could flip the decision, and how wrong they must be."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

lazy import polars as pl

from simlab.analysis.compare import DEFAULT_MARGIN
from simlab.engine.simulate import OnProgress
from simlab.report.figures import Findings
from simlab.scenario.errors import ScenarioError
from simlab.scenario.scenario import Scenario, Source, load
from simlab.study.cells import Runner, as_cell
from simlab.study.decision import claims_of
from simlab.study.effects import Effect, change_against_best_rival, effect_of
from simlab.study.inputs import find_inputs
from simlab.study.outputs import Folder, Outputs, heading
from simlab.study.pinning import pinned
from simlab.study.sensitivity_report import SensitivityReport
from simlab.study.stress import StressTest
from simlab.study.study import Study


class Sensitivity(Study):
    """`print(study)` gives the report; `study["verifier.false_reject"]` gives an input's effect."""

    kind = "sensitivity"

    def __init__(self, written: Scenario, runner: Runner) -> None:
        super().__init__(pinned(written), runner)
        cell = as_cell(self.baseline)
        claims, inputs = claims_of(cell), find_inputs(written, self.baseline)
        extremes = StressTest(self.scenario, cell, claims, runner).run(inputs)
        self.cheapest = claims[0].policy
        self.effects = sorted(
            (effect_of(each, extremes, cell, claims) for each in inputs), key=Effect.urgency
        )
        self._change = change_against_best_rival(cell, claims)
        scales = {each.name: each.scale for each in inputs}
        self._report = SensitivityReport(written, cell, claims, self.effects, scales)

    def __getitem__(self, setting: str) -> Effect:
        return {effect.setting: effect for effect in self.effects}[setting]

    def __repr__(self) -> str:
        return self._report.render()

    def findings(self) -> Findings:
        return self._report.findings()

    def table(self) -> pl.DataFrame:
        """One row for each input, or for each of its flips."""
        rows = [
            {key: value for key, value in asdict(effect).items() if key != "flips"} | flip
            for effect in self.effects
            for flip in [
                {"claim": each.claim, "rival": each.rival}
                | {f"flips_at_{part}": value for part, value in asdict(each.at).items()}
                for each in effect.flips
            ]
            or [{}]
        ]
        return pl.DataFrame(rows, infer_schema_length=None).cast({pl.String: pl.Categorical})

    def to_dict(self) -> dict[str, Any]:
        return heading(self.kind) | {
            "name": self.scenario.name,
            "conclusions": self._report.conclusions(),
            "cheapest": self.cheapest,
            "winner": self.baseline.winner,
            "change_against_best_rival": self._change,
            "inputs": [asdict(effect) for effect in self.effects],
            "assumptions": self._report.method(),
            "baseline": self.baseline.to_dict(),
        }


def sensitivity(
    source: Source,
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
) -> Sensitivity:
    """Move each guess in turn over a plausible range. The arguments are as for `sweep`."""
    scenario = load(source, settings, tasks=tasks, trials=trials, seed=seed)
    if len(scenario.policies) < 2:
        raise ScenarioError(
            "with one policy there is no decision to flip; add another, or see what a setting does"
            " to this one with `simlab sweep`"
        )
    runner = Runner(workers, cluster, margin, on_progress)
    if out is not None:
        runner.kept_in = Outputs(Path(out), Sensitivity.kind).ready_for_cells()
    result = Sensitivity(scenario, runner)
    if out is not None:
        result.save(out)
    return result
