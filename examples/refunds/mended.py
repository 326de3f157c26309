"""The same agent with one retry layer, idempotency keys, and a budget read from the usage."""

import json
import time

import openai
import shop

STEPS, TOKEN_BUDGET, CALL_CAP = 12, 12_000, 4000


def ask(client, messages):
    for tries_left in (2, 1, 0):
        try:
            return client.chat.completions.create(
                model="support", messages=messages, tools=shop.TOOLS, max_completion_tokens=CALL_CAP
            )
        except (
            openai.InternalServerError,
            openai.APIConnectionError,
            openai.RateLimitError,
        ) as error:
            if not tries_left or error.code == "insufficient_quota":
                raise
            headers = error.response.headers if isinstance(error, openai.APIStatusError) else {}
            time.sleep(float(headers.get("retry-after", 2)))
    return None


def run_tool(call):
    try:
        order_id = json.loads(call.function.arguments)["order_id"]
        if call.function.name == "refund":
            return shop.refund(order_id, idempotency_key=f"refund-{order_id}")
        return {"look_up_order": shop.look_up_order}[call.function.name](order_id)
    except (OSError, KeyError, ValueError) as error:
        return f"error: {error!r}"


def solve(task):
    client = openai.OpenAI(timeout=120, max_retries=0)
    messages = [{"role": "user", "content": task.prompt}]
    spent, blind = 0, False
    for _ in range(STEPS):
        if spent >= TOKEN_BUDGET:
            break
        response = ask(client, messages)
        message = response.choices[0].message
        spent += response.usage.completion_tokens
        if not message.tool_calls:
            return None if blind else message.content or None
        messages.append(message)
        for call in message.tool_calls:
            result = run_tool(call)
            blind = not result or result.startswith(("error", "pending"))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return None
