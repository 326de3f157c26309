"""Simulate, export and fit; and the time that large logs take."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from synthetic import MODELS, as_log, draw

import simlab

WORLD = {
    "workload": {"correlation": {"task": 0.6, "model": 0.2}},
    "models": {
        "cheap": {
            "accuracy": 0.55,
            "attempt": {"cost": {"mean": 0.2, "sigma": 0.7, "per_difficulty": 1.4}},
        },
        "strong": {"accuracy": 0.8, "attempt": {"cost": {"mean": 1.5, "sigma": 0.5}}},
    },
    "policies": {
        "retry": {"route": "cheap", "limits": {"attempts": 3}},
        "ladder": {"route": {"ladder": ["cheap", "strong"]}},
        "strong": {"route": "strong", "limits": {"attempts": 2}},
    },
}


def parameters(folder):
    simlab.run(WORLD, tasks=5000).save(folder / "result")
    fitted = simlab.fit(folder / "result", held_out=False).settings
    print("Simulated with retries, exported and fitted, on 5,000 tasks:")
    print(f"  correlation  task 60%, half of the rest  ->  {fitted['workload']['correlation']}")
    for name, given in WORLD["models"].items():
        found = fitted["models"][name]
        print(f"  {name:7} accuracy {given['accuracy']}  ->  {found['accuracy']}")
        print(f"  {name:7} cost {given['attempt']['cost']}  ->  {found['attempt']['cost']}")


def timings(folder, data):
    many = {f"{name}{number}": each for number in range(10) for name, each in MODELS.items()}
    logs = {"17,000 rows": data / "openhands_swe_bench.csv"}
    for title, drawn in {"2": draw(500_000, 1), "20": draw(50_000, 1, many)}.items():
        logs[f"a million rows, {title} models"] = path = folder / f"{title}.csv"
        as_log(drawn).write_csv(path)
    print("`simlab fit`, from start to exit:")
    for title, log in logs.items():
        started = time.perf_counter()
        command = [sys.executable, "-m", "simlab", "fit", log, "--out", folder / "fitted.yaml"]
        subprocess.run(command, capture_output=True, check=True)
        print(f"  {title:28}{time.perf_counter() - started:6.1f} s")


def main(data):
    with tempfile.TemporaryDirectory() as folder:
        parameters(Path(folder))
        timings(Path(folder), data)
