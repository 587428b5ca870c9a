"""A store that takes whatever is given to it: what it cannot write yet, it holds in memory."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from gravimeter.core import drops as make
from gravimeter.store import files
from gravimeter.store.custody import TROUBLES, Custody, reason
from gravimeter.store.reading import StoreReader
from gravimeter.store.rows import Entry, Epoch
from gravimeter.store.writing import Reduced
from gravimeter_kernels.codes import Kind

# What is held in memory: at a drop a second, more than a day.
MOST_HELD_DROPS, MOST_HELD_BYTES = 100_000, 64 << 20
PAGE = 2000  # drops read or written at a time


class Journal:
    """The entries of the store, followed by those of the backlog."""

    last_row: int
    epoch: Epoch | None
    """The latest."""

    def __init__(self, path: Path, patience: float = files.LOCK_PATIENCE) -> None:
        self.custody = Custody(path, patience)
        self.failure: str | None = None
        """Why nothing is being stored."""
        self.lost = 0
        self._backlog: list[Entry] = []
        self._renumber()
        contents = self.store.files(self.epoch) if self.epoch else {}
        position = self.store.state("position")
        # If the file is lost, the next store begins with its last epoch and its open group.
        self._opening = Entry(
            0.0, make.silence(), position=position, epoch=self.epoch, contents=contents
        )
        self._inherited: list[Entry] | None = None
        self._end = self.store.id, self.last_row  # by which it is recognised when it is opened anew
        self.check()

    @property
    def store(self) -> StoreReader:
        return self.custody.store

    @property
    def fullness(self) -> float:
        """Of the backlog. From 1 on, drops are lost."""
        return max(self.held / MOST_HELD_DROPS, self._held_bytes / MOST_HELD_BYTES)

    def close(self) -> None:
        self.custody.close()

    def numbered(self, entry: Entry) -> Entry:
        """Give its drops and its epoch the next ids."""
        first, self.last_row = self.last_row + 1, self.last_row + len(entry.drops)
        entry.drops["row"] = np.arange(first, self.last_row + 1)
        if not entry.epoch:
            return entry
        id_, first_drop = self.epoch.id + 1 if self.epoch else 1, self.last_row + 1
        if self.epoch and not len(entry.drops):  # no silence comes first: it takes the open group
            first_drop = max(self.epoch.first_drop, self.store.last_group()[1] + 1)
        begins = entry.epoch.begins_occupation or not self.epoch
        self.epoch = entry.epoch._replace(id=id_, first_drop=first_drop, begins_occupation=begins)
        return entry._replace(epoch=self.epoch)

    def _renumber(self) -> None:
        """Let the backlog follow on from the store's end."""
        self.last_row = self.store.last_drop()
        self.epoch = next(reversed(self.store.epochs()), None)
        self._backlog = [*map(self.numbered, self._backlog)]
        self.held = self._held_bytes = 0
        self._count(self._backlog, 1)

    def _count(self, entries: Sequence[Entry], sign: int) -> None:
        self.held += sign * sum(len(entry.lines) for entry in entries)
        self._held_bytes += sign * sum(len(line) for entry in entries for line in entry.lines)

    def write(self, entries: Sequence[Entry], reduced: Reduced | None = None) -> bool:
        """Return whether it is on the disk. If not, the entries are held, and the rest is not."""
        if not self.failure:
            self._commit(entries, reduced)
        if self.failure:
            for entry in entries:
                self._hold(entry)
        return not self.failure

    def _commit(self, entries: Sequence[Entry], reduced: Reduced | None = None) -> None:
        try:
            self.custody.writer().commit(entries, reduced)
        except TROUBLES as error:
            self.failure = reason(error)
            self.custody.note(error)
            return
        for entry in entries:
            self._end = self.store.id, self._end[1] + len(entry.drops)
            if entry.epoch:
                self._opening = self._opening._replace(epoch=entry.epoch, contents=entry.contents)
            if entry.position:
                self._opening = self._opening._replace(position=entry.position)

    def _hold(self, entry: Entry) -> None:
        if entry.lines and self.fullness >= 1:
            self.lost += len(entry.lines)
            if not self._backlog[-1].lines:
                return
            entry = Entry(entry.received, make.silence())  # no group may span the loss
        if len(entry.drops) or entry.epoch:
            drops = entry.drops.copy()
            drops["kind"][drops["kind"] == Kind.REPEAT] = Kind.DROP  # they are found anew
            self._backlog.append(entry._replace(drops=drops, bad_lines=()))
            self._count([entry], 1)

    def check(self) -> None:
        """Notice it, even while no drop comes, if the store was deleted or replaced.

        It also does the writing that need not hold up a group.
        """
        try:
            self.custody.check()
            if not self.failure:
                self.custody.writer().add_summaries()
        except TROUBLES as error:
            self.failure = self.failure or reason(error)

    def recover(self) -> list[Entry]:
        """Try to store the backlog, and return what it stored. `failure` ends once all is."""
        try:
            if self._inherited is None:
                self._inherited = self._inheritance()
            self.custody.restore()
            if self._end != (self.store.id, self.store.last_drop()):
                self._backlog[:0] = self._inherited
            self._renumber()
        except TROUBLES as error:
            self.failure = reason(error)
            return []
        self._inherited, self._end = None, (self.store.id, self.store.last_drop())
        self.failure = None
        written: list[Entry] = []
        while self._backlog and not self.failure:
            sizes = np.cumsum([len(entry.drops) for entry in self._backlog[:PAGE]])
            page = self._backlog[: np.searchsorted(sizes, PAGE) + 1]
            self._commit(page)
            if not self.failure:
                del self._backlog[: len(page)]
                self._count(page, -1)
                written += page
        return written

    def _inheritance(self) -> list[Entry]:
        """What another store needs, to go on from this one."""
        epoch, open_group = self._opening.epoch, []
        if epoch and self.custody.is_readable():
            with contextlib.suppress(*TROUBLES):
                after = max(self.store.last_group()[1], epoch.first_drop - 1)
                open_group = self.store.entries(after, min(self._end[1], after + MOST_HELD_DROPS))
        return [self._opening, *open_group] if epoch else []

    def entries_after(self, last_drop: int, epoch_id: int, cut: int) -> Iterator[Entry]:
        """All that follows a drop and its epoch, without lines. An entry ends at the drop `cut`."""
        store, after = self.store, last_drop
        for epoch in *(epoch for epoch in store.epochs() if epoch.id > epoch_id), None:
            until = epoch.first_drop - 1 if epoch else store.last_drop()
            bounds = {*range(after, until, PAGE), cut, until}
            for start, stop in itertools.pairwise(sorted(x for x in bounds if after <= x <= until)):
                drops, terms, _ = store.drops(start, stop)
                yield Entry(0.0, drops, terms=terms)
            after = max(after, until)
            if epoch:
                yield Entry(0.0, make.blank(0), epoch=epoch, contents=store.files(epoch))
        yield from (entry._replace(drops=entry.drops.copy()) for entry in self._backlog)
