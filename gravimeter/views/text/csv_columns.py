"""Write numpy columns as CSV through Arrow, which is twenty times as fast as Python's own writer.

Arrow's arrays are made from buffers, because `pyarrow.array` imports pandas where it is installed.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from gravimeter_kernels.codes import NONE
from gravimeter_kernels.epoch import EARLIEST, LATEST
from gravimeter_kernels.records import Bools, Floats

Column: TypeAlias = "pa.Array"


def _array(kind: "pa.DataType", values: NDArray[Any], valid: Bools) -> Column:
    mask = None if valid.all() else pa.py_buffer(np.packbits(valid, bitorder="little"))
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(kind, len(values), [mask, data])


def numbers(values: NDArray[Any], keep_nan: bool = False) -> Column:
    """NONE and NaN become empty cells."""
    valid = values != NONE if values.dtype.kind == "i" else keep_nan | ~np.isnan(values)
    return _array(pa.from_numpy_dtype(values.dtype), values, valid)


def words(choices: Sequence[str], codes: NDArray[Any]) -> Column:
    """The choices are the product's own words, which need no quotes."""
    ends = np.cumsum([0, *map(len, choices)], dtype=np.int32)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer("".join(choices).encode())]
    texts = pa.Array.from_buffers(pa.string(), len(choices), buffers)
    return pa.DictionaryArray.from_arrays(numbers(codes.astype(np.int32)), texts)


def times(seconds: Floats) -> Column:
    """ISO 8601, with as many decimals as any of them needs. Arrow would write a space for the T."""
    dated = (seconds >= EARLIEST) & (seconds < LATEST)
    ticks = np.round(np.where(dated, seconds, 0) * 1e6).astype(np.int64)
    unit, size = ("us", 1) if (ticks % 1000).any() else ("ms", 1000)
    texts = _array(pa.timestamp(unit), ticks // size, np.ones(1, bool)).cast(pa.string())
    count, width = len(seconds), len(texts[0].as_py())
    letters = np.full((count, width + 1), ord("Z"), np.uint8)
    letters[:, :width] = np.frombuffer(texts.buffers()[2], np.uint8, count * width).reshape(
        -1, width
    )
    letters[:, len("yyyy-mm-dd")] = ord("T")
    cells = _array(pa.binary(width + 1), letters.view(f"S{width + 1}").ravel(), dated)
    return cells.cast(pa.binary()).view(pa.string())


def lines(columns: Sequence[Column]) -> bytes:
    options = pa.csv.WriteOptions(include_header=False, batch_size=8192, quoting_style="none")
    sink = pa.BufferOutputStream()
    pa.csv.write_csv(pa.Table.from_arrays(columns, [""] * len(columns)), sink, options)
    return bytes(sink.getvalue())
