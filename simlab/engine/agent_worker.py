"""The process in which the user's agent runs. It is patched for good, so nothing else lives here.

Jobs come pickled on stdin, and each run's result goes back on stdout.
"""

import faulthandler
import os
import pickle
import sys
import sysconfig
import threading
import time
import traceback
from collections.abc import Callable
from functools import lru_cache
from typing import Any, BinaryIO

from simlab.drivers.batch import Rows
from simlab.engine.trace import trace_fields
from simlab.live.agent_run import AgentRun, Played
from simlab.live.bindings import bind_all
from simlab.live.catalog import Catalog
from simlab.live.fixtures import resolve
from simlab.live.virtual import runtime
from simlab.live.virtual.stacks import describe_stacks, stack_of
from simlab.scenario.errors import ScenarioError
from simlab.world.world import open_world

_TICK_S = 0.25
_GRACE_S = 10.0


@lru_cache(maxsize=8)
def _catalog(packed: bytes, policy: str) -> Catalog:
    return Catalog(pickle.loads(packed), policy)


class _Worker:
    def __init__(self, replies: BinaryIO) -> None:
        self._replies = replies
        self._run: AgentRun | None = None
        self._tracing = False
        self._limit_s: float | None = None  # While there is a job.
        self._is_set_up = False
        self._modules_seen = 0
        self._modified_at: dict[str, float | None] = {}

    def serve(
        self,
        packed: bytes,
        policy: str,
        runs: list[tuple[int, int]],
        tracing: bool,
        draw: int | None,
    ) -> None:
        if any(_modified(file) != when for file, when in self._modified_at.items()):
            self.send("outdated", None)
            return
        catalog = _catalog(packed, policy)
        scenario, agent = catalog.scenario, self._set_up(catalog)
        self._tracing, self._limit_s = tracing, min(catalog.settings.wall_timeout, 1e6)
        self._put_off_exit()
        for task, trial in runs:
            plan = (
                scenario.plan(policy, task) if draw is None else scenario.probe_plan(policy, draw)
            )
            self._run = run = AgentRun(catalog, open_world(plan, task, trial, tracing))
            played = run.play(agent)
            self._run = None
            self._deliver(played)
        self._limit_s = None
        self._note_user_files()
        self.send("done", None)

    def _set_up(self, catalog: Catalog) -> Callable[..., Any]:
        settings = catalog.settings
        if not self._is_set_up:
            self._is_set_up = True
            threading.Thread(target=self._watch, daemon=True).start()  # Before time is patched.
            runtime.install(settings.sandbox.allow_hosts, settings.sandbox.allow_subprocess)
            bind_all(catalog, lambda: None if self._run is None else self._run.session)
        agent: Callable[..., Any] = resolve(str(settings.agent))
        if not callable(agent):
            raise ScenarioError(f"`{settings.agent}` is not a function")
        self._note_user_files()
        return agent

    def _note_user_files(self) -> None:
        """So that an edit between two runs from one notebook isn't missed."""
        if len(sys.modules) == self._modules_seen:
            return
        self._modules_seen = len(sys.modules)
        installed = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(file, str) and not file.startswith(installed) and name[:7] != "simlab.":
                self._modified_at.setdefault(file, _modified(file))

    def _deliver(self, played: Played) -> None:
        if self._tracing:
            self.send("run", trace_fields(played.world, played.detail))
        else:
            rows = Rows(1, played.world.plan.has_extras)
            rows.put(0, played.world)
            self.send("run", rows.joined()[:2])
        if not played.reusable:
            self.send("spent", None)
            os._exit(0)

    def _watch(self) -> None:
        last_seen: object = None
        since = time.monotonic()
        while True:
            time.sleep(_TICK_S)
            self._put_off_exit()
            run, limit_s = self._run, self._limit_s
            seen = run and (run, run.session.root.scene.commons.operations)
            if run is None or limit_s is None or seen != last_seen:
                last_seen, since = seen, time.monotonic()
            elif time.monotonic() - since > limit_s:
                frames = sys._current_frames()
                del frames[threading.get_ident()]
                stacks = (("A thread", stack_of(frame)) for frame in frames.values())
                self._deliver(run.give_up(describe_stacks(stacks)))

    def _put_off_exit(self) -> None:
        """Compiled code can keep the watching thread from ever running. That ends the process."""
        if (limit_s := self._limit_s) is None:
            faulthandler.cancel_dump_traceback_later()
        else:
            faulthandler.dump_traceback_later(limit_s + _GRACE_S, exit=True)

    def send(self, kind: str, content: object) -> None:
        sys.stdout.flush()
        pickle.dump((kind, content), self._replies)
        self._replies.flush()


def _modified(file: str) -> float | None:
    try:
        return os.stat(file).st_mtime_ns
    except OSError:
        return None


def main() -> None:
    # The agent's own printing goes to stderr, and it reads nothing.
    jobs, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.dont_write_bytecode = True  # A cached file can hide an edit made in the same second.
    worker = _Worker(replies)
    try:
        while True:
            worker.serve(*pickle.load(jobs))
    except ScenarioError as error:
        worker.send("bad input", str(error))
    except EOFError, BrokenPipeError, KeyboardInterrupt:
        pass
    except BaseException:
        worker.send("broken", traceback.format_exc())
    os._exit(0)
