"""Which drops of a followed file have been handed over, even if the file is then written anew."""

import zlib
from array import array
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from gravimeter_kernels.epoch import EARLIEST
from gravimeter_kernels.records import Floats, Ints

MARKED = 6  # drops at each end of a file whose marks outlast a restart
UNKNOWN = 0  # a mark that was not kept


class Taken(Struct, frozen=True, omit_defaults=True):
    """A drop's mark is the CRC-32 of its line."""

    count: int = 0
    """The drops in the file up to the last one that was handed over."""
    line: int = 0
    """The lines up to which bad ones have been reported."""
    first_marks: tuple[int, ...] = ()
    last_marks: tuple[int, ...] = ()
    period: tuple[float, float] | None = None
    """The earliest and the latest time of those drops that have a date."""
    opening: tuple[int, float] | None = None
    """The mark and the time of the record's very first drop, if that has a date."""


def marks_of(lines: Sequence[bytes]) -> "array[int]":
    return array("I", map(zlib.crc32, lines))


class OldDropFilter:
    """Holds back the drops at a file's beginning that were handed over before.

    A drop with a date is old if it lies within the period of the old drops. That holds when the
    file is cut short, or loses its first rows, or gets new values because it was processed again.
    A drop without a date is old if the same line stood in the same place.
    """

    def __init__(self, taken: Taken) -> None:
        self.taken = taken
        self._marks = array("I")  # of the drops that `taken` counts, as far as they are known
        self.rewind()

    def rewind(self) -> None:
        """The file is read from its beginning again."""
        self._met = array("I")
        self.is_catching_up = True
        self.begins_record = False

    def count_old(self, times: Floats, marks: "array[int]") -> int:
        """How many of the next drops, from the first of them on, are old."""
        if not self.is_catching_up:
            return 0
        start = len(self._met)
        if not start:
            self._allow_for_other_zone(marks[0], times[0])
        taken, met = self.taken, np.array(marks, np.uint32)
        places = np.arange(start, start + len(met))
        known = self._known_marks(start, start + len(met))
        is_same_line = (places < taken.count) & ((known == UNKNOWN) | (known == met))
        earliest, latest = taken.period or (np.inf, np.inf)
        is_dated = (times >= EARLIEST) & bool(taken.period)
        is_old = np.where(is_dated, (earliest <= times) & (times <= latest), is_same_line)
        # The last old drop itself ends them, even if the next ones have its time.
        has_moved = (self._met or marks)[0] not in taken.first_marks[:1]
        is_last = np.isin(met, taken.last_marks[-1:])
        is_last &= (places == taken.count - 1) | (is_dated & has_moved)
        ends = np.r_[np.flatnonzero(~is_old)[:1], np.flatnonzero(is_last)[:1] + 1]
        old = int(ends.min(initial=len(met)))
        self._met += marks[:old]
        if len(ends):
            goes_on = bool(self._met) or (bool(is_dated[0]) and times[0] > latest)
            self.is_catching_up, self.begins_record, self._marks = False, not goes_on, self._met
            self.taken = self._with_marks(taken if goes_on else Taken())
        return old

    def _allow_for_other_zone(self, mark: int, time: float) -> None:
        """The same line gives another time if the settings have changed since."""
        taken = self.taken
        if taken.opening and taken.period and taken.opening[0] == mark and time >= EARLIEST:
            earliest, latest = (float(end + (time - taken.opening[1])) for end in taken.period)
            self.taken = replace(taken, period=(earliest, latest), opening=(mark, float(time)))

    def _known_marks(self, start: int, stop: int) -> Ints:
        taken, known = self.taken, np.full(stop - start, UNKNOWN)
        last = taken.count - len(taken.last_marks)
        for first, marks in (0, taken.first_marks), (last, taken.last_marks), (0, self._marks):
            inside = marks[max(start - first, 0) : max(stop - first, 0)]
            at = max(first - start, 0)
            known[at : at + len(inside)] = inside
        return known

    def take(self, times: Floats, marks: "array[int]") -> None:
        """These new drops are handed over."""
        taken, dated = self.taken, times[times >= EARLIEST]
        if not self._marks and not taken.opening and times[0] >= EARLIEST:
            taken = replace(taken, opening=(marks[0], float(times[0])))
        if len(dated):
            ends = [float(dated.min()), float(dated.max()), *(taken.period or ())]
            taken = replace(taken, period=(min(ends), max(ends)))
        self._marks += marks
        self.taken = self._with_marks(taken)

    def _with_marks(self, taken: Taken) -> Taken:
        first, last = tuple(self._marks[:MARKED]), tuple(self._marks[-MARKED:])
        return replace(taken, count=len(self._marks), first_marks=first, last_marks=last)
