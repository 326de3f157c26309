"""One tool call: permission, a try, and retries."""

from collections.abc import Generator

from simlab.agent.budget import Budget
from simlab.plan.policy import Permission, ToolRules
from simlab.world.operations import Operation, Reply, Status, ToolResult
from simlab.world.people import ask_approval
from simlab.world.world import World


def get_permission(
    world: World, budget: Budget, rules: ToolRules, reply: Reply
) -> Generator[Operation, None, bool]:
    if rules.permission is not Permission.ASK:
        return rules.permission is Permission.ALLOW
    decision = ask_approval(world.scene, world.plan.policy.person, reply)
    decision.give_up_at(budget.deadline_s)
    yield decision
    budget.count_cost(decision)
    return decision.approved


def start_try(world: World, budget: Budget, rules: ToolRules, reply: Reply) -> ToolResult:
    result = world.try_tool(reply, rules.timeout_s, rules.idempotency_keys)
    result.give_up_at(budget.deadline_s)
    return result


def has_failed(result: ToolResult) -> bool:
    return result.status is Status.TIMEOUT or result.status is Status.ERROR


def retry(
    world: World, budget: Budget, rules: ToolRules, reply: Reply, result: ToolResult
) -> Generator[Operation, None, ToolResult]:
    retries = 0
    while has_failed(result) and result.tool.idempotent and retries < rules.retries:
        delay = rules.backoff.delay(retries)
        if world.now + delay >= budget.deadline_s:
            break
        if delay > 0.0:
            yield world.pause(delay, "back-off")
            if budget.is_cancelled:
                break
        result = start_try(world, budget, rules, reply)
        yield result
        budget.count_cost(result)
        retries += 1
    return result
