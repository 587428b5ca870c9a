"""Read a delimited table of drops."""

import functools
import itertools
import math
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from gravimeter.core.origin import Origin
from gravimeter.parsing import columns, requirements
from gravimeter.parsing.cells import optional
from gravimeter.parsing.times import Clock
from gravimeter.parsing.units import ENOUGH
from gravimeter.readers import infer_columns, last_line
from gravimeter.readers import layout as layouts
from gravimeter.readers.batches import Batch, Request
from gravimeter.readers.layout import Layout, is_blank
from gravimeter.readers.rows_in_blocks import LINES_IN_ROW, BlockReader, Extra, Piece
from gravimeter.readers.stations import Stations
from gravimeter.readers.stream import Block
from gravimeter.readers.vendors import OwnColumns, Vendor

_PLAIN = bytes(range(ord(" "), ord("~") + 1)).translate(None, b'"([') + b"\t\r\n"


class Table(BlockReader):
    def __init__(self, layout: Layout, vendor: Vendor, request: Request, clock: Clock) -> None:
        headers, rows, self._unit = infer_columns.interpret(layout, vendor, request, clock)
        self._layout, self._vendor = layout, vendor
        request.source.format = vendor.name
        for note in vendor.notes:
            request.source.note(note)
        self._own, self._origin = OwnColumns(vendor, request.before), vendor.origin
        as_number = functools.partial(optional, decimal_comma=rows.decimal_comma)
        extras = [Extra(place, as_number) for place in self._own.places]
        self._stations = Stations() if "station" in rows.roles else None
        if self._stations:
            extras.insert(0, Extra(rows.roles["station"], self._stations.code, is_text=True))
        conditions = [
            (columns.find_column(condition.column, headers[: layout.width]), condition)
            for condition in requirements.parse(request.options.require)
        ]
        super().__init__(request, rows, layout.separator, layout.sample, conditions, extras)
        self._needed = 1 + max([*rows.roles.values(), *(extra.place for extra in self._extras)])
        self._above = b""

    @property
    def is_sure(self) -> bool:
        if not self._unit.is_known:  # its values are all the same, or are all failed drops
            return self._count >= 4 * ENOUGH
        has_guessed = len(self._request.source.notes) > len(self._vendor.notes)
        # A tide that is 0.000 in the first row would be taken as not applied, and applied again.
        may_hold_more = self._request.needs_time and self._own.not_applied()
        return self._count >= ENOUGH or not (has_guessed or may_hold_more)

    def finish(self) -> None:
        self._unit.finish()
        super().finish()

    def _read(self, block: Block, parsed: Any) -> Iterator[Batch]:
        if block.data.endswith(b"\n"):
            self._above = (self._above + block.data[-last_line.ABOVE :])[-last_line.ABOVE :]
        elif last_line.is_cut(block.data, self._above, self._layout, self._needed):
            self._request.source.report(block.first_line, "the last line is cut short", block.data)
            return iter(())
        return super()._read(block, parsed)

    def _records(self, block: Block) -> Iterator[tuple[int, bytes]]:
        """A quoted cell may go on for a few lines."""
        lines, place = block.data.split(b"\n"), 0
        while place < len(lines):
            count = _lines_in_record(lines, place) if lines[place].count(b'"') % 2 else 1
            record = b"\n".join(lines[place : place + count]).rstrip(b"\r")
            for part in record.split(b"\r") if count == 1 else [record]:
                if not is_blank(part.decode(errors="replace")):
                    yield block.first_line + place, part
            place += count

    def _cells(self, record: bytes) -> list[str]:
        if layouts.SUMMARY.match(b"\n" + record):
            raise ValueError("it sums up other rows")
        layout = self._layout
        cells = layout.cells(record.decode(errors="replace"))
        spare = cells[max(layout.width, len(layout.headers)) :]
        if len(cells) < self._needed or any(map(str.strip, spare)):
            raise ValueError(f"{len(cells)} columns instead of {layout.width}")
        return cells

    def _is_heading(self, record: bytes) -> bool:
        """Files that were joined repeat their title and header."""
        layout, line = self._layout, record.decode(errors="replace").removeprefix("\ufeff")
        names = [cell.strip() for cell in layout.cells(line) if cell.strip()]
        return not names or names == [*filter(None, layout.headers)] or line in layout.title

    def _parse(self, data: bytes) -> Any:
        # Where the first cell may be any text, Arrow takes a comment or a summary for a row.
        is_lax = not self._bulk.checks_first_cell
        if is_lax and (layouts.SUMMARY.search(b"\n" + data) or re.search(rb"\r[^\r\n]", data)):
            return None
        table = None if is_lax and layouts.may_hold_comments(data) else self._parse_rows(data)
        if table is None and len(rows := layouts.without_blank_lines(data)) < len(data):
            return self._parse_rows(rows)
        return table

    def _parse_rows(self, data: bytes) -> Any:
        if self._layout.separator == " ":
            if data.translate(None, _PLAIN):  # what the row reader splits in another way
                return None
            data = b"\n".join(map(b" ".join, map(bytes.split, data.splitlines())))
        return self._bulk.parse(data)

    def _batches(self, piece: Piece) -> Iterator[Batch]:
        """A batch ends where the station changes, or where a vendor's correction begins."""
        drops, extras, lines = piece
        for mark in self._vendor.missing:
            drops["gravity"][drops["gravity"] == mark * self._rows.in_ugal] = math.nan
            drops["pressure"][drops["pressure"] == mark * self._rows.in_hpa] = math.nan
        self._unit.convert(drops)
        stations = (
            self._stations.changes(extras.pop(0), self._origin.station) if self._stations else {}
        )
        terms = self._own.apply(drops, extras)
        beginnings = self._own.beginnings(terms)
        for start, stop in itertools.pairwise(
            sorted({0, len(drops), *stations, *beginnings.values()})
        ):
            self._own.include(name for name, at in beginnings.items() if at == start)
            origin = self._origin = self._origin_at(stations.get(start, self._origin.station))
            held = {name: terms[name][start:stop] for name in self._own.included if name in terms}
            yield Batch(drops[start:stop], origin, held, lines=lines[start:stop])

    def _origin_at(self, station: str | None) -> Origin:
        included = msgspec.structs.replace(self._origin.included, corrections=self._own.included)
        return msgspec.structs.replace(self._origin, station=station, included=included)


def _lines_in_record(lines: list[bytes], place: int) -> int:
    later = lines[place + 1 : place + LINES_IN_ROW]
    count = next((count for count, line in enumerate(later, 2) if line.count(b'"') % 2), 1)
    first, *_ = texts = [line.decode(errors="replace") for line in lines[place : place + count]]
    return count if not is_blank(first) and layouts.QUOTED_BREAK.search("\n".join(texts)) else 1
