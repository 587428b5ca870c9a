"""Store, then announce.

The store is the truth: the reducer can always be rebuilt from it. That one step, `catch_up`,
serves a restart, the drops that came while the kernel compiled, and a disk that was full.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

import msgspec

from gravimeter.core import drops as make
from gravimeter.core.results import Progress
from gravimeter.core.setup import Setup
from gravimeter.protocol.messages import DropMessage, GroupMessage
from gravimeter.service.reducer import Outcome, Reducer, encode
from gravimeter.service.replies import Replies
from gravimeter.settings import Result
from gravimeter.store.journal import Journal
from gravimeter.store.rows import Entry

if TYPE_CHECKING:
    from gravimeter.core.pipeline import Pipeline

Value = TypeVar("Value")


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
        entry, replies = self._journal.numbered(entry), self._replies if entry.lines else None
        outcome = self._attempt(self._reduce, entry)
        if replies:
            entry = entry._replace(answers=_letters(replies, entry, outcome))
        if self._journal.write([entry], outcome.reduced if outcome else None) and replies:
            replies.acknowledge([entry])
        self._attempt(self._announce, entry, outcome)
        if replies:
            self._close_if_done()

    def _close_if_done(self) -> None:
        """Under --reply, a group stays open until its last drop has been answered."""
        if self._attempt(Reducer.is_done_with_group):
            self.close_group()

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

    def _reduce(self, reducer: Reducer, entry: Entry) -> Outcome:
        outcome = reducer.feed(entry)
        if self._replies and entry.lines:  # only an $ACK needs the verdicts before the commit
            reducer.verdicts(outcome)
        return outcome

    def _announce(self, reducer: Reducer, entry: Entry, outcome: Outcome) -> None:
        """A group goes out after all its drops but the last."""
        stored, rows, sent = not self._journal.failure, outcome.reduced.groups, 0

        def publish_groups(until: int) -> None:
            nonlocal sent
            while sent < len(rows) and rows[sent].last_drop <= until:
                text = rows[sent].json if stored else _unstored(outcome.groups[sent])
                self._publish(b"group", text)
                sent += 1

        if rows:
            publish_groups(outcome.drops[0].row)
        if sent:  # on a busy PC, ZMQ's thread and the subscribers need this processor now
            time.sleep(0)
        for drop, message in reducer.settle(outcome, stored):
            publish_groups(drop.row)
            self._publish(b"drop", encode(message))
        publish_groups(self._journal.last_row)
        self.counts += reducer.new_counts()  # never below 0, though a hole from before is filled
        self._conclude(reducer, entry, outcome.groups)
        if self._replies and not rows and reducer.repeats_end_of_group(outcome):
            self._reply_with(reducer, [reducer.last_group] if reducer.last_group else [])

    def _conclude(self, reducer: Reducer, entry: Entry, groups: Sequence[GroupMessage]) -> None:
        if not self._journal.failure:
            self.seq += len(groups)
        if entry.epoch:  # first, so that the last station's `reached` cannot stop the next one
            reducer.enter(entry.epoch, entry.contents)
        self._reply_with(reducer, groups)

    def _reply_with(self, reducer: Reducer, groups: Sequence[GroupMessage]) -> None:
        if self._replies and groups and not self._journal.failure:
            has_target = self._campaign.target_uncertainty is not None
            self._replies.conclude(groups, has_target and reducer.progress().reached)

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
                outcome = reducer.feed(entry)
                if outcome.reduced.groups or outcome.reduced.kinds:
                    journal.write([], outcome.reduced)
                if len(entry.drops) and entry.drops["row"][0] > self._known:
                    self._announce(reducer, entry, outcome)
                else:
                    self._announce_again(reducer, entry, outcome)
                yield
            self.fault = None
            if self._replies:
                self._close_if_done()
        except Exception as error:
            self._give_up(error)

    def _announce_again(self, reducer: Reducer, entry: Entry, outcome: Outcome) -> None:
        """Its drops are old news, but its groups have only now got their `seq`."""
        reducer.settle(outcome, stored=not self._journal.failure)
        reducer.new_counts()
        for group in () if self._journal.failure else outcome.reduced.groups:
            self._publish(b"group", group.json)
        self._conclude(reducer, entry, outcome.groups)


def _letters(replies: Replies, entry: Entry, outcome: Outcome | None) -> list[str]:
    if outcome and outcome.verdicts:
        pairs = zip(outcome.drops, outcome.verdicts, strict=True)
        return [replies.letter(drop, judged.verdict) for drop, judged in pairs]
    return [replies.letter(drop, None) for drop in make.rows(entry.drops)]


def _unstored(group: GroupMessage) -> bytes:
    return encode(msgspec.structs.replace(group, stored=False, seq=None))
