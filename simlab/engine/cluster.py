"""The workers of a Dask scheduler, as an executor."""

import hashlib
import pickle
import pkgutil
import socket
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy from distributed import KilledWorker

from simlab.engine.executors import perform
from simlab.scenario.errors import ScenarioError, show
from simlab.scenario.scenario import Scenario
from simlab.version import VERSION

PATIENCE_S = 10.0  # For the scheduler to answer, and for a worker to turn up.
_RECOUNT_S = 1.0
_VERSION_NAME = "simlab.version:VERSION"


class Cluster:
    def __init__(self, scenario: Scenario, address: str) -> None:
        self._address = address
        self._client = _connect(address)
        self._files = {path: _digest(path) for path in _named_files(scenario)}
        self._count, self._counted_at, self._manned_at = 0, 0.0, time.monotonic()
        try:
            while not self.size():
                time.sleep(0.05)
            with self._talking(), warnings.catch_warnings(action="ignore", category=UserWarning):
                self._refuse_other_versions()
                # Sent once, as a task: scattered data would be lost with the worker that held it.
                self._packed = self._client.submit(bytes, pickle.dumps(scenario), pure=False)
        except BaseException:
            self.close()
            raise

    def submit[Job, Done](self, work: Callable[[Scenario, Job], Done], job: Job) -> Future[Done]:
        future: Future[Done] = Future()
        with self._talking():
            arguments = VERSION, self._files, work, self._packed, job
            remote = self._client.submit(_perform_checked, *arguments, pure=False)
        remote.add_done_callback(lambda _: _pass_on(remote, future))
        return future

    def size(self) -> int:
        now = time.monotonic()
        if self._count and now - self._counted_at < _RECOUNT_S:
            return self._count
        with self._talking():
            had_workers, self._count = self._count, len(self._client.nthreads())
        self._counted_at = now
        if had_workers or self._count:
            self._manned_at = now
        elif now - self._manned_at > PATIENCE_S:
            raise ScenarioError(
                f"the scheduler at {self._address} has no workers;"
                f" start some with `dask worker {self._address} --nworkers auto --nthreads 1`"
            )
        return self._count

    def close(self) -> None:
        """The scheduler drops the unfinished jobs of a client that leaves."""
        self._client.close()

    def _refuse_other_versions(self) -> None:
        # Asked through the standard library, which every machine has.
        found = self._client.run(pkgutil.resolve_name, _VERSION_NAME, on_error="return")
        for worker, version in found.items():
            _refuse_other_version(f"the worker at {worker}", version, VERSION)
        try:
            version = self._client.run_on_scheduler(pkgutil.resolve_name, _VERSION_NAME)
        except ImportError:
            version = None
        _refuse_other_version(f"the scheduler at {self._address}", version, VERSION)

    @contextmanager
    def _talking(self) -> Iterator[None]:
        lost = ScenarioError(f"lost the scheduler at {self._address}; start it, and run this again")
        try:
            yield
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise lost from None


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise ScenarioError("a cluster needs Dask: pip install distributed") from None
    advice = "give the address that `dask scheduler` prints, such as tcp://HOST:8786"
    if not address.strip():
        raise ScenarioError(f"cluster: {advice}")
    client: Any = distributed.Client
    try:
        return client(address, timeout=PATIENCE_S, set_as_default=False)
    except OSError, ValueError, RuntimeError, AssertionError:
        raise ScenarioError(f"no Dask scheduler answers at {show(address)}; {advice}") from None


def _pass_on(remote: Any, future: Future[Any]) -> None:
    try:
        future.set_result(remote.result())
    except BaseException as error:
        is_jobs_own = remote.status == "error" and not isinstance(error, KilledWorker)
        future.set_exception(error if is_jobs_own else BrokenExecutor())


def _refuse_other_version(who: str, found: object, ours: str) -> None:
    if found != ours:
        has = f"has simlab {found}" if isinstance(found, str) else "can't import simlab"
        raise ScenarioError(f"{who} {has}; install simlab {ours} there, and restart it")


def _named_files(scenario: Scenario) -> set[Path]:
    """The user's own Python files that the scenario names as `module:function`."""

    def texts(node: Any) -> Iterator[str]:
        if isinstance(node, str):
            yield node
        elif isinstance(node, dict | list):
            for item in node.values() if isinstance(node, dict) else node:
                yield from texts(item)

    names = {text.partition(":")[0].strip() for text in texts(scenario.to_dict()) if ":" in text}
    modules = (name.split(".") for name in names if len(name) < 200)
    files = (
        scenario.folder / f"{'/'.join(parts)}.py"
        for parts in modules
        if all(part.isidentifier() for part in parts)
    )
    return {file for file in files if file.is_file()}


def _digest(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def _perform_checked[Job, Done](
    version: str,
    files: dict[Path, str | None],
    work: Callable[[Scenario, Job], Done],
    packed_scenario: bytes,
    job: Job,
) -> Done:
    """Runs on the worker, which may have joined since the start. Other code, other numbers."""
    who = f"a worker on {socket.gethostname()}"
    _refuse_other_version(who, VERSION, version)
    for path, digest in files.items():
        if (found := _digest(path)) != digest:
            has = "lacks" if found is None else "has another version of"
            raise ScenarioError(f"{who} {has} {path}; copy the scenario's folder to that same path")
    return perform(work, packed_scenario, job)
