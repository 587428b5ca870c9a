"""Find a table in a file's first lines: its separator, its header, and where its rows begin."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from gravimeter.errors import InputError
from gravimeter.parsing import units
from gravimeter.parsing.cells import MISSING, is_number, join_signs
from gravimeter.parsing.columns import separator_named

SEPARATORS = "\t;|, "  # a comma may also be a decimal mark, and a space may be anywhere
ONE_COLUMN = "\x1f"  # a separator that no line holds
LINES = 400  # looked at, besides empty ones; a title must be shorter
MOST_COLUMNS = 2000

QUOTED_BREAK = re.compile(r'(^|[,;\t|])"([^"]|"")*\n([^"]|"")*"([,;\t|\r\n]|$)')
_TIME = re.compile(r"\d\d?:\d\d|\d[-/.]\w+[-/.]\d|\d{8}T\d|\d年")
_BRACKETS = re.compile(r'"(?:[^"]|"")*"|\S+(?:\s+[(\[][^)\]]*[)\]])?')
_FILLER = r'\t;|, "\r\n\x1a'  # all that an empty row may hold
# A comment begins with one of # % /, but a spreadsheet's #DIV/0! is a cell.
_COMMENT = r'[ \t"]*+(?!#(?:N/A|[A-Z/0]+[!?]))[#%/][^\r\n]*+'
_BLANK = re.compile(rf"[{_FILLER}]*+|{_COMMENT}[\r\n]*")
BLANK_BEGINNINGS = b'\t;|, "\r\n\x1a#%/'
_BLANKS = rf"(?:[{_FILLER}]*|{_COMMENT}\r*)"  # a run of empty rows, or one comment
BLANK_LINES = re.compile(rf"{_BLANKS}(?:\n|\Z)".encode())
# A pattern that begins with a line end is searched for ten times as fast as one with ^.
_BLANKS_AFTER_END = re.compile(rf"\n{_BLANKS}(?=\n)".encode())
_COMMENT_AFTER_END = re.compile(rf"\n{_COMMENT}".encode())
_FILLED = re.compile(rf"[^{_FILLER}].*".encode())
# The first cell of a row that a spreadsheet's user has put below the others.
SUMMARY = re.compile(
    r'\n[ "]*(?i:total|sum|mean|average|avg|median|stdev|std|合计|平均)[ ":]*[,;|\t ]'.encode()
)


class Line(NamedTuple):
    text: str
    start: int
    """Its place in the file's bytes."""


class Layout(NamedTuple):
    separator: str
    headers: list[str]
    """Empty if the table has no header."""
    title: list[str]
    start: int
    """Where the rows begin, in bytes."""
    sample: list[list[str]]
    """The cells of the first well-formed rows."""
    mend: Callable[[str], str] = str
    """Rewrites a line whose spaces are not all separators. Its result must have the right width."""

    @property
    def width(self) -> int:
        return len(self.sample[0])

    def cells(self, line: str) -> list[str]:
        return _cells(line, self.separator, self.width, self.mend)


def _cells(line: str, separator: str, width: int, mend: Callable[[str], str]) -> list[str]:
    mended = mend(line)
    cells = split(mended, separator)
    return cells if len(cells) in (0, width) or mended == line else split(line, separator)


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
    return bool(_BLANK.fullmatch(line))


def without_blank_lines(data: bytes) -> bytes:
    return _BLANKS_AFTER_END.sub(b"", b"\n" + data)[1:]


def may_hold_comments(data: bytes) -> bool:
    return any(mark in data for mark in b"#%/") and bool(_COMMENT_AFTER_END.search(b"\n" + data))


def looks_like_time(cell: str) -> bool:
    return bool(_TIME.search(cell)) and not is_number(cell)


def filled_lines(data: bytes, start: int = 0) -> Iterator[Line]:
    """The lines that hold more than separators. Any number of others is skipped quickly."""
    for found in _FILLED.finditer(data, start):
        begin = data.rfind(b"\n", 0, found.start()) + 1
        yield Line(data[begin : found.end()].decode(errors="replace").rstrip("\r"), begin)


def require_text(data: bytes) -> None:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError("it is a spreadsheet or a zip archive: save the table as CSV")
    if re.match(rb"\s*\[\s*\{", data[:1000]):
        raise InputError("it is a JSON array: save it as CSV, or with one object a line")
    if b"\0" in data[:200].rstrip(b"\0"):
        raise InputError("it is not text in this encoding: if it is UTF-16, set --encoding utf-16")


class NoRows(InputError):
    """A file that is still being written may yet get some."""


def with_rows(
    layout: Layout, lines: Iterable[Line], width: int | None = None, most: int = LINES
) -> Layout:
    """Take the sample from the lines below the header, which mostly have `width` cells."""
    rows = [line.text for line in itertools.islice(lines, most) if not is_blank(line.text)]
    width = width or _usual([len(split(row, layout.separator)) for row in rows] or [0])
    cells = (_cells(row, layout.separator, width, layout.mend) for row in rows)
    if not (sample := [row for row in cells if len(row) == width]):
        raise NoRows("it has a header, but no rows")
    return layout._replace(sample=sample)


