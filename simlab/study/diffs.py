"""Compare two saved results."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from simlab.analysis.compare import DEFAULT_MARGIN
from simlab.report.formats import listed
from simlab.scenario.document import dotted
from simlab.scenario.errors import KeyPath
from simlab.scenario.units import read_share
from simlab.study import diff_report
from simlab.study.changes import PolicyChange, change_of
from simlab.study.outputs import Folder, heading
from simlab.study.saved_results import SavedResult, read_result


@dataclass(frozen=True, repr=False)
class Diff:
    """`print(diff)` gives the report; `diff["low"].verdict` judges after against before."""

    policies: dict[str, PolicyChange]
    added: list[str]
    removed: list[str]
    is_paired: bool
    leaves_out_draws: bool
    """Unsure or fitted settings are missing from the intervals, which are noise only."""
    margin: float
    settings: dict[str, dict[str, Any]]
    """By dotted key, what changed: `before` and `after`, less the one where it is left out."""
    versions: dict[str, dict[str, Any]]
    notes: list[str]

    def __getitem__(self, policy: str) -> PolicyChange:
        return self.policies[policy]

    def __repr__(self) -> str:
        return diff_report.render(self)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return heading("diff") | {"conclusions": diff_report.conclusions(self)} | asdict(self)


def diff(before: Folder, after: Folder, *, margin: float | str = DEFAULT_MARGIN) -> Diff:
    """Both are folders that `run(...).save` or `simlab run --out` wrote."""
    share = read_share("margin", margin)
    old, new = read_result(before), read_result(after)
    unlike = [
        name
        for name in ("seed", "tasks", "replications", "fit")
        if getattr(old, name) != getattr(new, name)
    ]
    common = [name for name in new.samples if name in old.samples]
    return Diff(
        policies={
            name: change_of(name, old, new, not unlike, len(common), share) for name in common
        },
        added=[name for name in new.samples if name not in common],
        removed=[name for name in old.samples if name not in common],
        is_paired=not unlike,
        leaves_out_draws=not unlike and (old.has_draws or new.has_draws),
        margin=share,
        settings=dict(_changed(old.scenario, new.scenario)),
        versions=dict(_changed(old.versions, new.versions)),
        notes=_notes(old, new, unlike),
    )


def _changed(old: Any, new: Any, path: KeyPath = ()) -> Iterator[tuple[str, dict[str, Any]]]:
    if path == ("workload", "task_list") and isinstance(old, list) and isinstance(new, list):
        if changed := sum(one != other for one, other in zip(old, new, strict=False)):
            yield (
                dotted(path),
                {"before": _rows(old), "after": f"{_rows(new)}, {changed:,} changed"},
            )
        elif len(old) != len(new):
            yield dotted(path), {"before": _rows(old), "after": _rows(new)}
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _changed(*pair, (*path, index))
    elif isinstance(old, dict) and isinstance(new, dict) and "between" not in old | new:
        for key in old | new:
            if key in old and key in new:
                yield from _changed(old[key], new[key], (*path, key))
            else:
                side, value = ("before", old[key]) if key in old else ("after", new[key])
                yield dotted((*path, key)), {side: _rows(value) if key == "task_list" else value}
    elif old != new:
        yield dotted(path), {"before": old, "after": new}


def _rows(tasks: list[Any]) -> str:
    return f"a list of {len(tasks):,}"


def _notes(old: SavedResult, new: SavedResult, unlike: list[str]) -> list[str]:
    if not unlike:
        unit = "replication" if new.replications else "task"
        notes = [f"Paired {unit} by {unit}: both ran the same tasks and seed."]
    else:
        notes = [f"Unpaired, since they differ in {listed(unlike)}."]
        if old.has_draws or new.has_draws:
            notes.append("Intervals include both results' unsure and fitted settings.")
        if "fit" not in unlike:
            notes.append("With the same seed and tasks, much smaller changes would show.")
        if old.replications or new.replications:
            notes.append("Under shared capacity, a replication counts as one observation.")
    if max(old.trials, new.trials) > 1:
        notes.append("The trials of a task count as one observation.")
    return notes
