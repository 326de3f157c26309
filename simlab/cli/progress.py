"""A progress bar on the terminal, for work that turns out to be long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout

lazy from rich.console import Console
lazy from rich.progress import Progress

_QUIET_S = 0.5


@contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[int, int], None]]:
    """What the user's own code prints meanwhile goes to stderr, leaving stdout to the result."""
    started = time.monotonic()
    show: Callable[[int, int], None] | None = None
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(sys.stderr))

        def update(done: int, total: int) -> None:
            nonlocal show
            if show is None and time.monotonic() - started > _QUIET_S and sys.stderr.isatty():
                show = _open_bar(stack, unit)
            if show is not None:
                show(done, total)

        yield update


def _open_bar(stack: ExitStack, unit: str) -> Callable[[int, int], None]:
    bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
    task = bar.add_task(unit)
    return lambda done, total: bar.update(
        task, completed=done, total=total, description=f"{done:,} of {total:,} {unit}"
    )
