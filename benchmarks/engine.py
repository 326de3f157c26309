"""Time the `simlab` command: start-up, bundled scenarios, two workers, and a million runs.

Usage: python engine.py    (with the compiled build installed, on an idle machine)
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import simlab

SIMLAB = Path(sys.executable).with_name("simlab")


def measure(*arguments):
    """Wall seconds, and the peak memory of the largest process in MB."""
    started = time.perf_counter()
    process = subprocess.Popen([SIMLAB, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"simlab {arguments} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def seconds(*arguments, repeats=3):
    return median(measure(*arguments)[0] for _ in range(repeats))


def main():
    print(f"--help: {seconds('--help', repeats=9):.2f} s")
    bundled = {name: seconds("run", name) for name in simlab.catalogue()["scenarios"]}
    slowest = max(bundled, key=bundled.get)
    print(f"bundled scenarios: median {median(bundled.values()):.2f} s,", end=" ")
    print(
        f"which-effort {bundled['which-effort']:.2f} s, slowest {slowest} {bundled[slowest]:.2f} s"
    )

    million = ("run", "which-effort", "--tasks", 333_334, "--json")
    (one_s, memory), (two_s, _) = (
        measure(*million, "--workers", 1),
        measure(*million, "--workers", 2),
    )
    print(f"a million runs: {one_s:.1f} s in {memory:.0f} MB; two workers: {one_s / two_s:.2f}x")
    with tempfile.TemporaryDirectory() as folder:
        print(f"with --out: {measure(*million, '--out', folder)[1]:.0f} MB")


if __name__ == "__main__":
    main()
