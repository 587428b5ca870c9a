"""The rows of numbers in files of tidal coefficients, however they were typed."""

import re

from gravimeter.parsing.cells import number


def lines_of(data: bytes) -> list[str]:
    """What counts in these files is ASCII in every code page, and in UTF-16 without its zeros."""
    return data.replace(b"\0", b"").decode(errors="replace").lstrip("\ufeff\ufffd").splitlines()


def leading_numbers(line: str) -> list[float]:
    """The numbers that a line begins with. A comma parts them if the line has decimal points."""
    separators = r"[\s;,\"]+" if re.match(r"[^#]*\.\d", line) else r"[\s;\"]+"
    found = []
    for cell in filter(None, re.split(separators, line.partition("#")[0])):
        try:
            value = number(cell, decimal_comma=True)
        except ValueError:
            break
        if not abs(value) < 1e9:  # "nan" and "inf" are words here
            break
        found.append(value)
    return found
