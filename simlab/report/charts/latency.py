"""How long runs take: a histogram for each policy, on one logarithmic axis."""

import math

import numpy as np

from simlab.analysis.analysis import Analysis
from simlab.report.charts import palette
from simlab.report.charts.palette import Key
from simlab.report.charts.strips import Bar, Strip, Strips
from simlab.report.formats import seconds

_BINS = 48
_LEAST_SEEN = 0.05  # Of a strip's height, so that one slow run in a million still shows.
_ROUND_TIMES: dict[float, str] = {
    **{count / 1000: f"{count}ms" for count in (1, 3, 10, 30, 100, 300)},
    **{count * 1.0: f"{count}s" for count in (1, 2, 5, 10, 30)},
    **{count * 60.0: f"{count}m" for count in (1, 2, 5, 10, 30)},
    **{count * 3600.0: f"{count}h" for count in (1, 2, 6, 24, 100, 1000)},
}


def histograms(analysis: Analysis, names: list[str]) -> Strips | None:
    """None if no time was measured, or none passed."""
    times = {
        name: analysis.runs.policies[name]["seconds"]
        for name in names
        if analysis.policies[name]["latency_p50"].value is not None
    }
    slowest = max((float(each.max()) for each in times.values()), default=0.0)
    if slowest == 0:
        return None
    fastest = min(float(each.min(where=each > 0, initial=slowest)) for each in times.values())
    low, high = max(fastest, slowest / 1e6) / 1.6, slowest * 1.6

    def at(time: float) -> float:
        return math.log(max(time, low) / low) / math.log(high / low)

    edges = np.geomspace(low, high, _BINS + 1)
    edges[0] = 0.0  # The first bin also holds the runs that took no time.
    rows = []
    for name, each in times.items():
        counts, _ = np.histogram(each, edges)
        bars = [
            Bar(index / _BINS, (index + 1) / _BINS, palette.STEEL, top=1 - max(height, _LEAST_SEEN))
            for index, height in enumerate((counts / counts.max()).tolist())
            if height
        ]
        p50, p95 = (analysis.policies[name][f"latency_p{rank}"].value or 0.0 for rank in (50, 95))
        rules = [(at(p50), palette.INK), (at(p95), palette.RED)]
        rows.append(Strip(name, bars, f"{seconds(p50)} / {seconds(p95)}", rules))
    ticks: list[tuple[float, str]] = []
    for time, label in _ROUND_TIMES.items():
        if low < time < high and (not ticks or at(time) - ticks[-1][0] > 0.12):
            ticks.append((at(time), label))
    legend = [Key("median", palette.INK, "tick"), Key("p95", palette.RED, "tick")]
    return Strips(rows, legend, ticks, is_tall=True)
