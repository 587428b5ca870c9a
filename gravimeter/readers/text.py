"""Tell from its first lines what a text holds, and start the reader for it."""

import functools
import hashlib
import io
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

import msgspec
import numpy as np

from gravimeter.errors import InputError
from gravimeter.parsing import columns
from gravimeter.parsing.times import Clock, refuse
from gravimeter.readers import aqg, capture, continuous, infer_columns, micro_g, stream
from gravimeter.readers import layout as layouts
from gravimeter.readers.batches import Batch, Request, Source
from gravimeter.readers.layout import Layout
from gravimeter.readers.rows_in_blocks import BlockReader
from gravimeter.readers.stream import Block
from gravimeter.readers.table import Table
from gravimeter.readers.vendors import PLAIN_TABLE, Vendor
from gravimeter.settings import Input
from gravimeter.store.schema import MAGIC
from gravimeter_kernels.epoch import EARLIEST
from gravimeter_kernels.records import Floats

LONGEST_HEAD = 64 << 20  # bytes, empty rows included, in which the first rows must begin
VENDOR_TITLE = 4  # lines at most, the header included, in a file as its vendor writes it
VENDOR_SAMPLE = 7  # rows; such a file leaves little to infer


def read(file: IO[bytes], request: Request, hear: Callable[[bytes], None]) -> Iterator[Batch]:
    """`hear` is shown the file's bytes as they are read."""
    blocks = stream.blocks(file, request.options.encoding, request.source, hear)
    head = list(itertools.islice(blocks, 2))
    while len(head) > 1 and not is_enough(head):
        if not (more := list(itertools.islice(blocks, len(head)))):
            break
        head += more
    reader, body = start(head, request)
    return reader.read_all(itertools.chain(body, blocks))


def is_enough(head: list[Block]) -> bool:
    """Whether more of the text would not change what is inferred from its beginning."""
    if sum(len(block.data) for block in head) > LONGEST_HEAD:
        return True
    lines = (line for block in head for line in layouts.filled_lines(block.data))
    return any(itertools.islice(lines, layouts.LINES - 1, None))


def start(head: list[Block], request: Request) -> tuple[BlockReader, Iterator[Block]]:
    """The reader for a text that begins with these blocks, and what it has yet to read of them."""
    options, data = request.options, b"".join(block.data for block in head)
    if data.startswith(MAGIC):
        raise InputError("a store can be read only as a plain file, by its name")
    path = request.path if isinstance(request.path, Path) else None
    micro_g.refuse_summaries(data, path)
    aqg.refuse_other_files(path)
    clock = Clock(options.time_zone, options.date_order, request.needs_time, refuse)
    clock.evidence = data
    known = continuous.tsoft(data) or continuous.ggp(data) or _as_its_vendor_writes(data, request)
    if known:
        return Table(*known, request, clock), _rows_in(head, known[0])
    lines = [line.text for line in itertools.islice(layouts.filled_lines(data), layouts.LINES)]
    if name := capture.format_of(lines):
        return capture.Capture(name, lines, request, clock), iter(head)
    is_wanted = functools.partial(infer_columns.names_gravity, options)
    layout = layouts.find(data, options.separator, is_wanted)
    vendor = _vendor(layout.headers, request) or PLAIN_TABLE
    return Table(layout, vendor, request, clock), _rows_in(head, layout)


def _rows_in(head: list[Block], layout: Layout) -> Iterator[Block]:
    skip = layout.start
    for block in head:
        if skip < len(block.data):
            yield block.cut(skip)[1] if skip > 0 else block
        skip -= len(block.data)


def _vendor(headers: list[str], request: Request) -> Vendor | None:
    path, chosen = request.path, columns.chosen_headers(request.options.columns).get("gravity")
    on_disk, encoding = path if isinstance(path, Path) else None, request.options.encoding
    return micro_g.recognise(headers, on_disk, encoding) or aqg.recognise(headers, path, chosen)


def _as_its_vendor_writes(data: bytes, request: Request) -> tuple[Layout, Vendor] | None:
    """A short cut for folders of many files. One that was saved anew is found like any table."""
    lines = layouts.filled_lines(data)
    title: list[str] = []
    for line in itertools.islice(lines, VENDOR_TITLE * (not request.options.separator)):
        separator = "\t" if "\t" in line.text else ","
        headers = layouts.header_cells(line.text, separator)
        if len(headers) > 2 and (vendor := _vendor(headers, request)):
            end = data.find(b"\n", line.start) + 1
            layout = Layout(separator, headers, title, end, [])
            return layouts.with_rows(layout, lines, most=VENDOR_SAMPLE), vendor
        title.append(line.text)
    return None


class Series(NamedTuple):
    times: Floats
    gravity: Floats
    source: Source


def read_series(name: str, data: bytes, options: Input) -> Series:
    """A reference series, without the rows that lack a date or a value."""
    options = msgspec.structs.replace(options, separator=None, time_format=None, require=None)
    source = Source(name, sha256=hashlib.sha256(data).hexdigest())
    times, gravity = [np.empty(0)], [np.empty(0)]
    try:
        request = Request(
            options, needs_time=True, source=source, is_series=True, may_be_quiet=True
        )
        for batch in read(io.BytesIO(data), request, lambda chunk: None):
            drops = batch.drops
            is_whole = (drops["time"] >= EARLIEST) & np.isfinite(drops["gravity"])
            times.append(drops["time"][is_whole])
            gravity.append(drops["gravity"][is_whole])
            source.drops += len(drops)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return Series(np.concatenate(times), np.concatenate(gravity), source)
