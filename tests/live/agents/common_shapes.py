"""Ways in which sound agents wrap, rewrite and arrange their calls."""

import random
import time

import agents
import openai
import pydantic
from odd_agents import ask, once
from sdk_agents import chat, converse


def wrapped(task):
    return {"meta": {"tries": "one"}, "text": " ".join(chat(task).upper().split())}


def closing_call(task):
    messages = [{"role": "user", "content": task.prompt}]
    converse(task, messages, openai.OpenAI())
    return ask([*messages, {"role": "user", "content": "Now give the final answer only."}]).content


def polished(task):
    return ask(f"Rewrite this for a customer: {chat(task)}").content


def retrieves_first(task):
    found = [task.call_tool("read", {"query": query}) for query in "ab"]
    return ask(f"{found[0]}\n{found[1]}\n{task.prompt}").content


class Reasoned(pydantic.BaseModel):
    reasoning: str
    answer: str


def one_field(task):
    parse = openai.OpenAI().responses.parse
    return parse(
        model="m", input=f"Format: {chat(task)}", text_format=Reasoned
    ).output_parsed.answer


def team(task):
    @agents.function_tool
    async def read(query: str) -> str:
        return await task.acall_tool("read", {"query": query})

    return agents.Agent(name="expert", model="m", tools=[read])


async def hands_off(task):
    triage = agents.Agent(name="triage", model="m", handoffs=[team(task)])
    return (await agents.Runner.run(triage, task.prompt)).final_output


async def asks_an_expert(task):
    lead = agents.Agent(name="lead", model="m", tools=[team(task).as_tool("ask_expert", "Ask.")])
    return (await agents.Runner.run(lead, task.prompt)).final_output


def samples_in_turn(task):
    return [once(task) for _ in range(3)][-1]


def jitters(task):
    time.sleep(random.Random().random())


def embeds(task):
    openai.OpenAI().embeddings.create(model="m", input=task.prompt)


def describes_its_tools(task, words):
    function = {"name": "read", "description": "word " * words, "parameters": {"type": "object"}}
    return ask(task.prompt, tools=[{"type": "function", "function": function}]).content
