"""The live pipeline: entries in; groups, verdicts and the running result out. It writes nothing."""

import bisect
import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec

from gravimeter.core import drops as make
from gravimeter.core.describing import describe_as
from gravimeter.core.results import Progress, moment
from gravimeter.core.setup import Setup
from gravimeter.protocol.messages import VERSION, DropMessage, GroupMessage
from gravimeter.service.conditions import Conditions, reduces_alike, stored_setup
from gravimeter.service.replies import key_of
from gravimeter.settings import Result, Settings
from gravimeter.store.reading import PAGE, StoreReader
from gravimeter.store.rows import Entry, Epoch, StoredGroup
from gravimeter.store.writing import Reduced
from gravimeter_kernels.codes import NONE, Kind
from gravimeter_kernels.records import REMEMBERED_DROPS, Drop, Drops

if TYPE_CHECKING:  # these load Numba
    from gravimeter.core.judge import Provisional
    from gravimeter.core.pipeline import Closed, Pipeline

Seat = tuple[int, int]  # the seq of a drop's group, and its place in that group

_PLAIN = Conditions(Settings(), {})  # until the first epoch

encode = msgspec.json.Encoder().encode
_decode_group = msgspec.json.Decoder(GroupMessage).decode


class Outcome(msgspec.Struct, gc=False):
    """What came of one entry. It is valid until the next one is fed."""

    fed: Drops
    closed: "Closed | None"
    drops: list[Drop]
    """The rows of `fed`, with its events."""
    seats: list[Seat | None]
    groups: Sequence[GroupMessage] = ()
    reduced: Reduced = Reduced()
    """What is to be stored with the entry."""
    verdicts: "list[Provisional] | None" = None


