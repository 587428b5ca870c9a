"""The JSON that subscribers get. docs/protocol.md describes each field."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from gravimeter.core.results import Group

VERSION = 1
MOST_GROUPS = 1000  # in one page of history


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


class Request(Struct, frozen=True):
    since: Annotated[int, Meta(ge=0, le=2**62)]
    limit: Annotated[int, Meta(ge=0)] = MOST_GROUPS


class Page(Struct, frozen=True):
    version: int
    store: str
    since: int
    seq: int
    groups: list[GroupMessage]


Message = DropMessage | GroupMessage | Status
TOPICS: dict[bytes, type[Message]] = {
    b"drop": DropMessage,
    b"group": GroupMessage,
    b"status": Status,
}
