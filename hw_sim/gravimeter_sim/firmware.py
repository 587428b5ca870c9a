"""How the instrument prints a drop, and how it reads the service's replies."""

import binascii
import json
import re
from collections.abc import Callable
from typing import NamedTuple


class Drop(NamedTuple):
    group: int | None
    drop: int | None
    size: int | None
    time: str
    gravity: float
    pressure: float
    station: str | None


def _fields(drop: Drop) -> str:
    numbers = f"{drop.group or ''},{drop.drop or ''},{drop.size or ''}"
    return f"{numbers},{drop.time},{drop.gravity:.3f},{drop.pressure:.2f}"


def columns(drop: Drop) -> str:
    return f"{_fields(drop)},{drop.station}" if drop.station else _fields(drop)


def header(has_stations: bool) -> str:
    return ",".join(name for name in Drop._fields if has_stations or name != "station")


def frame(drop: Drop) -> str:
    """It has no field for the station."""
    body = f"DROP,{_fields(drop)}"
    return f"${body}*{_crc(body.encode()):04X}"


def as_json(drop: Drop) -> str:
    return json.dumps({name: value for name, value in drop._asdict().items() if value is not None})


Printer = Callable[[Drop], str]
FORMATS: dict[str, Printer] = {"frame": frame, "json": as_json, "columns": columns}


def reply_in(line: bytes) -> list[str]:
    """The fields of the frame that ends a line, from its name on. Empty if it is damaged."""
    match = re.search(rb"\$([\w,.+-]*)\*([0-9A-F]{4})\s*$", line)
    return match[1].decode().split(",") if match and _crc(match[1]) == int(match[2], 16) else []


def _crc(body: bytes) -> int:
    return binascii.crc_hqx(body, 0xFFFF)
