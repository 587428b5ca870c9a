"""Answer requests for stored groups, and for a group's drops. It runs in a thread of its own."""

import contextlib
import sqlite3
from collections.abc import Callable
from pathlib import Path

import msgspec
import zmq

from gravimeter.core.drops import rows
from gravimeter.core.results import REASONS
from gravimeter.core.setup import Setup
from gravimeter.errors import GravimeterError, ServiceError
from gravimeter.protocol.endpoints import Socket
from gravimeter.protocol.messages import (
    MOST_DROPS,
    MOST_GROUPS,
    VERSION,
    DropMessage,
    GroupDrops,
    GroupMessage,
    Refusal,
    Request,
)
from gravimeter.service.conditions import stored_setup
from gravimeter.service.reducer import drop_message
from gravimeter.store.reading import StoreReader

PAGE_BYTES = 1 << 20  # a page of groups ends once it is past this
STEP = 100  # groups read at a time
LONGEST_ENVELOPE = 8  # frames; each proxy on the way adds one


class History:
    def __init__(self, path: Path, open_drops: Callable[[], list[DropMessage] | None]) -> None:
        """`open_drops` gives None until the kernels are loaded."""
        self._path, self._open_drops = path, open_drops
        self._setups: dict[tuple[str, int], Setup] = {}

    def serve(self, socket: Socket) -> None:
        """Until the socket's context ends."""
        with socket, contextlib.suppress(zmq.ContextTerminated):
            while True:
                *envelope, request = socket.recv_multipart()
                if len(envelope) <= LONGEST_ENVELOPE:
                    socket.send_multipart([*envelope, self.answer(request)])

    def answer(self, request: bytes) -> bytes:
        try:
            asked = msgspec.json.decode(request, type=Request)
            with contextlib.closing(StoreReader.open(self._path)) as store:
                if asked.drops_of is None:
                    return _groups(store, asked.since or 0, min(asked.limit, MOST_GROUPS))
                return msgspec.json.encode(self._drops(store, asked.drops_of, asked))
        except (ValueError, RecursionError, OSError, sqlite3.Error, GravimeterError) as error:
            return msgspec.json.encode(Refusal(VERSION, str(error)))

    def _drops(self, store: StoreReader, seq: int, asked: Request) -> GroupDrops:
        announced = self._open_drops()
        if announced is None:
            raise ServiceError("it is still starting; ask again once its status is `ready`")
        drops = [drop for drop in announced if drop.seq == seq]
        last = store.last_group()[0]
        if seq <= last:
            drops = self._final_drops(store, seq)
        elif seq > last + 1 and not drops:
            raise ServiceError(f"there is no group {seq}: the last stored one is {last}")
        first = asked.since or 0
        page = drops[first : first + min(asked.limit, MOST_DROPS)]
        return GroupDrops(VERSION, store.id, seq, seq <= last, len(drops), page)

    def _final_drops(self, store: StoreReader, seq: int) -> list[DropMessage]:
        from gravimeter.core.judge import Provisional  # these load Numba
        from gravimeter.core.published import reopen

        stored = store.groups(max(seq - 2, 0), seq)
        if [group.seq for group in stored] != [*range(max(seq - 1, 1), seq + 1)]:
            raise ServiceError(f"the store is damaged at group {seq}")
        last = stored[-1].last_drop
        drops, terms = store.members(stored[0].last_drop if seq > 1 else 0, last)
        group = msgspec.json.decode(stored[-1].json, type=GroupMessage)
        setup = self._setup(store, stored[-1].settings)
        closed = reopen([group], [last], drops, terms, setup)
        messages = []
        for index, drop in enumerate(rows(closed.drops)):
            reason = REASONS[closed.reasons.item(index)] or None
            value, lof = closed.values.item(index), closed.scores.item(index)
            final = Provisional("rejected" if reason else "kept", reason, value, lof, group.mean)
            messages.append(drop_message(drop, final, (seq, index + 1), stored=True))
        return messages

    def _setup(self, store: StoreReader, epoch_id: int) -> Setup:
        """The latest is kept, since a large series takes seconds to read."""
        key = store.id, epoch_id
        if key not in self._setups:
            epochs = [epoch for epoch in store.epochs() if epoch.id == epoch_id]
            if not epochs:
                raise ServiceError("the store has no settings for that group")
            self._setups = {key: stored_setup(epochs[0], store.files(epochs[0]))}
        return self._setups[key]


def _groups(store: StoreReader, since: int, count: int) -> bytes:
    """As they were published. Those that are damaged are left out."""
    seq, groups, size = store.last_group()[0], list[msgspec.Raw](), 0
    for after in range(since, seq if count else 0, STEP):
        for group in store.groups(after, min(after + STEP, seq)):
            if len(groups) < count and size <= PAGE_BYTES:
                groups.append(msgspec.Raw(group.json))
                size += len(group.json)
        if len(groups) == count or size > PAGE_BYTES:
            break
    page = {"version": VERSION, "store": store.id, "since": since, "seq": seq, "groups": groups}
    return msgspec.json.encode(page)
