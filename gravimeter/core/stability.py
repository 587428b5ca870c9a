"""Allan deviation: of the drops within groups, and of the group means."""

import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from gravimeter.core.medians import median
from gravimeter.core.results import AllanPoint
from gravimeter.core.steps import LONG_PAUSE
from gravimeter_kernels.allan import sum_differences
from gravimeter_kernels.records import Codes, Floats, Groups, Ints

FEWEST_PAIRS = 3


def allan_sums(values: Floats, skipped: Codes, bounds: Ints) -> Floats:
    """A row for each stretch of values, and a column for averages of 1, 2, 4, ... of them."""
    longest = int(np.diff(bounds).max())
    squares = np.empty((len(bounds), max(longest.bit_length() - 1, 1)))
    sum_differences(values, skipped, bounds, squares)
    return squares


def deviations(groups: Groups, sums_of_drops: Floats) -> Iterator[AllanPoint]:
    """`sums_of_drops` are the `allan_sums` of these groups' kept drops."""
    interval = _usual((groups["end"] - groups["start"]) / np.maximum(groups["n"] - 1, 1))
    yield from _points("drops", sums_of_drops, groups["n_kept"], interval)

    spacings = np.abs(np.diff(groups["start"]))
    spacing = _usual(spacings)
    pauses = np.flatnonzero(spacings > LONG_PAUSE * (spacing or np.inf)) + 1
    bounds = np.array([*itertools.pairwise([0, *pauses, len(groups)])])  # none spans a pause
    sums = allan_sums(groups["mean"] - groups["mean"][0], np.zeros(len(groups), np.uint8), bounds)
    yield from _points("groups", sums, np.diff(bounds).ravel(), spacing)


def pooled(points: Iterable[AllanPoint]) -> Iterator[AllanPoint]:
    """One point for each kind and count, from those of several occupations."""

    def kind(point: AllanPoint) -> tuple[str, int]:
        return point.of, point.count

    for (of, count), found in itertools.groupby(sorted(points, key=kind), kind):
        alike = list(found)
        pairs = sum(point.pairs for point in alike)
        variance = sum(point.pairs * point.deviation**2 for point in alike) / pairs
        tau = _usual(np.array([point.tau or 0.0 for point in alike]))
        yield AllanPoint(of, count, tau, math.sqrt(variance), pairs)


def _points(of: str, sums: Floats, counts: Ints, interval: float | None) -> Iterator[AllanPoint]:
    known = np.isfinite(sums)  # a damaged store may have lost a group's drops
    differences = np.maximum((counts[:, None] >> np.arange(sums.shape[1])) - 1, 0)
    totals = (each.sum(axis=0, where=known).tolist() for each in (sums, differences))
    for level, (squares, pairs) in enumerate(zip(*totals, strict=True)):
        if pairs >= FEWEST_PAIRS:
            deviation = math.sqrt(squares / pairs / 2)
            yield AllanPoint(of, 2**level, interval and 2**level * interval, deviation, pairs)


def _usual(intervals: Floats) -> float | None:
    known = intervals[intervals > 0]
    return median(known) if len(known) else None
