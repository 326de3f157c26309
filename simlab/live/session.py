"""One run of the user's agent, from the world's side: its clock, its lines and its ending."""

from collections.abc import Callable, Generator
from typing import Any, NoReturn

from simlab.drivers.episode import hand_off_failure
from simlab.live import texts
from simlab.live.catalog import Catalog
from simlab.live.fixtures import Fixtures
from simlab.live.lines import Line, Turn
from simlab.live.recognition import parsed_answer, quoted_answer
from simlab.plan.workload import LEVELS
from simlab.world.operations import ModelCall, Operation, Says, Stop
from simlab.world.world import World

type Steps[T] = Generator[Any, Any, T]
"""Yields each time to wait until, or an awaitable. Serves blocking, async and remote callers."""

_FIRST_ASIDE = 1 << 20  # Their branch numbers, clear of those of the task's own lines.


class Session:
    def __init__(
        self,
        catalog: Catalog,
        world: World,
        now: Callable[[], float],
        abort: Callable[[Stop], NoReturn],
    ) -> None:
        self.catalog = catalog
        self.plan = world.plan
        self.root = world
        task, trial = world.scene.task, world.scene.commons.trial
        self.fixtures = Fixtures(
            catalog.scenario,
            catalog.names,
            task.task_class.name,
            LEVELS[task.traits.risk],
            task.number,
            trial,
        )
        self.now = now
        self.abort = abort
        self.turns: dict[str, Turn] = {}  # Those delivered, by handle, oldest first.
        self.own_results: list[Turn] = []  # Of tool calls that no model asked for.
        self.unknown_tools: set[str] = set()
        self.has_seen_prompt = False
        self.answers: list[Turn] = []
        self.last_operation: Operation | None = None
        self.needs_slot: Operation | None = None  # Just started, in a pool. For the server.
        self.idempotency_keys: set[tuple[str, str]] = set()
        self.metered_cost: float | None = None
        self._lines = [Line(self.root)]
        self._asides: list[Line] = []
        self._last_line = self._lines[0]
        self._in_flight: dict[Operation, Line] = {}
        self._queued: set[Operation] = set()
        self._made_up: dict[str, Turn] = {}
        self._handles = 0

    def free_line(self, *, aside: bool = False) -> Line:
        lines = self._asides if aside else self._lines
        for line in lines:
            if not line.is_busy(self.now()):
                return line
        number, label = len(lines), f"{'aside' if aside else 'branch'} {len(lines) + 1}"
        lines.append(Line(self.root.branch(number + aside * _FIRST_ASIDE, label), aside))
        return lines[-1]

    def new_turn(self, call: ModelCall, line: Line) -> Turn:
        self._handles += 1
        task = self.fixtures.task
        handle = f"t{task.number}r{task.trial}n{self._handles}"
        return Turn(handle, call, line, line.world.scene.attempt)

    def own_turn(self) -> Turn:
        """For what the agent does or says with no model behind it."""
        line = self._last_line
        call = ModelCall(self.now(), self.plan.routes[0], 0)
        call.says = Says.SUMMARY
        return self.new_turn(call, line)

    def start[Begun: Operation](self, line: Line, begin: Callable[[World], Begun]) -> Begun:
        line.world.scene.now = self.now()
        operation = begin(line.world)
        if not line.world.within_horizon(operation):
            self.abort(Stop.RUNAWAY)
        line.in_flight += 1
        self._in_flight[operation] = line
        self.needs_slot = operation if operation.pool else None
        return operation

    def join_queue(self, operation: Operation) -> None:
        self._queued.add(operation)

    def leave_queue(self, operation: Operation) -> None:
        """Its turn has come."""
        self._queued.remove(operation)
        if line := self._in_flight.get(operation):
            line.world.start_late(operation, self.now())

    def settle(self, operation: Operation, *, completed: bool = True) -> bool:
        """False if the run had already ended it."""
        line = self._in_flight.pop(operation, None)
        if line is None:
            return False
        if operation in self._queued:
            line.world.never_started(operation, self.now())
        elif not completed:
            operation.give_up_at(self.now())
        line.in_flight -= 1
        line.world.settle(operation)
        self.last_operation = operation
        if not line.is_aside:
            self._last_line = line
        return True

    def recognise(self, value: object) -> Turn | None:
        """The reply that something the agent passes on was made from."""
        turns = self.turns.values()
        found = quoted_answer(value, turns) or parsed_answer(value, turns, self.fixtures)
        if found is not None:
            return found
        whole = texts.canonical(value)
        return next(
            (t for t in reversed(turns) if t.tool is None and t.text.strip() == whole), None
        )

    def results_quoted(self, text: str) -> list[Turn]:
        """By their handles; those that the agent fetched by itself, also by their text."""
        handles = [handle for kind, handle in texts.handles_in(text) if kind == "result"]
        quoted = [self.turns[handle] for handle in handles if handle in self.turns]
        return quoted + [
            turn
            for turn in self.own_results
            if turn.handle in handles or (turn.result_text and turn.result_text in text)
        ]

    def turn_behind(self, value: object) -> Turn:
        """What no model said is wrong, but stays one answer however often it is checked."""
        text = texts.canonical(value)
        turn = self.recognise(value) or self._made_up.get(text)
        if turn is None:
            turn = self._made_up[text] = self.own_turn()
            turn.call.says = Says.SUMMARY if text else Says.EMPTY
        return turn

    def finish(self, stop: Stop | None, value: object, seconds: float) -> World:
        """With no `stop`, the agent has returned `value`. Gives the world that holds the result."""
        for operation in list(self._in_flight):
            operation.give_up_at(seconds)
            self.settle(operation)
        turn = None
        if stop is None and value is not None:
            turn = self._best_of(self.turn_behind(value))
        world = self._last_line.world if turn is None else turn.line.world
        world.scene.now = seconds
        if turn is None:
            world.finish(stop or Stop.GAVE_UP, None, self.metered_cost)
        else:
            world.finish(world.grade(turn.call), turn.call, self.metered_cost)
        for _ in hand_off_failure(world):
            pass
        return world

    def _best_of(self, turn: Turn) -> Turn:
        """Among equal answers, the one that has been through most."""

        def checked(other: Turn) -> tuple[int, int]:
            answer = other.call.answer
            assert answer is not None
            return answer.checks_passed, answer.checks_asked

        equal = [other for other in reversed(self.answers) if other.text == turn.text]
        return max(equal, key=checked, default=turn)
