"""The JSON that subscribers get. docs/protocol.md describes each field."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from gravimeter.core.results import Group, Progress

VERSION = 1
MOST_GROUPS = 1000  # in one page of history
MOST_DROPS = 4000  # in one page of a group's drops, which is then about 1 MB


class DropMessage(Struct, frozen=True, gc=False):
    version: int
    stored: bool
    group: int | None
    drop: int | None
    size: int | None
    time: datetime | None
    gravity: float | None
    pressure: float | None
    verdict: str
    reason: str | None
    corrected: float | None
    lof: float | None
    mean: float | None
    seq: int | None = None
    """The `seq` that its group has, or will get. A retransmission belongs to no group."""
    place: int | None = None
    """Its place in that group, from 1. A re-measurement takes the place of its original."""


class GroupMessage(Group, frozen=True, gc=False, kw_only=True):
    version: int
    stored: bool
    store: str


class Status(Struct, frozen=True):
    version: int
    store: str
    time: datetime
    uptime: float
    station: str | None
    source: str
    method: str
    link: str
    ready: bool
    seq: int
    last_drop_age: float | None
    silent: bool
    open_group: int | None
    open_drops: int
    open_size: int | None
    drops: int
    bad_lines: int
    missed: int
    repeated: int
    stored: bool
    backlog: int
    lost: int
    problem: str | None
    working: bool = True
    """False whenever the service is not doing its job. `problem` then says why."""
    notes: tuple[str, ...] = ()
    """What else the operator should know, in sentences."""
    occupation: Progress | None = None
    replaced: int = 0
    corrections: tuple[str, ...] = ()
    height_cm: float | None = None
    drop_interval: float | None = None
    """The usual seconds between two drops of a group."""
    group_pause: float | None = None
    """The usual seconds from a group's last drop to the next group's first."""
    mid_group: bool = False
    """Whether the last drop left its group unfinished, even if a silence has closed it since."""


class Request(Struct, frozen=True):
    """For the groups after `since`; or, with `drops_of`, for that group's drops after so many."""

    since: Annotated[int, Meta(ge=0, le=2**62)] | None = None
    limit: Annotated[int, Meta(ge=0)] = max(MOST_GROUPS, MOST_DROPS)
    drops_of: Annotated[int, Meta(ge=1, le=2**62)] | None = None

    def __post_init__(self) -> None:
        if self.since is None and self.drops_of is None:
            raise ValueError("a request needs `since` or `drops_of`")


class Page(Struct, frozen=True):
    version: int
    store: str
    since: int
    seq: int
    groups: list[GroupMessage]


class GroupDrops(Struct, frozen=True):
    """One group's drops, in the order of their places."""

    version: int
    store: str
    seq: int
    final: bool
    """Whether the group is closed. If not, the verdicts are provisional."""
    n: int
    """How many drops the group has, in all pages."""
    drops: list[DropMessage]


class Refusal(Struct, frozen=True):
    """The answer to a request that cannot be served."""

    version: int
    error: str


Message = DropMessage | GroupMessage | Status
TOPICS: dict[bytes, type[Message]] = {
    b"drop": DropMessage,
    b"group": GroupMessage,
    b"status": Status,
}
