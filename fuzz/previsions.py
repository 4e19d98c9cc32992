"""Compare floating-point answers on hard random models with brute force in exact arithmetic.

    python fuzz/previsions.py [COUNT] [FIRST_SEED]

Payoffs run from 1e-15 to 1e15, rows nearly repeat each other, and events have probability zero or nearly so.
"""

import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import hard_models

from credal.solvers import compiler, programs


def main(count=1000, first=0):
    outcomes = Counter()
    programs.TINY = 0
    for seed in range(first, first + count):
        compiler.LOADING_SECONDS = 0 if seed % 10 else float("inf")
        try:
            outcomes[hard_models.check(seed)] += 1
        except Exception as error:
            outcomes["FAILED"] += 1
            print(f"seed {seed}: {error!r}"[:300], flush=True)
    print(dict(outcomes), f"{programs.tally['exact']:,} answers were redone exactly")
    return bool(outcomes["FAILED"])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
