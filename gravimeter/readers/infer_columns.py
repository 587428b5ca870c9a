"""Decide from a table's headers and first rows what its columns mean."""

import itertools
import re
import statistics

from gravimeter.core.results import EARLIEST
from gravimeter.errors import InputError, quoted
from gravimeter.parsing import columns, units
from gravimeter.parsing.cells import MISSING, has_decimal_comma, is_number, number
from gravimeter.parsing.columns import RowReader
from gravimeter.parsing.times import Clock
from gravimeter.readers.batches import Source
from gravimeter.readers.layout import Layout, looks_like_time
from gravimeter.readers.vendors import Vendor
from gravimeter.settings import Input

SPREADSHEET_EPOCH = 25569.0  # 1970, as spreadsheets count days
SPREADSHEET_DAYS = (32874, 51000)  # 1990 to 2039


def names_gravity(settings: Input, cells: list[str]) -> bool:
    """Whether a line's cells could be the header that the settings ask for."""
    chosen = re.search(r"(?i)gravity\s*=([^,]*)", settings.columns or "")
    return bool(
        columns.gravity_columns(cells)
        or (chosen and units.plain(chosen[1]) in map(units.plain, cells))
    )


def interpret(
    layout: Layout, vendor: Vendor | None, settings: Input, clock: Clock, source: Source
) -> RowReader:
    by_header = settings.columns if "=" in (settings.columns or "") else None
    headers = _headers(layout, None if vendor or by_header else settings.columns, by_header)
    for place in columns.gravity_columns(headers) or range(len(headers)):
        if "\ufffd" in headers[place] and not (settings.unit or by_header):
            raise InputError(
                f"the header {quoted(headers[place])} is not in {settings.encoding}:"
                " set --encoding, such as latin-1 or gbk"
            )
    roles = columns.assign(headers, by_header)
    if max(roles.values()) >= len(layout.sample[0]):
        raise InputError(
            f"the header has {len(headers)} columns, but the rows have {len(layout.sample[0])}"
        )
    if (
        "time=" not in (by_header or "").replace(" ", "")
        and layout.headers
        and headers == layout.headers
    ):
        _find_time(layout, roles)
    rows = columns.reader_for(headers, roles, vendor.unit if vendor else settings.unit, clock)
    cells = {role: _cells(layout, place) for role, place in roles.items()}
    rows.utc |= vendor is not None
    if rows.hpa != rows.hpa:
        source.notes.append(
            f"{quoted(headers[roles['pressure']])} is not used: its unit is unknown"
        )
    rows.decimal_comma = has_decimal_comma(cells["gravity"] + cells.get("pressure", []))
    if not vendor and not settings.unit:
        rows.unit = _unit(
            headers[roles["gravity"]], [rows.optional(cell) for cell in cells["gravity"]], source
        )
    if 2 * sum(map(is_number, cells.get("group", []))) < len(cells.get("group", [])):
        rows.labels = {}
        source.notes.append("its groups have names, and are numbered in their order")
    _settle_times(rows, cells.get("time", []), source)
    source.unit = rows.unit
    return rows


def _cells(layout: Layout, place: int) -> list[str]:
    return [row[place].strip() for row in layout.sample if row[place].strip() not in MISSING]


def _headers(layout: Layout, in_order: str | None, by_header: str | None) -> list[str]:
    first, width = layout.sample[len(layout.sample) // 2], len(layout.sample[0])
    if in_order:
        headers = columns.in_order(in_order)
        for place, header in enumerate(layout.headers[: len(headers)]):  # keep the file's units
            unit = units.split_header(header)[1]
            if unit and not units.split_header(headers[place])[1]:
                headers[place] += f" ({unit})"
    elif layout.headers:
        headers = layout.headers
    elif by_header or width == 1:
        return [f"column {place + 1}" for place in range(width)]
    elif width == 2 and (looks_like_time(first[0]) or _is_earths_gravity(first[1])):
        return ["time", "gravity"]
    elif width == 3 and looks_like_time(first[0]) and looks_like_time(first[1]):
        return ["date", "time", "gravity"]
    else:
        raise InputError(
            f"it has {width} columns and no header: name them in order,"
            " such as --columns group,time,gravity"
        )
    if layout.separator == " " and width == len(headers) + 1:  # the space within a date and time
        for place in range(width - 1):
            if looks_like_time(first[place]) and ":" in first[place + 1]:
                return [*headers[:place], "date", *headers[place:]]
    if layout.separator in ", " and any(cell.strip() for cell in first[len(headers) :]):
        raise InputError(
            f"{len(headers)} columns are named, but the rows have {width}:"
            " is the separator also a decimal comma? Name them all with --columns"
        )
    return headers


def _is_earths_gravity(cell: str) -> bool:
    return is_number(cell, False) and bool(units.of_earth([number(cell)]))


def _find_time(layout: Layout, roles: dict[str, int]) -> None:
    """Where no header is known to mean time, take the one column that holds times."""
    row = layout.sample[len(layout.sample) // 2]
    found = [
        place
        for place, cell in enumerate(row[: len(layout.headers)])
        if ":" in cell and looks_like_time(cell) and place not in roles.values()
    ]
    # A column headed t may hold temperatures.
    named_t = "time" in roles and units.plain(layout.headers[roles["time"]]) == "t"
    if len(found) == 1 and ("time" not in roles or named_t):
        roles["time"] = found[0]


def _unit(header: str, values: list[float], source: Source) -> str:
    said = units.split_header(header)[1]
    unit = units.GRAVITY_UNITS.get(said) or units.of_earth(values)
    if said and not unit:
        raise InputError(f"the unit in {quoted(header)} is unknown: set --unit")
    if unit and unit != "µGal" and said not in units.GRAVITY_UNITS:
        source.notes.append(
            f"its values are read as {unit}, the one unit that makes them Earth's gravity"
        )
    return unit or "µGal"


def _settle_times(rows: RowReader, cells: list[str], source: Source) -> None:
    if not cells or rows.day_count is not None:
        return
    numbers = [rows.optional(cell) for cell in cells if is_number(cell)]
    if (
        len(numbers) > 1
        and SPREADSHEET_DAYS[0] < min(numbers) <= max(numbers) < SPREADSHEET_DAYS[1]
    ):
        steps = [abs(later - earlier) for earlier, later in itertools.pairwise(numbers)]
        if 0 < statistics.median(steps) < 0.05:
            rows.day_count = SPREADSHEET_EPOCH
            source.notes.append("its times are read as a spreadsheet's count of days")
            return
    try:
        dated = not rows.clock.parse(cells[len(cells) // 2])[0] < EARLIEST
    except InputError:
        raise
    except ValueError:
        return
    if dated:  # the time needs no help from other columns
        for role in ("year", "doy", "date"):
            rows.roles.pop(role, None)
    elif not {"date", "doy"} & rows.roles.keys():
        source.notes.append("its times have no date")
