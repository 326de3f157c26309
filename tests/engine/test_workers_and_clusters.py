import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from worlds import world

import simlab
from simlab.engine import cluster

# The first worker to meet the file `armed` is killed in the middle of a batch.
ROUTER = """
import os, signal
from pathlib import Path

def choose(situation):
    try:
        Path(__file__).with_name("armed").unlink()
    except FileNotFoundError:
        return None
    os.kill(os.getpid(), signal.SIGKILL)

def always_die(situation):
    os._exit(1)
"""


def scenario_in(folder, function="choose"):
    (folder / "routers.py").write_text(ROUTER)
    route = {"function": f"routers:{function}", "default": "m"}
    data = world({"accuracy": 0.6}, {"tool_calls": 2}, {"route": route}, workload={"tasks": 1500})
    (folder / "s.yaml").write_text(json.dumps(data))
    return simlab.load(folder / "s.yaml")


def assert_survives_a_kill(folder, **where):
    scenario, armed = scenario_in(folder), []

    def arm_once(*_):
        if not armed:
            armed.append((folder / "armed").touch())

    simlab.run(scenario, workers=1).save(folder / "alone")
    simlab.run(scenario, on_progress=arm_once, **where).save(folder / "shared")
    assert not (folder / "armed").exists()
    alone, shared = (
        {path.name: path.read_bytes() for path in (folder / name).iterdir()}
        for name in ("alone", "shared")
    )
    assert "runs.parquet" in alone
    assert alone == shared


def test_a_killed_local_worker_changes_no_byte(tmp_path):
    assert_survives_a_kill(tmp_path, workers=2)


def test_runs_that_always_kill_their_worker_are_a_clear_error(tmp_path):
    with pytest.raises(simlab.ScenarioError, match="workers died 3 times"):
        simlab.run(scenario_in(tmp_path, "always_die"), tasks=1, workers=2)


class LocalDask:
    def __init__(self, stack, folder):
        self._stack, self._folder = stack, folder
        found_in = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", found_in)
        while not (found_in.exists() and found_in.read_text().rstrip().endswith("}")):
            assert self.scheduler.poll() is None
            time.sleep(0.05)
        self.address = json.loads(found_in.read_text())["address"]

    def add_workers(self, count):
        from distributed import Client

        with Client(self.address, set_as_default=False) as client:
            wanted = len(client.nthreads()) + count
            for _ in range(count):
                self._start("worker", self.address, "--no-nanny", "--nthreads", "2")
            client.wait_for_workers(wanted, timeout=120)

    def _start(self, *words):
        on_loopback = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *words, *on_loopback],
            cwd=self._folder,
            env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self._folder)},
            stderr=subprocess.DEVNULL,
        )
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process


def test_a_cluster_from_its_start_to_its_end(tmp_path, monkeypatch):
    """One test, since each process takes a second or two to start."""
    pytest.importorskip("distributed")
    with ExitStack() as stack:
        dask = LocalDask(stack, tmp_path)
        with monkeypatch.context() as patch:
            patch.setattr(cluster, "PATIENCE_S", 1.0)
            with pytest.raises(simlab.ScenarioError, match=r"has no workers.*dask worker"):
                simlab.run(world(), cluster=dask.address)

        dask.add_workers(2)
        assert_survives_a_kill(tmp_path, cluster=dask.address)

        small = {"source": world({"accuracy": 0.6}), "runs": 1000, "tasks": 20}
        alone = simlab.optimize(**small, workers=1)
        assert simlab.optimize(**small, cluster=dask.address).to_dict() == alone.to_dict()

        with monkeypatch.context() as patch:
            patch.setattr(cluster, "VERSION", "0.0.0")
            with pytest.raises(simlab.ScenarioError, match=r"worker at .* install simlab 0\.0\.0"):
                simlab.run(world(), cluster=dask.address)

        def edit(*_):
            (tmp_path / "routers.py").write_text(ROUTER + "# Edited.\n")

        with pytest.raises(simlab.ScenarioError, match=r"another version of .*routers\.py"):
            simlab.run(scenario_in(tmp_path), cluster=dask.address, on_progress=edit)

        monkeypatch.setattr(cluster, "PATIENCE_S", 1.0)
        with pytest.raises(simlab.ScenarioError, match="lost the scheduler"):
            simlab.run(world(), cluster=dask.address, on_progress=lambda *_: dask.scheduler.kill())


def test_an_unreachable_scheduler_is_bad_input(cli, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "PATIENCE_S", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{deaf.getsockname()[1]}", "nonsense://", ""):
            printed = cli("run", "bluff", "--cluster", address)
            assert (printed.status, printed.out) == (2, "")
            assert "`dask scheduler` prints" in printed.err


def test_a_missing_extra_and_a_double_choice_are_bad_input(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install distributed" in cli("run", "bluff", "--cluster", "unused").err
    assert "not both" in cli("run", "bluff", "--cluster", "unused", "--workers", 2).err
