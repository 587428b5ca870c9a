"""The paper's study of k: what plain LOF makes of one whole group, for k from 1 to 99."""

import math
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from gravimeter.core.rejection import reduce_group
from gravimeter.settings import Rejection
from gravimeter_kernels.records import Floats, Ints

LARGEST_K = 99
MOST_SCORES = 500_000  # drops times values of k, which take about 0.1 s
FEWEST_KS = 12  # for a group so large that it gets only some values of k
MOST_COLUMNS = 300  # of the heat map
LARGEST_SCORE = 1e9  # a drop beside many equal ones has an infinite score


class Specimen(NamedTuple):
    """A group's valid drops."""

    seq: int
    numbers: Ints
    values: Floats
    rejection: Rejection


class Sweep(Struct, frozen=True):
    k: int
    """The one in the settings."""
    ks: list[int]
    drops: list[int]
    """The first drop of each column of `scores`."""
    drops_in_column: int
    scores: list[list[float]]
    """For each k, the highest score in each column."""
    means: list[float]
    scatters: list[float]
    rejected: list[int]


def sweep(group: Specimen) -> Sweep:
    size, rejection = len(group.values), group.rejection
    ks = np.arange(1, min(size - 1, LARGEST_K) + 1)
    if size * len(ks) > MOST_SCORES:
        spread = np.geomspace(1, LARGEST_K, max(MOST_SCORES // size, FEWEST_KS))
        ks = np.union1d(spread.round().astype(int), ks[ks == rejection.k])
    width = math.ceil(size / MOST_COLUMNS)
    starts = np.arange(0, size, width)
    scores, means, scatters, rejected = [], [], [], []
    for k in ks.tolist():
        result = reduce_group(group.values, "lof", k, rejection.threshold)
        highest = np.fmax.reduceat(result.lof, starts).clip(0, LARGEST_SCORE)
        scores.append(highest.round(2).tolist())
        means.append(result.mean)
        scatters.append(result.scatter)
        rejected.append(size - result.n_kept)
    drops = np.sort(group.numbers)[starts].tolist()
    return Sweep(rejection.k, ks.tolist(), drops, width, scores, means, scatters, rejected)
