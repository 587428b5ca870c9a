"""The instrument's three wire formats. Each turns one line into a reading, or raises ValueError."""

import binascii
import math
import re
from collections.abc import Callable, Iterable
from typing import Annotated, NamedTuple

import msgspec

from gravimeter.core import drops as make
from gravimeter.errors import InputError, SettingsError
from gravimeter.parsing import columns, units
from gravimeter.parsing.columns import MOST
from gravimeter.parsing.times import LATEST, Clock, unix_seconds
from gravimeter.settings import Input
from gravimeter_kernels.codes import NONE
from gravimeter_kernels.records import Drops, Reading

LONGEST_LINE = 65536  # bytes, for a message too

Format = Callable[[bytes], Reading]

_NUMBER = rb"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|[+-]?(?i:nan|inf|infinity)"
_FRAME = re.compile(
    rb"\$DROP,(\d{0,15}),(\d{0,9}),(\d{0,9}),([ -+\--~]{0,40}),(%s),(%s|)\*([0-9A-Fa-f]{4})"
    % (_NUMBER, _NUMBER)
)


def frame(settings: Input, clock: Clock) -> Format:
    def read(line: bytes) -> Reading:
        fields = _FRAME.fullmatch(line) if len(line) < 256 else None
        if not fields:
            raise ValueError("not a whole $DROP frame")
        group, drop, size, time, gravity, pressure, crc = fields.groups()
        if binascii.crc_hqx(line[1:-5], 0xFFFF) != int(crc, 16):
            raise ValueError("bad CRC")
        seconds, zoned = clock.parse(time.decode()) if time else (math.nan, True)
        return Reading(
            group=int(group or NONE),
            drop=int(drop or NONE),
            size=int(size or 0),
            time=seconds,
            gravity=float(gravity),
            pressure=float(pressure or "nan"),
            zoned=zoned,
        )

    return read


class _Message(msgspec.Struct):
    gravity: float
    group: Annotated[int, msgspec.Meta(ge=0, le=MOST["group"])] | None = None
    drop: Annotated[int, msgspec.Meta(ge=0, le=MOST["drop"])] | None = None
    size: Annotated[int, msgspec.Meta(ge=0, le=MOST["size"])] | None = None
    time: str | float | None = None
    pressure: float | None = None


def json(settings: Input, clock: Clock) -> Format:
    decode = msgspec.json.Decoder(_Message, strict=False).decode
    in_ugal = units.IN_UGAL[units.named(settings.unit or "uGal")]

    def read(line: bytes) -> Reading:
        try:
            drop = decode(line)
        except (msgspec.MsgspecError, RecursionError) as error:
            raise ValueError(f"not a drop in JSON: {error}") from None
        seconds, zoned = math.nan, True
        if isinstance(drop.time, float):
            seconds = unix_seconds(drop.time)
            if not 0 <= seconds < LATEST:
                raise ValueError(f"{drop.time} is not a time")
        elif drop.time:
            seconds, zoned = clock.parse(drop.time)
        return Reading(
            group=NONE if drop.group is None else drop.group,
            drop=NONE if drop.drop is None else drop.drop,
            size=drop.size or 0,
            time=seconds,
            gravity=drop.gravity * in_ugal,
            pressure=math.nan if drop.pressure is None else drop.pressure,
            zoned=zoned,
        )

    return read


def delimited(settings: Input, clock: Clock) -> Format:
    if "=" in (settings.columns or ""):
        raise SettingsError("a link has no header: name its columns in order, such as time,gravity")
    headers = columns.in_order(settings.columns or "gravity")
    rows = columns.reader_for(headers, columns.assign(headers), settings.unit, clock)
    separator = columns.separator_named(settings.separator) if settings.separator else None
    rows.decimal_comma = separator != ","
    printed_unit = re.compile(rf"(?i)(?<=\d) ?{re.escape(settings.unit or 'uGal')}\b")

    def read(line: bytes) -> Reading:
        if not line.isascii():
            raise ValueError("bytes that are not ASCII text")
        cells = _cells(printed_unit.sub("", line.decode()), separator, len(headers))
        if len(cells) != len(headers):
            raise ValueError(f"{len(cells)} columns instead of {len(headers)}")
        return rows.read(cells)

    return read


def _cells(text: str, separator: str | None, count: int) -> list[str]:
    def trimmed(cells: list[str]) -> list[str]:
        return cells[:-1] if len(cells) == count + 1 and not cells[-1].strip() else cells

    if separator == " " or not (separator or re.search("[;,\t|]", text)):
        return text.split()
    if separator:
        return trimmed(text.split(separator))
    cells = trimmed(re.split("[;,\t|]", text))
    if len(cells) > count > 1:  # its commas may be decimal marks
        return trimmed(re.split("[;\t|]", text)) if re.search("[;\t|]", text) else text.split()
    return cells


FORMATS = {"frame": frame, "json": json, "columns": delimited}


class BadLine(NamedTuple):
    place: int
    line: bytes
    reason: str


class Decoded(NamedTuple):
    drops: Drops
    lines: list[bytes]
    """One for each drop."""
    bad: list[BadLine]


class Decoder:
    def __init__(self, name: str, settings: Input, clock: Clock) -> None:
        self._read = FORMATS[name](settings, clock)
        self._clock = clock
        self._framed = name == "frame"

    def decode(self, lines: Iterable[bytes]) -> Decoded:
        readings, good, bad, zoned = [], [], [], True
        for place, whole_line in enumerate(lines):
            # A frame begins at its $, even after noise or a frame that was cut short.
            joined = self._framed and whole_line.rfind(b"$DROP,") > 0
            for piece in re.split(rb"(?=\$DROP,)", whole_line) if joined else (whole_line,):
                line = piece.strip()
                try:
                    if len(piece) > LONGEST_LINE:
                        raise ValueError(f"longer than {LONGEST_LINE} bytes")
                    if line:
                        reading = self._read(line)
                        readings.append(reading)
                        good.append(line)
                        zoned &= reading.zoned
                except ValueError as error:
                    if isinstance(error, InputError):  # the clock objects to the whole input
                        raise
                    bad.append(BadLine(place, line, str(error)))
        drops = make.from_readings(readings)
        if not zoned:
            self._clock.settle(drops)
        return Decoded(drops, good, bad)


def resembles(line: bytes) -> str | None:
    """The format that a line seems to be in: for files and for advice, never to read a link."""
    if b"$DROP," in line:
        return "frame"
    if line.lstrip().startswith(b"{") and b'"' in line:
        return "json"
    return "columns" if re.fullmatch(rb"[\t -~]*", line) and re.search(rb"\d\d", line) else None
