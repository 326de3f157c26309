"""What it costs to run an SDK agent against simlab, in process and served. Linux only.

Usage: python run.py [LLMOCK_COMMAND]    (llmock is on PyPI; without it that comparison is left out)
"""

import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import loops
from processes import cpu_seconds

import simlab
from simlab.testing import simulate

TOOL_CALLS = 6
SCENARIO = {
    "workload": {"classes": {"job": {"tool_calls": TOOL_CALLS, "prompt_tokens": 2000}}},
    "models": {"m": {"accuracy": 0.7, "price": {"input": 2, "output": 10}, "output_tokens": 150}},
    "tools": {"read": {"result_tokens": 500, "idempotent": True}},
    "policies": {"p": {"agent": "loops:solve"}},
}


def cpu_seconds_with_workers():
    children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    return time.process_time() + sum(map(cpu_seconds, children))


def waits():
    faults = [
        {"kind": "rate_limit", "calls": 1, "retry_after": "20s"},
        {"kind": "tool_timeout", "calls": 1},
    ]
    scenario = simlab.load(SCENARIO, {"faults": faults, "workload.classes.job.tool_calls": 1})
    times = []
    for task in range(21):
        started = time.perf_counter()
        run = simulate(scenario, task=task)
        times.append(time.perf_counter() - started)
    print(f"{run.seconds:.0f} virtual seconds take {median(times) * 1000:.1f} ms on a warm worker")


def overhead(runs=100):
    scenario = simlab.load(
        SCENARIO, {"models.m.first_token": "1s", "tools.read.latency": "1s"}, tasks=runs
    )
    simlab.run(scenario, tasks=5, workers=1)
    ratios = []
    for _ in range(15):
        bare = loops.cpu_seconds_without_simlab(runs, TOOL_CALLS)
        started = cpu_seconds_with_workers()
        simlab.run(scenario, workers=1)
        ratios.append((cpu_seconds_with_workers() - started) / bare)
    per_call_ms = bare / runs / (TOOL_CALLS + 1) * 1000
    print(f"simlab adds {median(ratios) - 1:.0%} to the SDK's {per_call_ms:.2f} ms of CPU a call")


def converse(connection, run):
    """Both servers call the tool on offer once, then answer."""
    messages = [{"role": "user", "content": "Find it out."}]
    headers = {"content-type": "application/json", "authorization": f"Bearer {run}"}
    for _ in range(2):
        body = json.dumps({"model": "m", "messages": messages, "tools": loops.TOOLS}).encode()
        connection.request("POST", "/v1/chat/completions", body, headers)
        message = json.load(connection.getresponse())["choices"][0]["message"]
        calls = message.get("tool_calls") or []
        messages += [
            message,
            *({"role": "tool", "tool_call_id": c["id"], "content": "x" * 2000} for c in calls),
        ]
    assert len(messages) == 4


def served_ms(command, conversations=3000):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, "--port", str(port)], **quiet) as server:
        try:
            time.sleep(4)
            connection = http.client.HTTPConnection("127.0.0.1", port)
            converse(connection, "warm")
            started = cpu_seconds(server.pid)
            for run in range(conversations):
                converse(connection, run)
            return (cpu_seconds(server.pid) - started) / conversations / 2 * 1000
        finally:
            server.kill()


def serving(llmock):
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        json.dump(SCENARIO, file)
        file.flush()
        one_call = "--set=workload.classes.job.tool_calls=1"
        ours = served_ms([Path(sys.executable).with_name("simlab"), "serve", file.name, one_call])
    print(f"serve: {ours:.2f} ms of CPU a request")
    if llmock:
        theirs = served_ms([llmock, "serve", "--host", "127.0.0.1", "--log-level", "error"])
        print(f"llmock: {theirs:.2f} ms; serve uses {ours / theirs:.2f} of that")


if __name__ == "__main__":
    waits()
    overhead()
    serving(sys.argv[1] if len(sys.argv) > 1 else None)
