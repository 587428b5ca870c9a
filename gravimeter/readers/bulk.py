"""Read well-formed blocks of a table at once, with Arrow. What it declines is read row by row."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from gravimeter.core import drops as make
from gravimeter.parsing.cells import MISSING
from gravimeter.parsing.columns import MOST, TIME_ROLES, RowReader
from gravimeter.parsing.times import LATEST, unix_seconds
from gravimeter.parsing.units import IN_UGAL
from gravimeter.readers.layout import Layout, may_hold_comments
from gravimeter.readers.stream import Block
from gravimeter_kernels.codes import NONE
from gravimeter_kernels.records import Drops

_TEXT = pa.dictionary(pa.int32(), pa.string())  # each different cell is then parsed just once
_TIMES = [pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in ("UTC", None)]
_TIMES.append(pa.time64("us"))  # of day


class BulkReader:
    def __init__(self, layout: Layout, rows: RowReader, extras: Collection[int]) -> None:
        self._rows, self._extras, self._separator = rows, extras, layout.separator
        self._types = {str(place): pa.float64() for place in extras}
        for role, place in rows.roles.items():
            cells = [row[place] for row in layout.sample if row[place] not in MISSING]
            self._types[str(place)] = self._type(role, cells[0] if cells else "")
        self._options = {
            "read_options": pa.csv.ReadOptions(
                column_names=[*map(str, range(len(layout.sample[0])))],
                use_threads=False,
                block_size=1 << 23,
            ),
            "parse_options": pa.csv.ParseOptions(delimiter=layout.separator),
            "convert_options": pa.csv.ConvertOptions(
                column_types=self._types,
                include_columns=list(self._types),
                null_values=sorted(MISSING),
                decimal_point="," if rows.decimal_comma else ".",
            ),
        }

    def _type(self, role: str, example: str) -> Any:
        if role in MOST:
            is_named = role == "group" and self._rows.labels is not None
            return pa.int64() if example.strip().isdecimal() and not is_named else _TEXT
        if role not in TIME_ROLES:
            return pa.float64()
        if role == "time" and self._rows.day_count is None:
            digits = example.partition("," if self._rows.decimal_comma else ".")[0]
            if digits.isdecimal() and len(digits) not in (8, 14):  # those may be YYYYMMDDhhmmss
                return pa.float64()
            return next((kind for kind in _TIMES if _reads_as(kind, example)), _TEXT)
        return _TEXT

    def parse(self, block: Block) -> Any:
        """An Arrow table, or None. It keeps no state, so any thread may call it."""
        data = block.data
        if self._separator == " ":
            data = b"\n".join(map(b" ".join, map(bytes.split, data.split(b"\n"))))
        if "0" not in self._types and may_hold_comments(block.data):
            return None
        try:
            table = pa.csv.read_csv(pa.BufferReader(data), **self._options)
        except pa.ArrowInvalid:
            return None
        swallowed = b'"' in data and table.num_rows != block.line_ends  # by a stray quote
        lacks_gravity = table[str(self._rows.roles["gravity"])].null_count
        return None if swallowed or lacks_gravity or not table.num_rows else table

    def convert(self, table: Any) -> tuple[Drops, dict[int, Any]]:
        """The drops and the extra columns. Raises ValueError if a row must be reported."""
        rows, drops = self._rows, make.blank(table.num_rows)
        columns = {role: table[str(place)] for role, place in rows.roles.items()}
        drops["gravity"] = _numbers(columns["gravity"], np.nan) * IN_UGAL[rows.unit]
        if "pressure" in columns:
            drops["pressure"] = _numbers(columns["pressure"], np.nan) * rows.hpa
        parts = [self._times(role, columns[role]) for role in TIME_ROLES if role in columns]
        if parts:
            drops["time"] = sum(seconds for seconds, _ in parts)
            drops["zoned"] = rows.utc or sum(zoned for _, zoned in parts) > 0
        for role in MOST.keys() & columns.keys():
            drops[role] = self._serials(role, columns[role])
        return drops, {place: _numbers(table[str(place)], np.nan) for place in self._extras}

    def _times(self, role: str, column: Any) -> tuple[Any, Any]:
        if column.type == _TEXT:
            seconds, zoned = _each_different(
                column, lambda text: self._rows.time_part(role, text)
            ).T
            return seconds, zoned
        if column.type == pa.float64():
            seconds, zoned = _numbers(column, np.nan), True
            seconds = unix_seconds(seconds) if (seconds >= 1e11).any() else seconds
        else:
            ticks = _numbers(column, np.nan)
            seconds = (ticks // 1000 if column.type.unit == "ns" else ticks) / 1e6
            zoned = getattr(column.type, "tz", None) is not None
        if np.fmin.reduce(seconds) < 0 or np.fmax.reduce(seconds) >= LATEST:
            raise ValueError
        return seconds, zoned

    def _serials(self, role: str, column: Any) -> Any:
        if column.type == _TEXT:
            numbers = _each_different(column, lambda text: self._rows.serial(role, text))
        else:
            numbers = _numbers(column, NONE)
            if np.count_nonzero(numbers < 0) > column.null_count or numbers.max() > MOST[role]:
                raise ValueError
        return np.maximum(numbers, 0) if role == "size" else numbers


def _reads_as(kind: Any, cell: str) -> bool:
    options = pa.csv.ConvertOptions(column_types={"cell": kind})
    try:
        pa.csv.read_csv(pa.BufferReader(f"cell\n{cell}\n".encode()), convert_options=options)
    except pa.ArrowInvalid:
        return False
    return True


def _numbers(column: Any, missing: float) -> Any:
    """From Arrow's own buffers, since `to_numpy` imports pandas wherever that is installed."""
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return view(array, np.float64 if array.type == pa.float64() else np.int64, missing)


def view(array: Any, dtype: Any, missing: float) -> Any:
    valid, data = array.buffers()[:2]
    start, stop = array.offset, array.offset + len(array)
    values = np.frombuffer(data, dtype, stop)[start:]
    if not array.null_count:
        return values
    known = np.unpackbits(np.frombuffer(valid, np.uint8), bitorder="little")[start:stop]
    return np.where(known, values, missing)


def _each_different(column: Any, parse: Callable[[str], Any]) -> Any:
    parts = []
    for chunk in column.chunks:
        parsed = np.array([parse(text) for text in chunk.dictionary.to_pylist()])
        parts.append(parsed[view(chunk.indices, np.int32, 0)])
    return np.concatenate(parts)
