"""The runs of agents in other processes, by name, in real time."""

import time
from collections import OrderedDict, deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn

from simlab.drivers.batch import Rows
from simlab.live.capacity import Capacity, has_capacity
from simlab.live.catalog import Catalog
from simlab.live.endpoint import Endpoint
from simlab.live.session import Session
from simlab.scenario.unsure import stable_key
from simlab.world.blame import class_of
from simlab.world.operations import Stop
from simlab.world.world import open_world

MOST_OPEN = 10_000
IDLE_S = 600.0
ROWS_KEPT = 100_000
FINDINGS_KEPT = 100
_NAMES_KEPT = 10_000

Verdict = dict[str, Any]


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
    touched_at: float = 0.0  # On its own clock.


class RemoteRuns:
    """Runs that are left alone, or crowded out, are finished as they stand."""

    def __init__(self, catalog: Catalog, policy: str, speed: float) -> None:
        self.speed = speed
        self.rows: deque[tuple[bytes, bytes]] = deque(maxlen=ROWS_KEPT)  # With the extras.
        self.open: OrderedDict[str, RemoteRun] = OrderedDict()
        self.capacity = Capacity(self._now)
        self._shares_capacity = has_capacity(catalog.scenario.plan(policy))
        self.catalog = catalog
        self._policy = policy
        self._findings: deque[dict[str, str]] = deque(maxlen=FINDINGS_KEPT)
        self._uses: OrderedDict[str, int] = OrderedDict()
        self._verdicts: OrderedDict[str, Verdict] = OrderedDict()

    @contextmanager
    def visit(self, name: str) -> Iterator[RemoteRun]:
        """For as long as a request lasts. A name that isn't open starts a run."""
        self._make_room(int(name not in self.open))
        run = self.open[name] = self.open.get(name) or self._start(name)
        self.open.move_to_end(name)
        run.requests_open += 1
        try:
            yield run
        except RunEndedError as ended:
            self._finish(run, ended.stop, None, run.session.now())
            raise
        finally:
            run.requests_open -= 1
            run.touched_at = run.session.now()

    def hand_in(self, name: str, answer: object) -> Verdict | None:
        """A run that is over already keeps its verdict. None for a name that no run has had."""
        if run := self.open.get(name):
            self._finish(run, None, answer, run.session.now())
        return self._verdicts.get(name)

    def finish_as_it_stands(self, run: RemoteRun) -> None:
        """The model's last word counts as the answer, unless a check has already failed it."""
        session = run.session
        turns = [turn for turn in session.turns.values() if not turn.line.is_aside]
        is_answer = bool(turns) and turns[-1].answer_turn and not turns[-1].has_failed_a_check
        answer = turns[-1].text if is_answer else None
        last = session.last_operation
        ended = run.touched_at if last is None else last.wake_at
        self._finish(run, None, answer, session.now() if run.requests_open else ended)

    def finish_all(self) -> None:
        for run in list(self.open.values()):
            self.finish_as_it_stands(run)

    def findings(self) -> list[dict[str, str]]:
        return [
            *self._findings,
            *(each for run in self.open.values() for each in _findings_of(run)),
        ]

    def are_one_replication(self, columns: Mapping[str, Any]) -> bool:
        """Whether the runs held each other up, or could all meet one outage."""
        spec = self.catalog.scenario.spec
        return self._shares_capacity and bool(
            columns["throttled"].any()
            or columns["queued"].any()
            or self.capacity.spent >= spec.workload.fleet_budget
            or any(fault.during or fault.burst for fault in spec.faults)
        )

    def _now(self) -> float:
        return time.monotonic() * self.speed

    def _finish(self, run: RemoteRun, stop: Stop | None, answer: object, seconds: float) -> None:
        if self.open.get(run.name) is not run:
            return
        del self.open[run.name]
        world = run.session.finish(stop, answer, seconds)
        rows = Rows(1, self._shares_capacity)
        rows.put(0, world)
        self.rows.append(rows.joined()[:2])
        findings = _findings_of(run)
        self._findings.extend(findings)
        verdict = {
            "run": run.name,
            "stop_reason": world.stop.name.lower(),
            "success": world.success,
            "failure_class": None if world.success else class_of(world.cause.cause).name.lower(),
            "cost": world.ledger.cost,
            "seconds": world.now,
            "violations": {finding["invariant"]: finding["evidence"] for finding in findings},
        }
        _keep(self._verdicts, run.name, verdict)

    def _make_room(self, wanted: int) -> None:
        while self.open:
            oldest = next(iter(self.open.values()))
            quiet_s = 0.0 if oldest.requests_open else oldest.session.now() - oldest.touched_at
            if quiet_s <= IDLE_S * self.speed and len(self.open) + wanted <= MOST_OPEN:
                return
            self.finish_as_it_stands(oldest)

    def _start(self, name: str) -> RemoteRun:
        """A number names that task, every time. Any other name gets a new one each time."""
        uses = self._uses.get(name, -1) + 1
        _keep(self._uses, name, uses)
        is_number = name.isascii() and name.isdecimal() and len(name) < 10
        task = int(name) if is_number else stable_key(name, uses) % 10**9
        world = open_world(self.catalog.scenario.plan(self._policy, task), task, 0)
        if self._shares_capacity:
            self.capacity.admit(world)
        started = self._now()
        session = Session(self.catalog, world, lambda: self._now() - started, _abort)
        return RemoteRun(name, session, Endpoint(session, time.time(), self.speed))


def _keep[T](latest: OrderedDict[str, T], name: str, value: T) -> None:
    latest[name] = value
    latest.move_to_end(name)
    if len(latest) > _NAMES_KEPT:
        latest.popitem(last=False)


def _findings_of(run: RemoteRun) -> list[dict[str, str]]:
    evidence = run.session.root.scene.commons.record.evidence or {}
    return [
        {"run": run.name, "invariant": invariant.name.lower(), "evidence": why}
        for invariant, why in evidence.items()
    ]
