"""Every group of a service, once and in order."""

import math
import operator
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
import zmq

from gravimeter.client.connecting import connect, decode, no_answer
from gravimeter.client.feed import Feed
from gravimeter.errors import ServiceError, SettingsError
from gravimeter.protocol import endpoints
from gravimeter.protocol.messages import GroupDrops, GroupMessage, Request, Status
from gravimeter.settings import DEFAULT_ENDPOINT

REFUSED = 60.0  # s for which a service may refuse its history, as while its store is replaced


def subscribe(
    endpoint: str = DEFAULT_ENDPOINT,
    since: int = 0,
    *,
    store: str | None = None,
    keys: str | Path | None = None,
    timeout: float | None = None,
) -> Iterator[GroupMessage]:
    """Yield each stored group with `seq > since`, then wait for more, through stalls and restarts.

    To go on from an earlier run, pass its last group's `seq` and `store`. Raises `StoreChanged`
    if another store is behind the endpoint, and `ServiceError` if the service is not heard for
    `timeout` seconds. `keys` is a client's folder from `gravimeter keys`.
    """
    endpoints.parse(endpoint)
    if not hasattr(since, "__index__") or not 0 <= since < 2**62:
        raise SettingsError(f"since must be a whole number from 0, not {since!r}")
    patience = math.inf if timeout is None else timeout

    def groups() -> Iterator[GroupMessage]:
        with Feed(endpoint, [b"group"], operator.index(since), store, keys) as feed:
            waiting_since = served = time.monotonic()
            while True:
                for message in feed.poll(min(patience, 0.5)):
                    if isinstance(message, GroupMessage) and message.stored:
                        yield message
                        waiting_since = time.monotonic()
                if time.monotonic() > max(waiting_since, feed.heard) + patience:
                    raise no_answer(endpoint, patience)
                if not feed.refusal:
                    served = time.monotonic()
                elif time.monotonic() > served + min(patience, REFUSED):
                    raise ServiceError(feed.refusal)

    return groups()


def read_status(endpoint: str, keys: str | Path | None, timeout: float) -> Status:
    deadline = time.monotonic() + timeout
    with Feed(endpoint, [], key_folder=keys) as feed:
        while (left := deadline - time.monotonic()) > 0:
            for message in feed.poll(left):
                if isinstance(message, Status):
                    return message
    raise no_answer(endpoint, timeout)


def read_drops(
    endpoint: str, seq: int, keys: str | Path | None = None, timeout: float = 3.0
) -> GroupDrops:
    """All drops of the stored group `seq`, or of the open group, whose `seq` is the next one."""
    context: endpoints.Context = zmq.Context()
    with context, endpoints.new_socket(context, zmq.REQ, endpoint) as socket:
        connect(socket, endpoints.parse(endpoint).history, keys)

        def page_after(count: int) -> GroupDrops:
            socket.send(msgspec.json.encode(Request(since=count, drops_of=seq)))
            if not socket.poll(math.ceil(1000 * timeout)):
                raise no_answer(endpoint, timeout)
            return decode(socket.recv(), GroupDrops, endpoint)

        found = page_after(0)
        while len(found.drops) < found.n:
            page = page_after(len(found.drops))
            if (page.store, page.final) == (found.store, found.final) and page.drops:
                found.drops.extend(page.drops)
            else:  # it closed meanwhile, so the verdicts so far are out of date
                found = page_after(0)
        return msgspec.structs.replace(found, n=len(found.drops))
