"""Decide from a table's headers and first rows what its columns mean."""

import re

from gravimeter.errors import InputError, quoted
from gravimeter.parsing import columns, requirements, time_columns, units
from gravimeter.parsing.cells import has_decimal_comma, is_number, is_placeholder, optional
from gravimeter.parsing.rows import RowReader, gravity_unit, reader_for
from gravimeter.parsing.times import Clock
from gravimeter.readers import infer_times
from gravimeter.readers.batches import Request
from gravimeter.readers.infer_unit import UnitFinder
from gravimeter.readers.layout import Layout, looks_like_time
from gravimeter.readers.vendors import PLAIN_TABLE, Vendor
from gravimeter.settings import Input

YEAR_TO_SECOND = ["year", "month", "day", "hour", "minute", "second"]
_YEAR_TO_MINUTE = re.compile(r"(19|20)\d\d [01]?\d [0-3]?\d [0-2]?\d [0-5]?\d")


def names_gravity(options: Input, cells: list[str]) -> bool:
    """Whether a line's cells could be the header that the settings ask for."""
    chosen = columns.chosen_headers(options.columns).get("gravity")
    names = (name for cell in cells for name in (units.plain(cell), units.split_header(cell)[0]))
    return bool(columns.gravity_columns(cells) or (chosen and units.plain(chosen) in names))


def interpret(
    layout: Layout, vendor: Vendor, request: Request, clock: Clock
) -> tuple[list[str], RowReader, UnitFinder]:
    """The name of each column, how to read a row, and what gives its gravity a unit."""
    options, source = request.options, request.source
    chosen = columns.chosen_headers(options.columns)
    headers = _headers(layout, options, is_vendors=vendor is not PLAIN_TABLE)
    for place in columns.gravity_columns(headers) or range(len(headers)):
        if "\ufffd" in headers[place] and not (options.unit or chosen):
            raise InputError(
                f"the header {quoted(headers[place])} is not in {options.encoding}:"
                " set --encoding, such as latin-1 or gbk"
            )
    if request.is_series and not columns.gravity_columns(headers):
        chosen = _only_values(layout, headers) | chosen
    roles = columns.assign(headers, {**vendor.columns, **chosen})
    if max(roles.values()) >= layout.width:
        raise InputError(f"the header has {len(headers)} columns, but the rows have {layout.width}")
    if "time" not in chosen and headers == layout.headers:
        _find_time(layout, roles)
    header = headers[roles["gravity"]]
    unit = vendor.unit or gravity_unit(header, options.unit)
    counts = infer_times.settle(headers, roles, layout.sample, request, clock)
    rows = reader_for(headers, roles, unit, counts, clock)
    rows.is_utc |= vendor is not PLAIN_TABLE
    infer_times.check(rows, layout.sample, source)
    if rows.in_hpa != rows.in_hpa:
        source.note(f"{quoted(headers[roles['pressure']])} is not used: its unit is unknown")
    numeric = [roles[role] for role in ("gravity", "pressure") if role in roles]
    cells = [row[place].strip() for row in layout.sample for place in numeric]
    # Failed drops, such as 0, show no decimal mark. Semicolons mostly go with decimal commas.
    rows.decimal_comma = has_decimal_comma(cells) or (
        layout.separator == ";" and not any("." in cell or "," in cell for cell in cells)
    )
    if "group" in roles and _holds_words(layout, roles["group"]):
        rows.labels = {}
        source.note("its groups have names, and are numbered in their order")
    for place in vendor.terms.values():
        if _holds_words(layout, place):
            raise InputError(f"the correction {quoted(headers[place])} does not hold numbers")
    return headers, rows, UnitFinder(request, unit, header)


def _holds_words(layout: Layout, place: int) -> bool:
    others = [row[place] for row in layout.sample if not is_number(row[place])]
    return sum(not is_placeholder(cell) for cell in others) > len(layout.sample) - len(others)


def _only_values(layout: Layout, headers: list[str]) -> dict[str, str]:
    """A series may call its values anything, if all its other columns are known."""
    others = [
        header
        for header, cell in zip(headers, layout.sample[0], strict=False)
        if units.split_header(header)[0] not in columns.KNOWN_HEADERS and not looks_like_time(cell)
    ]
    chosen = headers[1:] if len(headers) == 2 and not others else others
    return {"gravity": chosen[0]} if len(chosen) == 1 else {}


