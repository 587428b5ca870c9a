"""Store, then announce.

The store is the truth: the reducer can always be rebuilt from it. That one step, `catch_up`,
serves a restart, the drops that came while the kernel compiled, and a disk that was full.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypeVar

import msgspec

from gravimeter.core import drops as make
from gravimeter.core.results import Progress
from gravimeter.core.setup import Setup
from gravimeter.protocol.messages import DropMessage
from gravimeter.service.reducer import Outcome, Reducer, encode
from gravimeter.service.replies import Replies
from gravimeter.settings import Result
from gravimeter.store.journal import Journal
from gravimeter.store.rows import Entry
from gravimeter_kernels.records import Drop

if TYPE_CHECKING:
    from gravimeter.core.pipeline import Pipeline

Value = TypeVar("Value")
Verdicts = list[tuple[Drop, DropMessage]]


class Recorder:
    def __init__(
        self,
        journal: Journal,
        campaign: Result,
        publish: Callable[[bytes, bytes], None],
        replies: Replies | None = None,
    ) -> None:
        self._journal, self._campaign = journal, campaign
        self._publish, self._replies = publish, replies
        self.reducer: Reducer | None = None
        """None until the first `catch_up`; till then drops are only stored."""
        self.fault: str | None = None
        """Why the reducer gave up. Drops are still stored, and `catch_up` tries again."""
        self.seq = journal.store.last_group()[0]
        self.counts = Counter[str]()
        """Of the drops that were missed, repeated and replaced since the start."""
        self._known = journal.last_row  # up to this one, drops were counted and announced before

    def take(self, entry: Entry) -> None:
        """Reduce what has arrived, store it, answer it, and publish it."""
        if entry.epoch and not len(entry.drops) and self.reducer:  # it holds for the open group too
            self.reducer, self._known = None, self._journal.last_row
        entries, outcome = [self._journal.numbered(entry)], Outcome()
        verdicts = self._attempt(self._reduce, entries, outcome)
        if self._replies and entry.lines and not entries[0].answers:
            letters = [self._replies.letter(drop, None) for drop in make.rows(entry.drops)]
            entries[0] = entries[0]._replace(answers=letters)
        reduced = self.reducer.reduced(outcome) if self.reducer else None
        stored = self._journal.write(entries, reduced)
        if self._replies and stored:
            self._replies.acknowledge(entries)
        self._attempt(self._announce, entries[0], outcome, verdicts)

    def open_drops(self) -> list[DropMessage] | None:
        """Safe in another thread."""
        reducer = self.reducer
        return list(reducer.open_drops.values()) if reducer else None

    def close_group(self) -> None:
        """By a silence, which is stored so that a replay closes the group there too."""
        self.take(Entry(time.time(), make.silence()))

    def progress(self) -> Progress | None:
        return self._attempt(Reducer.progress)

    def _attempt(self, step: Callable[..., Value], *arguments: object) -> Value | None:
        """A fault in the reduction must not cost a drop, nor stop the service at each start."""
        try:
            return step(self.reducer, *arguments) if self.reducer else None
        except Exception as error:
            self._give_up(error)
            return None

    def _give_up(self, error: Exception) -> None:
        self.reducer, self.fault = None, f"{type(error).__name__}: {error}"

    def _reduce(self, reducer: Reducer, entries: list[Entry], outcome: Outcome) -> Verdicts | None:
        """Only an $ACK needs the verdicts before the commit. Otherwise the groups go out first."""
        entry = entries[0]
        reducer.feed(entry, outcome)
        if not self._replies or not entry.lines:
            return None
        verdicts = reducer.verdicts(stored=True)
        letters = [self._replies.letter(drop, message.verdict) for drop, message in verdicts]
        entries[0] = entry._replace(answers=letters)
        if reducer.is_done_with_group():
            entries.append(self._journal.numbered(Entry(entry.received, make.silence())))
            reducer.feed(entries[-1], outcome)
            reducer.verdicts(stored=True)
        return verdicts

    def _announce(
        self, reducer: Reducer, entry: Entry, outcome: Outcome, verdicts: Verdicts | None
    ) -> None:
        """A group goes out after all its drops but the last."""
        stored = not self._journal.failure
        waiting = [*zip(outcome.stored_groups, outcome.groups, strict=True)][::-1]

        def publish_groups(until: float) -> None:
            while waiting and waiting[-1][0].last_drop <= until:
                row, group = waiting.pop()
                self._publish(b"group", row.json if stored else _unstored(group, seq=None))

        if waiting:
            publish_groups(entry.drops["row"].item(0))
        if verdicts is None:
            verdicts = reducer.verdicts(stored)
        for drop, message in verdicts:
            if waiting:
                publish_groups(drop.row)
            self._publish(b"drop", encode(message) if stored else _unstored(message))
        publish_groups(self._journal.last_row)
        self.counts.update(outcome.counts)
        self._conclude(reducer, entry, outcome, verdicts)

    def _conclude(
        self, reducer: Reducer, entry: Entry, outcome: Outcome, verdicts: Verdicts
    ) -> None:
        if not self._journal.failure:
            self.seq += len(outcome.groups)
            groups = outcome.groups
            if self._replies and not groups and reducer.repeats_end_of_group(verdicts):
                groups = [reducer.last_group] if reducer.last_group else []
            if self._replies and groups:
                self._replies.conclude(groups, reducer.progress().reached)
        if entry.epoch:
            reducer.enter(entry.epoch, entry.contents)

    def store_backlog(self) -> None:
        """Try the disk again. Once it works, the reducer has to `catch_up`."""
        store, waiting = self._journal.store.id, self._journal.last_row - self._known
        written = self._journal.recover()
        if self._replies:
            self._replies.acknowledge(written)
        self.seq = self._journal.store.last_group()[0] if not self._journal.failure else self.seq
        if self.reducer or store != self._journal.store.id:
            self._known = self._journal.last_row - (0 if self.reducer else waiting)

    def catch_up(self, new_pipeline: Callable[[Setup], "Pipeline"]) -> Iterator[None]:
        """Reduce all that follows the last stored group. Pauses after each page."""
        journal = self._journal
        if self.fault:
            self._known = journal.last_row
        try:
            self.reducer = reducer = Reducer(new_pipeline, journal.store, self._campaign)
            epoch_id = reducer.epoch.id if reducer.epoch else 0
            for entry in journal.entries_after(reducer.last_drop, epoch_id, self._known):
                outcome = Outcome()
                reducer.feed(entry, outcome)
                if outcome.groups or outcome.kinds:
                    journal.write([], reducer.reduced(outcome))
                if len(entry.drops) and entry.drops["row"][0] > self._known:
                    self._announce(reducer, entry, outcome, None)
                else:
                    self._announce_again(reducer, entry, outcome)
                yield
            self.fault = None
            if self._replies and reducer.is_done_with_group():
                self.close_group()
        except Exception as error:
            self._give_up(error)

    def _announce_again(self, reducer: Reducer, entry: Entry, outcome: Outcome) -> None:
        """Its drops are old news, but its groups have only now got their `seq`."""
        reducer.verdicts(stored=not self._journal.failure)
        for group in () if self._journal.failure else outcome.stored_groups:
            self._publish(b"group", group.json)
        self._conclude(reducer, entry, outcome, [])


def _unstored(message: msgspec.Struct, **changes: object) -> bytes:
    return encode(msgspec.structs.replace(message, stored=False, **changes))
