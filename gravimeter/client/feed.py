"""A connection to a service that mends the gaps in what ZMQ delivers."""

import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import msgspec
import zmq

from gravimeter.client.connecting import Kind, Refused, connect, decode
from gravimeter.errors import ServiceError, StoreChanged
from gravimeter.protocol import endpoints
from gravimeter.protocol.messages import (
    TOPICS,
    DropMessage,
    GroupMessage,
    Message,
    Page,
    Request,
    Status,
)

ASK_AGAIN = 1.0  # s without an answer
BURST = 1000  # messages in one poll


class Feed:
    """Stored groups come once each and in order; the other messages as they arrive.

    A negative `since` starts that many groups before the last one. That is for a display, so it
    also passes over groups that a damaged store has lost.
    """

    def __init__(
        self,
        endpoint: str,
        topics: Sequence[bytes],
        since: int = 0,
        store: str | None = None,
        key_folder: str | Path | None = None,
    ) -> None:
        self.endpoint, self.store, self.heard = endpoint, store, -math.inf
        self._last, self._asked = since, -math.inf
        self._latest: GroupMessage | None = None
        self._may_skip = since < 0
        self.refusal: str | None = None
        """Why the service would not answer the last request for history."""
        self._wanted = b"group" in topics
        self._behind = self._wanted
        address = endpoints.parse(endpoint)
        self._context: endpoints.Context = zmq.Context()
        self._live = endpoints.new_socket(self._context, zmq.SUB, endpoint)
        self._history = endpoints.new_socket(self._context, zmq.DEALER, endpoint)
        self._history.sndhwm, self._live.rcvhwm = 1, 10 * BURST
        self._poller = zmq.Poller()
        for socket, place in (self._live, address.live), (self._history, address.history):
            connect(socket, place, key_folder)
            self._poller.register(socket, zmq.POLLIN)
        for topic in {*topics, b"status"}:
            self._live.subscribe(topic)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._context.destroy(0)

    def poll(self, seconds: float) -> list[Message]:
        """What has arrived, waiting up to so long for the first of it."""
        self._ask()
        ready = dict(self._poller.poll(math.ceil(1000 * max(seconds, 0))))
        if self._history in ready:
            return list(self._turn_page(self._history.recv_multipart()[-1]))
        found: list[Message] = []
        while len(found) < BURST and self._live.get(zmq.EVENTS):
            topic, body = [*self._live.recv_multipart(), b""][:2]
            if topic in TOPICS:
                message = self._decode(body, TOPICS[topic])
                if found and getattr(message, "store", self.store) != self.store:
                    break  # hand over the old store's groups; its next message raises
                found += self._admit(message)
        return found

    def _ask(self) -> None:
        if self._behind and time.monotonic() > self._asked + ASK_AGAIN:
            since = self._last - bool(self._latest)  # so that it comes again, to be compared
            request = Request(since) if since >= 0 else Request(0, 0)
            self._asked = time.monotonic()
            if self._history.poll(0, zmq.POLLOUT):
                self._history.send_multipart([b"", msgspec.json.encode(request)])

    def _decode(self, body: bytes, kind: type[Kind]) -> Kind:
        message = decode(body, kind, self.endpoint)
        self.heard = time.monotonic()
        return message

    def _require_same(self, store: str) -> None:
        if self.store not in (None, store):
            raise StoreChanged(
                f"{self.endpoint} now serves the store {store}, not {self.store}; subscribe anew,"
                " from 0"
            )
        self.store = store

    def _require_unchanged(self, group: GroupMessage) -> None:
        if self._latest and group.seq == self._latest.seq and group != self._latest:
            raise StoreChanged(
                f"{self.endpoint} now has another group {group.seq}: its store is an older copy"
            )

    def _admit(self, message: Message) -> list[Message]:
        if isinstance(message, DropMessage):
            return [message]
        self._require_same(message.store)
        if isinstance(message, Status):
            self._behind |= self._wanted and message.seq != self._last
        elif message.seq is not None:
            if message.seq != self._last + 1:
                self._require_unchanged(message)
                self._behind |= message.seq > self._last
                return []
            self._last, self._latest = message.seq, message
        return [message]

    def _turn_page(self, body: bytes) -> list[GroupMessage]:
        try:
            page = self._decode(body, Page)
        except Refused as refusal:  # as while its store is being replaced; it is asked again
            self.refusal = str(refusal)
            return []
        self.refusal = None
        self._require_same(page.store)
        if page.since > page.seq:
            raise StoreChanged(
                f"{self.endpoint} has only {page.seq} groups, not {self._last}:"
                " it serves another store, or an older copy"
            )
        if page.groups:
            self._require_unchanged(page.groups[0])
        last = self._last
        if last < 0:
            self._last = max(page.seq + last, 0)
        groups = [group for group in page.groups if (group.seq or 0) > self._last]
        if not self._may_skip:
            groups = self._until_gap(groups)
        if groups:
            self._last, self._latest = groups[-1].seq or 0, groups[-1]
        self._behind = self._last < page.seq
        if self._last != last:
            self._asked = -math.inf
            self._ask()  # the next page travels while this one is used
        return groups

    def _until_gap(self, groups: list[GroupMessage]) -> list[GroupMessage]:
        if groups and groups[0].seq != self._last + 1:
            resume = (groups[0].seq or 0) - 1
            raise ServiceError(
                f"{self.endpoint} cannot give the groups {self._last + 1} to {resume}: its store is"
                f" damaged. To go on without them, subscribe with since={resume}"
            )
        return [group for seq, group in enumerate(groups, self._last + 1) if group.seq == seq]
