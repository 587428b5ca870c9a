"""How the drops are distributed: a box plot of each group, and one histogram of all."""

import numpy as np
from msgspec import Struct

from gravimeter.core import drops as make
from gravimeter.core.pipeline import Closed
from gravimeter_kernels import tukey
from gravimeter_kernels.codes import Reason
from gravimeter_kernels.records import Bools, Codes, Floats, Table, dtype_of

BIN_WIDTH, BINS_A_SIDE = 0.25, 24  # in scatters, so the histogram reaches to 6 of them


class Box:
    """The ends of a group's whiskers, and its quartiles."""

    low: float
    q1: float
    median: float
    q3: float
    high: float


BOX = dtype_of(Box)


def box_plots(closed: Closed, valid: Bools) -> tuple[Table[Box], Codes]:
    """Each group's box, and each drop's grade by Tukey's rule: 0, mild or extreme."""
    values, grades = np.where(valid, closed.values, np.nan), np.zeros(len(valid), np.uint8)
    sizes, boxes = closed.groups["n"], make.zeros(len(closed.groups), BOX)
    for name in BOX.names or ():
        boxes[name] = np.nan
    counts = np.add.reduceat(valid, closed.bounds[:, 0], dtype=np.int64)
    shapes = zip(sizes[counts > 0].tolist(), counts[counts > 0].tolist(), strict=True)
    for size, count in set(shapes):  # groups of one shape go together, as columns
        alike = np.flatnonzero((sizes == size) & (counts == count))
        places = closed.bounds[alike, :1] + np.arange(size)
        cells = values[places].T
        box = tukey.box(np.sort(cells.T).T[:count], False)
        outlying = (cells < box.inner_low) | (cells > box.inner_high)
        grades[places.T[outlying]] = Reason.MILD
        grades[places.T[(cells < box.outer_low) | (cells > box.outer_high)]] = Reason.EXTREME
        inside = np.where(outlying, np.nan, cells)
        boxes["low"][alike], boxes["high"][alike] = np.fmin.reduce(inside), np.fmax.reduce(inside)
        for name in "q1", "median", "q3":
            boxes[name][alike] = getattr(box, name)
    return boxes, grades


class Bars(Struct, frozen=True):
    centres: list[float]
    kept: list[int]
    rejected: list[int]
    normal: list[float]


class Histogram:
    """Each drop counts in its own group's scatters, so quiet and noisy groups share one scale."""

    def __init__(self) -> None:
        # The first and the last bin hold what lies beyond the axis.
        self._kept, self._rejected = np.zeros((2, 2 * BINS_A_SIDE + 2), np.int64)

    def add(self, closed: Closed, residuals: Floats, valid: Bools) -> None:
        scatters = np.repeat(closed.groups["scatter"], closed.groups["n"])
        counted = valid & (scatters > 0)
        bins = np.floor(residuals[counted] / scatters[counted] / BIN_WIDTH) + BINS_A_SIDE + 1
        bins = np.clip(bins, 0, len(self._kept) - 1).astype(np.intp)
        rejected = np.bincount(bins[closed.reasons[counted] > 0], minlength=len(self._kept))
        self._kept += np.bincount(bins, minlength=len(self._kept)) - rejected
        self._rejected += rejected

    def beyond(self) -> tuple[int, int]:
        """How many kept drops, and how many rejected ones, lie beyond the axis."""
        return int(self._kept[[0, -1]].sum()), int(self._rejected[[0, -1]].sum())

    def bars(self) -> Bars | None:
        if not self._kept.any():
            return None
        centres = (np.arange(-BINS_A_SIDE, BINS_A_SIDE) + 0.5) * BIN_WIDTH
        normal = self._kept.sum() * BIN_WIDTH * np.exp(-(centres**2) / 2) / np.sqrt(2 * np.pi)
        kept, rejected = self._kept[1:-1].tolist(), self._rejected[1:-1].tolist()
        return Bars(centres.tolist(), kept, rejected, normal.round(2).tolist())
