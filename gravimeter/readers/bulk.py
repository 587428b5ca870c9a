"""Read well-formed rows at once, with Arrow.

The row reader is the definition. This gives the same drops or it declines, and what it declines
is read row by row.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from gravimeter.core import drops as make
from gravimeter.parsing.cells import MISSING, number
from gravimeter.parsing.rows import MOST, RowReader
from gravimeter.parsing.time_columns import Part
from gravimeter.readers.rows_in_blocks import Extra
from gravimeter_kernels.codes import NONE
from gravimeter_kernels.epoch import LATEST
from gravimeter_kernels.records import Drops, Floats

# Arrow converts only plain numbers and ISO times. It hands any other column over as text, and
# the row reader's own functions then read each different cell once.
_NUMBER, _TEXT = pa.float64(), pa.dictionary(pa.int32(), pa.string())
_NUMERIC = ("gravity", "pressure", *MOST)
EXAMPLES = 9  # cells that show a column's type
_NO_TICKS = -(2**63)
_ISO = re.compile(r"(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d(?::\d\d(\.\d{1,9})?)?(Z|[+-]\d\d(?::?\d\d)?)?")


class Declined(ValueError):
    """The row reader must decide."""


class BulkReader:
    def __init__(
        self, rows: RowReader, extras: Sequence[Extra], separator: str, sample: list[list[str]]
    ) -> None:
        self._rows, self._extras, self._separator, self._sample = rows, extras, separator, sample
        point = "," if rows.decimal_comma else "."
        self._plain_number = re.compile(rf"(?i) *-?(\d+([{point}]\d*)?(e[+-]?\d+)?|nan) *")
        numeric = [rows.roles.get(role) for role in _NUMERIC]
        wishes = [(place, self._as_number(place)) for place in numeric if place is not None]
        wishes += [(rows.roles["group"], _TEXT)] if rows.labels is not None else []
        wishes += [
            (place, self._as_time(part)) for part in rows.time_parts for place in part.places
        ]
        wishes += [(e.place, _TEXT if e.is_text else self._as_number(e.place)) for e in extras]
        types: dict[str, Any] = {}
        for place, kind in wishes:  # text will serve any two uses of one column
            types[str(place)] = kind if types.get(str(place), kind) == kind else _TEXT
        self.checks_first_cell = types.get("0", _TEXT) != _TEXT
        """Whether it declines a comment that has as many cells as a row."""
        self._options = {
            "read_options": pa.csv.ReadOptions(
                column_names=[*map(str, range(len(sample[0])))],
                use_threads=False,
                block_size=1 << 23,
            ),
            "convert_options": pa.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=sorted(MISSING),
                decimal_point=point,
            ),
        }

    def _examples(self, place: int) -> list[str]:
        cells = [row[place] for row in self._sample[:: len(self._sample) // EXAMPLES + 1]]
        return [cell for cell in cells if cell not in MISSING]

    def _as_number(self, place: int) -> Any:
        return _NUMBER if all(map(self._plain_number.fullmatch, self._examples(place))) else _TEXT

    def _as_time(self, part: Part) -> Any:
        if len(part.places) > 1:
            return _TEXT
        if not (iso := _ISO.fullmatch(max(self._examples(part.places[0]), key=len, default=""))):
            return self._as_number(part.places[0]) if part.meaning else _TEXT
        date, fraction, zone = iso.groups("")
        unit = "ns" if len(fraction) > len(".123456") else "us"
        if date:
            return pa.timestamp(unit, "UTC" if zone else None)
        return _TEXT if zone or unit == "ns" else pa.time64(unit)

    def parse(self, data: bytes) -> Any:
        """An Arrow table, or None. It keeps no state, so any thread may call it."""
        has_quotes = b'"' in data  # Arrow is faster if it need not look for them
        splitting = pa.csv.ParseOptions(delimiter=self._separator, quote_char=has_quotes and '"')
        try:
            table = pa.csv.read_csv(pa.BufferReader(data), parse_options=splitting, **self._options)
        except pa.ArrowInvalid:
            return None
        # Arrow lets a stray quote swallow lines, and takes a quote after a space for text.
        if has_quotes and (table.num_rows != data.count(b"\n") or b' "' in data):
            return None
        if b"(" in data and b"nan(" in data.lower():  # which only Arrow reads as a number
            return None
        lacks_gravity = table[str(self._rows.roles["gravity"])].null_count
        return None if lacks_gravity or not table.num_rows else table

    def convert(self, table: Any) -> tuple[Drops, list[Floats]]:
        """The drops, and the extra columns. Raises ValueError if it declines."""
        rows, drops = self._rows, make.blank(table.num_rows)
        columns = {
            role: table[str(place)] for role, place in rows.roles.items() if role in _NUMERIC
        }
        gravity = _floats(columns["gravity"], lambda text: number(text, rows.decimal_comma))
        with np.errstate(over="ignore"):
            drops["gravity"] = gravity if rows.in_ugal == 1 else gravity * rows.in_ugal
        if rows.time_parts:
            self._set_times(drops, table)
        if "pressure" in columns:
            drops["pressure"] = self._pressures(columns["pressure"])
        for role in ("drop", "size", "group"):  # in the row reader's order
            if role in columns:
                drops[role] = self._serials(role, columns[role])
        return drops, [_floats(table[str(extra.place)], extra.read) for extra in self._extras]

    def _set_times(self, drops: Drops, table: Any) -> None:
        seconds, zoned = _times(self._rows.time_parts[0], table)
        for part in self._rows.time_parts[1:]:
            more, is_utc = _times(part, table)
            seconds, zoned = seconds + more, zoned | is_utc
        if np.fmax.reduce(seconds) >= self._rows.update_latest():
            raise Declined
        drops["time"] = seconds
        if zoned is not True and not self._rows.is_utc:
            drops["zoned"] = zoned | np.isnan(seconds)

    def _pressures(self, column: Any) -> Floats:
        if column.type == _TEXT:
            return _floats(column, lambda text: self._rows.pressure(text, []))
        values = _view(column)
        with np.errstate(over="ignore"):
            return np.where(np.isfinite(values), values * self._rows.in_hpa, np.nan)

    def _serials(self, role: str, column: Any) -> Floats:
        if column.type == _TEXT:
            numbers = _floats(column, lambda text: self._rows.serial(role, text, []))
        else:
            numbers = _view(column, NONE)
            is_usable = (numbers >= 0) & (numbers <= MOST[role]) & (numbers == np.rint(numbers))
            if np.count_nonzero(is_usable) + column.null_count < len(numbers):
                raise Declined
        return np.maximum(numbers, 0) if role == "size" else numbers


def _times(part: Part, table: Any) -> tuple[Floats, Any]:
    """One part's seconds, and whether they are UTC: for all, or for each."""
    column, *others = (table[str(place)] for place in part.places)
    if column.type == _TEXT:
        seconds, zoned = _each_different([column, *others], part.read).T
        return seconds, zoned > 0
    if part.meaning and column.type == _NUMBER:
        numbers = _view(column)
        if not 0 <= np.fmin.reduce(numbers) <= np.fmax.reduce(numbers) < 1e20:
            raise Declined
        seconds, low, high = part.meaning.in_seconds(numbers), part.meaning.low, part.meaning.high
        zoned = part.meaning.is_final
    else:
        ticks = _view(column, _NO_TICKS, np.int64)
        seconds = (ticks // 1000 if column.type.unit == "ns" else ticks) / 1e6
        if column.null_count:
            seconds[ticks == _NO_TICKS] = np.nan
        low, high = 0.0 if pa.types.is_time(column.type) else 1.0, LATEST
        zoned = getattr(column.type, "tz", None) is not None
    if np.fmin.reduce(seconds) < low or np.fmax.reduce(seconds) >= high:
        raise Declined
    return seconds, zoned


def _floats(column: Any, read: Callable[[str], float]) -> Floats:
    values: Floats = _each_different([column], read) if column.type == _TEXT else _view(column)
    return values


def _view(column: Any, missing: float = np.nan, dtype: type = np.float64) -> Any:
    return view(_one_array(column), dtype, missing)


def _one_array(column: Any) -> Any:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def view(array: Any, dtype: type, missing: float) -> Any:
    """From Arrow's own buffers, since `to_numpy` imports pandas wherever that is installed."""
    valid, data = array.buffers()[:2]
    start, stop = array.offset, array.offset + len(array)
    values: Any = np.frombuffer(data, dtype, stop)[start:]
    if not array.null_count:
        return values
    known = np.unpackbits(np.frombuffer(valid, np.uint8), bitorder="little")[start:stop]
    return np.where(known, values, missing)


def _each_different(columns: list[Any], read: Callable[..., Any]) -> Any:
    """Call `read` once for each different row of these text columns."""
    arrays = [*map(_one_array, columns)]
    texts = [array.dictionary.to_pylist() for array in arrays]
    codes = [view(array.indices, np.int32, 0) for array in arrays]
    if len(arrays) == 1:
        return np.array([*map(read, texts[0])], float)[codes[0]]
    # The columns of a date seldom change, so each run of equal rows is read once.
    begins = np.zeros(len(codes[0]), bool)
    begins[0] = True
    for each in codes:
        begins[1:] |= each[1:] != each[:-1]
    cells = [[own[code] for code in each[begins]] for own, each in zip(texts, codes, strict=True)]
    return np.array([*map(read, *cells)], float)[np.cumsum(begins) - 1]
