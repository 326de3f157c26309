"""The server's application on a clock that jumps, so that its timing can be checked exactly."""

import asyncio
import json
import selectors
import time
from types import SimpleNamespace
from unittest import mock

from simlab.engine.batches import unpack
from simlab.live import remote_runs
from simlab.live.asgi import Application
from simlab.live.catalog import Catalog
from simlab.serving import served_scenario


class _Jumping(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "everything is waiting for ever"
        self.now += timeout + 1e-10  # The bit more gets a wait past its rounding error.
        return []


class InstantServer:
    def __init__(self, source, settings=None, policy=None):
        self.scenario = served_scenario(source, settings or {}, policy, None)

    def play(self, *clients):
        """Runs `client(self)` for each, all at once, and gives what they return."""

        async def together():
            return await asyncio.gather(*(client(self) for client in clients))

        clock, (policy,) = _Jumping(), self.scenario.policies
        loop = asyncio.SelectorEventLoop(clock)
        loop.time = lambda: clock.now
        with (
            mock.patch.object(
                remote_runs, "time", SimpleNamespace(monotonic=loop.time, time=time.time)
            ),
            asyncio.Runner(loop_factory=lambda: loop) as runner,
        ):
            self.runs = remote_runs.RemoteRuns(Catalog(self.scenario, policy), policy, 1.0)
            returned = runner.run(together())
            self.runs.finish_all()
        return returned

    def columns(self):
        return unpack(*map(b"".join, zip(*self.runs.rows, strict=True)))

    async def send(self, run, path, body=None):
        """The status, headers and body of the reply. A body that is broken off is None."""
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        inbox, events = asyncio.Queue(), []
        inbox.put_nowait({"type": "http.request", "body": content})

        async def keep(event):
            events.append(event)

        headers = [(b"host", b"localhost"), (b"x-simlab-run", str(run).encode())]
        scope = {"method": "GET" if body is None else "POST", "path": path, "headers": headers}
        await Application(self.runs, dict)(scope | {"query_string": b""}, inbox.get, keep)
        head, last = events[0], events[-1]
        is_whole = last is not head and not last.get("more_body")
        return SimpleNamespace(
            status=head["status"],
            headers={name.decode(): value.decode() for name, value in head["headers"]},
            body=b"".join(event["body"] for event in events[1:]) if is_whole else None,
        )
