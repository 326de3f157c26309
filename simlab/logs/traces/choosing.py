"""Which run of a file is meant."""

from pathlib import Path

from simlab.logs.traces.record import RecordedRun, Recording
from simlab.report.formats import seconds, table
from simlab.scenario.errors import ScenarioError, show

_MOST_LISTED = 20


class WhichRunError(ScenarioError):
    def __init__(self, problem: str, runs: dict[str, RecordedRun]) -> None:
        errors = {name: sum(bool(call.error) for call in run.calls) for name, run in runs.items()}
        names = sorted(runs, key=lambda name: -errors[name])  # An incident is likely to have some.
        super().__init__(f"{problem}; choose one, as in `--run {names[0][:100]}`")
        rows = [
            [
                name,
                runs[name].task,
                {True: "passed", False: "failed", None: ""}[runs[name].success],
                str(len(runs[name].calls)),
                str(errors[name]),
                seconds(runs[name].duration),
            ]
            for name in names[:_MOST_LISTED]
        ]
        self.listing = table(["run", "task", "outcome", "calls", "errors", "took"], rows, 3)
        if len(names) > len(rows):
            self.listing += f"\nand {len(names) - len(rows):,} more"


def choose_run(recording: Recording, wanted: str | None, path: Path) -> RecordedRun:
    """By its id, its task, or the start of its id. A sub-agent is `ID/1`, `ID/2` and so on."""
    if not recording.runs:
        reasons = "; ".join(f"{why}: {count:,}" for why, count in recording.left_out.items())
        raise ScenarioError(f"{path} holds no run with a model call ({reasons or 'it is empty'})")
    runs = {run.id: run for run in recording.runs}
    matches = runs
    if wanted is not None:
        everyone = dict(runs)
        for name, run in runs.items():
            everyone |= {f"{name}/{n}": child for n, child in enumerate(run.children, start=1)}
        if wanted in everyone:
            return everyone[wanted]
        matches = {name: run for name, run in runs.items() if run.task == wanted} or {
            name: run for name, run in runs.items() if name.startswith(wanted)
        }
    if len(matches) == 1:
        return next(iter(matches.values()))
    problem = f"holds {len(matches):,} runs" if matches else "holds no run"
    problem += "" if wanted is None else f" like {show(wanted)}"
    raise WhichRunError(f"{path} {problem}", matches or runs)
