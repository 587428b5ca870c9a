"""The groups and drops that the live page draws.

A stored group's drops are asked of the service, so their verdicts are always the store's. Only
until then does the page show the provisional verdicts that were published with the drops.
"""

import contextlib
import functools
import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from gravimeter.client.subscription import read_drops, subscribe
from gravimeter.errors import ServiceError
from gravimeter.protocol.messages import DropMessage, GroupMessage
from gravimeter.views.live.board import Board
from gravimeter.views.web import packing

RECENT_DROPS = 600  # earlier groups are added to the figure until it has so many
MOST_DRAWN_GROUPS = 12  # in that figure, however short they are
PATIENCE = 2.0  # s to wait for the service's answer
STATISTICS = ("mean", "scatter", "precision", "uncertainty")


class Entry(NamedTuple):
    """A group as the page shows it."""

    seq: int
    closed: GroupMessage | None
    """None while the group is open."""
    drops: Sequence[DropMessage] = ()
    provisional: bool = False


class Recent:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._final_drops = functools.lru_cache(2 * MOST_DRAWN_GROUPS)(self._read_final_drops)
        self.is_complete = True
        """Whether the service gave all that the last `entries` asked of it."""

    def entries(self) -> list[Entry]:
        """The recent groups, of which the last few have their drops; and then the open one."""
        self.is_complete = True
        entries: list[Entry] = []
        for group in list(self._board.groups):  # a group that is not stored has no seq yet
            entries.append(Entry(group.seq or self._seq_after(entries), group))
        if (opened := self._open_entry(self._seq_after(entries))).drops:
            entries.append(opened)
        count = 0
        for place in reversed(range(len(entries))[-MOST_DRAWN_GROUPS:]):
            if entries[place].closed:
                entries[place] = self._with_drops(entries[place])
                count += len(entries[place].drops)
            if count >= RECENT_DROPS:
                break
        return entries

    def stored_entry(self, seq: int) -> Entry:
        """Any group of the store. Raises `ServiceError` if it cannot be had."""
        board = self._board
        if not board.status or not board.is_current:
            raise ServiceError("the service is gone")
        if not 1 <= seq <= board.status.seq:
            raise ServiceError("the store has no such group")
        group = next(subscribe(board.endpoint, seq - 1, keys=board.keys, timeout=PATIENCE))
        return Entry(seq, group, self._final_drops(group))

    def _seq_after(self, entries: Sequence[Entry]) -> int:
        status = self._board.status
        return 1 + (entries[-1].seq if entries else status.seq if status else 0)

    def _read_final_drops(self, group: GroupMessage) -> list[DropMessage]:
        return self._ask(group.seq or 0)

    def _ask(self, seq: int) -> list[DropMessage]:
        """After one failure, it does not wait for the service again and again."""
        board, could_ask = self._board, self.is_complete
        self.is_complete = False
        if not could_ask or not board.is_current:
            raise ServiceError("the service does not answer")
        drops = read_drops(board.endpoint, seq, board.keys, PATIENCE).drops
        self.is_complete = True
        return drops

    def _with_drops(self, entry: Entry) -> Entry:
        if entry.closed and entry.closed.stored:
            with contextlib.suppress(ServiceError):
                return entry._replace(drops=self._final_drops(entry.closed))
        return entry._replace(drops=self._published(entry.seq), provisional=True)

    def _open_entry(self, seq: int) -> Entry:
        """The drops that were published before `watch` listened are asked for."""
        status, known = self._board.status, self._board.provisional.setdefault(seq, {})
        if status and status.seq + 1 == seq and len(known) < status.open_drops:
            with contextlib.suppress(ServiceError):
                for drop in self._ask(seq):
                    known.setdefault(drop.place or 0, drop)
        return Entry(seq, None, self._published(seq), provisional=True)

    def _published(self, seq: int) -> list[DropMessage]:
        by_place = self._board.provisional.get(seq, {}).copy()
        return [by_place[place] for place in sorted(by_place)]


def pack(entries: Sequence[Entry], more: Mapping[str, Mapping[int, float]]) -> packing.Record:
    """`more` has further columns for the groups, each by `seq`."""
    rows = [_group_row(entry) for entry in entries]
    groups = {
        name: packing.numbers(np.array([row.get(name) for row in rows], float), 4)
        for name in ("seq", "group", "start", "end", "n", "n_kept", *STATISTICS)
    }
    for name, by_seq in more.items():
        groups[name] = packing.numbers([by_seq.get(entry.seq, math.nan) for entry in entries], 4)
    closed = [entry.closed for entry in entries]
    groups |= {
        "open": packing.numbers([not group for group in closed]),
        "provisional": packing.numbers([entry.provisional for entry in entries]),
        "flags": packing.texts(" ".join(group.flags) if group else "" for group in closed),
        "station": packing.texts((group and group.station) or "" for group in closed),
    }
    drops = [drop for entry in entries for drop in entry.drops]
    columns = {
        "seq": [entry.seq for entry in entries for _ in entry.drops],
        "place": [drop.place for drop in drops],
        "drop": [drop.place if drop.drop is None else drop.drop for drop in drops],
        "time": [_seconds(drop.time) for drop in drops],
        "value": [drop.corrected for drop in drops],
        "lof": [drop.lof for drop in drops],
    }
    packed = {name: packing.numbers(np.array(cells, float), 3) for name, cells in columns.items()}
    reasons = packing.texts(drop.reason or "" for drop in drops)
    return packing.Record(groups, {**packed, "reason": reasons})


def _group_row(entry: Entry) -> dict[str, float | None]:
    group, drops = entry.closed, entry.drops
    if not group:
        times = {"start": _seconds(drops[0].time), "end": _seconds(drops[-1].time)}
        n = max(drops[0].size or 0, drops[-1].place or 0)
        return {"seq": entry.seq, "group": drops[0].group, "n": n, **times}
    times = {"start": _seconds(group.start), "end": _seconds(group.end)}
    numbers = {name: getattr(group, name) for name in ("group", "n", "n_kept", *STATISTICS)}
    return {"seq": entry.seq, **numbers, **times}


def _seconds(time: datetime | None) -> float | None:
    return time.timestamp() if time else None
