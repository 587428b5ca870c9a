"""A table's columns as numbers or as categories, whatever it came from."""

import abc
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gravimeter.errors import InputError, quoted
from gravimeter.parsing.cells import MISSING, has_decimal_comma, is_number, number
from gravimeter.readers.bulk import view

SAMPLE = 400  # rows that show whether a column is numeric
EMPTY = ("", "n/a", "#n/a", "nan")  # one category, in any case


class Categories(NamedTuple):
    labels: list[str]
    """Not necessarily all different."""
    codes: Any


class Table(abc.ABC):
    names: list[str]
    rows: int
    decimal_comma = False

    @abc.abstractmethod
    def column(self, name: str) -> Any:
        """As one Arrow array, or a chunked one."""

    @abc.abstractmethod
    def is_numeric(self, name: str) -> bool: ...

    @abc.abstractmethod
    def without(self, rejected: Any) -> Any:
        """The table as it came, less these rows."""

    def load(self, names: list[str], as_numbers: bool) -> None:  # noqa: B027
        """Get ready to give these columns."""

    def numbers(self, name: str) -> Any:
        """NaN for an empty cell."""
        column = self.column(name)
        if not (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
            return self._parsed(name)
        column = column if column.type == pa.float64() else column.cast(pa.float64(), safe=False)
        parts = [
            view(chunk, np.float64, np.nan)
            for chunk in getattr(column, "chunks", [column])
            if len(chunk)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _parsed(self, name: str) -> Any:
        labels, codes = self._encoded(name)
        comma, values = self.decimal_comma or has_decimal_comma(labels[:SAMPLE]), []
        for place, label in enumerate(labels):
            try:
                values.append(math.nan if label in MISSING else number(label, comma))
            except ValueError as error:
                row = int(np.argmax(codes == place)) + 1
                raise InputError(
                    f"row {row}, column {quoted(name)}: {error}. Mend it, leave the column out,"
                    " or use --strategy avf"
                ) from None
        return np.array(values)[codes]

    def categories(self, name: str) -> Categories:
        labels, codes = self._encoded(name)
        return Categories(
            ["" if label.lower() in EMPTY else _one_spelling(label) for label in labels], codes
        )

    def _encoded(self, name: str) -> Categories:
        column = self.column(name)
        encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
        encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
        values = encoded.dictionary
        texts = values.cast(pa.string()) if pa.types.is_floating(values.type) else values
        labels = [
            (
                text.decode(errors="replace")
                if isinstance(text, bytes)
                else str("" if text is None else text)
            ).strip()
            for text in texts.to_pylist()
        ]
        indices = (
            encoded.indices
            if encoded.indices.type == pa.int32()
            else encoded.indices.cast(pa.int32())
        )
        return Categories([*labels, ""], view(indices, np.int32, len(labels)))


def _one_spelling(label: str) -> str:
    """So that 1, 1.0 and 1,00 are one category, in a file as in a data frame."""
    plain = label.replace(",", ".")
    head, point, tail = plain.partition(".")
    if point and head.lstrip("-").isdecimal() and tail.isdecimal():
        return plain.rstrip("0").rstrip(".")
    return label


def mostly_numbers(cells: list[str]) -> bool:
    filled = [
        cell for cell in cells if cell.strip() not in MISSING and cell.strip().lower() != "nan"
    ]
    return 2 * sum(map(is_number, filled)) > len(filled)


class InMemory(Table):
    """A pandas, polars or Arrow table, a mapping of columns, or an array."""

    def __init__(self, data: Any) -> None:
        self._data = data = np.asarray(data) if isinstance(data, list | tuple) else data
        if isinstance(data, np.ndarray) and not data.dtype.names and data.ndim in (1, 2):
            columns = {
                str(place): column
                for place, column in enumerate((data.T if data.ndim == 2 else [data]), 1)
            }
        else:
            keys = (
                data
                if isinstance(data, Mapping)
                else getattr(data, "column_names", getattr(data, "columns", None))
            )
            keys = data.dtype.names if isinstance(data, np.ndarray) else keys
            if keys is None:
                raise InputError(f"expected a path, a table or an array, not {type(data).__name__}")
            columns = {str(key): data[key] for key in keys}
        self._columns, self.names = columns, list(columns)
        lengths = {len(column) for column in columns.values()}
        if len(lengths) > 1 or any(getattr(column, "ndim", 1) != 1 for column in columns.values()):
            raise InputError("the columns differ in length, or two have one name")
        self.rows = lengths.pop() if lengths else 0

    def column(self, name: str) -> Any:
        return _as_arrow(self._columns[name])

    def is_numeric(self, name: str) -> bool:
        column = self._columns[name]
        if getattr(getattr(column, "dtype", None), "kind", "O") in "fiu":
            return (
                not np.isnan(np.asarray(column[:SAMPLE], float)).all()
                or not np.isnan(self.numbers(name)).all()
            )
        return mostly_numbers([str(cell) for cell in _as_arrow(column[:SAMPLE]).to_pylist()])

    def without(self, rejected: Any) -> Any:
        kept = np.ones(self.rows, bool)
        kept[rejected] = False
        if isinstance(self._data, Mapping):
            return {
                name: [cell for cell, keep in zip(cells, kept, strict=True) if keep]
                if isinstance(cells, list | tuple)
                else cells[kept]
                for name, cells in self._data.items()
            }
        return (
            self._data[kept]
            if hasattr(self._data, "iloc") or isinstance(self._data, np.ndarray)
            else self._data.filter(kept)
        )


def _as_arrow(cells: Any) -> Any:
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        return cells
    try:
        return pa.array(cells, from_pandas=False)
    except pa.ArrowException:  # numbers and text in one column
        return pa.array([None if cell is None else str(cell) for cell in cells])