def find(data: bytes, separator: str | None, is_wanted: Callable[[list[str]], bool]) -> Layout:
    """`is_wanted` says whether a line's cells name the columns that the caller needs."""
    require_text(data)
    lines = list(itertools.islice(filled_lines(data), LINES))
    texts = [line.text for line in lines]
    filled = [text for text in texts if not is_blank(text)]
    if not filled:
        raise NoRows("it is empty" if len(lines) < LINES else f"it begins with {LINES} comments")
    late = filled[len(filled) // 2 :][:50]  # past any title
    separator = separator_named(separator) if separator else _separator(late, texts, is_wanted)
    mend = join_signs if separator == " " and _has_signs_apart(late) else str
    rows = [split(mend(line), separator) for line in late]
    width = _usual([len(row) for row in rows])
    if width > MOST_COLUMNS:
        raise InputError(f"it has {width} columns, and the limit is {MOST_COLUMNS}")
    rows = [row for row in rows if len(row) == width]
    kinds = [_usual([_kind(cell) for cell in column]) for column in zip(*rows, strict=True)]

    # A title can hold one line that looks like a row, such as "Latitude,49.9", but not three.
    matching = (
        place
        for place, text in enumerate(texts)
        if not is_blank(text) and _matches(_cells(text, separator, width, mend), kinds)
    )
    first_rows = list(itertools.islice(matching, 3))
    header = _header(texts, separator, first_rows, _filled(rows[-1]), is_wanted)
    headers = [] if header is None else header_cells(texts[header], separator)
    below = min(first_rows, default=0) if header is None else header + 1
    title = texts[: below - bool(headers)]
    if headers and below < len(texts) and _is_units_row(cells := split(texts[below], separator)):
        headers, below = _with_units(headers, cells), below + 1
    start = lines[below].start if below < len(lines) else len(data)
    return with_rows(Layout(separator, headers, title, start, [], mend), lines[below:], width)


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
            len(cells := header_cells(line, separator)) > 1 and is_wanted(cells)
            for line in lines
            if not is_number(line)
        )
        second = [split(line, separator)[-1].strip() for line in late]
        if not named and not all(re.fullmatch(r"9[78]\d{7,8}", cell) for cell in second):
            return ONE_COLUMN
    return separator


def _has_signs_apart(lines: list[str]) -> bool:
    """A lone minus is a sign, not an empty cell, if the rows then agree better in their width."""

    def agreeing(texts: Iterable[str]) -> int:
        return max(Counter(len(text.split()) for text in texts).values())

    return agreeing(map(join_signs, lines)) >= agreeing(lines) and not all(
        " - " in f" {line}" for line in lines
    )


_EMPTY, _TEXT, _NUMBER, _MOMENT = range(4)


def _kind(cell: str) -> int:
    if cell.strip() in MISSING:
        return _EMPTY
    return _NUMBER if is_number(cell) else _MOMENT if looks_like_time(cell) else _TEXT


def _matches(cells: list[str], kinds: list[int]) -> bool:
    """Whether a line has numbers and times where the rows have them."""
    pairs = [(_kind(cell), kind) for cell, kind in zip(cells, kinds, strict=False) if kind > _TEXT]
    agreeing = sum(found == kind for found, kind in pairs)
    clashing = sum(found not in (_EMPTY, kind) for found, kind in pairs)
    return (
        abs(len(cells) - len(kinds)) <= 1 and agreeing > 2 * clashing and 2 * agreeing > len(pairs)
    )


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def header_cells(line: str, separator: str) -> list[str]:
    uncommented = re.sub(r"^\s*(#+|%+|/+)\s*(?=[^\s,;|])", "", line)
    cells = [cell.strip() for cell in split(uncommented, separator)]
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    return cells


def _header(
    lines: list[str],
    separator: str,
    first_rows: list[int],
    width: int,
    is_wanted: Callable[[list[str]], bool],
) -> int | None:
    """The line of names nearest above the rows; in a table of text alone, the first full line."""

    def holds_names(place: int) -> bool:
        cells = header_cells(lines[place], separator)
        words = sum(_kind(cell) == _TEXT for cell in cells)
        is_full = _filled(cells) >= max(width - 1, min(width, 2))
        return (
            is_full
            and (separator != " " or len(cells) <= width)
            and (words == _filled(cells) or 2 * words > width)
        )

    if not first_rows:
        return next(
            (i for i, line in enumerate(lines) if not is_blank(line) and holds_names(i)), None
        )
    named = [
        place for place in range(first_rows[-1]) if place not in first_rows and holds_names(place)
    ]
    wanted = [place for place in named if is_wanted(header_cells(lines[place], separator))]
    if wanted := [place for place in wanted if place < first_rows[0]] or wanted:
        return max(wanted, key=lambda place: (not is_blank(lines[place]), place))
    above = [place for place in named if place < first_rows[0]]
    plain = [place for place in above if not is_blank(lines[place])]
    # Failing those, a comment straight above the rows will do if it names several columns.
    last = [place for place in above[-1:] if place + 1 == first_rows[0] and separator != " "]
    full = [place for place in last if len(header_cells(lines[place], separator)) == width > 3]
    return max(plain or full, default=None)


def _is_units_row(cells: list[str]) -> bool:
    return not any(map(is_number, cells)) and any(
        units.plain(cell) in units.GRAVITY_UNITS for cell in cells
    )


def _with_units(headers: list[str], cells: list[str]) -> list[str]:
    return [
        f"{header} ({units.plain(cell)})" if units.plain(cell) else header
        for header, cell in zip(headers, cells + [""] * len(headers), strict=False)
    ]
