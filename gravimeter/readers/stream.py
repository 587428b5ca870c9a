"""A file as blocks of whole lines in UTF-8."""

import codecs
import itertools
import zlib
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

import numpy as np

from gravimeter.errors import InputError, SettingsError, quoted
from gravimeter.readers.batches import Source

BLOCK = 1 << 20  # bytes; larger blocks take more memory, and are no faster
LONGEST_LINE = 1 << 20
GZIP = b"\x1f\x8b"
GZIP_FORMAT = 16 + zlib.MAX_WBITS  # as zlib names it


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


class Cutter:
    """Takes a file's bytes in chunks of any size, and gives them as blocks of whole lines."""

    def __init__(self, encoding: str) -> None:
        try:
            b"\0".decode(encoding, "replace")
        except (LookupError, ValueError):
            raise SettingsError(
                f"encoding cannot be {quoted(encoding)}: try utf-8, gbk, latin-1 or utf-16"
            ) from None
        self._encoding = codecs.lookup(encoding).name
        # A replaced byte spoils its own cell, and never passes for a digit.
        self._decoder = codecs.getincrementaldecoder(encoding)("replace")
        self._rest, self._line, self._after_return = b"", 1, False

    def add(self, chunk: bytes) -> Block | None:
        """The lines that this chunk ends."""
        if self._encoding != "utf-8":
            try:
                chunk = self._decoder.decode(chunk).encode(errors="replace")
            except UnicodeError as error:
                raise InputError(
                    f"it is not in {self._encoding} ({error}): set --encoding"
                ) from None
        if self._after_return and chunk:
            chunk, self._after_return = chunk.removeprefix(b"\n"), False
        if b"\n" not in chunk:  # line ends as classic Mac OS and some terminals write them
            self._after_return |= chunk.endswith(b"\r")
            chunk = chunk.replace(b"\r", b"\n")
        end = chunk.rfind(b"\n") + 1
        block = self._block(b"".join([self._rest, memoryview(chunk)[:end]])) if end else None
        self._rest = chunk[end:] if end else self._rest + chunk
        if len(self._rest) > LONGEST_LINE and self._rest.strip(b"\0"):
            raise InputError(
                f"line {self._line} is longer than {LONGEST_LINE} bytes: this is not a table"
            )
        self._rest = self._rest[: LONGEST_LINE + 1]  # of the zeros that a power failure can leave
        return block

    def end(self) -> Block | None:
        """The last line, if it has no end."""
        rest, self._rest = self._rest, b""
        return self._block(rest + b"\n" * rest.endswith(b"\r")) if rest else None

    def _block(self, data: bytes) -> Block:
        block = Block.of(
            data.removeprefix(codecs.BOM_UTF8) if self._line == 1 else data, self._line
        )
        self._line += block.line_ends
        return block


def blocks(
    file: IO[bytes], encoding: str, source: Source, hear: Callable[[bytes], None]
) -> Iterator[Block]:
    """Only the last block can lack a line end. `hear` is shown the file's bytes as they come."""

    def chunks() -> Iterator[bytes]:
        while chunk := file.read(BLOCK):
            hear(chunk)
            yield chunk

    cutter, rest = Cutter(encoding), chunks()
    first = next(rest, b"")
    whole = itertools.chain([first], rest)
    yield from filter(
        None, map(cutter.add, _unzipped(whole, source) if first.startswith(GZIP) else whole)
    )
    if last := cutter.end():
        yield last


def _unzipped(chunks: Iterator[bytes], source: Source) -> Iterator[bytes]:
    """Several gzip files that were joined are one file."""
    unpacker = zlib.decompressobj(GZIP_FORMAT)
    try:
        for packed in chunks:
            while packed := packed.lstrip(b"\0") if unpacker.eof else packed:
                unpacker = zlib.decompressobj(GZIP_FORMAT) if unpacker.eof else unpacker
                yield unpacker.decompress(packed, BLOCK)
                packed = unpacker.unused_data if unpacker.eof else unpacker.unconsumed_tail
        yield unpacker.flush()
    except zlib.error as error:
        raise InputError(f"the gzip data is damaged: {error}") from None
    if not unpacker.eof:
        source.note("the gzip data is cut short; what came before the cut was read")
