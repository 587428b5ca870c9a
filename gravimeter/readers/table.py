"""Read a delimited table of drops."""

import functools
import itertools
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from gravimeter.core import drops as make
from gravimeter.errors import InputError
from gravimeter.parsing.columns import RowReader
from gravimeter.parsing.times import Clock
from gravimeter.readers import aqg, infer_columns, micro_g, vendors
from gravimeter.readers import layout as layouts
from gravimeter.readers.batches import Batch, Source
from gravimeter.readers.layout import Layout, is_blank, split
from gravimeter.readers.stream import Block
from gravimeter.settings import Input
from gravimeter_kernels.records import Drops

FEW_LINES = 3000  # a shorter file is read sooner than Arrow is imported
SMALLEST_PART = 32  # lines; a block with a bad row is divided down to this
AHEAD = 4  # blocks
VENDORS = (micro_g.recognise, aqg.recognise)

Part = tuple[Drops, dict[int, Any]]  # drops, and the vendor's columns by place


def read_table(
    first: Block,
    later: Iterator[Block],
    path: Path | None,
    settings: Input,
    clock: Clock,
    source: Source,
) -> Iterator[Batch]:
    micro_g.refuse_summaries(first.data, path)
    if first.line_ends < layouts.LINES:  # the last line comes alone if it has no end
        first = Block.of(
            first.data + b"".join(block.data for block in itertools.islice(later, 1)), 1
        )
    layout = layouts.find(
        first.data, settings.separator, functools.partial(infer_columns.names_gravity, settings)
    )
    layout = layouts.with_units_row(layout)
    if not layout.sample:
        raise InputError("it has a header, but no rows")
    vendor = next(filter(None, (known(layout.headers, path) for known in VENDORS)), None)
    source.format, source.station = (
        (vendor.name, vendor.origin.station) if vendor else ("table", None)
    )
    rows = infer_columns.interpret(layout, vendor, settings, clock, source)
    extras = [*vendor.terms.values(), *filter(None, [vendor.verdict])] if vendor else []
    body = first.cut(len(first.data) - len(first.data.split(b"\n", layout.skip)[-1]))[1]

    applied: dict[str, None] = {}
    for drops, columns in _Table(layout, rows, extras, source).parts(body, later):
        if not drops["zoned"].all():
            clock.settle(drops)
        if not vendor:
            yield Batch(drops)
            continue
        terms = vendors.included_terms(vendor, drops, columns)
        applied = applied or dict.fromkeys(terms)
        included = msgspec.structs.replace(vendor.origin.included, corrections=tuple(applied))
        yield Batch(drops, msgspec.structs.replace(vendor.origin, included=included), terms)


