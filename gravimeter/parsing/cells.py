"""Numbers as people write them."""

import contextlib
import math
import re

from gravimeter.errors import quoted

MISSING = frozenset(
    ["", "-", "--", "N/A", "n/a", "NA", "na", "#N/A", "null", "NULL", "None", "none"]
)

# What firmware prints for a field that it has no value for, in lower case.
_PLACEHOLDER = re.compile(
    r"[\W_]*|[+-]?(nan|inf|infinity)|nat|#?n/?a|null|none|nil|unset|unknown|invalid|err|error"
    r"|no ?(fix|time|data)"
)

# The typeset minus sign and dash, full-width marks, and the D of a Fortran exponent.
_RESPELT = str.maketrans("−\u2013\uff0d\uff0b\uff0e\uff0cDd", "---+.,ee")
_SIGN_LAST = re.compile(r"^(\d+[.,]\d+)([+-])$")
_SIGN_APART = re.compile(r"(?<!\S)([+-])\s+(?=\.?\d)")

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
        plain = _SIGN_LAST.sub(r"\2\1", join_signs(text.strip().translate(_RESPELT)))
        marks, grouped = _GROUPED[decimal_comma]
        if grouped.fullmatch(plain):
            return float(marks.sub("", plain).replace(",", "."))
        if plain != text.strip():
            with contextlib.suppress(ValueError):
                return number(plain, decimal_comma)
    raise ValueError(f"{quoted(text.strip())} is not a number")


def optional(text: str, decimal_comma: bool = False) -> float:
    """A number that a drop can do without: NaN if the text is none."""
    try:
        return number(text, decimal_comma)
    except ValueError:
        return math.nan


def join_signs(text: str) -> str:
    """Some loggers print the sign in a place of its own, as in `-   1.002`."""
    return _SIGN_APART.sub(r"\1", text)


def is_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(text.strip().lower()))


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
