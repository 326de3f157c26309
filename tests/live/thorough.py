"""One agent for both live modes. It lets every setting show, and notes what it sees."""

import asyncio
import json
from pathlib import Path
from types import SimpleNamespace

import httpx2

CHAT = "/v1/chat/completions"
QUERY = {"type": "object", "properties": {"query": {"type": "string"}}}
PATIENCE_S = 300


def user(text):
    return {"role": "user", "content": text}


class Agent:
    """`way` reaches the fakes, in one mode or the other."""

    def __init__(self, way, prompt):
        self.way, self.prompt, self.seen = way, prompt, [prompt]

    async def ask(self, messages, tools=(), model="m"):
        offered = [
            {"type": "function", "function": {"name": n, "parameters": QUERY}} for n in tools
        ]
        body = {"model": model, "messages": messages, "tools": offered}
        for again in (False, True):
            if again and "Fall back" in self.prompt:
                body["model"] = "other"
            try:
                async with asyncio.timeout(PATIENCE_S):
                    reply = await self.way.post(CHAT, body)
            except TimeoutError, httpx2.TransportError:
                continue
            if reply.body is None:
                continue
            content = json.loads(reply.body)
            if content.get("error", {}).get("type") == "simlab_error":
                break
            self.seen.append([reply.status, content.get("choices"), content.get("usage")])
            if reply.status == 200:
                return content["choices"][0]["message"]
            await asyncio.sleep(int(reply.headers.get("retry-after", 0)))
        raise GaveUpError

    async def use(self, function):
        for _ in range(2):
            try:
                async with asyncio.timeout(PATIENCE_S):
                    result = await self.way.call_tool(function["name"], function["arguments"])
            except OSError, LookupError, ValueError:
                continue
            self.seen.append(result)
            return result[:6000]
        return "error"

    async def converse(self, messages):
        for step in range(6):
            said = await self.ask(messages, ("read", "search", "final_result"))
            messages.append(said)
            if not said.get("tool_calls"):
                return said["content"]
            (call,) = said["tool_calls"]
            if call["function"]["name"] == "final_result":
                return call["function"]["arguments"]
            result = await self.use(call["function"])
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
            if step == 0 and "notes" in self.prompt:
                summary = await self.ask([*messages, user("Summarise that.")])
                messages[1:] = [user(summary["content"])]
        raise GaveUpError

    async def solve(self):
        try:
            if "triage" in self.prompt:
                await self.ask([user(f"Pick a queue. {self.prompt}")], ["transfer_to_b"], "alias")
            if "panel" in self.prompt:
                members = (self.converse([user(self.prompt)]) for _ in range(3))
                answers = "\n".join(await asyncio.gather(*members))
                return (await self.ask([user(f"{self.prompt}\n{answers}")]))["content"]
            messages = [user(self.prompt)]
            for _ in range(2):
                answer = await self.converse(messages)
                self.seen.append(verdict := await self.way.check(answer))
                if verdict == "pass" or messages[-1].get("tool_calls"):
                    return answer
                messages.append(user("That failed."))
        except GaveUpError:
            pass
        return None


class GaveUpError(Exception):
    pass


class InProcess:
    def __init__(self, task):
        self.task, self.call_tool = task, task.acall_tool

    async def post(self, path, body):
        async with httpx2.AsyncClient(timeout=None) as web:
            reply = await web.post(f"https://api.openai.com{path}", json=body)
        return SimpleNamespace(status=reply.status_code, headers=reply.headers, body=reply.content)

    async def check(self, answer):
        return (await self.task.acheck(answer)).verdict


class Served:
    def __init__(self, server, run):
        self.post = lambda path, body: server.send(run, path, body)

    async def call_tool(self, name, arguments):
        reply = await self.post(f"/simlab/tools/{name}", {"arguments": arguments})
        if reply.status != 200:
            raise OSError
        return json.loads(reply.body)["result"]

    async def check(self, answer):
        return json.loads((await self.post("/simlab/check", {"answer": answer})).body)["verdict"]


def own_fault(_occasion, kind="server_error"):
    return kind


async def solve(task, notes):
    agent = Agent(InProcess(task), task.prompt)
    try:
        return await agent.solve()
    finally:
        with Path(notes).open("a") as file:
            print(json.dumps([task.risk, *agent.seen]), file=file)


async def solve_served(server, run):
    """Gives what it saw."""
    way = Served(server, run)
    task = json.loads((await way.post("/simlab/task", None)).body)
    agent = Agent(way, task["prompt"])
    await way.post("/simlab/finish", {"answer": await agent.solve()})
    return [task["risk"], *agent.seen]
