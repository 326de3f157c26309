"""A sweep as text, as a table, and as plots for the report."""

from typing import Any

lazy import polars as pl

from simlab.analysis.intervals import Estimate
from simlab.report import formats
from simlab.report.figures import Curves, Findings, Frontier, Tornado
from simlab.scenario.scenario import Scenario
from simlab.study import sweep_words
from simlab.study.break_evens import Line
from simlab.study.gaps import cheapest
from simlab.study.grid import Axis, label_of

_MOST_LINES_SHOWN = 12
_MOST_ROWS_SHOWN = 150
_PLOTTED = {"cost_per_success": "Cost per success", "success_rate": "Success"}


def render(scenario: Scenario, lines: list[Line]) -> str:
    cells = formats.plural(lines[0].cells_in_sweep, "cell")
    keys = {lines[0].axis.key, *lines[0].fixed}
    size = "" if keys & {"workload.tasks", "trials"} else f" of {formats.size_of(scenario)}"
    seed = "" if "seed" in keys else f", seed {scenario.seed} in each"
    rows_each = len(lines[0].grid) * len(lines[0].policies)
    shown = lines[: min(_MOST_LINES_SHOWN, _MOST_ROWS_SHOWN // rows_each)]
    sections = [
        formats.headed(_sentences(lines)),
        formats.wrap(f"{scenario.name}: {cells}{size}{seed}. A * marks the clearly cheapest."),
        *map(_text_table, shown),
        "" if shown == lines else "For every cell's figures, add --out DIR or --json.",
        formats.bullets("Assumptions", sweep_words.assumptions(lines)),
    ]
    return "\n\n".join(filter(None, sections))


def findings(lines: list[Line]) -> Findings:
    figures: list[Curves | Tornado | Frontier] = [
        _curves(line, metric) for line in lines[:_MOST_LINES_SHOWN] for metric in _PLOTTED
    ]
    return Findings(f"Sweep of {lines[0].axis.key}", _sentences(lines), figures)


def data_table(axes: list[Axis], lines: list[Line]) -> pl.DataFrame:
    rows: list[dict[str, Any]] = []
    for line in lines:
        for at, (settings, cell) in zip(line.grid, line.settings_and_cells(), strict=True):
            values = {
                axis.key: (axis.scale.parse if axis.scale else label_of)(settings[axis.key])
                for axis in axes
            }
            for name, policy in cell["policies"].items():
                figures = {
                    f"{metric}{suffix}": estimate[part]
                    for metric, estimate in policy.items()
                    if isinstance(estimate, dict) and estimate.keys() == {"value", "low", "high"}
                    for part, suffix in (("value", ""), ("low", "_low"), ("high", "_high"))
                }
                marks = {"clearly_cheapest": _is_marked(line, name, at), "runs": policy["runs"]}
                rows.append(values | {"policy": name} | marks | figures)
    table = pl.DataFrame(rows, infer_schema_length=None)
    return table.drop(pl.selectors.by_dtype(pl.Null)).cast({pl.String: pl.Categorical})


def _sentences(lines: list[Line]) -> list[str]:
    sentences = sweep_words.conclusions(lines)
    if len(lines) <= _MOST_LINES_SHOWN:
        return sentences
    rest = f"The other {len(lines) - _MOST_LINES_SHOWN} are under `conclusions` in the JSON."
    return [*sentences[: _MOST_LINES_SHOWN + 1], rest]


def _is_marked(line: Line, policy: str, at: float) -> bool:
    is_best = len(line.policies) > 1 and cheapest(line.grid[at]) == policy
    return is_best and not line.level_with(policy, at)


def _text_table(line: Line) -> str:
    rows = [
        [
            "" if index else line.label(at),
            name + " *" * _is_marked(line, name, at),
            formats.with_interval(Estimate(**policy["cost_per_success"]), formats.usd),
            formats.with_interval(Estimate(**policy["success_rate"]), formats.percent),
            formats.seconds(policy["latency_p95"]["value"]),
        ]
        for at, cell in line.grid.items()
        for index, (name, policy) in enumerate(cell["policies"].items())
    ]
    header = [line.axis.key, "policy", "per success (95%)", "success (95%)", "p95"]
    title = formats.wrap(f"With {sweep_words.where(line)}") + "\n" if line.fixed else ""
    return title + formats.table(header, rows, text_columns=2)


def _curves(line: Line, metric: str) -> Curves:
    positions = sorted(line.grid)
    crossings = (lead.crossing.estimate().value for lead in line.leads() if lead.crossing)
    return Curves(
        title=_PLOTTED[metric] + (f", with {sweep_words.where(line)}" if line.fixed else ""),
        setting=line.axis.key,
        metric=metric,
        labels=[*map(line.label, positions)],
        positions=positions if line.axis.scale else None,
        lines={
            policy: [Estimate(**line.grid[at]["policies"][policy][metric]) for at in positions]
            for policy in line.policies
        },
        break_evens=[at for at in crossings if at is not None and metric == "cost_per_success"],
    )
