import contextlib
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import simlab
from simlab.engine.files import text_writer, write_files

OLD = {"manifest": "old", "summary": "old", "runs.csv": "old"}
NEW = {"manifest": "new", "summary": "new", "runs.parquet": "new"}
RENAMES = 7  # The list of moves, three files out and three in.


def write(folder, files, outdated=()):
    write_files(folder, {name: text_writer(text) for name, text in files.items()}, outdated)


def contents(folder):
    return {path.name: path.is_file() and path.read_text() for path in folder.iterdir()}


def before_rename(monkeypatch, number, act):
    replace, calls = os.replace, iter(range(1000))

    def watched(*paths):
        if next(calls) == number:
            act()
        replace(*paths)

    monkeypatch.setattr(os, "replace", watched)


def throw(error):
    raise error


def test_outdated_files_go_and_other_files_stay(tmp_path):
    write(tmp_path, OLD | {"notes": "mine"})
    write(tmp_path, NEW, OLD)
    assert contents(tmp_path) == NEW | {"notes": "mine"}


@pytest.mark.parametrize("rename", range(RENAMES))
@pytest.mark.parametrize(
    ("error", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "Full"), simlab.ScenarioError)],
)
def test_a_failure_at_any_rename_leaves_the_earlier_files(
    tmp_path, monkeypatch, rename, error, seen
):
    write(tmp_path, OLD)
    before_rename(monkeypatch, rename, lambda: throw(error))
    with pytest.raises(seen):
        write(tmp_path, NEW, OLD)
    assert contents(tmp_path) == OLD


@pytest.mark.parametrize("rename", range(RENAMES))
def test_a_kill_at_any_rename_mixes_nothing_and_is_undone(tmp_path, monkeypatch, rename):
    folder, as_killed = tmp_path / "out", tmp_path / "as-killed"
    write(folder, OLD)
    before_rename(monkeypatch, rename, lambda: shutil.copytree(folder, as_killed))
    write(folder, NEW, OLD)
    left = {name: text for name, text in contents(as_killed).items() if text}
    assert len(set(left.values())) <= 1
    assert "manifest" in left or not left
    write(as_killed, {"notes": "mine"})
    assert contents(as_killed) == OLD | {"notes": "mine"}


def test_a_folder_in_the_way_is_never_replaced(tmp_path):
    write(tmp_path / "summary", {"notes": "mine"})
    with pytest.raises(simlab.ScenarioError, match="summary is a folder"):
        write(tmp_path, NEW)
    assert contents(tmp_path / "summary") == {"notes": "mine"}


def test_writers_to_one_folder_take_turns(tmp_path):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda n: write(tmp_path, dict.fromkeys(NEW, str(n))), range(12)))
    assert len(set(contents(tmp_path).values())) == 1
    assert contents(tmp_path).keys() == NEW.keys()


@pytest.mark.parametrize("table_format", ["parquet", "csv"])
def test_a_table_that_finds_no_room_is_a_clear_error(tmp_path, table_format):
    from simlab.engine.table import write_csv

    resource = pytest.importorskip("resource")
    table = simlab.run("bluff", tasks=100).table()
    writer = table.write_parquet if table_format == "parquet" else lambda to: write_csv(table, to)
    write(tmp_path, OLD)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with contextlib.ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_FSIZE, limits)
        failed = stack.enter_context(pytest.raises(simlab.ScenarioError))
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
        write_files(tmp_path, {"manifest": text_writer("new"), "runs.csv": writer})
    assert str(failed.value).endswith("File too large")
    assert contents(tmp_path) == OLD


def test_ctrl_c_ends_the_workers_quietly_and_writes_nothing(tmp_path):
    (tmp_path / "routers.py").write_text(
        "import sys, time\n"
        "def choose(situation):\n"
        "    print('working', file=sys.stderr, flush=True)\n"
        "    time.sleep(600)\n"
    )
    (tmp_path / "s.yaml").write_text(
        "models: {m: {accuracy: 1}}\n"
        "policies: {p: {route: {function: 'routers:choose', default: m}}}"
    )
    command = [sys.executable, "-m", "simlab", "run", "s.yaml", "--workers", "2", "--out", "out"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert "working" in process.stderr.readline()
        os.killpg(process.pid, signal.SIGINT)  # As a terminal does.
        assert process.stderr.read().replace("working", "").strip() == ""  # Until all have ended.
    assert process.returncode == 130
    assert not (tmp_path / "out").exists()
