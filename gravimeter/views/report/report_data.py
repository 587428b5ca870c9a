"""Keep what a report draws, in bounded memory, as a replay's drops go by."""

from typing import Any

import numpy as np

from gravimeter.core.pipeline import Closed
from gravimeter.core.setup import Setup
from gravimeter.recorded.comparison import rejudged
from gravimeter.recorded.replay import Observer
from gravimeter.views.web.figures import POINT
from gravimeter_kernels import tukey
from gravimeter_kernels.codes import LARGEST, NONE, Reason

MOST_KEPT, MOST_REJECTED, MOST_OUTLYING = 12_000, 8_000, 6_000  # points drawn
MOST_TERMS = 2_000  # points of each correction
SWEPT_DROPS = 300  # of the most disturbed group
BINS = np.linspace(-6, 6, 49)  # in usual scatters
MILD, EXTREME = Reason.MILD.value, Reason.EXTREME.value


class Thinned:
    """At most about so many points. Beyond that, each stretch keeps its extremes."""

    def __init__(self, most: int) -> None:
        self._most, self._stretch = most, 1
        self._parts, self._held = [np.empty(0, POINT)], 0
        self.count = 0

    def add(self, points: Any) -> None:
        self._parts.append(points)
        self.count, self._held = self.count + len(points), self._held + len(points)
        if self._held > 8 * self._most:
            self.points()

    def points(self) -> Any:
        points = np.concatenate(self._parts)
        while len(points) > self._most:
            self._stretch *= 2
            keep = np.zeros(len(points), bool)
            farthest = self._most // 4
            keep[np.argpartition(-np.abs(points["residual"]), farthest)[:farthest]] = True
            keep[_extremes(points["value"], points["place"] // self._stretch)] = True
            points = points[keep] if keep.sum() <= self._most else points
        self._parts, self._held, self._stretch = [points], len(points), max(self._stretch // 2, 1)
        return points


def _extremes(values: Any, stretches: Any) -> Any:
    starts = np.flatnonzero(np.diff(stretches, prepend=-1))
    sizes, found = np.diff(starts, append=len(values)), []
    for pick in np.minimum, np.maximum:
        places = np.flatnonzero(values == np.repeat(pick.reduceat(values, starts), sizes))
        found.append(places[np.diff(stretches[places], prepend=-1) != 0])
    return np.concatenate(found)


class Sample:
    """Every nth record, with n doubling as needed."""

    def __init__(self, most: int) -> None:
        self._most, self.stride, self.count = most, 1, 0
        self.records = np.empty(0, POINT)

    def wanted(self, count: int) -> Any:
        """Which of the next so many to `add`."""
        while (self.count + count) / self.stride > self._most:
            self.stride, self.records = 2 * self.stride, self.records[::2]
        first, self.count = -self.count % self.stride, self.count + count
        return np.arange(first, count, self.stride)

    def add(self, records: Any) -> None:
        self.records = np.concatenate([self.records, records])


class Gatherer(Observer):
    def __init__(self) -> None:
        self.kept = Sample(MOST_KEPT)
        self.rejected = Thinned(MOST_REJECTED)
        self.outlying = Thinned(MOST_OUTLYING)
        self.terms: dict[str, Sample] = {}
        self.three_sigma, self.boxes = bytearray(), bytearray()
        """For each group: a GROUP record; and the low whisker, quartiles and high whisker."""
        self.bin_scale = 0.0
        self.histogram = np.zeros((2, len(BINS) + 1), np.int64)
        """Of kept and of rejected drops. The first and last bins hold what lies beyond."""
        self.disturbed = np.empty(0, POINT)
        self._disturbance, self._closed = (-1, 0.0), 0

    def _add_terms(self, closed: Closed) -> None:
        for name, term in closed.terms.items():
            sample = self.terms.setdefault(name, Sample(MOST_TERMS))
            places = sample.wanted(len(term))
            points = np.zeros(len(places), POINT)
            points["time"], points["place"] = (
                closed.drops["time"][places],
                self._closed + places + 1,
            )
            points["value"] = term[places]
            sample.add(points)

    def closed(self, closed: Closed, setup: Setup) -> None:
        self._add_terms(closed)
        self.three_sigma += rejudged(closed, setup.settings, "three-sigma").tobytes()
        groups, valid = closed.groups, np.abs(closed.values) <= LARGEST
        owners = np.repeat(np.arange(len(groups)), groups["n"])
        residuals = np.nan_to_num(closed.values - groups["mean"][owners])

        def points(places: Any, reasons: Any = closed.reasons) -> Any:
            made, numbers = np.empty(len(places), POINT), closed.drops["drop"][places]
            made["time"], made["place"] = closed.drops["time"][places], self._closed + places + 1
            made["value"], made["residual"] = closed.values[places], residuals[places]
            made["lof"] = closed.scores[places]
            made["reason"] = reasons[places]
            made["seq"] = groups["seq"][owners[places]]
            made["drop"] = np.where(
                numbers == NONE, places - closed.bounds[owners[places], 0] + 1, numbers
            )
            return made

        kept = np.flatnonzero(closed.reasons == 0)
        rejected = np.flatnonzero(valid & (closed.reasons > 0))
        self.kept.add(points(kept[self.kept.wanted(len(kept))]))
        self.rejected.add(points(rejected))
        grades = self._add_boxes(closed, valid)
        self.outlying.add(points(np.flatnonzero(grades), grades))
        self._add_to_histogram(groups, residuals, kept, rejected)

        worst = np.maximum.reduceat(np.abs(residuals) * valid, closed.bounds[:, 0])
        counts = np.bincount(owners[rejected], minlength=len(groups)) * (groups["n"] > 5)
        i = np.lexsort((worst, counts))[-1]
        if (counts[i], worst[i]) > self._disturbance:
            self._disturbance = counts[i], worst[i]
            places = np.arange(*closed.bounds[i])[valid[slice(*closed.bounds[i])]]
            first = np.abs(residuals[places]).argmax() - SWEPT_DROPS // 2 if len(places) else 0
            first = max(min(first, len(places) - SWEPT_DROPS), 0)
            self.disturbed = points(places[first : first + SWEPT_DROPS])
        self._closed += len(owners)

    def _add_boxes(self, closed: Closed, valid: Any) -> Any:
        """Return each drop's grade by Tukey's rule."""
        values, grades = np.where(valid, closed.values, np.nan), np.zeros(len(valid), np.uint8)
        sizes, boxes = closed.groups["n"], np.full((len(closed.groups), 5), np.nan)
        counts = np.add.reduceat(valid, closed.bounds[:, 0], dtype=np.int64)
        shapes = zip(sizes[counts > 0].tolist(), counts[counts > 0].tolist(), strict=True)
        for size, count in set(shapes):  # groups of one shape go together, as columns
            alike = np.flatnonzero((sizes == size) & (counts == count))
            places = closed.bounds[alike, :1] + np.arange(size)
            cells = values[places].T
            box = tukey.box(np.sort(cells.T).T[:count], False)
            outlying = (cells < box.inner_low) | (cells > box.inner_high)
            grades[places.T[outlying]] = MILD
            grades[places.T[(cells < box.outer_low) | (cells > box.outer_high)]] = EXTREME
            inside = np.where(outlying, np.nan, cells)
            boxes[alike] = np.c_[
                np.fmin.reduce(inside), box.q1, box.median, box.q3, np.fmax.reduce(inside)
            ]
        self.boxes += boxes.tobytes()
        return grades

    def _add_to_histogram(self, groups: Any, residuals: Any, *chosen: Any) -> None:
        scatters = groups["scatter"][groups["scatter"] > 0]
        self.bin_scale = self.bin_scale or (float(np.median(scatters)) if len(scatters) else 0.0)
        scatters = np.clip(residuals / (self.bin_scale or 1), -7, 7)
        bins = np.clip((scatters - BINS[0]) / (BINS[1] - BINS[0]) + 1, 0, len(BINS)).astype(np.intp)
        for row, places in enumerate(chosen):
            self.histogram[row] += np.bincount(bins[places], minlength=len(BINS) + 1)
