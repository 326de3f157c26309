"""The SimPy driver's speed. Usage: python concurrency.py BENCH_FOLDER

The folder holds `reference.yaml`, and `plain_simpy.py`, which models it by hand.
"""

import random
import runpy
import sys
import time
from pathlib import Path
from statistics import median

import simpy

import simlab


def seconds_per_call(scenario, **options):
    started = time.process_time()
    result = simlab.run(scenario, workers=1, **options)
    return (time.process_time() - started) / sum(p.model_calls for p in result.policies.values())


def plain_seconds_per_call(plain):
    started = time.process_time()
    calls = sum(
        plain["simulate"](rungs, 1000)["model_calls"] for rungs in plain["POLICIES"].values()
    )
    return (time.process_time() - started) / calls


def idle_seconds(processes, events=500_000):
    """SimPy alone, with processes that do nothing but wait."""
    env, rng = simpy.Environment(), random.Random(1)
    for _ in range(processes):
        env.process(env.timeout(rng.random()) for _ in range(events // processes))
    started = time.process_time()
    env.run()
    return time.process_time() - started


def main():
    folder = Path(sys.argv[1])
    reference, plain = (
        simlab.load(folder / "reference.yaml"),
        runpy.run_path(folder / "plain_simpy.py"),
    )
    ratios = [
        plain_seconds_per_call(plain) / seconds_per_call(reference, tasks=2000, driver="simpy")
        for _ in range(9)
    ]
    print(f"the SimPy driver is {median(ratios):.2f}x plain SimPy")

    def at_once(workers):
        arrivals = {"workers": workers, "replications": 1}
        return seconds_per_call(
            reference.with_settings({"workload.arrivals": arrivals}), tasks=20_000
        )

    ratios = [at_once(10_000) / at_once(100) for _ in range(3)]
    print(f"10,000 concurrent runs take {median(ratios):.2f}x the time per call of 100")
    ratios = [idle_seconds(10_000) / idle_seconds(100) for _ in range(3)]
    print(f"10,000 idle SimPy processes take {median(ratios):.2f}x the time per event of 100")


if __name__ == "__main__":
    main()
