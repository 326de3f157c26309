"""Phrases that the studies share."""

from collections.abc import Iterable

from simlab.analysis.intervals import Estimate
from simlab.report.formats import UNDEFINED

_MOST_NAMED = 5


def listed(names: Iterable[str], joint: str = "and") -> str:
    items = list(names)
    if len(items) > _MOST_NAMED:
        items[_MOST_NAMED - 1 :] = [f"{len(items) - _MOST_NAMED + 1} more"]
    return f" {joint} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def signed(share: float | None, unit: str = "%") -> str:
    """In hundredths."""
    return UNDEFINED if share is None else f"{round(share * 100, 1) + 0.0:+,.1f}{unit}"


def signed_with_interval(estimate: Estimate, unit: str) -> str:
    if estimate.value is None:
        return UNDEFINED
    ends = (signed(end, "") if end is not None else "any" for end in (estimate.low, estimate.high))
    return f"{signed(estimate.value, unit)} ({' to '.join(ends)})"
