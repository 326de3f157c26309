"""The CPU time and peak memory of `simlab serve`, at a usual load and at ten times that.

    python benchmarks/own_agent/served.py [LOAD...]    (Linux only)

The client is a bare socket loop. A request carries its whole history, so ten times the steps is a
hundred times the bytes; compare the time with the megabytes sent.
"""

import asyncio
import json
import re
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from processes import cpu_seconds, peak_megabytes

QUERY = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
TOOLS = [{"type": "function", "name": "read", "parameters": QUERY}]
RESULT = "x" * 2000


@dataclass
class Load:
    runs: int
    connections: int = 1
    tool_calls: int = 2
    attempts: int = 1
    latency: float = 0.0
    stream: bool = False
    finishes: bool = True


LOADS = {
    "1,000 runs": lambda x: Load(1000 * x),
    "1,000 streamed runs": lambda x: Load(1000 * x, stream=True),
    "2,000 runs that are never finished": lambda x: Load(2000 * x, finishes=False),
    "200 connections at once": lambda x: Load(200 * x, connections=200 * x, latency=1),
    "4 runs of 50 steps": lambda x: Load(4, connections=4, tool_calls=50 * x),
    "a run of 50 attempts": lambda x: Load(1, tool_calls=0, attempts=50 * x),
}


class Client:
    def __init__(self, load):
        self.load, self.requests, self.sent = load, 0, 0

    async def work(self, port, runs):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)

        async def post(run, path, fields):
            body = json.dumps(fields).encode()
            head = f"POST {path} HTTP/1.1\r\nhost: localhost\r\nx-simlab-run: {run}\r\n"
            writer.write(f"{head}content-length: {len(body)}\r\n\r\n".encode() + body)
            self.requests, self.sent = self.requests + 1, self.sent + len(body)
            head = await reader.readuntil(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 200"), head
            if length := re.search(rb"content-length: (\d+)", head):
                return json.loads(await reader.readexactly(int(length[1])))
            events = await reader.readuntil(b"\r\n0\r\n\r\n")
            return json.loads(re.findall(rb"data: (.*)", events)[-1])["response"]

        for run in runs:
            await self.solve(post, run)
        writer.close()

    async def solve(self, post, run):
        history = [{"role": "user", "content": "Find it out."}]
        request = {"model": "m", "input": history, "tools": TOOLS, "stream": self.load.stream}
        for _ in range(self.load.attempts):
            while "call_id" in (said := (await post(run, "/v1/responses", request))["output"][0]):
                output = {"type": "function_call_output", "call_id": said["call_id"]}
                history += [said, output | {"output": RESULT}]
            history += [said, {"role": "user", "content": "That failed; try again."}]
        if self.load.finishes:
            await post(run, "/simlab/finish", {"answer": said["content"][0]["text"]})


async def apply(client, port):
    runs = iter(range(client.load.runs))
    await asyncio.gather(*(client.work(port, runs) for _ in range(client.load.connections)))


def measure(load, folder):
    scenario = {
        "workload": {"classes": {"job": {"tool_calls": load.tool_calls}}},
        "models": {"m": {"accuracy": 0.3, "output_tokens": 150, "first_token": load.latency}},
        "tools": {"read": {"result_tokens": 500, "idempotent": True}},
    }
    (folder / "s.yaml").write_text(json.dumps(scenario))
    command = [sys.executable, "-m", "simlab", "serve", "s.yaml", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r":(\d+)/v1", server.stdout.readline())[1])
            client, started = Client(load), cpu_seconds(server.pid)
            asyncio.run(apply(client, port))
            used = f"{cpu_seconds(server.pid) - started:.2f} s, {peak_megabytes(server.pid):.0f} MB"
        finally:
            server.kill()
    return f"{used} for {client.requests:,} requests of {client.sent / 1e6:,.1f} MB"


if __name__ == "__main__":
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory() as folder:
        for name, load in LOADS.items():
            if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
                cells = (measure(load(scale), Path(folder)) for scale in (1, 10))
                print(f"| {name} | {' | '.join(cells)} |", flush=True)