class _Table:
    def __init__(self, layout: Layout, rows: RowReader, extras: list[int], source: Source) -> None:
        self._layout, self._rows, self._extras, self._source = layout, rows, extras, source
        self._width = len(layout.sample[0])
        self._needed = max([*rows.roles.values(), *extras]) + 1
        self._is_large = False

    def parts(self, body: Block, later: Iterator[Block]) -> Iterator[Part]:
        self._is_large = body.line_ends >= FEW_LINES
        previous = body
        for block, parsed in self._parsed_ahead(itertools.chain([body], later)):
            unended = None
            if not block.data.endswith(b"\n"):
                block, unended = block.cut(block.data.rfind(b"\n") + 1)
            pieces = list(self._read(block, None if unended else parsed))
            previous = block if block.data else previous
            if unended and not self._report_if_cut(unended, previous):
                pieces.append(self._by_row(unended))
            if len(pieces) > 1:
                columns = {
                    place: np.concatenate([piece[1][place] for piece in pieces])
                    for place in self._extras
                }
                pieces = [(make.joined([piece[0] for piece in pieces]), columns)]
            yield from (piece for piece in pieces if len(piece[0]))

    @functools.cached_property
    def _bulk(self) -> Any:
        from gravimeter.readers.bulk import BulkReader  # loads Arrow

        return BulkReader(self._layout, self._rows, self._extras)

    def _parsed_ahead(self, blocks: Iterator[Block]) -> Iterator[tuple[Block, Any]]:
        """Threads read and parse the next blocks while the pipeline works on this one."""
        if not self._is_large:
            yield from ((block, None) for block in blocks)
            return
        with ThreadPoolExecutor(1) as reading, ThreadPoolExecutor(2) as parsing:

            def fetch() -> tuple[Block, Future[Any]] | None:
                block = next(blocks, None)
                return block and (block, parsing.submit(self._bulk.parse, block))

            waiting = deque(reading.submit(fetch) for _ in range(AHEAD))
            try:
                while fetched := waiting.popleft().result():
                    waiting.append(reading.submit(fetch))
                    yield fetched[0], fetched[1].result()
            finally:
                reading.shutdown(cancel_futures=True)

    def _read(self, block: Block, parsed: Any) -> Iterator[Part]:
        """At once if it is well formed; else in eighths, down to the rows that need reporting."""
        if parsed is not None:
            try:
                yield self._bulk.convert(parsed)
                return
            except InputError:
                raise
            except ValueError:
                pass
        if not self._is_large or block.line_ends <= SMALLEST_PART:
            yield self._by_row(block)
            return
        size = len(block.data) // 8
        while block.data:
            part, block = block.cut(block.data.find(b"\n", min(size, len(block.data) - 1)) + 1)
            if block.data or len(part.data) < 7 * size:
                yield from self._read(part, self._bulk.parse(part))
            else:  # one long line, which dividing would not shorten
                yield self._by_row(part)

    def _by_row(self, block: Block) -> Part:
        readings, extras = [], []
        for number, line in _records(block):
            if is_blank(line):
                continue
            cells = split(line, self._layout.separator)
            try:
                if len(cells) < self._needed or any(
                    cell.strip() for cell in cells[max(self._width, len(self._layout.headers)) :]
                ):
                    raise ValueError(f"{len(cells)} columns instead of {self._width}")
                readings.append(self._rows.read(cells))
                extras.append([self._rows.optional(cells[place]) for place in self._extras])
            except InputError:
                raise
            except ValueError as error:
                # Files that were joined repeat their title and header.
                names = [cell.strip("\ufeff ") for cell in cells if cell.strip()]
                is_header = names == [*filter(None, self._layout.headers)]
                if not is_header and line not in self._layout.title:
                    self._source.report(number, str(error), line)
        columns = np.array(extras, float).reshape(len(readings), len(self._extras)).T
        return make.from_readings(readings), dict(zip(self._extras, columns, strict=True))

    def _report_if_cut(self, unended: Block, previous: Block) -> bool:
        """A last line without an end is whole, unless its last cell is shorter than those above."""
        line = unended.data.decode(errors="replace")
        above = previous.data[-20000:].decode(errors="replace").splitlines()[1:]
        rows = [split(text, self._layout.separator) for text in above[-50:] if not is_blank(text)]
        ends = [row[-1].strip() for row in rows if len(row) == self._width]
        cells = split(line, self._layout.separator)
        if is_blank(line) or not ends or len(cells) > self._needed:
            return False
        if len(cells) == self._width and not _is_shortened(cells[-1].strip(), ends):
            return False
        self._source.report(unended.first_line, "the last line is cut short", line)
        return True


def _is_shortened(cell: str, above: list[str]) -> bool:
    def decimals(text: str) -> int:
        return len(text.replace(",", ".").partition(".")[2])

    places, shortest = set(map(decimals, above)), min(map(len, above))
    if len(places) == 1 and places != {0} and len(above) > 3:  # a fixed number of decimals
        return decimals(cell) < min(places)
    if all(text.isdecimal() for text in above):
        return len(cell) < shortest
    digits = min(len(text) - decimals(text) - bool(decimals(text)) for text in above)
    return len(cell) < max(digits, shortest - 2) or cell.endswith((".", ","))


def _records(block: Block) -> Iterator[tuple[int, str]]:
    """Lines with their numbers. A quoted cell may go on for a few of them."""
    lines, place = block.data.decode(errors="replace").split("\n"), 0
    while place < len(lines):
        count = 1
        if lines[place].count('"') % 2 and not is_blank(lines[place]):
            closing = [
                later
                for later, line in enumerate(lines[place + 1 : place + 8], 2)
                if line.count('"') % 2
            ]
            joined = "\n".join(lines[place : place + closing[0]]) if closing else ""
            count = closing[0] if layouts.QUOTED_BREAK.search(joined) else 1
        yield block.first_line + place, "\n".join(lines[place : place + count]).rstrip("\r")
        place += count
