"""Read a capture of the link, in frames or in JSON."""

import binascii
import contextlib
import itertools
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from gravimeter.errors import InputError, quoted
from gravimeter.parsing import wire
from gravimeter.parsing.times import Clock
from gravimeter.readers import infer_times
from gravimeter.readers.batches import Batch, Request
from gravimeter.readers.layout import is_blank
from gravimeter.readers.rows_in_blocks import BlockReader, Piece
from gravimeter.readers.stream import Block

_FRAME_LINES = re.compile(rb"(?:\$%s\*%s\r?\n)*+" % (wire.FRAME_BODY, wire.FRAME_CRC))


def format_of(lines: list[str]) -> str | None:
    """A capture may hold much else, such as a terminal's messages, but a table holds no frames."""
    seen = [wire.resembles(line.encode()) for line in lines if not line.startswith("#")]
    return next(
        (name for name in ("frame", "json") if 5 * seen.count(name) > seen.count("columns")), None
    )


class Capture(BlockReader):
    def __init__(self, name: str, lines: list[str], request: Request, clock: Clock) -> None:
        request.source.format = f"{name} capture"
        self._decoder = decoder = wire.Decoder(name, request.options, clock)
        sample = []
        for line in lines:
            with contextlib.suppress(ValueError):
                sample.append(decoder.cells(line.strip().encode()))
        for place, condition in decoder.conditions:
            if sample and not any(cells[place] for cells in sample):
                raise InputError(f"its drops have no {quoted(condition.column)} for --require")
        infer_times.check(decoder.rows, sample, request.source)
        separator = "," if name == "frame" and sample else None
        super().__init__(request, decoder.rows, separator, sample, decoder.conditions)

    def _records(self, block: Block) -> Iterator[tuple[int, bytes]]:
        for number, line in enumerate(block.data.split(b"\n"), block.first_line):
            for part in line.split(b"\r"):
                yield from zip(itertools.repeat(number), self._decoder.pieces(part))

    def _cells(self, record: bytes) -> list[str]:
        return self._decoder.cells(record)

    def _is_heading(self, record: bytes) -> bool:
        return is_blank(record.decode(errors="replace"))

    def _parse(self, data: bytes) -> Any:
        """If every line is a frame with a good CRC, their bodies are rows of a table."""
        if not _FRAME_LINES.fullmatch(data):
            data = re.sub(rb"(?m)^\s*\n", b"", data)
            if not _FRAME_LINES.fullmatch(data):
                return None
        parts = data.replace(b"*", b"$").split(b"$")
        bodies, sent = parts[1::2], bytes.fromhex(b"".join(parts[2::2]).decode())
        checks = np.fromiter(map(binascii.crc_hqx, bodies, itertools.repeat(0xFFFF)), ">u2")
        return self._bulk.parse(b"\n".join(bodies)) if checks.tobytes() == sent else None

    def _batches(self, piece: Piece) -> Iterator[Batch]:
        yield Batch(piece.drops, lines=piece.lines)
