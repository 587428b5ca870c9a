"""Read a delimited table of drops."""

import functools
import itertools
import math
import re
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from gravimeter.core.origin import Origin
from gravimeter.parsing import columns, requirements
from gravimeter.parsing.cells import MISSING
from gravimeter.parsing.rows import optional
from gravimeter.parsing.times import Clock
from gravimeter.parsing.units import ENOUGH
from gravimeter.readers import infer_columns
from gravimeter.readers import layout as layouts
from gravimeter.readers.batches import Batch, Request
from gravimeter.readers.layout import Layout, is_blank
from gravimeter.readers.rows_in_blocks import LINES_IN_ROW, BlockReader, Extra, Piece
from gravimeter.readers.stream import Block
from gravimeter.readers.vendors import ALSO_OURS, OwnColumns, Vendor
from gravimeter_kernels.records import Floats

_PLAIN = bytes(range(ord(" "), ord("~") + 1)).translate(None, b'"([') + b"\t\r\n"
_PLAIN_TABLE = Vendor("table", None, {})


class Table(BlockReader):
    def __init__(
        self, layout: Layout, vendor: Vendor | None, request: Request, clock: Clock
    ) -> None:
        self._layout, self.separator = layout, layout.separator
        headers, rows, self._unit = infer_columns.interpret(layout, vendor, request, clock)
        self._vendor = vendor = vendor or _PLAIN_TABLE
        request.source.format = vendor.name
        for note in vendor.notes:
            request.source.note(note)
        self._own, self._origin = OwnColumns(vendor, request.before), vendor.origin
        as_number = functools.partial(optional, decimal_comma=rows.decimal_comma)
        extras = [Extra(place, as_number) for place in self._own.places if place is not None]
        self._stations: dict[str, int] = {}
        self._names: list[str] = []
        if "station" in rows.roles:
            extras.insert(0, Extra(rows.roles["station"], self._station_code, is_text=True))
        conditions = [
            (columns.find_column(condition.column, headers[: layout.width]), condition)
            for condition in requirements.parse(request.options.require)
        ]
        super().__init__(request, rows, layout.sample, conditions, extras)
        self._needed = 1 + max([*rows.roles.values(), *(extra.place for extra in self._extras)])
        self._last_lines = b""

    @property
    def is_sure(self) -> bool:
        if not self._unit.is_known and self._count < 4 * ENOUGH:
            return False
        may_be_held = {*ALSO_OURS} & self._vendor.terms.keys() - {*self._own.included}
        has_guessed = len(self._request.source.notes) > len(self._vendor.notes)
        return self._count >= ENOUGH or not (
            has_guessed or (may_be_held and self._request.needs_time)
        )

    def finish(self) -> None:
        self._unit.finish()
        super().finish()

    def _read(self, block: Block, parsed: Any) -> Iterator[Batch]:
        if block.data.endswith(b"\n"):
            self._last_lines = (self._last_lines + block.data[-20_000:])[-20_000:]
        elif self._is_cut(block.data):
            self._request.source.report(block.first_line, "the last line is cut short", block.data)
            return iter(())
        return super()._read(block, parsed)

    def _is_cut(self, unended: bytes) -> bool:
        """A last line without an end is whole, unless its last cell is shorter than those above."""
        above = self._last_lines.decode(errors="replace").splitlines()[1:][-50:]
        rows = [self._layout.cells(text) for text in above if not is_blank(text)]
        ends = [row[-1].strip() for row in rows if len(row) == self._layout.width]
        line = unended.decode(errors="replace")
        cells = self._layout.cells(line)
        if is_blank(line) or not cells or not ends or len(cells) > self._needed:
            return False
        return len(cells) != self._layout.width or _is_shortened(cells[-1].strip(), ends)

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
        layout = self._layout
        cells = layout.cells(record.decode(errors="replace"))
        spare = cells[max(layout.width, len(layout.headers)) :]
        # Between spaces, a missing cell moves all the later ones.
        needed = layout.width if layout.separator == " " and self._vendor.missing else self._needed
        if len(cells) < needed or any(map(str.strip, spare)):
            raise ValueError(f"{len(cells)} columns instead of {layout.width}")
        return cells

    def _is_heading(self, record: bytes) -> bool:
        """Files that were joined repeat their title and header."""
        layout, line = self._layout, record.decode(errors="replace").removeprefix("\ufeff")
        names = [cell.strip() for cell in layout.cells(line) if cell.strip()]
        return not names or names == [*filter(None, layout.headers)] or line in layout.title

    def _parse(self, data: bytes) -> Any:
        if b"\r" in data and not self._bulk.checks_first_cell and re.search(rb"\r[^\r\n]", data):
            return None
        has_comments = not self._bulk.checks_first_cell and layouts.may_hold_comments(data)
        table = None if has_comments else self._parse_rows(data)
        if table is None and len(rows := layouts.without_blank_lines(data)) < len(data):
            return self._parse_rows(rows)
        return table

    def _parse_rows(self, data: bytes) -> Any:
        if self.separator == " ":
            if data.translate(None, _PLAIN):  # what the row reader splits in another way
                return None
            data = b"\n".join(map(b" ".join, map(bytes.split, data.splitlines())))
        return self._bulk.parse(data)

    def _station_code(self, cell: str) -> float:
        """NaN for an empty cell, which goes on with the station above it."""
        name = re.sub(r"^(\d+)\.0+$", r"\1", cell.strip())  # as a Scintrex CG-5 writes its number
        if name in MISSING or name.lower() == "nan":
            return math.nan
        if name not in self._stations:
            self._stations[name] = len(self._names)
            self._names.append(name)
        return self._stations[name]

    def _batches(self, piece: Piece) -> Iterator[Batch]:
        """A batch ends where the station changes, or where a vendor's correction begins."""
        drops, extras, lines = piece
        for mark in self._vendor.missing:
            drops["gravity"][drops["gravity"] == mark * self._rows.in_ugal] = math.nan
            drops["pressure"][drops["pressure"] == mark * self._rows.in_hpa] = math.nan
        self._unit.convert(drops)
        has_stations = "station" in self._rows.roles
        stations = self._station_changes(extras[0]) if has_stations else {}
        terms = self._own.apply(drops, extras[has_stations:])
        beginnings = self._own.beginnings(terms)
        for start, stop in itertools.pairwise(
            sorted({0, len(drops), *stations, *beginnings.values()})
        ):
            self._own.include(name for name, at in beginnings.items() if at == start)
            origin = self._origin = self._origin_at(stations.get(start, self._origin.station))
            held = {name: terms[name][start:stop] for name in self._own.included if name in terms}
            yield Batch(drops[start:stop], origin, held, lines=lines[start:stop])

    def _station_changes(self, codes: Floats) -> dict[int, str]:
        named = np.flatnonzero(~np.isnan(codes))
        current = self._stations.get(self._origin.station or "", -1)
        changes = named[np.diff(codes[named], prepend=current) != 0].tolist()
        return {place: self._names[int(codes[place])] for place in changes}

    def _origin_at(self, station: str | None) -> Origin:
        included = msgspec.structs.replace(self._origin.included, corrections=self._own.included)
        return msgspec.structs.replace(self._origin, station=station, included=included)


def _lines_in_record(lines: list[bytes], place: int) -> int:
    later = lines[place + 1 : place + LINES_IN_ROW]
    count = next((count for count, line in enumerate(later, 2) if line.count(b'"') % 2), 1)
    first, *_ = texts = [line.decode(errors="replace") for line in lines[place : place + count]]
    return count if not is_blank(first) and layouts.QUOTED_BREAK.search("\n".join(texts)) else 1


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
