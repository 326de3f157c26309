"""Time each feature at a usual size and at ten times that, to see what grows faster than its job.

    python benchmarks/features.py [FEATURE...]    (compiled, on an idle machine)

Each case is a fresh process with one worker, so times include start-up. For the server, see
own_agent/served.py.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent / "examples"
ROUTER = "def choose(seen):\n    return 'mid@low' if seen.step % 3 else 'mid@high'\n"
PYTEST = "def test_guards(simlab_fuzz):\n    simlab_fuzz('double-send', 'guarded', examples={})\n"


def scenario(tasks=2000, classes=None, policies=None, roles=None, **more):
    workload = {"tasks": tasks, "classes": classes or {"job": {"tool_calls": 5}}, "roles": roles}
    data = {
        "include": ["coding-models", "coding-tools", "test-suite"],
        "workload": workload | more.pop("workload", {}),
        "policies": policies or {"p": {"route": "mid@low"}},
    }
    Path("s.yaml").write_text(json.dumps(data | more))
    return "s.yaml"


def run(*options, **settings):
    return ["simlab", "run", scenario(**settings), "--workers", 1, *options]


def capped(count):
    return {f"p{n}": {"route": "mid@low", "limits": {"steps": 5 + n}} for n in range(count)}


def tree(depth):
    """A chain, so that ten times the depth is ten times the work."""
    links = [{"spawns": {"role": f"r{n}", "needs": "advisory"}} for n in range(depth)] + [{}]
    return {"classes": {"job": links[0]}, "roles": {f"r{n}": links[n + 1] for n in range(depth)}}


def long_runs(steps):
    wide = {"mid": {"context_window": "none"}}
    return {"classes": {"job": {"tool_calls": steps}}, "models": wide}


def routed(scale):
    Path("router.py").write_text(ROUTER)
    route = {"function": "router:choose", "per": "step", "default": "mid@low"}
    return run(tasks=5000 * scale, policies={"p": {"route": route}})


def sdk_agent(steps):
    """Each request carries the whole history, so ten times the steps is 100 times the bytes."""
    shutil.copy(HERE / "own_agent" / "loops.py", ".")
    own = {"models": {"m": {"accuracy": 1}}, "tools": {"read": {"result_tokens": 500}}}
    classes = {"job": {"tool_calls": steps, "tools": ["read"]}}
    return run(tasks=1, classes=classes, policies={"p": {"agent": "loops:solve"}}, **own)


def log(rows):
    lines = (f"{n // 2},m{n % 2},{int(n // 2 % 7 < 4 + n % 2)},{1 + n % 11}" for n in range(rows))
    Path("log.csv").write_text("task,model,success,cost\n" + "\n".join(lines))
    return "log.csv"


def in_pytest(scale):
    Path("test_it.py").write_text(PYTEST.format(200 * scale))
    return ["pytest", "-q", "test_it.py"]


FEATURES = {
    "20 policies": lambda x: run(policies=capped(20 * x), tasks=1000),
    "50 classes": lambda x: run(classes={f"c{n}": {"tool_calls": 5} for n in range(50 * x)}),
    "20 trials": lambda x: run(trials=20 * x),
    "500-step runs": lambda x: run(tasks=100, **long_runs(650 * x)),
    "trees 4 deep": lambda x: run(**tree(4 * x)),
    "heavy thinking, K = 8": lambda x: run(
        tasks=500, policies={"p": {"route": {"heavy": {"k": 8 * x, "thinker": "mid@low"}}}}
    ),
    "5,000 arrivals": lambda x: run(tasks=5000 * x, workload={"arrivals": {"rate": "1/s"}}),
    "a Python router, 5,000 runs": routed,
    "a trace of 500 steps": lambda x: ["simlab", "replay", scenario(**long_runs(650 * x)), "p:0"],
    "a report of 10 policies": lambda x: run("--out", "out", policies=capped(10 * x), tasks=1000),
    "a sweep of 10 cells": lambda x: [
        *("simlab", "sweep", scenario(), "--workers", 1),
        *("--vary", f"verifier.false_reject=0%..50%:{10 * x}"),
    ],
    "fit, 50,000 rows": lambda x: ["simlab", "fit", log(50_000 * x)],
    "report, 50,000 rows": lambda x: ["simlab", "report", log(50_000 * x)],
    "an SDK agent, 50 runs": lambda x: [
        *("simlab", "run", EXAMPLES / "refunds" / "refunds.yaml"),
        *("--tasks", 50 * x, "--workers", 1),
    ],
    "an SDK agent, 50 steps": lambda x: sdk_agent(50 * x),
    "pytest, 200 fault schedules": in_pytest,
}


def measure(module, *arguments):
    started = time.perf_counter()
    command = [sys.executable, "-m", module, *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return f"{time.perf_counter() - started:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, command in FEATURES.items():
            if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
                print(f"| {name} | {measure(*command(1))} | {measure(*command(10))} |", flush=True)
