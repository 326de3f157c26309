"""Break each loop control in turn, and time how long `simlab fuzz` takes to catch it.

Each mutant is a changed copy of the source, run interpreted in a process of its own, start-up and
shrinking included. All get the same command. Usage: python run.py [--seed N] [--intact EXAMPLES]
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from catalogue import MUTANTS
from rules import ALL

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
MOST_SECONDS, MOST_FAULTS = 10, 3


def fuzz(mutation, seed, examples):
    with tempfile.TemporaryDirectory() as folder:
        package = shutil.copytree(ROOT / "simlab", Path(folder, "simlab"))
        for data in ("fakes", "scenarios"):
            shutil.copytree(ROOT / data, package / data)
        if mutation is not None:
            module, old, new = mutation
            file = package / "agent" / f"{module}.py"
            file.write_text(file.read_text().replace(old, new))
        command = [sys.executable, "-m", "simlab", "fuzz", HERE / "guarded.yaml", "--json"]
        command += ["--fail-fast", f"--seed={seed}", f"--examples={examples}"]
        command += [f"--invariant=rules:{rule.__name__}" for rule in ALL]
        started = time.perf_counter()
        printed = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=False).stdout
        return json.loads(printed), time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--intact", type=int, default=20_000, help="examples for the intact loop")
    parser.add_argument("names", nargs="*", default=list(MUTANTS), help="only these mutants")
    arguments = parser.parse_args()

    caught = 0
    for name in arguments.names:
        report, seconds = fuzz(MUTANTS[name], arguments.seed, examples=3000)
        found = "MISSED"
        for finding in report["findings"]:
            found = f"{finding['invariant']}, {len(finding['faults'])} faults"
            caught += seconds <= MOST_SECONDS and len(finding["faults"]) <= MOST_FAULTS
        print(f"{name:37}{seconds:5.1f} s {report['examples']:5} examples  {found}", flush=True)
    print(f"{caught} of {len(arguments.names)} within {MOST_SECONDS} s and {MOST_FAULTS} faults")

    alarms = []
    if arguments.intact:
        report, seconds = fuzz(None, arguments.seed, arguments.intact)
        alarms = report["findings"]
        print(f"intact loop: {report['examples']:,} examples in {seconds:.0f} s, alarms: {alarms}")
    return caught < len(arguments.names) or bool(alarms)


if __name__ == "__main__":
    sys.exit(main())
