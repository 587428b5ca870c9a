"""Find a table in a file's first lines: its separator, its header, and where its rows begin."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gravimeter.errors import InputError
from gravimeter.parsing import units
from gravimeter.parsing.cells import MISSING, is_number
from gravimeter.parsing.columns import separator_named

SEPARATORS = "\t;|, "  # a comma may also be a decimal mark, and a space may be anywhere
ONE_COLUMN = "\x1f"  # a separator that no line holds
COMMENTS = ("#", "%", "//")
LINES = 400  # looked at; a title and its blank lines must be shorter
MOST_COLUMNS = 2000

QUOTED_BREAK = re.compile(r'(^|[,;\t|])"([^"]|"")*\n([^"]|"")*"([,;\t|\r\n]|$)')
_TIME = re.compile(r"\d\d?:\d\d|\d[-/.]\w+[-/.]\d|\d{8}T\d|\d年")
_SHEET_ERROR = re.compile(r'[ \t"]*#(N/A|[A-Z/0]+[!?])')  # a cell such as #DIV/0!, not a comment
_BRACKETS = re.compile(r'"(?:[^"]|"")*"|\S+(?:\s+[(\[][^)\]]*[)\]])?')


class Layout(NamedTuple):
    separator: str
    headers: list[str]
    """Empty if the table has no header."""
    title: list[str]
    skip: int
    """The lines before the rows."""
    sample: list[list[str]]
    """The cells of the first well-formed rows."""


def split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return (
            [cell.strip('"') for cell in _BRACKETS.findall(line)]
            if '"' in line or "(" in line or "[" in line
            else line.split()
        )
    if '"' not in line:
        return line.split(separator)
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return line.split(separator)


def is_blank(line: str) -> bool:
    """Empty, a comment, or nothing but separators."""
    return not line.strip(SEPARATORS + '"\r\n\x1a') or (
        line.lstrip(' \t"').startswith(COMMENTS) and not _SHEET_ERROR.match(line)
    )


def may_hold_comments(data: bytes) -> bool:
    """A quick look at many lines, for the readers that cannot ask `is_blank` of each."""
    marks = bytes(ord(comment[0]) for comment in COMMENTS if ord(comment[0]) in data)
    return bool(marks and re.search(rb'\n[ \t"]*[%s]' % re.escape(marks), b"\n" + data))


def looks_like_time(cell: str) -> bool:
    return bool(_TIME.search(cell)) and not is_number(cell)


def find(data: bytes, separator: str | None, is_wanted: Callable[[list[str]], bool]) -> Layout:
    """`is_wanted` says whether a line's cells name the columns that the caller needs."""
    head = data[: 1 << 20].decode(errors="replace")
    if head.startswith(("PK\x03\x04", "\ufffd\ufffd\x11\ufffd")):
        raise InputError("it is a spreadsheet or a zip archive: save the table as CSV")
    if re.match(r"\s*\[\s*\{", head):
        raise InputError("it is a JSON array: save it as CSV, or with one object a line")
    if "\0" in head[:200].rstrip("\0"):
        raise InputError("it is not text in this encoding: if it is UTF-16, set --encoding utf-16")
    lines = [line.rstrip("\r") for line in head.split("\n", LINES)[:LINES]]
    filled = [line for line in lines if not is_blank(line)]
    if not filled:
        raise InputError("it is empty")
    late = filled[len(filled) // 2 :]  # past any title
    separator = separator_named(separator) if separator else _separator(late, lines, is_wanted)
    rows = [split(line, separator) for line in late]
    width = _usual([len(row) for row in rows])
    if width > MOST_COLUMNS:
        raise InputError(f"it has {width} columns, and the limit is {MOST_COLUMNS}")
    rows = [row for row in rows if len(row) == width][:50]
    kinds = [_usual([_kind(cell) for cell in column]) for column in zip(*rows, strict=True)]

    table = [split(line, separator) for line in lines]
    is_row = [
        not is_blank(line) and _matches(cells, kinds)
        for line, cells in zip(lines, table, strict=True)
    ]
    header = _header(lines, separator, is_row, _filled(rows[-1]), is_wanted)
    if header is None:
        skip, headers = is_row.index(True) if any(is_row) else 0, []
    else:
        skip, headers = header + 1, _header_cells(lines[header], separator)
    sample = [
        cells
        for cells, line in zip(table[skip:], lines[skip:], strict=True)
        if len(cells) == width and not is_blank(line)
    ]
    return Layout(separator, headers, lines[: skip - bool(headers)], skip, sample)


def _usual(items: Sequence[int]) -> int:
    counts = Counter(items)
    return max(counts, key=lambda item: (counts[item], item))


def _separator(late: list[str], lines: list[str], is_wanted: Callable[[list[str]], bool]) -> str:
    for separator in SEPARATORS:
        if _usual([len(split(line, separator)) for line in late]) > 1:
            break
    else:
        return ONE_COLUMN
    if separator in ", " and 2 * sum(map(is_number, late)) > len(late):
        # 980123456,7 is one number, unless a header names two columns or the first part counts.
        named = any(
            len(cells := _header_cells(line, separator)) > 1 and is_wanted(cells)
            for line in lines
            if not is_number(line)
        )
        second = [split(line, separator)[-1].strip() for line in late]
        if not named and not all(re.fullmatch(r"9[78]\d{7,8}", cell) for cell in second):
            return ONE_COLUMN
    return separator


_TEXT, _NUMBER, _MOMENT = range(1, 4)


def _kind(cell: str) -> int:
    if cell.strip() in MISSING:
        return 0
    return _NUMBER if is_number(cell) else _MOMENT if looks_like_time(cell) else _TEXT


def _matches(cells: list[str], kinds: list[int]) -> bool:
    """Whether a line has numbers and times where the rows have them."""
    pairs = [(_kind(cell), kind) for cell, kind in zip(cells, kinds, strict=False) if kind > _TEXT]
    agreeing = sum(found == kind for found, kind in pairs)
    clashing = sum(found not in (0, kind) for found, kind in pairs)
    return (
        abs(len(cells) - len(kinds)) <= 1 and agreeing > 2 * clashing and 2 * agreeing > len(pairs)
    )


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _header_cells(line: str, separator: str) -> list[str]:
    cells = [
        cell.strip()
        for cell in split(re.sub(r"^\s*(#+|%+|//)\s*(?=[^\s,;|])", "", line), separator)
    ]
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    return cells


def _header(
    lines: list[str],
    separator: str,
    is_row: list[bool],
    width: int,
    is_wanted: Callable[[list[str]], bool],
) -> int | None:
    """The line of names nearest above the rows; in a table of text alone, the first full line."""
    named = {}
    for place, line in enumerate(lines):
        cells = _header_cells(line, separator)
        words = sum(_kind(cell) == _TEXT for cell in cells)
        full = _filled(cells) >= max(width - 1, min(width, 2)) and (
            separator != " " or len(cells) <= width
        )
        if full and not is_row[place] and (words == _filled(cells) or 2 * words > width):
            named[place] = cells
    if not any(is_row):
        return next((place for place in named if not is_blank(lines[place])), None)
    # A title can hold one line that looks like a row, such as "Latitude,49.9", but not three.
    rows = [place for place, found in enumerate(is_row) if found]
    for end in rows[0], rows[min(2, len(rows) - 1)]:
        wanted = [place for place in named if place < end and is_wanted(named[place])]
        if wanted:
            return max(wanted, key=lambda place: (not is_blank(lines[place]), place))
    return max(
        (place for place in named if place < rows[0] and not is_blank(lines[place])), default=None
    )


def with_units_row(layout: Layout) -> Layout:
    """Take a row of units, straight under the header, into the header."""
    if not layout.headers or not layout.sample:
        return layout
    cells = layout.sample[0]
    if any(map(is_number, cells)) or not any(
        units.plain(cell) in units.GRAVITY_UNITS for cell in cells
    ):
        return layout
    headers = [
        f"{header} ({units.plain(cell)})" if units.plain(cell) else header
        for header, cell in zip(layout.headers, cells, strict=False)
    ]
    return layout._replace(headers=headers, skip=layout.skip + 1, sample=layout.sample[1:])
