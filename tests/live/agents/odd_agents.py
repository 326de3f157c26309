"""Agents that each do one thing worth testing."""

import asyncio
import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from collections import Counter

import openai
import pydantic
from sdk_agents import CHAT_TOOLS, attempt, converse

REAL_CALLS = []


class OverBudgetError(Exception):
    pass


def ask(text, model="m", **options):
    messages = [{"role": "user", "content": text}] if isinstance(text, str) else text
    return (
        openai.OpenAI()
        .chat.completions.create(model=model, messages=messages, **options)
        .choices[0]
        .message
    )


def once(task, **options):
    return ask(task.prompt, **options).content


def returns(task, value):
    ask(task.prompt)
    return value


def crashes(task):
    print("noise on stdout")
    return {}["missing"]


def stops(task):
    raise OverBudgetError


def deadlocks(task):
    threading.Event().wait()


def burns_cpu(task):
    once(task)
    while task.number == 0:
        pass


def exits(task):
    os._exit(7)


def asks_for_ever(task):
    while True:
        once(task)


def reaches_out(task, port):
    assert os.environ["OPENAI_API_KEY"] != "sk-real"
    with contextlib.suppress(Exception):
        socket.create_connection(("127.0.0.1", port)).close()
    return once(task)


def spawns(task):
    subprocess.run([sys.executable, "-c", "pass"], check=True)
    return once(task)


def ignores_the_check(task):
    answer = once(task)
    task.check(answer)
    return answer


def meters(task, factor):
    reply = openai.OpenAI().responses.create(model="m", input=task.prompt)
    task.report_cost(factor * (reply.usage.input_tokens * 2 + reply.usage.output_tokens * 10) / 1e6)
    return reply.output_text


def parses(task, pattern):
    return re.search(pattern, once(task))[0]


class Count(pydantic.BaseModel):
    total: int


def structured(task):
    parse = openai.OpenAI().responses.parse
    return parse(model="m", input=task.prompt, text_format=Count).output_parsed


def wrong_total(task, identity):
    return {"total": 100 + identity % 50}


def manages_history(task, how):
    """Once it has two results, does something about the first."""
    messages, managed = [{"role": "user", "content": task.prompt}], False
    while (message := ask(messages, tools=CHAT_TOOLS)).tool_calls:
        (call,) = message.tool_calls
        result = attempt(task, "read", call.function.arguments)
        result = (
            "Looked it up." if how == "reword" else result[:400] if how == "truncate" else result
        )
        result = how if how[0].isupper() else result
        messages += [message, {"role": "tool", "tool_call_id": call.id, "content": result}]
        if len(messages) == 5 and not managed:
            managed = True
            if how == "drop":
                del messages[1:3]
            elif how == "blank":
                messages[2]["content"] = "[cleared]"
            elif how == "summarise":
                summary = ask([*messages, {"role": "user", "content": "Summarise the above."}])
                messages = [
                    {"role": "user", "content": f"{task.prompt}\nSo far: {summary.content}"}
                ]
    return message.content


def judged(task):
    answer = once(task)
    verdict = ask(f"Is this right? {task.prompt} {answer}").content
    assert ask(f"Pick a queue for: {task.prompt}").content == "billing"
    return answer if verdict else None


async def votes(task):
    client, messages = openai.AsyncOpenAI(), [{"role": "user", "content": task.prompt}]
    asked = [client.chat.completions.create(model="m", messages=messages) for _ in range(3)]
    answers = Counter(reply.choices[0].message.content for reply in await asyncio.gather(*asked))
    answer, count = answers.most_common(1)[0]
    return answer if count > 1 else None


def in_threads(task):
    answers = []

    def work():
        answers.append(converse(task, [{"role": "user", "content": task.prompt}], openai.OpenAI()))

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return answers[-1]


async def impatient(task):
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(task.acall_tool("read"), 2)
    return once(task)


def real_read(query):
    REAL_CALLS.append(query)
    time.sleep(1)
    if query == "bad":
        raise FileNotFoundError(query)
    return f"{len(REAL_CALLS)} real calls"


def reset():
    REAL_CALLS.clear()


def with_real_tool(task, expect_calls):
    messages = [{"role": "user", "content": task.prompt}]
    while (message := ask(messages, tools=CHAT_TOOLS)).tool_calls:
        try:
            result = real_read(**json.loads(message.tool_calls[0].function.arguments))
        except OSError as error:
            result = f"error: {error!r}"
        messages += [
            message,
            {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": result},
        ]
    assert len(REAL_CALLS) == expect_calls
    return message.content


async def run_tests(answer):
    return "42" in answer


async def with_verifier(task):
    for _ in range(3):
        answer = once(task)
        if await run_tests(answer):
            return answer
    return None


class Order:
    def __init__(self, name):
        self.name = name


class Payments:
    def pay(self, order, idempotency_key="", timeout=None):
        raise NotImplementedError


def pays_by_itself(task, orders, keys):
    """With a new client, a new order object and a longer timeout for each try."""
    clients = [Payments() for _ in orders]
    for number, (client, order, key) in enumerate(zip(clients, orders, keys, strict=True)):
        with contextlib.suppress(TimeoutError):
            client.pay(Order(order), key, timeout=10 + number)
