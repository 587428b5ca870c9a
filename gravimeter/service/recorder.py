"""Store, then announce.

The store is the truth: the pipeline can always be rebuilt from it. That one step, `catch_up`,
serves a restart, the drops that came while the kernel compiled, and a disk that was full.
"""

import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from gravimeter.core import drops as make
from gravimeter.core.describing import describe
from gravimeter.core.origin import Origin
from gravimeter.core.results import Group, moment
from gravimeter.core.setup import Setup
from gravimeter.protocol.messages import VERSION, DropMessage, GroupMessage
from gravimeter.readers.correction_files import prepare
from gravimeter.settings import Settings
from gravimeter.store.writing import LONGEST_KEPT, Row, StoreWriter
from gravimeter_kernels.codes import NONE, Kind
from gravimeter_kernels.records import DROP, REMEMBERED_DROPS, Drops

if TYPE_CHECKING:
    from gravimeter.core.judge import Provisional
    from gravimeter.core.pipeline import Pipeline

MOST_BACKLOG = 100_000  # drops held in memory while the disk is full
PAGE = 2000

BadLines = Sequence[tuple[float, str, bytes]]
_encode = msgspec.json.Encoder().encode
_SILENCE = Kind.SILENCE.value
_KIND, _ROW = ((DROP.names or ()).index(name) for name in ("kind", "row"))


