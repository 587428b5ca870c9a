"""A delimited file as a table whose rows can be written out again, byte for byte."""

import codecs
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from gravimeter.errors import InputError, quoted
from gravimeter.parsing.cells import MISSING, has_decimal_comma
from gravimeter.readers import layout as layouts
from gravimeter.readers import stream
from gravimeter.readers.batches import Source
from gravimeter.screening.tables import Table, mostly_numbers


class TextFile(Table):
    def __init__(self, path: str | Path, separator: str | None, encoding: str) -> None:
        self._encoding, source = encoding, Source(str(path))
        with sys.stdin.buffer if path == "-" else Path(path).open("rb") as file:
            self._data = data = b"".join(
                block.data for block in stream.blocks(file, encoding, source, lambda chunk: None)
            )
        self._layout = layout = layouts.find(data, separator, lambda cells: True)
        if any("\ufffd" in header for header in layout.headers):
            raise InputError(
                f"its header is not in {encoding}: set --encoding, such as latin-1 or gbk"
            )
        self._width = len(layout.sample[0])
        self.names = [
            name or str(place) for place, name in enumerate(layout.headers or [""] * self._width, 1)
        ]
        if len(set(self.names)) < len(self.names):
            self.names = [
                f"{name} #{place}" if self.names.count(name) > 1 else name
                for place, name in enumerate(self.names, 1)
            ]
        if any(cell.strip() for cell in layout.sample[0][len(self.names) :]):
            raise InputError(
                f"the header has {len(self.names)} columns, but the rows have {self._width}"
            )
        self.decimal_comma = has_decimal_comma([cell for row in layout.sample[:20] for cell in row])
        self._find_rows()

    def _find_rows(self) -> None:
        """Set the start and stop, in bytes, of every row."""
        data, octets = self._data, np.frombuffer(self._data, np.uint8)
        edges: Any = np.r_[0, np.flatnonzero(octets[:-1] == 10) + 1, len(data)]
        edges = edges[edges >= self._layout.start]
        self._body = int(edges[0])
        if data.find(b'"', self._body) >= 0:  # a quoted cell may hold line ends
            quotes = np.searchsorted(np.flatnonzero(octets[self._body :] == 34) + self._body, edges)
            opened = edges[:-1][(quotes[:-1] % 2 == 0) & (quotes[1:] % 2 == 1)]
            if quotes[-1] % 2 == 0 and all(
                layouts.QUOTED_BREAK.search(data[at : at + 4096].decode(errors="replace"))
                for at in opened
            ):
                edges = edges[quotes % 2 == 0]
        starts, stops = edges[:-1], edges[1:]
        unusual = np.zeros(256, bool)
        unusual[list(f'{layouts.SEPARATORS}"\r\n\x1a#%/'.encode())] = True
        keep = np.ones(len(starts), bool)
        for row in np.flatnonzero(unusual[octets[starts]]).tolist():
            line = data[starts[row] : stops[row]].decode(errors="replace")
            if layouts.is_blank(line):  # though `#3,red` is a row
                cells = layouts.split(line, self._layout.separator)
                keep[row] = (
                    len(cells) == self._width > 1
                    and self._layout.separator != " "
                    and cells[0][1:2].isdecimal()
                    and not mostly_numbers([row[0] for row in self._layout.sample])
                )
        self._starts = starts[keep]
        self._stops = stops[keep]
        self._blank = (starts[~keep], stops[~keep])
        self.rows = len(self._starts)

    def is_numeric(self, name: str) -> bool:
        place = self.names.index(name)
        if place >= self._width:
            return False
        spread = [self._cells(row) for row in range(0, self.rows, self.rows // 50 + 1)]
        return mostly_numbers(
            [cells[place] for cells in self._layout.sample[:50] + spread if place < len(cells)]
        )

    def _cells(self, row: int) -> list[str]:
        line = self._data[self._starts[row] : self._stops[row]].decode(errors="replace")
        return layouts.split(line.rstrip("\r\n"), self._layout.separator)

    def load(self, names: list[str], as_numbers: bool) -> None:
        places = [self.names.index(name) for name in names]
        body = (
            b"".join(self._between(*self._blank, self._body))
            if len(self._blank[0])
            else memoryview(self._data)[self._body :]
        )
        text = pa.dictionary(pa.int32(), pa.binary())
        for kind in ([pa.float64()] * as_numbers + [text]) if self._layout.separator != " " else []:
            try:
                table = pa.csv.read_csv(
                    pa.BufferReader(body),
                    pa.csv.ReadOptions(
                        column_names=[*map(str, range(self._width))], block_size=4 << 20
                    ),
                    pa.csv.ParseOptions(
                        delimiter=self._layout.separator, newlines_in_values=b'"' in self._data
                    ),
                    pa.csv.ConvertOptions(
                        column_types={str(place): kind for place in places},
                        include_columns=[*map(str, places)],
                        null_values=sorted(MISSING),
                        decimal_point="," if self.decimal_comma else ".",
                    ),
                )
            except pa.ArrowException:
                continue
            if table.num_rows == self.rows:
                self._columns = dict(zip(names, table.columns, strict=True))
                return
        self._columns = dict(zip(names, self._by_row(places), strict=True))

    def _by_row(self, places: list[int]) -> list[Any]:
        """Cells that a row leaves off its end are empty."""
        columns: list[list[str]] = [[] for _ in places]
        for row in range(self.rows):
            cells = self._cells(row)
            if any(cell.strip() for cell in cells[len(self.names) :]):
                raise InputError(
                    f"row {row + 1} has {len(cells)} columns instead of {len(self.names)}:"
                    f" {quoted(self._layout.separator.join(cells))}"
                )
            for column, place in zip(columns, places, strict=True):
                column.append(cells[place] if place < len(cells) else "")
        return [pa.array(column) for column in columns]

    def column(self, name: str) -> Any:
        return self._columns[name]

    def _between(self, starts: Any, stops: Any, begin: int) -> Iterator[memoryview]:
        """The file from `begin`, less these stretches."""
        whole = memoryview(self._data)
        for start, stop in zip(
            [begin, *stops.tolist()], [*starts.tolist(), len(whole)], strict=True
        ):
            yield whole[start:stop]

    def without(self, rejected: Any) -> bytes:
        kept = b"".join(self._between(self._starts[rejected], self._stops[rejected], 0))
        if codecs.lookup(self._encoding).name == "utf-8":
            return kept
        return kept.decode().encode(self._encoding, "replace")
