"""A replay as JSON and as CSV."""

from collections.abc import Mapping
from typing import Any, BinaryIO

import msgspec
import numpy as np

from gravimeter.core.describing import applied
from gravimeter.core.pipeline import Closed
from gravimeter.core.results import EARLIEST, REASONS, Group, flag_names
from gravimeter.core.setup import Setup
from gravimeter.recorded.replay import Observer, Replay
from gravimeter_kernels.codes import NONE

PAGE = 50_000  # rows


def write_json(replay: Replay, extra: Mapping[str, Any], file: BinaryIO) -> None:
    head = {
        "version": replay.version,
        "campaign": replay.campaign,
        **extra,
        "settings": replay.settings,
        "earlier_settings": replay.earlier_settings,
        "inputs": replay.inputs,
        "repeated": replay.repeated,
    }
    file.write(msgspec.json.encode(head)[:-1] + b',"groups":[')
    for place, page in enumerate(replay.pages()):
        file.write(b"," * bool(place) + msgspec.json.encode(page)[1:-1])
    file.write(b"]}\n")


def write_groups(replay: Replay, file: BinaryIO) -> None:
    """A group's fields, and then whether the campaign's value uses it."""
    file.write(",".join([*Group.__struct_fields__, "used\n"]).encode())
    setups, used = replay.setups, np.ones(len(replay.records), np.int64)
    used[[group.seq - 1 for group in replay.campaign.left_out]] = 0
    for start in range(0, len(used), PAGE):
        groups = replay.records[start : start + PAGE]
        bits, flags = np.unique(groups["flags"], return_inverse=True)
        kinds, kind = np.unique(
            np.c_[groups["setup"], groups["lacking"]], axis=0, return_inverse=True
        )
        special = {
            "start": _times(groups["start"]),
            "end": _times(groups["end"]),
            "method": _words(
                [setup.settings.rejection.method for setup in setups], groups["setup"]
            ),
            "corrections": _words(
                [
                    " ".join(applied(setups[setup].corrector.names, lacking))
                    for setup, lacking in kinds.tolist()
                ],
                kind.ravel(),
            ),
            "station": _words([""], groups["away"] * 0),
            "height_cm": _numbers(
                np.array([setup.corrector.height_cm for setup in setups], float)[groups["setup"]]
            ),
            "flags": _words([" ".join(flag_names(each)) for each in bits.tolist()], flags),
            "rejected": _numbers(groups["n"] - groups["n_kept"]),
        }
        columns = [
            special[name] if name in special else _numbers(groups[name])
            for name in Group.__struct_fields__
        ]
        _write([*columns, _numbers(used[start : start + PAGE])], file)


class DropWriter(Observer):
    """Writes each drop with its verdict, as its group closes."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        file.write(b"seq,group,drop,time,gravity,pressure,corrected,lof,kept,reason\n")

    def closed(self, closed: Closed, setup: Setup) -> None:
        drops, sizes = closed.drops, closed.groups["n"]
        places = np.arange(1, len(drops) + 1) - np.repeat(closed.bounds[:, 0], sizes)
        columns = [
            _numbers(np.repeat(closed.groups["seq"], sizes)),
            _numbers(drops["group"]),
            _numbers(np.where(drops["drop"] == NONE, places, drops["drop"])),
            _times(drops["time"]),
            _numbers(drops["gravity"], keep_nan=True),
            _numbers(drops["pressure"]),
            _numbers(closed.values),
            _numbers(closed.scores),
            _numbers((closed.reasons == 0).astype(np.int64)),
            _words(REASONS, closed.reasons),
        ]
        _write(columns, self._file)


# Arrow is imported on use, and its arrays are made from buffers: `pyarrow.array` imports pandas.


def _array(kind: Any, values: Any, valid: Any) -> Any:
    import pyarrow as pa

    mask = None if valid.all() else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(
        kind, len(values), [mask, pa.py_buffer(np.ascontiguousarray(values))]
    )


def _numbers(values: Any, keep_nan: bool = False) -> Any:
    import pyarrow as pa

    valid = values != NONE if values.dtype.kind == "i" else keep_nan | ~np.isnan(values)
    return _array(pa.from_numpy_dtype(values.dtype), values, valid)


def _words(words: Any, codes: Any) -> Any:
    import pyarrow as pa

    ends = np.cumsum([0, *map(len, words)], dtype=np.int32)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer("".join(words).encode())]
    return pa.DictionaryArray.from_arrays(
        _numbers(codes.astype(np.int32)), pa.Array.from_buffers(pa.string(), len(words), buffers)
    )


def _times(seconds: Any) -> Any:
    """ISO 8601, with as many decimals as any of them needs. Arrow would write a space for the T."""
    import pyarrow as pa

    dated = seconds >= EARLIEST
    ticks = np.round(np.where(dated, seconds, 0) * 1e6).astype(np.int64)
    unit, size = next(pair for pair in [("ms", 1000), ("us", 1)] if not (ticks % pair[1]).any())
    texts = _array(pa.timestamp(unit), ticks // size, np.ones(1, bool)).cast(pa.string())
    width = len(texts[0].as_py())
    letters = np.full((len(seconds), width + 1), ord("Z"), np.uint8)
    letters[:, :width] = np.frombuffer(texts.buffers()[2], np.uint8, len(seconds) * width).reshape(
        -1, width
    )
    letters[:, 10] = ord("T")
    return (
        _array(pa.binary(width + 1), letters.view(f"S{width + 1}").ravel(), dated)
        .cast(pa.binary())
        .view(pa.string())
    )


def _write(columns: list[Any], file: BinaryIO) -> None:
    import pyarrow as pa
    import pyarrow.csv

    options = pa.csv.WriteOptions(include_header=False, batch_size=8192, quoting_style="none")
    sink = pa.BufferOutputStream()
    pa.csv.write_csv(pa.Table.from_arrays(columns, [""] * len(columns)), sink, options)
    file.write(sink.getvalue())
