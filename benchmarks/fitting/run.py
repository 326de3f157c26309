"""How well fitted profiles predict public records and known worlds.

python benchmarks/fitting/run.py DATA_FOLDER [--only PART] [--splits N] [--fits N]

DATA_FOLDER holds these tables, made from the records that docs/fitting.md names:
  openhands_swe_bench.csv  model, task, repo, resolved, cost_usd
  tau_bench_airline.csv    task, trial, reward
  humaneval_policies.csv   policy, repeat, task, attempt, model, is_last_attempt, task_solved
"""

import argparse
from pathlib import Path

import retries
import round_trip
import swe_bench
import synthetic

PARTS = {
    "swe-bench": lambda given: swe_bench.main(given.data, given.splits),
    "coverage": lambda given: synthetic.main(given.fits),
    "retries": lambda given: retries.main(given.data),
    "round-trip": lambda given: round_trip.main(given.data),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--splits", type=int, default=60)
    parser.add_argument("--fits", type=int, default=200)
    given = parser.parse_args()
    for name, part in PARTS.items():
        if given.only in (None, name):
            part(given)
