"""Agents for the benchmark. None imports simlab."""

import json
import time

import httpx2
import openai

QUERY = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
TOOLS = [{"type": "function", "function": {"name": "read", "parameters": QUERY}}]
CLIENTS = {}


def solve(task, client=None):
    client = client or CLIENTS.get("real") or CLIENTS.setdefault("real", openai.OpenAI())
    messages = [{"role": "user", "content": task.prompt}]
    while True:
        reply = client.chat.completions.create(model="m", messages=messages, tools=TOOLS)
        message = reply.choices[0].message
        if not message.tool_calls:
            return message.content
        (call,) = message.tool_calls
        try:
            result = task.call_tool("read", call.function.arguments)
        except TimeoutError:
            result = "error: timed out"
        messages += [message, {"role": "tool", "tool_call_id": call.id, "content": result}]


class IdleTask:
    prompt = "Task 1 of the class job. Work it out and answer."

    def call_tool(self, name, arguments):
        return "x" * 2000


def canned(message):
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    usage |= {"prompt_tokens_details": {"cached_tokens": 0}}
    usage |= {"completion_tokens_details": {"reasoning_tokens": 0}}
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
    body = {"id": "c", "object": "chat.completion", "created": 1, "model": "m", "usage": usage}
    return json.dumps(body | {"choices": [choice]}).encode()


def cpu_seconds_without_simlab(runs, tool_calls):
    """The same loop on a transport that only hands back prepared bytes."""
    function = {"name": "read", "arguments": '{"query": "a"}'}
    ask = canned({"tool_calls": [{"id": "call_1", "type": "function", "function": function}]})
    bodies = iter([*[ask] * tool_calls, canned({"content": "Done."})] * (runs + 1))
    headers = {"content-type": "application/json"}
    transport = httpx2.MockTransport(
        lambda _: httpx2.Response(200, headers=headers, content=next(bodies))
    )
    client = openai.OpenAI(api_key="none", http_client=httpx2.Client(transport=transport))
    solve(IdleTask(), client)
    started = time.process_time()
    for _ in range(runs):
        solve(IdleTask(), client)
    return time.process_time() - started
