"""Hold the drops of the open group, and hand over each group as it closes."""

import math
from typing import NamedTuple

import numpy as np

from gravimeter.core import drops as make
from gravimeter.core.corrections import Terms
from gravimeter.core.setup import Setup
from gravimeter_kernels.codes import NONE
from gravimeter_kernels.grouping import CURSOR, Tape, place_drops
from gravimeter_kernels.records import DROP, GROUP, REMEMBERED_DROPS, Drops, Floats


class OpenGroup(NamedTuple):
    number: int | None = None
    drops: int = 0
    size: int | None = None
    """How many drops it should get, if that is known."""
    is_whole: bool = False
    """Whether it has them all, and stays open only because the instrument may send one again."""


class Grouper:
    """Owns the arrays that the grouping kernel works in. `terms` lies beside the tape's drops."""

    def __init__(self) -> None:
        self.tape = Tape(
            cursor=make.zeros(1, CURSOR),
            recent=make.blank(REMEMBERED_DROPS),
            drops=make.blank(0),
            values=np.empty(0),
            windows=np.empty((0, 2), np.int64),
            groups=make.zeros(0, GROUP),
            bounds=np.empty((0, 2), np.int64),
        )
        self.terms: dict[str, Floats] = {}

    def configure(self, setup: Setup) -> None:
        """Only while no group is open."""
        self.tape.cursor["group_size"] = setup.settings.grouping.group_size
        self.terms = {name: np.empty(len(self.tape.values) + 1) for name in setup.corrector.names}

    def remember(self, drops: Drops) -> None:
        """Go on as if these drops had just been grouped. With none, nothing is remembered."""
        drops = drops[-REMEMBERED_DROPS:]
        self.tape.recent[: len(drops)] = drops
        self.tape.cursor["seen"], self.tape.cursor["latest"] = len(drops), math.inf

    def count(self, name: str) -> int:
        """One of the cursor's fields."""
        return int(self.tape.cursor[name].item())

    def open_group(self) -> OpenGroup:
        start, stop = self.count("start"), self.count("stop")
        if start == stop:
            return OpenGroup()
        number, size = (self.tape.drops[name].item(stop - 1) for name in ("group", "size"))
        if number == NONE:
            return OpenGroup(None, stop - start, size or self.count("group_size"))
        return OpenGroup(number, stop - start, size or None)

    def place(self, drops: Drops, terms: Terms) -> int:
        """Put drops on the tape. Return how many groups they closed."""
        self._make_room(len(drops))
        closed = place_drops(drops, self.tape)
        for name, term in terms.items():  # a drop without a place writes to the spare last cell
            self.terms[name][drops["place"]] = term
        return closed

    def _make_room(self, count: int) -> None:
        """Move the open group to the tape's start, and leave room for `count` more drops."""
        old, old_terms = self.tape, self.terms
        start, stop = self.count("start"), self.count("stop")
        if count > len(old.windows):
            self.tape = self.tape._replace(
                windows=np.empty((count, 2), np.int64),
                groups=make.zeros(count + 1, GROUP),
                bounds=np.empty((count + 1, 2), np.int64),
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
