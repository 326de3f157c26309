"""Run branches side by side, and stop those that are no longer wanted."""

from collections.abc import Generator
from typing import final

from mypy_extensions import mypyc_attr

from simlab.agent.budget import Budget
from simlab.world.operations import Operation, Reply, Stop
from simlab.world.stage import Process, Signal
from simlab.world.world import World


@mypyc_attr(acyclic=True)
class Branch:
    """Subclasses set `reply`, or else `stop`."""

    def __init__(self, world: World, budget: Budget) -> None:
        self.world = world
        self.budget = budget
        self.reply: Reply | None = None
        self.stop = Stop.NONE
        self.is_vital = False  # If it fails, the others' work is of no use.
        self.is_done = False

    def steps(self) -> Generator[Operation]:
        raise NotImplementedError


@final
class _Join:
    def __init__(self, signal: Signal, count: int) -> None:
        self.signal = signal
        self.left = count


@final
class _Ending:
    def __init__(self, join: _Join, branch: Branch) -> None:
        self._join = join
        self._branch = branch

    def report(self) -> None:
        join, branch = self._join, self._branch
        branch.is_done = True
        if join.left > 0:
            join.left = 0 if branch.is_vital and branch.reply is None else join.left - 1
            if join.left == 0:
                join.signal.succeed()


def run_together(
    world: World, budget: Budget, branches: list[Branch], cancel_rest: bool
) -> Generator[Operation]:
    """Until all are done, a vital one has failed, or the deadline has come."""
    if not branches:
        return
    stage = world.stage
    join = _Join(stage.signal(), len(branches))
    processes: list[Process] = [
        stage.start(branch.world, branch.steps(), _Ending(join, branch).report)
        for branch in branches
    ]
    wait = world.wait_for(join.signal)
    wait.give_up_at(budget.deadline_s)
    yield wait
    for index in range(len(branches)):
        if cancel_rest and not branches[index].is_done:
            branches[index].budget.cancel(world.now)
            processes[index].interrupt()
