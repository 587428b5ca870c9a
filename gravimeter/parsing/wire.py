"""The instrument's three wire formats. Each turns a line into cells, which are read as a row."""

import binascii
import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import msgspec

from gravimeter.core import drops as make
from gravimeter.errors import InputError, SettingsError, quoted
from gravimeter.parsing import columns, requirements, time_columns, units
from gravimeter.parsing.cells import join_signs
from gravimeter.parsing.rows import Lost, gravity_unit, reader_for
from gravimeter.parsing.times import Clock
from gravimeter.settings import Input
from gravimeter_kernels.records import SENT, Drops

LONGEST_LINE = 65536  # bytes, for a message too

FRAME_BODY = rb"DROP,[ !#%-)+-~]{0,240}+"  # printable ASCII without the marks " $ and *
FRAME_CRC = rb"[0-9A-Fa-f]{4}"
_FRAME = re.compile(rb"\$(%s)\*(%s)" % (FRAME_BODY, FRAME_CRC))
_SEPARATOR, _SEPARATOR_BUT_COMMA = re.compile("[;,\t|]"), re.compile("[;\t|]")


class Format(NamedTuple):
    headers: Sequence[str]
    cells: Callable[[bytes], list[str]]
    """One for each header. Raises ValueError if the line is not of this format."""


def frame(options: Input, required: Sequence[str]) -> Format:
    headers = ["-", *SENT]
    for name in required:
        if units.plain(name) not in SENT:
            raise SettingsError(
                f"require cannot name {quoted(name)}: a $DROP frame has no quality columns."
                " Send the drops as JSON, or as columns"
            )

    def cells(line: bytes) -> list[str]:
        if found := _FRAME.fullmatch(line):
            body, crc = found.groups()
            if binascii.crc_hqx(body, 0xFFFF) != int(crc, 16):
                raise ValueError("bad CRC")
            if len(fields := body.decode().split(",")) == len(headers):
                return fields
        raise ValueError("not a whole $DROP frame")

    return Format(headers, cells)


def json_object(options: Input, required: Sequence[str]) -> Format:
    more = [name for name in dict.fromkeys(map(units.plain, required)) if name not in SENT]
    decode = msgspec.json.Decoder().decode

    def cells(line: bytes) -> list[str]:
        try:
            try:
                drop = decode(line)
            except msgspec.DecodeError:  # Python writes NaN and Infinity, and only it reads them
                drop = json.loads(line.decode(errors="replace"))
            if not isinstance(drop, dict) or drop.get("gravity") is None:
                raise ValueError("it is no object with a value for gravity")
            values = [*map(drop.get, SENT)]
            if more:
                by_name = {units.plain(key[:100]): value for key, value in drop.items()}
                values += map(by_name.get, more)
            return ["" if value is None else str(value) for value in values]
        except (ValueError, RecursionError) as error:
            raise ValueError(f"not a drop in JSON: {error}") from None

    return Format([*SENT, *more], cells)


def delimited(options: Input, required: Sequence[str]) -> Format:
    if "=" in (options.columns or ""):
        raise SettingsError("a link has no header: name its columns in order, such as time,gravity")
    headers = columns.in_order(options.columns or "gravity", required)
    separator = columns.separator_named(options.separator) if options.separator else None
    unit = (options.unit or "uGal").lower()
    printed_unit = re.compile(rf"(?i)(?<=\d) ?{re.escape(unit)}\b")

    def cells(line: bytes) -> list[str]:
        if not line.isascii():
            raise ValueError("bytes that are not ASCII text")
        text = line.decode()
        text = printed_unit.sub("", text) if unit in text.lower() else text
        found = _split(text, separator, len(headers))
        if len(found) != len(headers):
            raise ValueError(f"{len(found)} columns instead of {len(headers)}")
        return found

    return Format(headers, cells)


