"""What a loop needs from its driver to do several things at once."""

from collections.abc import Callable, Generator
from typing import Any, Protocol

from simlab.world.operations import Operation


class Signal(Protocol):
    def succeed(self) -> object: ...


class Process(Protocol):
    def interrupt(self) -> None:
        """Cut short what it is waiting for."""


class Stage(Protocol):
    def start(
        self, world: Any, steps: Generator[Operation], when_done: Callable[[], None]
    ) -> Process: ...

    def signal(self) -> Signal: ...
