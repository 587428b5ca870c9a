"""Keep an even sample of a stream of records, in bounded memory."""

from typing import Generic

import numpy as np

from gravimeter.core import drops as make
from gravimeter_kernels.records import Ints, Record, Table


class Sample(Generic[Record]):
    """Every nth record. n starts at 1, and doubles whenever there would be more than `most`."""

    def __init__(self, dtype: np.dtype[np.void], most: int) -> None:
        self._most, self._stride, self._count = most, 1, 0
        self._parts: list[Table[Record]] = [make.zeros(0, dtype)]

    def choose(self, places: Ints) -> Ints:
        """Of the next records in the stream, those that should be given to `add`."""
        while self._count + len(places) > self._most * self._stride:
            self._stride, self._parts = 2 * self._stride, [self.records()[::2].copy()]
        first, self._count = -self._count % self._stride, self._count + len(places)
        return places[first :: self._stride]

    def add(self, records: Table[Record]) -> None:
        self._parts.append(records)

    def records(self) -> Table[Record]:
        self._parts = [make.joined(self._parts)]
        return self._parts[0]