class Recorder:
    def __init__(
        self, settings: Settings, store: StoreWriter, publish: Callable[[bytes, bytes], None]
    ) -> None:
        self._settings, self._store, self._publish = settings, store, publish
        self.pipeline: Pipeline | None = None
        """None until the first `catch_up`; till then drops are only stored."""
        self.seq = store.last_group()[0]
        self.missed = self.repeated = self.lost = 0
        self.failure: str | None = None
        """Why nothing is being stored."""
        self.backlog: list[Row] = []
        self._last_row = self._announced = self._announced_groups = store.last_drop()
        self._settings_id = 0
        epochs = store.epochs()
        if epochs and epochs[-1].settings.get("unit") != settings.input.unit:
            self.take(make.silence(), [b""], time.time())  # no group may mix two units

    def take(
        self, drops: Drops, lines: Sequence[bytes], received: float, bad_lines: BadLines = ()
    ) -> None:
        first, self._last_row = self._last_row + 1, self._last_row + len(drops)
        drops["row"] = np.arange(first, self._last_row + 1)
        groups = self._feed(drops) if self.pipeline and lines else []
        rows = [
            (*drop, received, bytearray(line[:LONGEST_KEPT]))  # sqlite3 binds bytes more slowly
            for drop, line in zip(drops.tolist(), lines, strict=True)
        ]
        self._commit(rows, groups, (), bad_lines)
        if self.failure:
            self._hold(rows)
        if self.pipeline and lines:
            self._announce(self.pipeline, drops, rows, groups)

    def _feed(self, drops: Drops) -> list[tuple[Group, int, bytes]]:
        """The groups that close, each with its last drop's id and its message."""
        pipeline = self.pipeline
        assert pipeline
        missed, repeated = pipeline.missed, pipeline.repeated
        closed = pipeline.feed(drops)
        if drops.item(0)[_ROW] > self._announced:
            self.missed += pipeline.missed - missed
            self.repeated += pipeline.repeated - repeated
        if not closed:
            return []
        groups = describe(closed.groups, closed.rejected, pipeline.setups)
        return [
            (group, last, self._message(group, True))
            for group, last in zip(groups, closed.groups["last_row"].tolist(), strict=True)
        ]

    def _message(self, group: Group, stored: bool) -> bytes:
        fields: dict[str, Any] = msgspec.structs.asdict(group) | {
            "seq": group.seq if stored else None
        }
        return _encode(GroupMessage(**fields, version=VERSION, stored=stored, store=self._store.id))

    def _commit(
        self,
        rows: Sequence[Row],
        groups: Sequence[tuple[Group, int, bytes]],
        repeats: Sequence[int] = (),
        bad_lines: BadLines = (),
    ) -> None:
        if self.failure:
            return
        try:
            stored = [
                (group.seq or 0, last, self._settings_id, message)
                for group, last, message in groups
            ]
            self._store.commit(rows, stored, repeats, bad_lines)
            self.seq += len(groups)
        except sqlite3.Error as error:
            self.failure = str(error)

    def _hold(self, rows: list[Row]) -> None:
        room = max(MOST_BACKLOG - len(self.backlog), 0)
        self.backlog += rows[:room]
        self.lost += sum(row[_KIND] != Kind.SILENCE for row in rows[room:])
        if rows[room:] and self.backlog[-1][_KIND] != Kind.SILENCE:  # no group may span the loss
            gap = make.silence()
            gap["row"] = rows[room][_ROW]
            self.backlog.append((*gap.item(0), rows[room][-2], b""))

    def _announce(
        self,
        pipeline: "Pipeline",
        drops: Drops,
        rows: Sequence[Row],
        groups: Sequence[tuple[Group, int, bytes]],
    ) -> None:
        """Each group follows its last drop."""
        stored, waiting = not self.failure, list(reversed(groups))
        if rows[0][_ROW] > self._announced:
            for row, provisional in zip(rows, pipeline.provisional(drops), strict=True):
                while waiting and waiting[-1][1] < row[_ROW]:
                    self._announce_group(*waiting.pop())
                if row[_KIND] != _SILENCE:
                    self._publish(b"drop", _drop_message(row, provisional, stored))
            self._announced = rows[-1][_ROW]
        while waiting:
            self._announce_group(*waiting.pop())

    def _announce_group(self, group: Group, last_row: int, message: bytes) -> None:
        if not self.failure:
            self._publish(b"group", message)
        elif last_row > self._announced_groups:
            self._publish(b"group", self._message(group, False))
            self._announced_groups = last_row

    def store_backlog(self) -> None:
        """Try the disk again."""
        try:
            if self.failure:
                self._store.reclaim()
            self._settings_id = self._store.adopt(self._settings.reducing())
            while self.backlog:
                self._store.commit(self.backlog[:PAGE])
                del self.backlog[:PAGE]
            self.failure = None
        except sqlite3.Error as error:
            self.failure = str(error)

    def catch_up(self, new_pipeline: Callable[[Setup], "Pipeline"]) -> Iterator[None]:
        """Reduce all that follows the last stored group. Pauses after each page."""
        self.store_backlog()
        if self.failure and self.pipeline:
            return
        store, (seq, last_row) = self._store, self._store.last_group()
        self.pipeline = pipeline = new_pipeline(prepare(self._settings, Origin(), {}))
        pipeline.resume(seq, b"", store.drops_before(last_row, REMEMBERED_DROPS))
        self.seq = seq
        for page in self._pages_after(last_row):
            known = np.searchsorted(page["row"], self._announced, "right")
            for drops in page[:known], page[known:]:
                if len(drops):
                    groups = self._feed(drops)
                    self._commit((), groups, drops["row"][drops["kind"] == Kind.REPEAT].tolist())
                    self._announce(pipeline, drops, drops.tolist(), groups)
            yield

    def _pages_after(self, last_row: int) -> Iterator[Drops]:
        for after in range(last_row, self._store.last_drop(), PAGE):
            yield self._store.drops(after, after + PAGE)
        for start in range(0, len(self.backlog), PAGE):
            yield make.as_table(
                np.array([row[:-2] for row in self.backlog[start : start + PAGE]], DROP)
            )


def _drop_message(row: Row, provisional: "Provisional", stored: bool) -> bytes:
    group, drop, size, seconds, gravity, pressure = row[:6]
    numbers = None if group == NONE else group, None if drop == NONE else drop, size or None
    fields = *numbers, moment(seconds), gravity, pressure, *provisional
    return _encode(DropMessage(VERSION, stored, *fields))
