"""The layouts of continuous gravity records: TSoft's TSF, and GGP as the IGETS uses it."""

import itertools
import re

from gravimeter.errors import InputError
from gravimeter.parsing import units
from gravimeter.parsing.cells import join_signs, optional
from gravimeter.readers import layout as layouts
from gravimeter.readers.infer_columns import YEAR_TO_SECOND
from gravimeter.readers.layout import Layout, Line, NoRows
from gravimeter.readers.vendors import Vendor

GGP_MISSING = (999999.999, 99999.999, 9999.999)
GGP_FIELD = 10  # characters of each value, so that two long values touch

_GGP_MARK = re.compile(r"\s*(77777777( +[+-]?0*\.?0*)*|88888888|99999999)\s*")
_GGP_ROW = re.compile(rf"(\d{{8}}) ([ \d]{{6}})((?:.{{{GGP_FIELD}}})+)")


def tsoft(data: bytes) -> tuple[Layout, Vendor] | None:
    if data[:100].lstrip()[:10].upper() != b"[TSF-FILE]":
        return None
    if not (mark := re.search(rb"(?im)^[ \t]*\[DATA\].*\n", data)):
        raise NoRows("it is a TSoft file without [DATA]")
    head = data[: mark.start()].decode(errors="replace")
    parts = re.split(r"(?m)^[ \t]*\[([A-Za-z-]+)\]", head)
    sections = {name.upper(): text for name, text in zip(parts[1::2], parts[2::2], strict=True)}

    def listed(name: str) -> list[str]:
        return [line.strip() for line in sections.get(name, "").splitlines() if line.strip()]

    # A channel is site:instrument:quantity. The quantity names it, unless two share that.
    channels = listed("CHANNELS")
    quantities = [channel.rpartition(":")[2] for channel in channels]
    names = quantities if len(set(quantities)) == len(quantities) else channels
    said = [unit.rpartition(":")[2] for unit in listed("UNITS")] + [""] * len(names)
    headers = [
        f"{name} ({unit})" if unit else name for name, unit in zip(names, said, strict=False)
    ]
    times = [*YEAR_TO_SECOND, *["millisecond"] * ("FRAC" in sections.get("TIMEFORMAT", "").upper())]
    layout = Layout(" ", times + headers, head.splitlines(), mark.end(), [], join_signs)
    layout = layouts.with_rows(layout, layouts.filled_lines(data, mark.end()))
    if layout.width != len(layout.headers):
        raise InputError(
            f"it lists {len(channels)} channels, but its rows have {layout.width - len(times)}"
        )
    missing = (optional(sections.get("UNDETVAL", "")),)
    return layout, Vendor("TSoft file", None, {}, missing=missing, columns=_by_unit(headers))


def _by_unit(headers: list[str]) -> dict[str, str]:
    """A channel can have any name. Where only one has a role's unit, that shows what it is."""
    said = [units.split_header(header)[1] for header in headers]
    found = {
        role: [header for header, unit in zip(headers, said, strict=True) if unit in known]
        for role, known in (("gravity", units.GRAVITY_UNITS), ("pressure", units.IN_HPA))
    }
    if len(headers) == 1:
        return {"gravity": headers[0]}
    return {role: fitting[0] for role, fitting in found.items() if len(fitting) == 1}


def ggp(data: bytes) -> tuple[Layout, Vendor] | None:
    """The line of names stands above a line of stars."""
    if b"C****" not in data[:50_000]:
        return None
    lines = layouts.filled_lines(data)
    head: list[Line] = []
    for line in itertools.islice(lines, layouts.LINES):
        if line.text.startswith("C****"):
            break
        head.append(line)
    else:
        return None
    if not head or not re.match(r"(?i)\s*yyyymmdd\s+hhmmss\s", head[-1].text):
        return None
    headers = layouts.header_cells(head[-1].text, " ")
    title = [each.text for each in [*head, line]]
    layout = Layout(" ", headers, title, line.start, [], _mend_ggp)
    rows = (each for each in lines if not each.text.lstrip().startswith("77777777"))
    layout = layouts.with_rows(layout, rows, len(headers))
    return layout, Vendor("GGP file", None, {}, missing=GGP_MISSING, columns=_by_unit(headers[2:]))


def _mend_ggp(line: str) -> str:
    """Blank the marks around a stretch of data, and split a row by its fixed widths."""
    if _GGP_MARK.fullmatch(line):
        return ""
    if row := _GGP_ROW.fullmatch(line.rstrip()):
        values = re.findall(f".{{{GGP_FIELD}}}", row[3])
        if all(re.fullmatch(r" *-?\d*\.\d+", value) for value in values):
            return " ".join([row[1], row[2].replace(" ", "0"), *values])
    return line
