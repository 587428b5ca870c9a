"""Keep what a report draws, in bounded memory, as a replay's drops go by."""

from typing import Annotated

import numpy as np

from gravimeter.core import drops as make
from gravimeter.core.pipeline import Closed
from gravimeter.core.setup import Setup
from gravimeter.recorded.comparison import Rejudge
from gravimeter.recorded.observers import Observer
from gravimeter.views.report.choice_of_k import Specimen
from gravimeter.views.report.distributions import Box, Histogram, box_plots
from gravimeter.views.report.sampling import Merged, Sample
from gravimeter_kernels.codes import LARGEST, NONE, Reason
from gravimeter_kernels.records import (
    Bools,
    Codes,
    Floats,
    Groups,
    Int8,
    Int32,
    Ints,
    Table,
    dtype_of,
)

# How many drops of each kind a page holds. Each takes about 4 bytes there, and 40 in memory.
MOST_ORDINARY = 1_000_000
MOST_IN_FLAGGED_GROUPS = 500_000
MOST_REJECTED = 1_000_000  # with the box plots' outliers
MOST_TERMS = 20_000  # values of each correction
FEWEST_FOR_K = 6  # valid drops; a smaller group says nothing about the choice of k


class ShownDrop:
    time: float
    value: float
    """Gravity with the corrections. In a sample of a correction, it is that correction."""
    seq: Int32
    place: Int32
    """In its group, from 1."""
    drop: Int32
    """The instrument's number, or else its place."""
    lof: Annotated[float, np.float32]
    reason: Int8
    grade: Int8
    """In its group's box plot."""


SHOWN_DROP = dtype_of(ShownDrop)


class Gatherer(Observer):
    def __init__(self) -> None:
        limits = MOST_ORDINARY, MOST_IN_FLAGGED_GROUPS, MOST_REJECTED
        self._samples = [Sample[ShownDrop](SHOWN_DROP, most) for most in limits]
        self.terms: dict[str, Sample[ShownDrop]] = {}
        self.three_sigma: list[Groups] = []
        self.boxes: list[Table[Box]] = []
        self.histogram = Histogram()
        self.disturbed: Specimen | None = None
        """The group with the most rejected drops, and of those the one with the farthest drop."""
        self._disturbance = (-1, 0.0)
        self._three_sigma = Rejudge("three-sigma")

    def closed(self, closed: Closed, setup: Setup) -> None:
        groups, reasons = closed.groups, closed.reasons
        is_usable = (reasons != Reason.INVALID) & (reasons != Reason.QUALITY)
        valid = is_usable & (np.abs(closed.values) <= LARGEST)
        residuals = np.where(valid, closed.values, 0) - np.repeat(groups["mean"], groups["n"])
        boxes, grades = box_plots(closed, valid)
        self.boxes.append(boxes)
        self.three_sigma.append(self._three_sigma.groups(closed, setup))
        self.histogram.add(closed, residuals, valid)

        shown = _shown_drops(closed, grades)
        stands_out = (reasons > 0) | (grades > 0)
        is_flagged = np.repeat(groups["flags"] > 0, groups["n"])
        kinds = ~stands_out & ~is_flagged, ~stands_out & is_flagged, stands_out
        for sample, is_of_kind in zip(self._samples, kinds, strict=True):
            sample.parts.append(_take(shown, sample.choose(np.flatnonzero(is_of_kind))))
        for name, term in closed.terms.items():
            sample = self.terms.setdefault(name, Sample(SHOWN_DROP, MOST_TERMS))
            places = sample.choose(np.arange(len(term)))
            points = _take(shown, places)
            points["value"] = term[places]
            sample.parts.append(points)
        self._find_disturbed(closed, setup, shown["drop"], residuals, valid)

    def _find_disturbed(
        self, closed: Closed, setup: Setup, numbers: Ints, residuals: Floats, valid: Bools
    ) -> None:
        starts = closed.bounds[:, 0]
        sizes = np.add.reduceat(valid, starts, dtype=np.int64)
        rejected = np.where(sizes >= FEWEST_FOR_K, sizes - closed.groups["n_kept"], -2)
        farthest = np.nan_to_num(np.maximum.reduceat(np.abs(residuals) * valid, starts))
        worst = np.lexsort((farthest, rejected))[-1]
        if (rejected[worst], farthest[worst]) > self._disturbance:
            self._disturbance = rejected[worst], farthest[worst]
            start, stop = closed.bounds[worst]
            places = start + np.flatnonzero(valid[start:stop])
            seq, rejection = int(closed.groups["seq"][worst]), setup.settings.rejection
            self.disturbed = Specimen(seq, numbers[places], closed.values[places], rejection)

    def drops(self) -> Merged[ShownDrop]:
        return Merged(self._samples)


def _shown_drops(closed: Closed, grades: Codes) -> Table[ShownDrop]:
    sizes, numbers = closed.groups["n"], closed.drops["drop"]
    places = np.arange(1, len(numbers) + 1) - np.repeat(closed.bounds[:, 0], sizes)
    shown = make.zeros(len(numbers), SHOWN_DROP)
    shown["time"], shown["value"] = closed.drops["time"], closed.values
    shown["seq"], shown["place"] = np.repeat(closed.groups["seq"], sizes), places
    shown["drop"] = np.where(numbers == NONE, places, numbers)
    shown["lof"] = np.minimum(closed.scores, np.finfo(np.float32).max)
    shown["reason"], shown["grade"] = closed.reasons, grades
    return shown


def _take(drops: Table[ShownDrop], places: Ints) -> Table[ShownDrop]:
    """Several times as fast as indexing, which copies records field by field."""
    return make.as_table(np.take(drops, places))
