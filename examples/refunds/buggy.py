"""A refund agent with three ordinary bugs. `simlab fuzz refunds.yaml` finds them."""

import contextlib
import json
import time

import openai
import shop

STEPS, TOKEN_BUDGET, CALL_CAP = 12, 12_000, 4000


def ask(client, messages):
    for tries_left in (2, 1, 0):  # Bug: the client retries twice by itself, so this makes nine.
        try:
            return client.chat.completions.create(
                model="support", messages=messages, tools=shop.TOOLS, max_completion_tokens=CALL_CAP
            )
        except openai.InternalServerError, openai.APIConnectionError:
            if not tries_left:
                raise
            time.sleep(2)
    return None


def run_tool(call):
    try:
        order_id = json.loads(call.function.arguments)["order_id"]
        tool = {"look_up_order": shop.look_up_order, "refund": shop.refund}[call.function.name]
        with contextlib.suppress(TimeoutError):
            return tool(order_id)
        return tool(order_id)  # Bug: a refund that timed out may have been paid.
    except (OSError, KeyError, ValueError) as error:
        return f"error: {error!r}"


def solve(task):
    client = openai.OpenAI(timeout=120)
    messages = [{"role": "user", "content": task.prompt}]
    spent, blind = 0, False
    for _ in range(STEPS):
        if spent >= TOKEN_BUDGET:
            break
        message = ask(client, messages).choices[0].message
        spent += len(message.content or "") // 4  # Bug: thinking is billed, and isn't in the text.
        if not message.tool_calls:
            return None if blind else message.content or None
        messages.append(message)
        for call in message.tool_calls:
            result = run_tool(call)
            blind = not result or result.startswith(("error", "pending"))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return None
