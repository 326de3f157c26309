"""Waits on the simulated world, as opposed to the user's own sleeps."""

import asyncio

from simlab.live.virtual.kernel import kernel
from simlab.live.virtual.loop import wait_until


def sleep_until(t: float) -> None:
    """Block the calling thread until virtual time `t`, which may be infinity."""
    strand = kernel.current()
    if strand is None:
        raise RuntimeError("this thread isn't in virtual time: it started before `install`")
    if kernel.outcome is not None:
        kernel.unwind(strand)
    strand.waits_for_world = True
    try:
        kernel.sleep_until(strand, t)
    finally:
        strand.waits_for_world = False


async def async_sleep_until(t: float) -> None:
    """Suspend the calling task until virtual time `t`, which may be infinity."""
    if t > kernel.clock.now or kernel.outcome is not None:
        await wait_until(t)
    else:
        await asyncio.sleep(0)


async def await_cancellation_if_over() -> None:
    if kernel.outcome is not None:
        await asyncio.get_running_loop().create_future()
