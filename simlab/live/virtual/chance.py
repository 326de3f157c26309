"""Everything that would differ between two runs of one seed: generators and memory addresses."""

import asyncio
import concurrent.futures
import contextlib
import itertools
import os
import random
import sys
import uuid
from collections.abc import Iterable, Iterator
from typing import Any

from simlab.live.virtual import cpython
from simlab.live.virtual.imports import ModuleView, when_imported

_real_as_completed = asyncio.as_completed
_real_seed = random.Random.seed
_serials = itertools.count()
_seed = 0
# Apart from `random`, so that making an id doesn't shift an SDK's jitter.
_ids: random.Random | None = None


def patch_chance() -> None:
    vars(uuid)["os"] = ModuleView(os, urandom=_id_bytes)
    when_imported("numpy.random", _seed_numpy)
    concurrent.futures.Future.__hash__ = serial_hash  # type: ignore[method-assign, assignment]
    vars(asyncio)["as_completed"] = _as_completed
    random.Random.seed = _seed_from_the_run  # type: ignore[method-assign, assignment]
    cpython.around_first_imports(_leaving_no_trace)
    reseed(-1)  # For what modules draw as they're imported.


def reseed(seed: int) -> None:
    global _seed, _ids, _serials
    _seed, _ids, _serials = seed, None, itertools.count()
    random.seed(seed)
    cpython.restart_timed_uuids()
    if numpy_random := sys.modules.get("numpy.random"):
        _seed_numpy(numpy_random)


@contextlib.contextmanager
def _leaving_no_trace() -> Iterator[None]:
    """Only a worker's first run pays for a lazy import, so what that draws mustn't count."""
    ids = _id_generator()
    shared_state, id_state = random.getstate(), ids.getstate()
    try:
        yield
    finally:
        random.setstate(shared_state)
        ids.setstate(id_state)


def _seed_from_the_run(generator: random.Random, a: Any = None, version: int = 2) -> None:
    """A generator that is given no seed would take one from the system."""
    _real_seed(generator, _id_bytes(16) if a is None else a, version)


def serial_hash(future: Any) -> int:
    """Tasks and futures are kept in sets, whose order would otherwise follow their addresses."""
    serial: int | None = getattr(future, "_simlab_serial", None)
    if serial is None:
        serial = future._simlab_serial = next(_serials)
    return serial


def _seed_numpy(numpy_random: Any) -> None:
    numpy_random.seed((_seed ^ _seed >> 32) % 2**32)


def _id_bytes(count: int) -> bytes:
    return _id_generator().randbytes(count)


def _id_generator() -> random.Random:
    global _ids
    if _ids is None:
        # Seeding from text imports a module, which would lead back here.
        _ids = random.Random((_seed + 2) << 64)
    return _ids


def _as_completed(awaitables: Iterable[Any], *, timeout: float | None = None) -> Any:
    # asyncio would start the coroutines in the order of a set.
    if not (asyncio.isfuture(awaitables) or asyncio.iscoroutine(awaitables)):
        awaitables = [asyncio.ensure_future(each) for each in dict.fromkeys(awaitables)]
    return _real_as_completed(awaitables, timeout=timeout)
