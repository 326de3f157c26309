"""Write files so that a failure leaves the earlier ones whole."""

import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from simlab.scenario.errors import ScenarioError

Writer = Callable[[Path], object]

_STAGING = ".simlab-writing-"
_MOVES = "moves.json"


def as_json(data: Any) -> str:
    return json.dumps(data, indent=2, allow_nan=False) + "\n"


def text_writer(text: str) -> Writer:
    return lambda path: path.write_text(text, encoding="utf-8")


def write_files(folder: Path, writers: Mapping[str, Writer], outdated: Iterable[str] = ()) -> None:
    """All or nothing. The `outdated` files go in the same step.

    Put first the file by which the folder is recognised: it is the last to leave and the first to
    arrive, so that even a kill between two renames leaves no file without it, and no mix of old
    and new. The next write to the folder then puts the earlier files back before it begins.
    """
    names = list(dict.fromkeys([*writers, *outdated]))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _sole_writer(folder):
            staging = Path(tempfile.mkdtemp(dir=folder, prefix=_STAGING))
            try:
                _stage(staging, writers)
                moves = _plan_moves(staging, names, list(writers))
                _write_durably(staging / "moves.part", text_writer(json.dumps(moves)))
                os.replace(staging / "moves.part", staging / _MOVES)
                for source, target in moves:
                    os.replace(folder / source, folder / target)
            finally:
                _clear_away(staging)
    except OSError as error:
        raise ScenarioError(f"can't write to {folder}: {error.strerror or error}") from None


def _stage(staging: Path, writers: Mapping[str, Writer]) -> None:
    for part in ("new", "earlier"):
        (staging / part).mkdir()
    for name, write in writers.items():
        _write_durably(staging / "new" / name, write)


def _write_durably(path: Path, write: Writer) -> None:
    try:
        write(path)
    except Exception as error:
        # polars reports a full disk as one of its own exceptions, with the code in the text.
        if code := re.search(r"\(os error (\d+)\)", str(error)):
            raise OSError(int(code[1]), os.strerror(int(code[1]))) from None
        raise
    with path.open("rb+") as file:
        os.fsync(file.fileno())  # Some file systems only now find that they are full.


def _plan_moves(staging: Path, names: list[str], new: list[str]) -> list[tuple[str, str]]:
    """Relative to the folder. One file alone is replaced in a single rename."""
    folder, aside = staging.parent, staging.name
    for name in names:
        if (folder / name).is_dir():
            raise ScenarioError(f"{folder / name} is a folder; choose another place")
    leaving = [name for name in names if os.path.lexists(folder / name) and len(names) > 1]
    return [
        *((name, f"{aside}/earlier/{name}") for name in reversed(leaving)),
        *((f"{aside}/new/{name}", name) for name in new),
    ]


def _clear_away(staging: Path) -> None:
    """Undoes the moves unless all were made. If that fails too, the earlier files stay in it."""
    folder = staging.parent
    if (staging / _MOVES).exists():
        if any((staging / "new").iterdir()):
            for source, target in reversed(json.loads((staging / _MOVES).read_bytes())):
                if os.path.lexists(folder / target) and not os.path.lexists(folder / source):
                    os.replace(folder / target, folder / source)
        (staging / _MOVES).unlink()
    shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def _sole_writer(folder: Path) -> Iterator[None]:
    """Waits for other writers. Any staging folder that is still there is from a killed one."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Not every network file system can lock a folder.
            fcntl.flock(handle, fcntl.LOCK_EX)
            for staging in folder.glob(f"{_STAGING}*/"):
                if staging.lstat().st_uid == os.getuid():
                    _clear_away(staging)
        yield
    finally:
        os.close(handle)


def write_own_file(path: Path, text: str, mark: str) -> None:
    """Replaces only a file of the same kind, known by `mark` near its start."""
    refuse_foreign_file(path, mark)
    write_files(path.parent, {path.name: text_writer(text)})


def refuse_blocked_folder(folder: Path) -> None:
    """One that can't be made, since a file stands in its place or above it."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if os.path.exists(place))
    if not nearest.is_dir():
        raise ScenarioError(f"can't write to {folder}: {nearest} is a file")


def refuse_foreign_file(path: Path, mark: str) -> None:
    if os.path.isdir(path):
        raise ScenarioError(f"{path} is a folder; name a file")
    if os.path.isfile(path) and path.stat().st_size > 0 and not has_mark(path, mark):
        raise ScenarioError(f"{path} exists and is not simlab's to replace; choose another place")


def has_mark(path: Path, mark: str) -> bool:
    try:
        with path.open("rb") as file:
            return mark.encode() in file.read(1000)
    except OSError:
        return False
