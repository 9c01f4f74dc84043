"""Runs the seeded property tests of tests/fuzz in checked mode, for as long as asked.

python scripts/fuzz.py --minutes 30              lopsided tables, through every learner, pruner and export
python scripts/fuzz.py parsers --minutes 5       damaged and generated files, through the readers
python scripts/fuzz.py --first 1234 --count 1    one seed again
"""

import argparse
import faulthandler
import itertools
import os
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

HANG_SECONDS = 600  # for one seed, which may have to compile kernels


def main() -> int:
    """Returns the exit status: 1 if any seed failed."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("subject", nargs="?", default="tables", choices=["tables", "parsers"])
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, help="stop after this many seeds")
    parser.add_argument("--slow", type=float, default=30, help="name the seeds that take more seconds than this")
    options = parser.parse_args()

    os.environ["DTBENCH_CHECKED"] = "1"
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
    check = import_module(f"tests.fuzz.{options.subject}").check
    deadline = time.monotonic() + 60 * options.minutes
    n_run = n_failed = 0
    for seed in itertools.islice(itertools.count(options.first), options.count):
        if (start := time.monotonic()) > deadline:
            break
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        try:
            check(seed)
        except Exception:
            n_failed += 1
            print(f"seed {seed} failed:\n{traceback.format_exc(limit=-4)}", flush=True)
        n_run += 1
        if (seconds := time.monotonic() - start) > options.slow:
            print(f"seed {seed} took {seconds:.0f} s", flush=True)
    print(f"{n_run} seeds from {options.first}: {n_failed} failed")
    return int(n_failed > 0)


if __name__ == "__main__":
    sys.exit(main())