def _split(text: str, separator: str | None, count: int) -> list[str]:
    cells = text.split(separator) if separator else _SEPARATOR.split(text)
    if separator == " " or (len(cells) == 1 and not separator):
        cells = text.split()
        return join_signs(text).split() if len(cells) > count else cells
    cells = _without_empty_end(cells, count)
    if len(cells) > count > 1 and not separator:  # its commas may be decimal marks
        cells = _SEPARATOR_BUT_COMMA.split(text)
        return _without_empty_end(cells, count) if len(cells) > 1 else text.split()
    return cells


def _without_empty_end(cells: list[str], count: int) -> list[str]:
    return cells[:-1] if len(cells) == count + 1 and not cells[-1].strip() else cells


FORMATS = {"frame": frame, "json": json_object, "columns": delimited}


class BadLine(NamedTuple):
    place: int
    line: bytes
    reason: str


class Doubt(NamedTuple):
    """A drop that is used, though one of its fields is not."""

    place: int
    line: bytes
    field: str
    reason: str


class Decoded(NamedTuple):
    drops: Drops
    lines: list[bytes]
    """One for each drop."""
    bad: list[BadLine]
    doubts: list[Doubt]


class Decoder:
    """Reads one link's lines, in their order."""

    def __init__(self, name: str, options: Input, clock: Clock) -> None:
        conditions, self._is_framed = requirements.parse(options.require), name == "frame"
        headers, self._cells = FORMATS[name](options, [each.column for each in conditions])
        self.conditions = [(columns.find_column(each.column, headers), each) for each in conditions]
        roles = columns.assign(headers, {})
        if name != "columns":  # a key that is there for --require has no role
            roles = {role: roles[role] for role in SENT}
        counts = time_columns.named_counts(headers, roles, options.time_format)
        unit = None if self._is_framed else gravity_unit(headers[roles["gravity"]], options.unit)
        self.rows = reader_for(headers, roles, unit, counts, clock)
        self.rows.is_intact = name != "columns"
        self.rows.decimal_comma = name == "columns" and options.separator not in (",", "comma")

    def pieces(self, line: bytes) -> list[bytes]:
        """A frame begins at its $, even after noise or after a frame that was cut short."""
        if self._is_framed and line.rfind(b"$DROP,") > 0:
            return [*filter(None, map(bytes.strip, re.split(rb"(?=\$DROP,)", line)))]
        return [line] if (line := line.strip()) else []

    def cells(self, piece: bytes) -> list[str]:
        if len(piece) > LONGEST_LINE:
            raise ValueError(f"longer than {LONGEST_LINE} bytes")
        return self._cells(piece)

    def decode(self, lines: Iterable[bytes]) -> Decoded:
        readings, good, bad, doubts, zoned = [], [], [], [], True
        for place, whole_line in enumerate(lines):
            for line in self.pieces(whole_line):
                lost: Lost = []
                try:
                    cells = self.cells(line)
                    reading = self.rows.read(cells, lost)
                except InputError:  # the clock objects to the whole input
                    raise
                except ValueError as error:
                    bad.append(BadLine(place, line, str(error)))
                    continue
                if self.conditions and not self._meets_conditions(cells, lost):
                    reading = reading._replace(poor=True)
                if lost:
                    doubts += [Doubt(place, line, field, reason) for field, reason in lost]
                readings.append(reading)
                good.append(line)
                zoned &= reading.zoned
        drops = make.from_readings(readings)
        if not zoned:
            self.rows.clock.settle(drops)
        return Decoded(drops, good, bad, doubts)

    def _meets_conditions(self, cells: list[str], lost: Lost) -> bool:
        meets = True
        for place, condition in self.conditions:  # each must see every drop, for its median
            meets &= condition.holds(condition.value(cells[place], self.rows.decimal_comma))
            if not cells[place].strip():
                lost.append((condition.column, "it has no value for --require to check"))
        return meets


def resembles(line: bytes) -> str | None:
    """The format that a line seems to be in: for files and for advice, never to read a link."""
    if b"$DROP," in line:
        return "frame"
    if line.lstrip().startswith(b"{") and b'"' in line:
        return "json"
    return "columns" if re.fullmatch(rb"[\t -~]*", line) and re.search(rb"\d\d", line) else None
