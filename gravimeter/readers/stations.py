"""A table's column of station names."""

import math
import re

import numpy as np

from gravimeter.parsing.cells import MISSING
from gravimeter_kernels.records import Floats


class Stations:
    """Each name gets a code, so that a column of them is an array of numbers."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}
        self._names: list[str] = []

    def code(self, cell: str) -> float:
        """NaN for an empty cell, which goes on with the station above it."""
        name = re.sub(r"^(\d+)\.0+$", r"\1", cell.strip())  # as a Scintrex CG-5 writes a number
        if name in MISSING or name == "nan":
            return math.nan
        if name not in self._codes:
            self._codes[name] = len(self._names)
            self._names.append(name)
        return self._codes[name]

    def changes(self, codes: Floats, current: str | None) -> dict[int, str]:
        """The places at which another station begins, with its name."""
        named = np.flatnonzero(~np.isnan(codes))
        changed = named[np.diff(codes[named], prepend=self._codes.get(current or "", -1)) != 0]
        return {place: self._names[int(codes[place])] for place in changed.tolist()}
