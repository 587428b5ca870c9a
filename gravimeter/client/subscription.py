"""Every group of a service, once and in order."""

import math
import operator
import time
from collections.abc import Iterator
from pathlib import Path

from gravimeter.client.feed import Feed
from gravimeter.errors import ServiceError, SettingsError
from gravimeter.protocol import endpoints
from gravimeter.protocol.messages import GroupMessage, Status
from gravimeter.settings import DEFAULT_ENDPOINT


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
            waiting_since = time.monotonic()
            while True:
                for message in feed.poll(min(patience, 0.5)):
                    if isinstance(message, GroupMessage) and message.stored:
                        yield message
                        waiting_since = time.monotonic()
                if time.monotonic() > max(waiting_since, feed.heard) + patience:
                    raise _no_answer(endpoint, patience)

    return groups()


def read_status(endpoint: str, keys: str | Path | None, timeout: float) -> Status:
    deadline = time.monotonic() + timeout
    with Feed(endpoint, [], key_folder=keys) as feed:
        while (left := deadline - time.monotonic()) > 0:
            for message in feed.poll(left):
                if isinstance(message, Status):
                    return message
    raise _no_answer(endpoint, timeout)


def _no_answer(endpoint: str, seconds: float) -> ServiceError:
    return ServiceError(
        f"no service answered at {endpoint} within {seconds:g} s: it is down, or needs other keys"
    )
