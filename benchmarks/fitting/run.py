"""How well fitted profiles predict public records and known worlds.

python benchmarks/fitting/run.py DATA_FOLDER [--only PART] [--splits N] [--fits N]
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--splits", type=int, default=60)
    parser.add_argument("--fits", type=int, default=200)
    given = parser.parse_args()
    for name, part in PARTS.items():
        if given.only in (None, name):
            part(given)
