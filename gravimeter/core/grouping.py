"""Hold the drops of the open group, and hand over each group as it closes."""

import math
from typing import NamedTuple

import numpy as np

from gravimeter.core import drops as make
from gravimeter.core.corrections import Terms
from gravimeter.core.setup import Setup
from gravimeter_kernels.codes import NONE
from gravimeter_kernels.grouping import AT_LAST_CLOSE, CURSOR, NOW, Cursor, Tape, place_drops
from gravimeter_kernels.numbering import NUMBERING
from gravimeter_kernels.recent import RING
from gravimeter_kernels.records import DROP, GROUP, REMEMBERED_DROPS, Drops, Floats


class OpenGroup(NamedTuple):
    number: int | None = None
    drops: int = 0
    size: int | None = None
    """How many drops it should get, if that is known."""
    is_whole: bool = False
    """Whether it has them all, and stays open only because the instrument may send one again."""


class Grouper:
    """Owns the arrays that the grouping kernel works in."""

    def __init__(self) -> None:
        self.tape = Tape(
            cursor=make.zeros(1, CURSOR),
            numbering=make.zeros(2, NUMBERING),
            ring=make.zeros(1, RING),
            recent=make.blank(REMEMBERED_DROPS),
            drops=make.blank(0),
            values=np.empty(0),
            groups=make.zeros(0, GROUP),
            bounds=np.empty((0, 2), np.int64),
            windows=np.empty((0, 2), np.int64),
        )
        self.terms: dict[str, Floats] = {}
        """Beside the tape's drops, with one spare cell at the end."""
        self.cursor: Cursor = make.row(self.tape.cursor)
        """A copy of the tape's, as of the latest batch."""
        self.tape.numbering["number"], self.tape.numbering["time"] = NONE, math.nan

    def configure(self, setup: Setup) -> None:
        """Only while no group is open."""
        cursor, settings = self.tape.cursor, setup.settings
        cursor["group_size"] = settings.grouping.group_size
        cursor["group_seconds"] = settings.grouping.group_seconds or 0.0
        cursor["waits"] = settings.service.reply
        self.terms = {name: np.empty(len(self.tape.values) + 1) for name in setup.corrector.names}

    def forget_clock(self) -> None:
        self.tape.numbering["trusted_time"] = 0.0

    def snapshot(self) -> bytes:
        return self.tape.numbering[AT_LAST_CLOSE : AT_LAST_CLOSE + 1].tobytes()

    def restore(self, snapshot: bytes, drops: Drops) -> None:
        """Go on after a closed group, given the snapshot then, if any, and the drops up to it."""
        drops = drops[-REMEMBERED_DROPS:]
        self.tape.recent[: len(drops)] = drops
        self.tape.ring["seen"], self.tape.ring["latest"] = len(drops), math.inf
        if len(snapshot) == NUMBERING.itemsize:
            self.tape.numbering[:] = make.from_bytes(bytearray(snapshot), NUMBERING)

    def open_group(self) -> OpenGroup:
        cursor, numbering = self.cursor, make.row(self.tape.numbering, NOW)
        count, size = cursor.stop - cursor.start, numbering.size
        if not count:
            return OpenGroup()
        is_whole = 0 < size <= numbering.position and not numbering.holes
        if numbering.group != NONE:
            return OpenGroup(numbering.group, count, size or None, is_whole)
        usual = None if cursor.group_seconds else cursor.group_size
        return OpenGroup(None, count, size or usual, is_whole)

    def place(self, drops: Drops, terms: Terms) -> int:
        """Put drops on the tape. Return how many groups they closed."""
        self._make_room(len(drops))
        closed = place_drops(drops, self.tape)
        self.cursor = make.row(self.tape.cursor)
        if terms:
            places = drops["place"].astype(np.intp)  # a drop that has none writes to the spare cell
            for name, term in terms.items():
                self.terms[name][places] = term
        return closed

    def _make_room(self, count: int) -> None:
        """Move the open group to the tape's start, and leave room for `count` more drops."""
        old, old_terms = self.tape, self.terms
        start, stop = self.cursor.start, self.cursor.stop
        if count > len(old.windows):
            self.tape = self.tape._replace(
                groups=make.zeros(count + 1, GROUP),
                bounds=np.empty((count + 1, 2), np.int64),
                windows=np.empty((count, 2), np.int64),
            )
        if stop - start + count > len(old.drops):
            size = 2 * (stop - start) + count + count // 8 + 128  # so that it seldom grows again
            self.tape = self.tape._replace(drops=make.zeros(size, DROP), values=np.empty(size))
            self.terms = {name: np.empty(size + 1) for name in old_terms}
        if start or self.tape.drops is not old.drops:
            self.tape.drops[: stop - start] = old.drops[start:stop]
            self.tape.values[: stop - start] = old.values[start:stop]
            for name, term in old_terms.items():
                self.terms[name][: stop - start] = term[start:stop]
            self.tape.cursor["start"], self.tape.cursor["stop"] = 0, stop - start
