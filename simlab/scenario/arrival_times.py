"""Arrival times from a file."""

import os
from datetime import UTC, datetime
from pathlib import Path

from simlab.scenario import units
from simlab.scenario.document import Data, Document
from simlab.scenario.errors import ScenarioError, SettingError, show
from simlab.scenario.tables import Columns, read_rows

_OTHER_NAMES = ("time", "seconds", "arrival", "arrived", "arrival_time", "datetime", "created_at")
_HEADERS = Columns(["timestamp"], dict.fromkeys(_OTHER_NAMES, "timestamp"))
_SPREADSHEET_DAYS = (40_000, 50_000)  # The years 2009 to 2036.
_LATEST_UNIX_S = 1e11  # The year 5138. A larger number is in milliseconds or finer.


def with_arrival_times(data: Data, document: Document) -> Data:
    """Write the file's times in, so that a saved scenario doesn't depend on it."""
    workload = data.get("workload")
    arrivals = workload.get("arrivals") if isinstance(workload, dict) else None
    if not isinstance(workload, dict) or not isinstance(arrivals, dict) or "file" not in arrivals:
        return data
    key = ("workload", "arrivals", "file")
    path = document.origin(key).folder / str(arrivals["file"])
    if not os.path.exists(path):
        raise SettingError(key, f"no file `{path}`")
    inlined = {name: value for name, value in arrivals.items() if name != "file"}
    return data | {"workload": workload | {"arrivals": inlined | {"times": _read(path)}}}


def _read(path: Path) -> list[float]:
    times = []
    for place, cells in read_rows(path, _HEADERS):
        written = [str(cell).strip() for header, cell in cells.items() if _HEADERS.known(header)]
        try:
            times.append(_seconds(written[0] if written else ""))
        except ValueError:
            expected = "seconds, or a time such as `2027-01-02 18:17:03.98`"
            raise ScenarioError(
                f"{place}: expected {expected}, not {show(''.join(written))}"
            ) from None
    if not times:
        raise ScenarioError(f"{path}: no arrival times")
    first = min(times)
    if first > _SPREADSHEET_DAYS[0] and max(times) < _SPREADSHEET_DAYS[1]:
        raise ScenarioError(
            f"{path}: {first:g} may be a spreadsheet's count of days; save the column as dates and"
            " times, or count seconds from 0"
        )
    return [round(time - first, 6) for time in times]


def _seconds(text: str) -> float:
    if ":" not in text:
        seconds = units.number(text)
        if seconds > _LATEST_UNIX_S:
            raise ValueError(text)
        return seconds
    moment = datetime.fromisoformat(text.replace("/", "-"))
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
