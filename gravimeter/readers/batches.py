"""What every reader is asked, what it gives, and what it records about its input."""

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import msgspec

from gravimeter.core.origin import Origin
from gravimeter.errors import quoted
from gravimeter.settings import Input
from gravimeter_kernels.records import Drops, Floats

MOST_LISTED = 1000  # unreadable rows of one input; all are counted

Location: TypeAlias = Path | zipfile.Path


class Batch(NamedTuple):
    drops: Drops
    origin: Origin = Origin()
    terms: Mapping[str, Floats] = {}
    """The included corrections, drop by drop."""
    lines: Sequence[bytes] = ()
    """Each drop's line, if the request asks for them."""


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
    drops: int = 0
    unreadable: int = 0
    unreadable_rows: list[Unreadable] = []
    notes: list[str] = []

    def report(self, line: int, reason: str, text: bytes) -> None:
        self.unreadable += 1
        if self.unreadable <= MOST_LISTED:
            self.unreadable_rows.append(
                Unreadable(line, reason, quoted(text.decode(errors="replace")))
            )

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


class Request(NamedTuple):
    """How one file is to be read."""

    options: Input
    needs_time: bool
    """Whether a correction depends on the time, so that a doubtful one must not be used."""
    source: Source
    path: Location | None = None
    keeps_lines: bool = False
    is_series: bool = False
    """Whether it is a reference series, whose column of values may have any name."""
    may_be_quiet: bool = False
    """Whether values without a unit are µGal however little they differ, as a model's may be."""
    before: Origin = Origin()
    """The origin of the file that was read before it, which may be of the same dataset."""
