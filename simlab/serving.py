"""Serve the fakes on loopback, for agents in any language."""

import asyncio
import socket
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import uvicorn

from simlab.analysis.analysis import analyse
from simlab.analysis.compare import DEFAULT_MARGIN
from simlab.engine.batches import Runs, Served, unpack
from simlab.live.asgi import Application
from simlab.live.catalog import Catalog
from simlab.live.remote_runs import RemoteRuns
from simlab.result import Result
from simlab.scenario.errors import ScenarioError
from simlab.scenario.scenario import Scenario, Source, load
from simlab.scenario.schema.own_code import REMOTE

MAX_SPEED = 10_000
_POLICY = "served"


class Server:
    """Get one from `serve`."""

    def __init__(self, scenario: Scenario, speed: float, port: int) -> None:
        self._scenario = scenario
        (self._policy,) = scenario.policies
        self._runs = RemoteRuns(Catalog(scenario, self._policy), self._policy, speed)
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except (OSError, OverflowError) as error:
            raise ScenarioError(f"can't listen on port {port}: {error}") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        config = uvicorn.Config(
            Application(self._runs, self._results),
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="critical",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        self._uvicorn = uvicorn.Server(config)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    @property
    def environment(self) -> dict[str, str]:
        """Variables that point the SDKs here."""
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "ANTHROPIC_BASE_URL": self.url,
            "GOOGLE_GEMINI_BASE_URL": self.url,
            **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"), "simlab"),
        }

    def results(self, *, finish: bool = True) -> dict[str, Any]:
        """What `simlab run --json` gives, with `findings`. `finish` ends the runs still open."""

        async def on_its_loop() -> dict[str, Any]:
            return self._results(finish)

        if not self._thread.is_alive():
            return self._results(finish)
        return asyncio.run_coroutine_threadsafe(on_its_loop(), self._loop).result()

    def result(self) -> Result | None:
        """Of the runs that have finished, if any has."""
        if not (kept := list(self._runs.rows)):
            return None
        rows = unpack(*map(b"".join, zip(*kept, strict=True)))
        scenario = self._scenario.with_settings({"workload.tasks": len(kept), "trials": 1})
        served = Served.of(rows, self._runs.are_one_replication(rows))
        runs = Runs({self._policy: rows}, served=served)
        return Result(scenario, runs, DEFAULT_MARGIN, *analyse(scenario, runs, DEFAULT_MARGIN), {})

    def _results(self, finish: bool) -> dict[str, Any]:
        if finish:
            self._runs.finish_all()
        result = self.result()
        summary = {"policies": {}} if result is None else result.to_dict()
        return summary | {"open_runs": len(self._runs.open), "findings": self._runs.findings()}

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner, self._socket:
            runner.run(self._uvicorn.serve([self._socket]))

    def _start(self) -> None:
        self._thread.start()
        while self._thread.is_alive() and not self._uvicorn.started:
            time.sleep(0.005)

    def _stop(self) -> None:
        self._uvicorn.should_exit = True
        self._thread.join()
        self._runs.finish_all()


def served_scenario(
    source: Source, settings: Mapping[str, Any], policy: str | None, seed: int | None
) -> Scenario:
    """With one policy, which is remote."""
    whole = load(source, {**settings, f"policies.{_POLICY}": {"agent": REMOTE}}, seed=seed)
    name = policy or _only_remote(whole)
    whole.plan(name)
    if not whole.is_agent(name):
        raise ScenarioError(
            f"the policy `{name}` is the reference loop; serve one with `agent: remote`"
        )
    for key in settings:
        if key.startswith(("expect", "policies.")) and f".{name}." not in f"{key}.":
            raise ScenarioError(f"setting {key}: can't apply, since the policy served is `{name}`")
    # What the file says may be for its other policies, but the settings must apply to this one.
    return load(whole.narrowed([name]), {**settings, f"policies.{name}.agent": REMOTE})


def _only_remote(scenario: Scenario) -> str:
    policies = scenario.spec.policies
    own = [name for name in policies if policies[name].agent == REMOTE and name != _POLICY]
    if len(own) > 1:
        raise ScenarioError(f"name the `--policy` to serve: {', '.join(own)}")
    return own[0] if own else _POLICY


@contextmanager
def serve(
    source: Source,
    settings: Mapping[str, Any] | None = None,
    *,
    policy: str | None = None,
    speed: float = 1.0,
    port: int = 0,
    seed: int | None = None,
) -> Iterator[Server]:
    """Serve in a background thread. With `speed=60`, a simulated minute takes a second.

    `policy` names the `agent` policy to judge runs by: by default the remote one, or `defaults`.
    """
    if not 0 < speed <= MAX_SPEED:
        raise ScenarioError(f"speed: expected more than 0 and at most {MAX_SPEED:,}, not {speed:g}")
    scenario = served_scenario(source, settings or {}, policy, seed)
    server = Server(scenario, speed, port)
    sys.path.append(str(scenario.folder))  # For fixtures that are functions.
    server._start()
    try:
        yield server
    finally:
        server._stop()
        sys.path.remove(str(scenario.folder))
