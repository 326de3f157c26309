"""The runs of agents in other processes, by name, in real time."""

import time
from collections import OrderedDict, deque
from dataclasses import dataclass
from typing import Any, NoReturn

from simlab.drivers.batch import pack_row
from simlab.live.catalog import Catalog
from simlab.live.endpoint import Endpoint
from simlab.live.session import Session
from simlab.scenario.unsure import stable_key
from simlab.world.blame import class_of
from simlab.world.operations import Stop
from simlab.world.world import open_world

MOST_OPEN = 1000
IDLE_S = 600.0
ROWS_KEPT = 100_000
FINDINGS_KEPT = 100
_NAMES_KEPT = 10_000


class RunEndedError(Exception):
    """The simulator has ended the run."""

    def __init__(self, stop: Stop) -> None:
        super().__init__(f"simlab ended this run as {stop.name.lower()}")
        self.stop = stop


def _abort(stop: Stop) -> NoReturn:
    raise RunEndedError(stop)


@dataclass(eq=False)
class RemoteRun:
    name: str
    session: Session
    endpoint: Endpoint
    requests_open: int = 0
    touched_at: float = 0.0


class RemoteRuns:
    """Runs that are left alone, or crowded out, are finished as they stand."""

    def __init__(self, catalog: Catalog, policy: str, speed: float) -> None:
        self.speed = speed
        self.rows: deque[bytes] = deque(maxlen=ROWS_KEPT)
        self.open: OrderedDict[str, RemoteRun] = OrderedDict()
        self._catalog = catalog
        self._policy = policy
        self._findings: deque[dict[str, str]] = deque(maxlen=FINDINGS_KEPT)
        self._uses: OrderedDict[str, int] = OrderedDict()

    def named(self, name: str) -> RemoteRun:
        while self.open:
            oldest = next(iter(self.open.values()))
            is_idle = not oldest.requests_open and time.monotonic() - oldest.touched_at > IDLE_S
            if not is_idle and (len(self.open) < MOST_OPEN or name in self.open):
                break
            self.finish_as_it_stands(oldest)
        run = self.open[name] = self.open.get(name) or self._start(name)
        self.open.move_to_end(name)
        run.touched_at = time.monotonic()
        return run

    def finish(
        self, run: RemoteRun, stop: Stop | None, answer: object, seconds: float
    ) -> dict[str, Any]:
        if self.open.get(run.name) is not run:
            return {}
        del self.open[run.name]
        world = run.session.finish(stop, answer, seconds)
        self.rows.append(pack_row(world))
        findings = _findings_of(run)
        self._findings.extend(findings)
        return {
            "run": run.name,
            "stop_reason": world.stop.name.lower(),
            "success": world.success,
            "failure_class": None if world.success else class_of(world.cause.cause).name.lower(),
            "cost": world.ledger.cost,
            "seconds": world.now,
            "violations": {finding["invariant"]: finding["evidence"] for finding in findings},
        }

    def finish_as_it_stands(self, run: RemoteRun) -> None:
        """The model's last word counts as the answer, unless a check has already failed it."""
        session = run.session
        turns = [turn for turn in session.turns.values() if not turn.line.is_aside]
        is_answer = bool(turns) and turns[-1].answer_turn and not turns[-1].has_failed_a_check
        answer = turns[-1].text if is_answer else None
        last = session.last_operation
        seconds = session.now() if run.requests_open else last.wake_at if last else 0.0
        self.finish(run, None, answer, seconds)

    def findings(self) -> list[dict[str, str]]:
        return [
            *self._findings,
            *(each for run in self.open.values() for each in _findings_of(run)),
        ]

    def _start(self, name: str) -> RemoteRun:
        """A number names that task, every time. Any other name gets a new one each time."""
        uses = self._uses[name] = self._uses.pop(name, -1) + 1
        if len(self._uses) > _NAMES_KEPT:
            self._uses.popitem(last=False)
        is_number = name.isascii() and name.isdecimal() and len(name) < 10
        task = int(name) if is_number else stable_key(name, uses) % 10**9
        world = open_world(self._catalog.scenario.plan(self._policy, task), task, 0)
        started = time.monotonic()
        session = Session(
            self._catalog, world, lambda: (time.monotonic() - started) * self.speed, _abort
        )
        return RemoteRun(name, session, Endpoint(session, time.time(), self.speed))


def _findings_of(run: RemoteRun) -> list[dict[str, str]]:
    evidence = run.session.root.scene.commons.record.evidence or {}
    return [
        {"run": run.name, "invariant": invariant.name.lower(), "evidence": why}
        for invariant, why in evidence.items()
    ]
