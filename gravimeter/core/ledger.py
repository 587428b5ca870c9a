"""What is kept of each closed group once its drops have gone by."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gravimeter.core import drops as make
from gravimeter.core.pipeline import Closed
from gravimeter.core.stability import allan_sums
from gravimeter_kernels.records import GROUP, REJECTED, Bools, Floats, Groups, Ints, Rejections


class Entries(NamedTuple):
    """Groups, and beside each its sums for the Allan deviation and the means of its terms."""

    groups: Groups
    allan_sums: Floats
    terms: Mapping[str, Floats]

    @classmethod
    def bare(cls, groups: Groups) -> "Entries":
        return cls(groups, np.empty((len(groups), 0)), {})

    def of(self, chosen: slice | Ints | Bools) -> "Entries":
        terms = {name: means[chosen] for name, means in self.terms.items()}
        return Entries(self.groups[chosen], self.allan_sums[chosen], terms)


class Ledger:
    def __init__(self) -> None:
        self._groups, self._rejected = bytearray(), bytearray()  # these grow in place
        self._allan_sums: list[Floats] = []
        self._terms: list[Mapping[str, Floats]] = []

    def __len__(self) -> int:
        return len(self._groups) // GROUP.itemsize

    def add(self, closed: Closed) -> None:
        self._groups += closed.groups.tobytes()
        self._rejected += closed.rejected.tobytes()
        self._allan_sums.append(allan_sums(closed.values, closed.reasons, closed.bounds))
        self._terms.append(_means_of_kept(closed) if closed.terms else {})

    def rejected(self) -> Rejections:
        return make.from_bytes(self._rejected, REJECTED)

    def entries(self) -> Entries:
        """Nothing can be added afterwards."""
        sums = np.zeros((len(self), max(part.shape[1] for part in self._allan_sums)))
        names: Sequence[str] = [*{name: None for part in self._terms for name in part}]
        terms, start = {name: np.full(len(self), np.nan) for name in names}, 0
        for part, means in zip(self._allan_sums, self._terms, strict=True):
            rows = slice(start, start := start + len(part))
            sums[rows, : part.shape[1]] = part
            for name, column in means.items():
                terms[name][rows] = column
        return Entries(make.from_bytes(self._groups, GROUP), sums, terms)


def _means_of_kept(closed: Closed) -> dict[str, Floats]:
    kept, starts = closed.reasons == 0, closed.bounds[:, 0]
    counts = np.maximum(closed.groups["n_kept"], 1)
    return {
        name: np.add.reduceat(np.where(kept, term, 0.0), starts) / counts
        for name, term in closed.terms.items()
    }
