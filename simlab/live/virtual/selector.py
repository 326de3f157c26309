"""The selector of a virtual loop. Most loops never watch a real socket, and pay for none."""

import selectors
from collections.abc import Callable, Mapping
from typing import Any

Events = list[tuple[selectors.SelectorKey, int]]


class LazySelector(selectors.BaseSelector):
    def __init__(self, wait: Callable[[bool], Events]) -> None:
        self._wait = wait
        self._real: selectors.BaseSelector | None = None

    def select(self, timeout: float | None = None) -> Events:
        # Timers are on the kernel's clock, so asyncio asks for no wait or an endless one.
        return self._wait(timeout is None)

    def poll(self, timeout_s: float) -> Events:
        return self._real.select(timeout_s) if self._real else []

    def register(self, fileobj: Any, events: int, data: Any = None) -> selectors.SelectorKey:
        if self._real is None:
            self._real = selectors.DefaultSelector()
        return self._real.register(fileobj, events, data)

    def unregister(self, fileobj: Any) -> selectors.SelectorKey:
        if self._real is None:
            raise KeyError(fileobj)
        return self._real.unregister(fileobj)

    def get_map(self) -> Mapping[Any, selectors.SelectorKey]:
        return self._real.get_map() if self._real else {}

    def close(self) -> None:
        if self._real is not None:
            self._real.close()
            self._real = None