class Reducer:
    """It goes on from the store's last group; all that follows is to be fed to it.

    An answer waits for `feed`, which therefore does only what the commit needs. The rest is left
    to `settle`, which must follow each `feed`.
    """

    def __init__(
        self, new_pipeline: Callable[[Setup], "Pipeline"], store: StoreReader, campaign: Result
    ) -> None:
        self._campaign = campaign
        self._new_message = functools.partial(
            GroupMessage, version=VERSION, stored=True, store=store.id
        )
        seq, self.last_drop = store.last_group()
        """Of the last group that the store had."""
        stored = store.groups(max(seq - 1, 0), seq)
        epochs = [epoch for epoch in store.epochs() if epoch.first_drop <= self.last_drop]
        self.epoch = epochs[-1] if epochs else None
        self.setup = (
            stored_setup(self.epoch, store.files(self.epoch)) if self.epoch else _PLAIN.setup()
        )
        self.pipeline = new_pipeline(self.setup)
        recent = store.drops_before(self.last_drop, REMEMBERED_DROPS)
        self.pipeline.resume(seq, store.state("snapshot") or b"", recent)
        self.last_group = next(iter(_published(stored)), None)
        self._final = make.row(recent, -1) if len(recent) else None
        self.open_drops: dict[Seat, DropMessage] = {}
        """Those of the open group, as they were announced."""
        self.mid_group = False
        self._rows: dict[Seat, int] = {}  # the id of the drop in each seat
        self._counted = self._counts()
        self._begin_occupation()
        began = max((epoch.id for epoch in epochs if epoch.begins_occupation), default=0)
        for after in range(store.first_seq_under(began) - 1, seq, PAGE):
            own = [group for group in store.groups(after, after + PAGE) if group.settings >= began]
            self._running.add(_published(own), self.setup)

    def _begin_occupation(self) -> None:
        from gravimeter.core.progress import RunningResult

        self._running = RunningResult(self._campaign)

    def progress(self) -> Progress:
        return self._running.progress(self.setup)

    def enter(self, epoch: Epoch, contents: Mapping[str, bytes]) -> None:
        """Reduce what follows under this epoch."""
        if epoch.begins_occupation or not self.epoch or not reduces_alike(self.epoch, epoch):
            self.setup = stored_setup(epoch, contents)
            self.pipeline.feed(make.silence())  # as a rule, a stored one has come already
            self.pipeline.change(self.setup, epoch.begins_occupation)
        if epoch.begins_occupation:
            self._begin_occupation()
            self.mid_group = False
        self.epoch = epoch

    def feed(self, entry: Entry) -> Outcome:
        pipeline, seq = self.pipeline, self.pipeline.seq
        closed = pipeline.feed(entry.drops, entry.terms) if len(entry.drops) else None
        outcome = Outcome(entry.drops, closed, [*make.rows(entry.drops)], [])
        kinds = self._seat(outcome, seq)
        if closed:
            epoch_id, last_drops = self.epoch.id if self.epoch else 0, closed.groups["last_row"]
            outcome.groups = describe_as(
                self._new_message, closed.groups, closed.rejected, pipeline.setups
            )
            stored = [
                StoredGroup(seq + 1 + index, last_drops.item(index), epoch_id, encode(group))
                for index, group in enumerate(outcome.groups)
            ]
            outcome.reduced = Reduced(stored, pipeline.snapshot(), kinds)
        elif kinds:
            outcome.reduced = Reduced(kinds=kinds)
        return outcome

    def _seat(self, outcome: Outcome, seq: int) -> list[tuple[int, int]]:
        """Find each drop's seat. Return the kind and id of those that are repeated or replaced."""
        starts = [0, *outcome.closed.bounds[:, 1].tolist()] if outcome.closed else [0]
        kinds = []
        for drop in outcome.drops:
            seat = None
            if drop.place != NONE:
                index = bisect.bisect_right(starts, drop.place)
                seat = seq + index, drop.place - starts[index - 1] + 1
                if seat in self._rows:
                    kinds.append((Kind.REPLACED.value, self._rows[seat]))
                self._rows[seat] = drop.row
            elif drop.kind == Kind.REPEAT:
                kinds.append((Kind.REPEAT.value, drop.row))
            outcome.seats.append(seat)
        return kinds

    def verdicts(self, outcome: Outcome) -> "list[Provisional]":
        """One for each of its `drops`. They are judged once, when they are first wanted."""
        if outcome.verdicts is None:
            outcome.verdicts = self.pipeline.provisional(outcome.fed) if outcome.drops else []
        return outcome.verdicts

    def settle(self, outcome: Outcome, stored: bool) -> list[tuple[Drop, DropMessage]]:
        """Take note of its groups, and return its drops with their messages."""
        found, next_seq = [], self.pipeline.seq + 1
        if closed := outcome.closed:
            self.last_group = outcome.groups[-1]
            self._final = make.row(closed.drops, int(closed.drops["row"].argmax()))
            self._running.add(outcome.groups, self.setup)
            self._rows = {seat: row for seat, row in self._rows.items() if seat[0] == next_seq}
            self.open_drops = {}
        judged = zip(outcome.drops, outcome.seats, self.verdicts(outcome), strict=True)
        for drop, seat, verdict in judged:
            if seat or drop.kind == Kind.REPEAT:
                found.append((drop, message := drop_message(drop, verdict, seat, stored)))
                if seat and seat[0] == next_seq:
                    self.open_drops[seat] = message
                if seat:
                    usual = drop.size or (self.last_group.n if self.last_group else 0)
                    self.mid_group = seat[0] == next_seq and len(self.open_drops) < usual
        return found

    def new_counts(self) -> Counter[str]:
        """How many more drops were missed, repeated and replaced since the last call."""
        before, self._counted = self._counted, self._counts()
        return Counter({name: count - before[name] for name, count in self._counted.items()})

    def _counts(self) -> dict[str, int]:
        pipeline = self.pipeline
        return {
            "missed": pipeline.missed,
            "repeated": pipeline.repeated,
            "replaced": pipeline.replaced,
        }

    def repeats_end_of_group(self, outcome: Outcome) -> bool:
        """Whether the last closed group's final drop is among its drops, sent again."""
        repeats = [drop for drop in outcome.drops if drop.kind == Kind.REPEAT]
        return any(self._final and key_of(drop) == key_of(self._final) for drop in repeats)

    def is_done_with_group(self) -> bool:
        """Whether the open group has all its drops, and the last is not to be measured again."""
        if not self.pipeline.open_group().is_whole:
            return False
        latest = max(self._rows, key=self._rows.__getitem__)
        highest = max(self.open_drops, key=lambda seat: (self.open_drops[seat].drop or 0, seat))
        return all(self.open_drops[seat].verdict != "rejected" for seat in (latest, highest))


def drop_message(drop: Drop, judged: "Provisional", seat: Seat | None, stored: bool) -> DropMessage:
    seq, place = seat or (None, None)
    return DropMessage(
        version=VERSION,
        stored=stored,
        group=None if drop.group == NONE else drop.group,
        drop=None if drop.drop == NONE else drop.drop,
        size=drop.size or None,
        time=moment(drop.time),
        gravity=drop.gravity,
        pressure=drop.pressure,
        verdict=judged.verdict,
        reason=judged.reason,
        corrected=judged.corrected,
        lof=judged.lof,
        mean=judged.mean,
        seq=seq,
        place=place,
    )


def _published(stored: list[StoredGroup]) -> list[GroupMessage]:
    """Without those that are damaged."""
    groups = []
    for group in stored:
        with contextlib.suppress(msgspec.MsgspecError):
            groups.append(_decode_group(group.json))
    return groups
