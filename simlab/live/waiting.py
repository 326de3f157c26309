"""Wait through a fake's steps in virtual time, blocking or not."""

import inspect
from collections.abc import Callable
from contextlib import closing
from typing import Any, cast

from simlab.live.session import Steps
from simlab.live.virtual import runtime


def real_call(function: Callable[[], Any]) -> Steps[Any]:
    """The user's own function as a step. `run_async` awaits it if it needs that."""
    result = function()
    if inspect.isawaitable(result):
        result = yield result
    return result


def run_blocking[T](steps: Steps[T]) -> T:
    with closing(steps):
        try:
            while True:
                runtime.sleep_until(next(steps))
        except StopIteration as finished:
            return cast(T, finished.value)


async def run_async[T](steps: Steps[T]) -> T:
    with closing(steps):
        try:
            step = next(steps)
            while True:
                waiting = runtime.async_sleep_until(step) if isinstance(step, float) else step
                try:
                    outcome = await waiting
                except Exception as error:
                    step = steps.throw(error)
                else:
                    step = steps.send(outcome)
        except StopIteration as finished:
            return cast(T, finished.value)
