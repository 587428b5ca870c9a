"""Read arrays and data frames."""

import hashlib
import io
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from gravimeter.core import drops as make
from gravimeter.core.scores import as_floats
from gravimeter.errors import InputError
from gravimeter.parsing import units
from gravimeter.readers import text
from gravimeter.readers.batches import Batch, Request
from gravimeter.readers.infer_unit import UnitFinder

PAGE = 50_000  # drops


def has_columns(data: Any) -> bool:
    return (
        isinstance(data, Mapping)
        or hasattr(data, "columns")
        or bool(getattr(getattr(data, "dtype", None), "names", None))
    )


def read(data: Any, request: Request, hear: Callable[[bytes], None]) -> Iterator[Batch]:
    # Python's other calls take µGal too.
    data, request = _series_as_table(data), request._replace(may_be_quiet=True)
    if has_columns(data):
        return text.read(_as_csv(data), request, hear)
    return _read_array(data, request)


def _series_as_table(data: Any) -> Any:
    """So that its index can give the times, and its name the unit."""
    if has_columns(data) or not hasattr(data, "to_frame"):
        return data
    unit = units.split_header(str(data.name))[1]
    return data.to_frame(f"gravity ({unit})" if unit else "gravity")


def _as_arrow(table: Any) -> Any:
    """A pandas, polars or Arrow table, a mapping of columns, or a structured array."""
    import pyarrow as pa

    if names := getattr(getattr(table, "dtype", None), "names", None):
        table = {name: table[name].copy() for name in names}
    if isinstance(table, Mapping):
        table = {name: _plain_column(cells) for name, cells in table.items()}
    try:
        return pa.table(table)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(
            f"it is not a table with one kind of value in each column: {error}"
        ) from None


def _plain_column(cells: Any) -> Any:
    """A column from pandas' `to_dict` is a mapping. Arrow knows only numpy's own masked arrays."""
    if hasattr(cells, "unmasked") or isinstance(cells, np.ma.MaskedArray):
        values = np.asarray(getattr(cells, "unmasked", cells))
        return np.ma.array(values, mask=np.asarray(cells.mask))
    return [*cells.values()] if isinstance(cells, Mapping) else cells


def _writable(column: Any) -> Any:
    """A missing number is a failed drop, not a bad row. Arrow on Windows knows no time zones."""
    import pyarrow as pa
    import pyarrow.compute

    if pa.types.is_timestamp(column.type) and column.type.tz:
        in_utc = column.cast(pa.timestamp(column.type.unit)).cast(pa.string())
        return pa.compute.binary_join_element_wise(in_utc, "Z", "")
    if column.null_count and (
        pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
    ):
        return column.cast(pa.float64(), safe=False).fill_null(np.nan)
    return column


def _as_csv(data: Any) -> io.BytesIO:
    """As a file, so that columns, units and times follow the one set of rules for tables."""
    import pyarrow as pa
    import pyarrow.csv

    table = _as_arrow(data)
    columns = [*map(_writable, table.columns)]
    names = ["index" if name.startswith("__index_level") else name for name in table.column_names]
    file = io.BytesIO()
    try:
        pa.csv.write_csv(pa.table(columns, names), file)
    except pa.ArrowException as error:
        raise InputError(
            f"it has a column that is neither numbers, times nor text: {error}"
        ) from None
    file.seek(0)
    return file


def _read_array(data: Any, request: Request) -> Iterator[Batch]:
    """Gravity alone: a series of drops, or one row for each group."""
    options, source = request.options, request.source
    if options.require:
        raise InputError("an array has no columns for require to check: give a table")
    values = as_floats(data)
    if values.ndim > 2:
        raise InputError(f"an array needs one or two axes, not shape {values.shape}")
    flat = values.ravel()
    source.format, source.sha256 = "array", hashlib.sha256(flat.data).hexdigest()
    named = units.named(options.unit) if options.unit else None
    finder = UnitFinder(request, named)
    for start in range(0, len(flat), PAGE):
        drops = make.blank(len(flat[start : start + PAGE]))
        drops["gravity"] = flat[start : start + PAGE] * units.IN_UGAL[named or "µGal"]
        finder.convert(drops)
        if values.ndim == 2:
            drops["group"] = np.arange(start, start + len(drops)) // values.shape[1] + 1
        yield Batch(drops)
    finder.finish()
