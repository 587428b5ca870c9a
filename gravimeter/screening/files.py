"""A delimited file as a table whose rows can be written out again, byte for byte."""

import codecs
import functools
import re
import sys
from collections import Counter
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
from gravimeter_kernels.records import Ints

SAMPLE = 50  # rows
BYTES_A_COLUMN = 1 << 16  # in each of Arrow's blocks, so that a wide table's columns stay whole
_RULE = re.compile(rb"\n[+|]?---[-+|;, \t\r]*+(?=\n|\Z)")


def _holds_numbers(rows: list[list[str]], place: int) -> bool:
    return mostly_numbers([cells[place] for cells in rows if place < len(cells)])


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
        self._width = layout.width
        names = [
            name or str(place) for place, name in enumerate(layout.headers or [""] * self._width, 1)
        ]
        counts = Counter(names)
        self.names = [
            f"{name} #{place}" if counts[name] > 1 else name for place, name in enumerate(names, 1)
        ]
        self._places = {name: place for place, name in enumerate(self.names)}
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
        self._blank = self._blank_stretches(edges[:-1])
        # A line is blank if an odd number of the stretches' starts and stops lie at or before it.
        is_row = np.searchsorted(self._blank.ravel(), edges[:-1], "right") % 2 == 0
        self._starts, self._stops = edges[:-1][is_row], edges[1:][is_row]
        self.rows = len(self._starts)

    def _blank_stretches(self, starts: Ints) -> Ints:
        """The start and stop of each run of empty rows, and of each comment."""
        may_begin = np.zeros(256, bool)
        may_begin[list(layouts.BLANK_BEGINNINGS)] = True
        starts = starts[may_begin[np.frombuffer(self._data, np.uint8)[starts]]]
        stretches, place = [], 0
        while place < len(starts):
            found = layouts.BLANK_LINES.match(self._data, starts.item(place))
            if found and not self._is_numbered_row(found[0]):
                stretches.append(found.span())
                place = int(starts.searchsorted(found.end()))
            else:
                place += 1
        stretches += self._rules_and_totals(stretches)
        return np.array(sorted(stretches), np.int64).reshape(-1, 2)

    def _rules_and_totals(self, blank: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """Rows of dashes, and a spreadsheet's totals, unless other rows begin with such words."""
        data, start = self._data, max(self._body - 1, 0)
        rules = _RULE.finditer(data, start) if self._width > 1 and b"---" in data else ()
        skipped = [(rule.start() + 1, min(rule.end() + 1, len(data))) for rule in rules]
        begins, end, totals = {stop: begin for begin, stop in blank + skipped}, len(data), []
        while end > self._body:  # upwards from the last line
            begin = begins.get(end, data.rfind(b"\n", 0, end - 1) + 1)
            if end not in begins:
                if not layouts.SUMMARY.match(data, begin - 1):
                    break
                totals.append((begin, end))
            end = begin
        is_footer = totals and end > self._body and not layouts.SUMMARY.search(data, start, end)
        return skipped + totals if is_footer else skipped

    def _is_numbered_row(self, line: bytes) -> bool:
        """As `#3,red` is, though it looks like a comment."""
        return (
            line[1:2].isdigit()
            and self._layout.separator != " "
            and len(self._layout.cells(line.decode(errors="replace"))) == self._width > 1
            and not _holds_numbers(self._layout.sample[:SAMPLE], 0)
        )

    @functools.cached_property
    def _sample(self) -> list[list[str]]:
        """The first rows, and as many from all over the file."""
        spread = range(0, self.rows, self.rows // SAMPLE + 1)
        return self._layout.sample[:SAMPLE] + [self._cells(row) for row in spread]

    def is_numeric(self, name: str) -> bool:
        return _holds_numbers(self._sample, self._places[name])

    def _cells(self, row: int) -> list[str]:
        line = self._data[self._starts[row] : self._stops[row]].decode(errors="replace")
        return self._layout.cells(line.rstrip("\r\n"))

    def load(self, names: list[str], as_numbers: bool) -> None:
        places = [self._places[name] for name in names]
        body = (
            b"".join(self._between(self._blank[:, 0], self._blank[:, 1], self._body))
            if len(self._blank)
            else memoryview(self._data)[self._body :]
        )
        text = pa.dictionary(pa.int32(), pa.binary())
        for kind in ([pa.float64()] * as_numbers + [text]) if self._layout.separator != " " else []:
            try:
                table = pa.csv.read_csv(
                    pa.BufferReader(body),
                    pa.csv.ReadOptions(
                        column_names=[*map(str, range(self._width))],
                        block_size=max(4 << 20, self._width * BYTES_A_COLUMN),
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
