"""Put an answer through the checks."""

from collections.abc import Generator

from simlab.agent.budget import Budget
from simlab.world.operations import CheckResult, Operation, Reply, Verdict
from simlab.world.world import World


def verify(
    world: World, budget: Budget, answer: Reply
) -> Generator[Operation, None, CheckResult | None]:
    """Returns the first check that the answer did not pass, or None if it passed them all."""
    rules = world.plan.policy.checks
    for check in world.plan.checks:
        rechecks = 0
        while True:
            result = world.check(check, answer, rules.timeout_s)
            result.give_up_at(budget.deadline_s)
            if not world.settle_at_once(result):
                yield result
            budget.count_cost(result)
            unknown = result.verdict is not Verdict.PASS and result.verdict is not Verdict.FAIL
            if result.verdict is Verdict.PASS or (unknown and rules.unknown_passes):
                break
            if rechecks >= rules.rechecks or world.now >= budget.deadline_s:
                return result
            rechecks += 1
    return None
