"""What every reader gives, and what it records about its input."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from gravimeter.core.origin import Origin
from gravimeter.errors import quoted
from gravimeter_kernels.records import Drops, Floats

MOST_LISTED = 1000  # unreadable rows of one input; all are counted


class Batch(NamedTuple):
    drops: Drops
    origin: Origin = Origin()
    terms: Mapping[str, Floats] = {}
    """The included corrections, drop by drop."""
    stored: Mapping[str, Any] = {}
    """The settings that a service reduced these drops under."""


class Unreadable(msgspec.Struct, frozen=True):
    line: int
    reason: str
    text: str


class Source(msgspec.Struct):
    """The record of one input."""

    name: str
    format: str = ""
    sha256: str = ""
    unit: str = "µGal"
    station: str | None = None
    drops: int = 0
    unreadable: int = 0
    unreadable_rows: list[Unreadable] = []
    notes: list[str] = []

    def report(self, line: int, reason: str, text: str | bytes) -> None:
        self.unreadable += 1
        if self.unreadable <= MOST_LISTED:
            self.unreadable_rows.append(Unreadable(line, reason, quoted(text)))
