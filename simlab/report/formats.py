"""Numbers and text for people."""

import math
import textwrap
from collections.abc import Callable, Iterable

lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

lazy from simlab.analysis.intervals import Estimate
lazy from simlab.scenario.scenario import Scenario

WIDTH = 100
_NARROWEST_TEXT = 14
_MOST_LISTED = 5
BOUNDLESS = 1000.0  # A bound so many times its value is only an artefact of a tiny sample.
UNDEFINED = "n/a"
NOT_MEASURED = "not measured"


def usd(amount: float | None, sign: str = "$") -> str:
    """To three significant figures, or to the dollar."""
    if amount is None:
        return UNDEFINED
    if amount == 0 or amount >= 1e9:
        return f"{sign}{amount:.3g}"
    decimals = max(0, 2 - math.floor(math.log10(abs(amount))))
    return f"{sign}{amount:,.{min(decimals, 9)}f}"


def percent(share: float | None, sign: str = "%") -> str:
    """Never rounds to 0 or 100 what isn't quite."""
    if share is None:
        return UNDEFINED
    if 0 < share < 0.0005 or 0.9995 <= share < 1:
        return ("<0.1" if share < 0.5 else ">99.9") + sign
    return f"{share * 100:.1f}{sign}"


def signed(share: float | None, unit: str = "%") -> str:
    """In hundredths. An interval's end keeps its sign however near zero it is."""
    if share is None:
        return UNDEFINED
    if math.isinf(share):
        return "unbounded"
    return f"{round(share * 100, 9) + 0.0:+,.1f}{unit}"


def signed_with_interval(estimate: Estimate, unit: str) -> str:
    if estimate.value is None:
        return UNDEFINED
    low, high = (signed(end, "") for end in estimate.bounds)
    return f"{signed(estimate.value, unit)} ({low} to {high})"


def number(amount: float | None, _: str = "") -> str:
    return UNDEFINED if amount is None else f"{amount:,.3g}" if amount < 999 else f"{amount:,.0f}"


def seconds(amount: float | None, _: str = "") -> str:
    if amount is None:
        return UNDEFINED
    for unit, size in (("h", 3600), ("m", 60)):
        if amount >= 2 * size:
            return f"{amount / size:.1f}{unit}"
    return f"{amount:.3g}s"


def format_of(metric: str) -> Callable[..., str]:
    if metric.startswith("cost"):
        return usd
    if metric.startswith(("latency", "queue")):
        return seconds
    return percent if metric.endswith(("_rate", "_at_k")) or "heavy" in metric else number


def plural(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}" + ("" if round(count) == 1 else "s")


def a_few(names: list[str], most: int = 3) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def listed(names: Iterable[str], joint: str = "and") -> str:
    """As in a sentence."""
    items = list(names)
    if len(items) > _MOST_LISTED:
        items[_MOST_LISTED - 1 :] = [f"{len(items) - _MOST_LISTED + 1} more"]
    return f" {joint} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def printable(text: str) -> str:
    """Users' text can't move the cursor or recolour the terminal."""
    return "".join(char if char.isprintable() else " " for char in text)


def verbatim(text: str) -> str:
    return "\n".join(map(printable, text.rstrip().splitlines()))


def wrap(text: str, first: str = "", rest: str = "") -> str:
    return textwrap.fill(
        printable(text), WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def bullets(title: str, items: list[str]) -> str:
    return "\n".join([title, *(wrap(item, "  - ", "    ") for item in items)]) if items else ""


def headed(sentences: list[str]) -> str:
    """The first, and the rest as bullets under it."""
    first, *others = sentences
    return bullets(wrap(first), others) or wrap(first)


def table(header: list[str], rows: list[list[str]], text_columns: int = 1) -> str:
    """Text columns are on the left and fold; the others hold figures and never do."""
    grid = Table(box=None, pad_edge=False, padding=(0, 2, 0, 0))
    for index, title in enumerate(header):
        is_text = index < text_columns
        grid.add_column(
            Text(title),
            justify="left" if is_text else "right",
            no_wrap=not is_text,
            overflow="fold",
        )
    for row in rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    # Too wide a table is better than a figure with its last digits cut off.
    figures = list(zip(header, *rows, strict=True))[text_columns:]
    needed = _NARROWEST_TEXT * text_columns + sum(2 + max(map(len, each)) for each in figures)
    console = Console(
        width=max(WIDTH, needed), color_system=None, force_jupyter=False, legacy_windows=False
    )
    with console.capture() as capture:
        console.print(grid)
    return "\n".join(line.rstrip() for line in capture.get().splitlines())


def with_interval(estimate: Estimate, show: Callable[..., str]) -> str:
    if estimate.value is None:
        return show(None)
    if estimate.high is None or estimate.high > BOUNDLESS * max(estimate.value, 1.0):
        return f"{show(estimate.value)} (unbounded)"
    return f"{show(estimate.value)} ({show(estimate.low, '')}-{show(estimate.high, '')})"


def size_of(scenario: Scenario) -> str:
    tasks = plural(scenario.tasks, "task")
    if scenario.shares_capacity:
        return f"{tasks} in {plural(scenario.units, 'replication')}"
    return f"{tasks} x {plural(scenario.trials, 'trial')}"
