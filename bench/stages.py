"""What each stage of the default rule contributes: the error with the stages added one by one.

    python -m bench.stages [--groups 4000] [--drops 50] [--seed N]

A guard is switched off by changing its constant, so each column compiles a kernel of its own.
"""

import argparse
import functools
import math
import multiprocessing
import os
import random
import tempfile

from bench import accuracy
from bench.tables import print_table

FAULTS = (
    "clean",
    "rounded",
    "heavy tails",
    "spikes",
    "one-sided",
    "gross low",
    "burst",
    "small step",
    "earthquake",
    "stuck",
)
# For each column: the guards that are off, and the options.
STAGES = {
    "Plain LOF": ("", {"method": "lof"}),
    "Suspects beyond 3.5σ": ("far tightening runs stuck", {}),
    "+ far": ("tightening runs stuck", {}),
    "+ tightening": ("runs stuck", {}),
    "+ runs": ("stuck", {}),
    "+ stuck: the default": ("", {}),
    "The default without LOF": ("", {"threshold": 1e300}),
}


def errors(settings, stage):
    """Must run in a new process, before Numba is imported."""
    off, options = STAGES[stage]
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        from gravimeter_kernels import guards, stuck

        switches = {
            "far": (guards, "FAR", math.inf),
            "tightening": (guards, "LARGE_SHARE", math.inf),
            "runs": (guards, "MOST_RUNS", 0),
            "stuck": (stuck, "FEWEST_FOR_STUCK", math.inf),
        }
        for guard in off.split():
            setattr(*switches[guard])
        method = functools.partial(accuracy.product, **options)
        drawn = (
            accuracy.draw(name, settings.drops, settings.groups, settings.seed) for name in FAULTS
        )
        return [accuracy.score(method, *groups)[0] for groups in drawn]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--groups", type=int, default=4000)
    parser.add_argument("--drops", type=int, default=50)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    settings = parser.parse_args()
    with multiprocessing.get_context("spawn").Pool(maxtasksperchild=1) as pool:
        columns = pool.map(functools.partial(errors, settings), STAGES, chunksize=1)
    rows = zip(FAULTS, *(map(accuracy.cell, column) for column in columns), strict=True)
    print_table(f"Seed {settings.seed}.", ["Fault", *STAGES], rows)


if __name__ == "__main__":
    main()
