"""One tool call: permission, tries, and what goes back to the model."""

from collections.abc import Generator

from simlab.agent.budget import Budget
from simlab.plan.policy import Permission
from simlab.world.conversation import Conversation
from simlab.world.operations import Operation, Reply, Status, ToolResult
from simlab.world.world import World


def call_tool(
    world: World, budget: Budget, reply: Reply, conversation: Conversation
) -> Generator[Operation, None, ToolResult | None]:
    """Returns None if the call was not allowed."""
    policy = world.plan.policy
    rules = policy.tools[reply.tool]
    allowed = rules.permission is Permission.ALLOW
    if rules.permission is Permission.ASK:
        decision = world.ask_approval(policy.person, reply)
        decision.give_up_at(budget.deadline_s)
        yield decision
        budget.count_cost(decision)
        allowed = decision.approved
    if not allowed:
        conversation.add_refusal(reply)
        return None

    retries = 0
    while True:
        result = world.try_tool(reply, rules.timeout_s, rules.idempotency_keys)
        result.give_up_at(budget.deadline_s)
        yield result
        budget.count_cost(result)
        failed = result.status is Status.TIMEOUT or result.status is Status.ERROR
        if not failed or not result.tool.idempotent or retries >= rules.retries:
            break
        delay = rules.backoff.delay(retries)
        if world.now + delay >= budget.deadline_s:
            break
        if delay > 0.0:
            yield world.pause(delay, "back-off")
            if budget.is_cancelled:
                break
        retries += 1
    conversation.add_result(result, rules.max_result_tokens, rules.keep_pointer)
    return result
