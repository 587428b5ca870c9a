"""The rows of numbers in files of tidal coefficients, however they were typed."""

import itertools
import math
import re

from gravimeter.parsing.cells import number

LARGEST = 1e9  # no coefficient, height or count comes near it, and arithmetic on it is safe


def lines_of(data: bytes) -> list[str]:
    """What counts in these files is ASCII in every code page, and in UTF-16 without its zeros."""
    return data.replace(b"\0", b"").decode(errors="replace").lstrip("\ufeff\ufffd").splitlines()


def numbers_in(line: str) -> list[float]:
    """NaN stands for each word. Commas part the numbers if the line has decimal points."""
    line = line.partition("#")[0]
    separators = r'[\s;,"]+' if re.search(r"\.\d", line) else r'[\s;"]+'
    return [_number(cell) for cell in re.split(separators, line) if cell]


def leading_numbers(line: str) -> list[float]:
    return list(itertools.takewhile(math.isfinite, numbers_in(line)))


def _number(cell: str) -> float:
    try:
        value = number(cell, decimal_comma=True)
    except ValueError:
        return math.nan
    return value if abs(value) < LARGEST else math.nan
