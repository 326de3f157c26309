"""Tell a virtual loop when a child process has ended."""

import asyncio
import contextlib
import os
from _thread import start_new_thread
from collections.abc import Callable


class ChildWatcher:
    """Without pidfds, asyncio's own waits in a kernel thread, and so stops all the others."""

    def add_child_handler(
        self, pid: int, callback: Callable[..., None], transport: asyncio.SubprocessTransport
    ) -> None:
        loop = asyncio.get_running_loop()
        reading, writing = os.pipe()

        def wait_outside_the_kernel() -> None:
            # Only the loop reaps, so that it never signals a process id that has been reused.
            with contextlib.suppress(ChildProcessError):
                os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
            os.write(writing, b".")
            os.close(writing)

        def reap() -> None:
            loop.remove_reader(reading)
            os.close(reading)
            callback(pid, transport.get_extra_info("subprocess").wait(), transport)

        loop.add_reader(reading, reap)
        start_new_thread(wait_outside_the_kernel, ())
