"""An agent that follows SKILL.md, on the openai SDK."""

import asyncio
import random
from pathlib import Path

import openai

THINKERS = 5
MEMORY_CHARS = 40_000
SKILL = Path(__file__).with_name("SKILL.md").read_text(encoding="utf-8")
DELIBERATION = SKILL.split("```text\n")[1].split("```")[0]


async def ask(client, prompt):
    return (await client.responses.create(model="solver", input=prompt)).output_text


async def solve_once(task):
    return await ask(openai.AsyncOpenAI(), task.prompt)


async def solve(task):
    client = openai.AsyncOpenAI()
    if task.task_class != "problem":
        return await ask(client, task.prompt)
    thinkers = [ask(client, task.prompt) for _ in range(THINKERS)]
    thoughts = await asyncio.gather(*thinkers, return_exceptions=True)
    attempts = [thought for thought in thoughts if isinstance(thought, str) and thought]
    if len(set(attempts)) < 2:
        return attempts[0] if attempts else None
    random.shuffle(attempts)
    # An attempt ends with its answer, so the end is what is kept.
    memory = "\n\n".join(attempt[-MEMORY_CHARS // len(attempts) :] for attempt in attempts)
    return await ask(client, DELIBERATION.format(problem=task.prompt, attempts=memory))
