"""A file as blocks of whole lines in UTF-8, with its checksum."""

import codecs
import gzip
import hashlib
import io
import zlib
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from gravimeter.errors import InputError, SettingsError, quoted
from gravimeter.readers.batches import Source

BLOCK = 2 << 20  # bytes
LONGEST_LINE = 1 << 20
GZIP = b"\x1f\x8b"


class Block(NamedTuple):
    data: bytes
    first_line: int
    """Its number in the file, from 1."""
    line_ends: int

    @classmethod
    def of(cls, data: bytes, first_line: int) -> "Block":
        # numpy counts ten times as fast as bytes.count, and lets other threads run.
        return cls(data, first_line, int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10)))

    def cut(self, place: int) -> tuple["Block", "Block"]:
        head = Block.of(self.data[:place], self.first_line)
        return head, Block(
            self.data[place:], self.first_line + head.line_ends, self.line_ends - head.line_ends
        )


class _Tap(io.RawIOBase):
    """Shows `hear` every byte that is read."""

    def __init__(self, file: Any, hear: Callable[[memoryview], None]) -> None:
        self._file, self._hear = file, hear

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._file.readinto(buffer)
        self._hear(memoryview(buffer)[:count])
        return count


def blocks(
    file: BinaryIO, encoding: str, source: Source, advance: Callable[[int], None] | None
) -> Iterator[Block]:
    """Only the last block can lack a line end. `advance` hears how many bytes were read.

    Without it, no checksum is taken either.
    """
    digest = hashlib.sha256()

    def hear(data: memoryview) -> None:
        digest.update(data)
        if advance:
            advance(len(data))

    raw = io.BufferedReader(_Tap(file, hear if advance else lambda data: None))
    chunks = (
        _unzipped(raw, source)
        if raw.peek(2).startswith(GZIP)
        else iter(lambda: raw.read(BLOCK), b"")
    )
    rest, line = b"", 1
    for chunk in _in_utf8(chunks, encoding):
        if line == 1 and not rest:
            chunk = chunk.removeprefix(codecs.BOM_UTF8)
        if b"\n" not in chunk:  # line ends as classic Mac OS and some terminals write them
            chunk = chunk[:-1].replace(b"\r", b"\n") + chunk[-1:]
        end = chunk.rfind(b"\n") + 1
        if end:
            block = Block.of(b"".join([rest, memoryview(chunk)[:end]]), line)
            yield block
            line += block.line_ends
        rest = chunk[end:] if end else rest + chunk
        if len(rest) > LONGEST_LINE and rest.strip(b"\0"):
            raise InputError(
                f"line {line} is longer than {LONGEST_LINE} bytes: this is not a table"
            )
        rest = rest[: LONGEST_LINE + 1]  # of the zeros that a power failure can leave
    if rest:
        yield Block.of(rest + b"\n" * rest.endswith(b"\r"), line)
    source.sha256 = digest.hexdigest()


def _unzipped(raw: BinaryIO, source: Source) -> Iterator[bytes]:
    file, pending = gzip.GzipFile(fileobj=raw), bytearray()
    try:
        while piece := file.read1(BLOCK):
            pending += piece
            if len(pending) >= BLOCK:
                yield bytes(pending)
                pending.clear()
    except EOFError:
        source.notes.append("the gzip data is cut short; what came before the cut was read")
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"the gzip data is damaged: {error}") from None
    yield bytes(pending)


def _in_utf8(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    try:
        b"\0".decode(encoding, "replace")
    except (LookupError, ValueError):
        raise SettingsError(
            f"encoding cannot be {quoted(encoding)}: try utf-8, gbk, latin-1 or utf-16"
        ) from None
    if codecs.lookup(encoding).name == "utf-8":
        yield from chunks
        return
    try:  # a replaced byte spoils its own cell, and never passes for a digit
        yield from (text.encode() for text in codecs.iterdecode(chunks, encoding, "replace"))
    except UnicodeError as error:
        raise InputError(f"it is not in {encoding} ({error}): set --encoding") from None
