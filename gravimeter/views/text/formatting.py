"""Words, numbers and tables for a terminal."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from datetime import datetime

from gravimeter.core.results import Group

GROUP_HEADER = (
    "seq",
    "group",
    "start (UTC)",
    "kept",
    "mean (µGal)",
    "scatter",
    "precision",
    "uncertainty",
    "flags",
)
_GROUP_WIDTHS = (5, 6, 19, 9, 15, 9, 9, 11)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Escape what a terminal would obey rather than show."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def figure(value: float | None, digits: int = 2) -> str:
    if value is None:
        return "-"
    return f"{value:.{digits}f}" if abs(value) < 1e12 else f"{value:.3e}"


def with_uncertainty(mean: float, uncertainty: float | None) -> str:
    if not uncertainty:
        return f"{figure(mean)} ± unknown µGal"
    digits = min(max(2, -math.floor(math.log10(uncertainty))), 6)  # so that it never reads 0.00
    return f"{figure(mean, digits)} ± {figure(uncertainty, digits)} µGal"


def when(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S}" if time else "-"


def duration(seconds: float) -> str:
    for unit, size in ("d", 86400), ("h", 3600), ("min", 60):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def group_name(seq: int | None, number: int | None) -> str:
    if number is None or number == seq:
        return f"group {seq}"
    return f"group {number} (@{seq})"


def group_cells(group: Group) -> list[str]:
    return [
        str(group.seq or "-"),
        "-" if group.group is None else str(group.group),
        when(group.start),
        f"{group.n_kept}/{group.n}",
        *map(figure, (group.mean, group.scatter, group.precision, group.uncertainty)),
        " ".join(group.flags + ("NOT-STORED",) * (group.seq is None)),
    ]


def group_line(cells: Sequence[str]) -> str:
    """In columns of fixed width, so that lines printed one by one align."""
    return f"{' '.join(map(str.rjust, cells, _GROUP_WIDTHS))}  {cells[-1]}".rstrip()


def table(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """So many columns are set left, and the others right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    sides = ["<" if place < left else ">" for place in range(len(widths))]
    return "\n".join("  ".join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in cells)


def csv_line(cells: Iterable[object]) -> bytes:
    """Without a line end. An apostrophe keeps a spreadsheet from running text as a formula."""
    line = io.StringIO()
    csv.writer(line).writerow(
        f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
        for cell in cells
    )
    return line.getvalue().removesuffix("\r\n").encode(errors="replace")


def facts(pairs: Sequence[tuple[str, str]]) -> str:
    width = max(len(name) for name, _ in pairs)
    return "\n".join(f"{name:{width}}  {printable(value)}" for name, value in pairs)


def narrow_group_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    """For 80 columns: without the year, the scatter and the precision, so that the flags show."""
    short = [
        [row[0], row[2].removeprefix(row[2][:5] * row[2][:4].isdecimal()), row[3], row[4], row[7]]
        for row in rows
    ]
    return [f"{line}  {row[-1]}" for line, row in zip(table(short).split("\n"), rows, strict=True)]
