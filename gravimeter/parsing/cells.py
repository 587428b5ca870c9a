"""Numbers as people write them."""

import re

from gravimeter.errors import quoted

MISSING = frozenset(
    ["", "-", "--", "N/A", "n/a", "NA", "na", "#N/A", "null", "NULL", "None", "none"]
)

# The minus sign, and full-width marks.
_TYPESET = str.maketrans("−\uff0d\uff0b\uff0e\uff0c", "--+.,")

# Keyed by whether the decimal mark is a comma: the thousands marks, and a number that has them.
_GROUPED = {
    comma: (
        re.compile(f"[{marks}]"),
        re.compile(rf"[+-]?\d{{1,3}}([{marks}]\d{{3}})+([{point}]\d*)?"),
    )
    for comma, point, marks in [(False, ".", r",'\u2019\s"), (True, ",", r".'\u2019\s")]
}


def number(text: str, decimal_comma: bool = False) -> float:
    try:
        if "_" not in text:  # which Python would skip
            return float(text.replace(",", ".") if decimal_comma else text)
    except ValueError:
        plain = text.strip().translate(_TYPESET)
        marks, grouped = _GROUPED[decimal_comma]
        if grouped.fullmatch(plain):
            return float(marks.sub("", plain).replace(",", "."))
        if plain != text.strip():
            return number(plain, decimal_comma)
    raise ValueError(f"{quoted(text.strip())} is not a number")


def is_number(text: str, decimal_comma: bool | None = None) -> bool:
    """With the given decimal mark, or with either."""
    if decimal_comma is None:
        return is_number(text, False) or is_number(text, True)
    try:
        number(text, decimal_comma)
    except ValueError:
        return False
    return True


def has_decimal_comma(cells: list[str]) -> bool:
    """Whether more of the cells read as numbers with a decimal comma than with a point."""
    marked = [cell for cell in cells if "," in cell]
    return bool(marked) and sum(is_number(cell, True) for cell in marked) >= max(
        sum(is_number(cell, False) for cell in marked),
        sum("." in cell for cell in cells if "," not in cell),
        1,
    )


def whole(text: str, most: int) -> int:
    """A count or a serial number; `3.0` and `3,0` will do."""
    try:
        value: float = int(text) if text.isdecimal() else number(text, True)
    except ValueError:
        value = -1
    if not 0 <= value <= most or value % 1:
        raise ValueError(f"{quoted(text.strip())} is not a whole number from 0 to {most}")
    return int(value)