def _headers(layout: Layout, options: Input, is_vendors: bool) -> list[str]:
    row, width = layout.sample[len(layout.sample) // 2], layout.width
    if options.columns and not (is_vendors or columns.chosen_headers(options.columns)):
        required = requirements.columns_of(options.require)
        headers = columns.in_order(options.columns, required)
        for place, header in enumerate(layout.headers[: len(headers)]):  # keep what the file says
            unit = units.split_header(header)[1]
            if headers[place] == "-" and header in required:
                headers[place] = header
            elif unit and not units.split_header(headers[place])[1]:
                headers[place] += f" ({unit})"
    elif layout.headers:
        headers = layout.headers
    elif options.columns or width == 1:
        return [f"column {place + 1}" for place in range(width)]
    else:
        return _unheaded(layout, row)
    if layout.separator == " " and width == len(headers) + 1:  # the space within a date and time
        for place in range(width - 1):
            if looks_like_time(row[place]) and ":" in row[place + 1]:
                return [*headers[:place], "date", *headers[place:]]
    if layout.separator in ", " and any(cell.strip() for cell in row[len(headers) :]):
        raise InputError(
            f"{len(headers)} columns are named, but the rows have {width}:"
            " is the separator also a decimal comma? Name them all with --columns"
        )
    return headers


def _unheaded(layout: Layout, row: list[str]) -> list[str]:
    """A time and one more column need no header. For any other table, suggest the names."""
    names = _by_content([cell.strip() for cell in row])
    if names.count("-") == 1 and names[-1] == "-":
        return [*names[:-1], "gravity"]
    values = [[optional(cells[place]) for cells in layout.sample] for place in range(layout.width)]
    earthly = [
        place for place, name in enumerate(names) if name == "-" and units.of_earth(values[place])
    ]
    if layout.width == 2 and earthly == [1]:
        return ["time", "gravity"]
    # A Scintrex CG-5 draws its header as /-----LINE-----STATION-----
    words = re.findall(r"[^\s/#-]+", layout.title[-1]) if layout.title else []
    headed = columns.gravity_columns(words) if len(words) == layout.width else []
    unnamed = [place for place, name in enumerate(names) if name == "-"]
    for place in (headed or earthly or unnamed[::-1])[:1]:
        is_quiet = not earthly and units.too_quiet(values[place])
        names[place] = "gravity[mGal]" if is_quiet else "gravity"
    for place, word in enumerate(words if headed else []):
        if units.plain(word) in columns.HEADERS["station"]:
            names[place] = "station"
    if names[:2] == ["-", "time"] and row[0].strip().isdecimal() and layout.width == 3:
        names[0] = "group"
    raise InputError(
        f"it has {layout.width} columns and no header that names them. Name them in order, with -"
        f" for one to skip. By their content, that would be --columns {','.join(names[:60])}"
    )


def _by_content(row: list[str]) -> list[str]:
    """The names of the columns that hold a time or its parts, and - for the others."""
    if _YEAR_TO_MINUTE.fullmatch(" ".join(row[:5])) and len(row) > 5:
        names = YEAR_TO_SECOND[: len(row) - 1]
        return names + ["-"] * (len(row) - len(names))
    names = ["-"] * len(row)
    for place, cell in enumerate(row):
        if looks_like_time(cell) or time_columns.is_calendar(cell):
            name = (
                "time" if ":" in cell or len(cell.partition(".")[0]) > len("yyyy-mm-dd") else "date"
            )
            names[place] = "-" if name in names else name
    if "date" in names[:-2] and "time" not in names:
        names[names.index("date") + 1] = "time"
    return names


def _find_time(layout: Layout, roles: dict[str, int]) -> None:
    """Where no header is known to mean time, take the one column that holds times."""
    # A column headed t may hold temperatures.
    named_t = "time" in roles and units.plain(layout.headers[roles["time"]]) == "t"
    if not roles.keys().isdisjoint(columns.CLOCK_ROLES) and not named_t:
        return
    row = layout.sample[len(layout.sample) // 2]
    found = [
        place
        for place, cell in enumerate(row[: len(layout.headers)])
        if ":" in cell and looks_like_time(cell) and place not in roles.values()
    ]
    if len(found) == 1:
        roles["time"] = found[0]
