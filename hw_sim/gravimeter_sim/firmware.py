"""How the instrument prints a drop."""

import binascii
import json
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from gravimeter_sim.measuring import Measured


class Drop(NamedTuple):
    group: int | None
    drop: int | None
    size: int | None
    time: str
    gravity: float
    pressure: float


def drops_of(group: Measured, numbered: bool) -> Iterator[Drop]:
    times = np.datetime_as_string(np.round(1000 * group.times).astype("M8[ms]"), timezone="UTC")
    columns = times.tolist(), group.gravity.round(3).tolist(), group.pressure.round(2).tolist()
    for number, cells in enumerate(zip(*columns, strict=True), 1):
        yield (
            Drop(group.number, number, len(times), *cells)
            if numbered
            else Drop(None, None, None, *cells)
        )


def columns(drop: Drop) -> str:
    numbers = f"{drop.group or ''},{drop.drop or ''},{drop.size or ''}"
    return f"{numbers},{drop.time},{drop.gravity:.3f},{drop.pressure:.2f}"


def frame(drop: Drop) -> str:
    body = f"DROP,{columns(drop)}"
    return f"${body}*{binascii.crc_hqx(body.encode(), 0xFFFF):04X}"


def as_json(drop: Drop) -> str:
    return json.dumps({name: value for name, value in drop._asdict().items() if value is not None})


HEADER = ",".join(Drop._fields)
FORMATS: dict[str, Callable[[Drop], str]] = {"frame": frame, "json": as_json, "columns": columns}
