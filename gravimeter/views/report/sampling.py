"""Keep an even sample of a stream of records, in bounded memory."""

from collections.abc import Iterable
from typing import Any, Generic

import numpy as np
from numpy.typing import NDArray

from gravimeter.core import drops as make
from gravimeter_kernels.records import Ints, Record, Table


class Sample(Generic[Record]):
    """Every nth record. n starts at 1, and doubles whenever there would be more than `most`."""

    def __init__(self, dtype: np.dtype[np.void], most: int) -> None:
        self._most, self._stride, self._count = most, 1, 0
        self.parts: list[Table[Record]] = [make.zeros(0, dtype)]
        """The sample. To it, append the records that `choose` names."""

    def choose(self, places: Ints) -> Ints:
        """Which of the stream's next records belong to the sample."""
        while self._count + len(places) > self._most * self._stride:
            self._halve()
        first, self._count = -self._count % self._stride, self._count + len(places)
        return places[first :: self._stride]

    def _halve(self) -> None:
        self._stride, seen = 2 * self._stride, 0
        for place, part in enumerate(self.parts):
            self.parts[place] = part[seen % 2 :: 2].copy()
            seen += len(part)


class Merged(Generic[Record]):
    """Some samples of drops, a column at a time, since a second copy of all would be large."""

    def __init__(self, samples: Iterable[Sample[Record]]) -> None:
        self._parts = [part for sample in samples for part in sample.parts]
        keys = self._joined("seq").astype(np.int64) << 32 | self._joined("place")
        self._order = np.argsort(keys, kind="stable")

    def __getitem__(self, name: str) -> NDArray[Any]:
        """In the order of the drops."""
        return self._joined(name)[self._order]

    def _joined(self, name: str) -> NDArray[Any]:
        return np.concatenate([part[name] for part in self._parts])
