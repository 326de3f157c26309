"""Spawn a parent's children, wait for them, and pass on how they fared."""

from collections.abc import Callable, Generator
from typing import final

from simlab.agent.budget import Budget
from simlab.agent.parallel import Branch, run_together
from simlab.plan.fakes import Route
from simlab.plan.workload import Needs
from simlab.world.children import Assignment, assignments_for
from simlab.world.conversation import Conversation
from simlab.world.operations import Operation, Stop
from simlab.world.world import World

MakeChild = Callable[[World, Budget, Route, Assignment], Branch]


def _is_out_of_budget(stop: Stop) -> bool:
    return stop in (Stop.STEP_LIMIT, Stop.TOKEN_LIMIT, Stop.TIME_LIMIT, Stop.COST_LIMIT)


@final
class Delegation:
    def __init__(self, world: World, budget: Budget, make_child: MakeChild) -> None:
        self._world = world
        self._budget = budget
        self._make_child = make_child

    def run(self, route: Route, history: Conversation) -> Generator[Operation, None, Stop]:
        """NONE if the parent can go on. A spawn beyond a cap counts as a child that failed."""
        world, rules = self._world, self._world.plan.policy.subagents
        assignments = assignments_for(world.scene, history)
        allowed = 0 if world.scene.task.depth >= rules.max_depth else len(assignments)
        allowed = int(min(float(allowed), rules.max_fanout))
        children: list[Branch] = []
        if not any(each.spawn.needs is Needs.ALL for each in assignments[allowed:]):
            for assignment in assignments[:allowed]:
                budget = self._budget.for_branch(world.now, rules.share_budget)
                child = self._make_child(world.spawn(assignment), budget, route, assignment)
                child.is_vital = assignment.spawn.needs is Needs.ALL
                children.append(child)
        yield from run_together(world, self._budget, children, rules.cancel)

        for index in range(len(assignments)):
            reply = children[index].reply if index < len(children) else None
            history.add_child(assignments[index].number, assignments[index].spawn, reply)
        lost = history.lost_children()
        if not lost:
            return Stop.NONE
        for index in range(len(children)):
            child = children[index]
            if child.is_done and assignments[index].number in lost:
                world.take_blame_from(child.world)
                is_shared = rules.share_budget and _is_out_of_budget(child.stop)
                return child.stop if is_shared else Stop.CHILD_FAILED
        return Stop.TIME_LIMIT if world.now >= self._budget.deadline_s else Stop.CHILD_FAILED
