"""The live pipeline: entries in; groups, verdicts and the running result out. It writes nothing."""

import bisect
import contextlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import msgspec

from gravimeter.core import drops as make
from gravimeter.core.describing import describe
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
from gravimeter_kernels.records import REMEMBERED_DROPS, Drop

if TYPE_CHECKING:  # these load Numba
    from gravimeter.core.judge import Provisional
    from gravimeter.core.pipeline import Closed, Pipeline

Seat = tuple[int, int]  # the seq of a drop's group, and its place in that group

_PLAIN = Conditions(Settings(), {})  # until the first epoch

encode = msgspec.json.Encoder().encode
_decode_group = msgspec.json.Decoder(GroupMessage).decode


class Outcome:
    """What came of the entries of one commit."""

    def __init__(self) -> None:
        self.groups: list[GroupMessage] = []
        self.stored_groups: list[StoredGroup] = []
        self.kinds: list[tuple[int, int]] = []
        self.counts: dict[str, int] = {}


class Reducer:
    """It goes on from the store's last group; all that follows is to be fed to it."""

    def __init__(
        self, new_pipeline: Callable[[Setup], "Pipeline"], store: StoreReader, campaign: Result
    ) -> None:
        self._store_id, self._campaign = store.id, campaign
        seq, self.last_drop = store.last_group()
        """Of the last closed group."""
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

    def feed(self, entry: Entry, outcome: Outcome) -> None:
        """Add what comes of its drops to the outcome."""
        pipeline = self.pipeline
        before, seq = self._counts(), pipeline.seq
        closed = pipeline.feed(entry.drops, entry.terms) if len(entry.drops) else None
        if (after := self._counts()) != before:
            outcome.counts = {name: after[name] - before[name] for name in after}
        self._fed, self._fed_rows = entry.drops, [*make.rows(entry.drops)]
        self._seat(seq, closed, outcome)
        if closed:
            self._describe(closed, outcome)

    def _counts(self) -> dict[str, int]:
        pipeline = self.pipeline
        return {
            "missed": pipeline.missed,
            "repeated": pipeline.repeated,
            "replaced": pipeline.replaced,
        }

    def _seat(self, seq: int, closed: "Closed | None", outcome: Outcome) -> None:
        """Find each drop's group, and which drops are repeated or replaced."""
        starts = [0, *closed.bounds[:, 1].tolist()] if closed else [0]
        self._seats: list[Seat | None] = []
        for drop in self._fed_rows:
            seat = None
            if drop.kind == Kind.REPEAT:
                outcome.kinds.append((Kind.REPEAT.value, drop.row))
            elif drop.place != NONE:
                index = bisect.bisect_right(starts, drop.place)
                seat = seq + index, drop.place - starts[index - 1] + 1
                if seat in self._rows:
                    outcome.kinds.append((Kind.REPLACED.value, self._rows[seat]))
                self._rows[seat] = drop.row
            self._seats.append(seat)

    def _describe(self, closed: "Closed", outcome: Outcome) -> None:
        groups = [
            GroupMessage(
                **msgspec.structs.asdict(group), version=VERSION, stored=True, store=self._store_id
            )
            for group in describe(closed.groups, closed.rejected, self.pipeline.setups)
        ]
        epoch_id = self.epoch.id if self.epoch else 0
        outcome.groups += groups
        for group, last_drop in zip(groups, closed.groups["last_row"].tolist(), strict=True):
            stored = StoredGroup(group.seq or 0, last_drop, epoch_id, encode(group))
            outcome.stored_groups.append(stored)
        self.last_group, self.last_drop = groups[-1], outcome.stored_groups[-1].last_drop
        self._final = make.row(closed.drops, int(closed.drops["row"].argmax()))
        self._running.add(groups, self.setup)

    def reduced(self, outcome: Outcome) -> Reduced:
        snapshot = self.pipeline.snapshot() if outcome.groups else b""
        return Reduced(outcome.stored_groups, snapshot, outcome.kinds)

    def verdicts(self, stored: bool) -> list[tuple[Drop, DropMessage]]:
        """The drops that were fed last, with their messages. Call it once after each `feed`."""
        found, next_seq = [], self.pipeline.seq + 1
        if self._rows and next(iter(self._rows))[0] < next_seq:
            self._rows = {seat: row for seat, row in self._rows.items() if seat[0] == next_seq}
            self.open_drops = {}
        if not any(self._seats) and not any(drop.kind == Kind.REPEAT for drop in self._fed_rows):
            return []
        judged = self.pipeline.provisional(self._fed)
        for drop, seat, verdict in zip(self._fed_rows, self._seats, judged, strict=True):
            if drop.kind in (Kind.DROP, Kind.REPEAT):
                found.append((drop, message := drop_message(drop, verdict, seat, stored)))
                if seat and seat[0] == next_seq:
                    self.open_drops[seat] = message
                if seat:
                    usual = drop.size or (self.last_group.n if self.last_group else 0)
                    self.mid_group = seat[0] == next_seq and len(self.open_drops) < usual
        return found

    def repeats_end_of_group(self, verdicts: list[tuple[Drop, DropMessage]]) -> bool:
        """Whether the last closed group's final drop is among them, sent again."""
        repeats = [drop for drop, _ in verdicts if drop.kind == Kind.REPEAT]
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
