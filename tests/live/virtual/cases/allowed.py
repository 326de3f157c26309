import asyncio
import subprocess
import sys

import httpx2
from harness import URL, run

ECHO = [sys.executable, "-c", "print(input())"]


def case_an_allowed_host_answers_in_no_virtual_time():
    async def fetch():
        async with httpx2.AsyncClient() as client:
            return await client.get(URL)

    for agent in (lambda: httpx2.get(URL), fetch):
        ending = run(agent)
        assert ending.kind == "returned", ending.detail
        assert (ending.value.text, ending.seconds, ending.blocked) == ("real", 0, [])


def case_an_allowed_subprocess_takes_no_virtual_time():
    async def echo():
        pipe = subprocess.PIPE
        process = await asyncio.create_subprocess_exec(*ECHO, stdin=pipe, stdout=pipe)
        return (await process.communicate(b"hi\n"))[0]

    for agent in (lambda: subprocess.check_output(ECHO, input=b"hi\n", timeout=60), echo):
        ending = run(agent)
        assert (ending.value, ending.seconds) == (b"hi\n", 0), ending


def case_children_report_their_exit_codes_and_can_be_killed():
    async def agent():
        codes = ("raise SystemExit(3)", "import time; time.sleep(60)")
        fails, hangs = [await asyncio.create_subprocess_exec(*ECHO[:2], code) for code in codes]
        first = await fails.wait()
        hangs.kill()
        return first, await hangs.wait()

    ending = run(agent)
    assert (ending.value, ending.seconds) == ((3, -9), 0), ending
