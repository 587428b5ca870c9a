"""Allan deviation: of the drops within groups, and of the group means."""

from collections.abc import Iterator

import numpy as np

from gravimeter.core.pipeline import Closed
from gravimeter.core.results import AllanPoint
from gravimeter_kernels.allan import add_differences
from gravimeter_kernels.records import Floats, Groups

LEVELS = 17  # enough for the largest group
FEWEST_PAIRS = 3
PAUSE = 3.0  # usual spacings; no average reaches across a longer one


class Stability:
    """Gathers sums as groups close, so that no drop needs keeping."""

    def __init__(self) -> None:
        self._squares, self._pairs = np.zeros(LEVELS), np.zeros(LEVELS, np.int64)

    def add(self, closed: Closed) -> None:
        add_differences(closed.values, closed.reasons, closed.bounds, self._squares, self._pairs)

    def deviations(self, used: Groups) -> Iterator[AllanPoint]:
        several = used[used["n"] > 1]
        interval = _usual((several["end"] - several["start"]) / (several["n"] - 1))
        for level in np.flatnonzero(self._pairs >= FEWEST_PAIRS).tolist():
            yield _point("drops", 2**level, interval, self._squares[level], self._pairs[level])
        yield from _of_groups(used)


def _of_groups(groups: Groups) -> Iterator[AllanPoint]:
    """The overlapping estimate."""
    spacings = np.abs(np.diff(groups["start"]))
    spacing, count = _usual(spacings), 1
    stretch = np.cumsum(np.r_[0, spacings > PAUSE * (spacing or np.inf)])
    sums = np.cumsum(np.r_[0.0, groups["mean"] - groups["mean"][:1]])
    while 2 * count <= len(groups):
        means = (sums[count:] - sums[:-count]) / count
        unbroken = stretch[2 * count - 1 :] == stretch[: 1 - 2 * count]
        differences = (means[count:] - means[:-count])[unbroken]
        if len(differences) >= FEWEST_PAIRS:
            yield _point("groups", count, spacing, np.square(differences).sum(), len(differences))
        count *= 2


def _usual(intervals: Floats) -> float | None:
    known = intervals[intervals > 0]
    return float(np.median(known)) if len(known) else None


def _point(of: str, count: int, interval: float | None, squares: float, pairs: int) -> AllanPoint:
    return AllanPoint(
        of, count, interval and count * interval, float(squares / pairs / 2) ** 0.5, int(pairs)
    )
