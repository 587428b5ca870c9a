"""Clocks, and the row that a comparison prints as."""

import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

PEERS = [sys.executable, Path(__file__).with_name("peers.py")]

# A child's peak memory starts at its parent's, so a small process in between does the measuring.
_MEASURE = """
import os, subprocess, sys, time
started = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
unit = 1 if sys.platform == "darwin" else 1024
print(time.perf_counter() - started, usage.ru_maxrss * unit / 1e6)
sys.exit(bool(status))
"""


class Row(NamedTuple):
    what: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    unit: str = "s"

    def __str__(self):
        if self.theirs is None:
            return f"| {self.what} | {self._figure(self.ours)} | | | |"
        ratio = self.ours / self.theirs if self.unit.endswith("/s") else self.theirs / self.ours
        return (
            f"| {self.what} | {self._figure(self.ours)} | {self.peer} |"
            f" {self._figure(self.theirs)} | {_three(ratio)}× |"
        )

    def _figure(self, value):
        for unit, size in [("µs", 1e-6), ("ms", 1e-3)] * (self.unit == "s"):
            if value < 1000 * size:
                return f"{_three(value / size)} {unit}"
        return f"{_three(value)} {self.unit}"


def _three(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def per_call(functions, inputs, rounds=7):
    """Each function's median time over the inputs. They take turns, so that they share any load."""
    times = [[] for _ in functions]
    for _ in range(rounds + 1):
        for function, taken in zip(functions, times, strict=True):
            started = time.perf_counter()
            for item in inputs:
                function(item)
            taken.append((time.perf_counter() - started) / len(inputs))
    return [statistics.median(taken[1:]) for taken in times]


def process(*command, rounds=3, **options):
    """The median seconds, and peak MB, of a whole process. POSIX only."""
    measure = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
    runs = [
        subprocess.run(measure, check=True, capture_output=True, **options).stdout.split()
        for _ in range(rounds)
    ]
    return tuple(statistics.median(map(float, column)) for column in zip(*runs, strict=True))
