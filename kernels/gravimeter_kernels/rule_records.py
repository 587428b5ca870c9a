"""The records of the rejection kernels, declared as those of `records` are. It needs no Numba."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from gravimeter_kernels.records import Codes, Drops, Floats, Ints, Table, dtype_of

GIVEN = -1  # in place of a method: the verdicts are given, and only the statistics are wanted
PENDING = -1  # in place of a reason: there is no verdict yet
REMEMBERED_GROUPS = 12  # their medians withstand a storm of five groups
LAGS = 24  # drops; tuned: a longer autoregression is no better on the records of bench/records.py


class RuleRow:
    """Checked rejection settings."""

    method: int
    k: int
    threshold: float
    sigmas: float


class Summary:
    """What a group's own drops say about it."""

    mean: float
    scatter: float
    precision: float
    uncertainty: float
    n_kept: int
    flags: int
    n_valid: int
    n_different: int
    """How many different readings there are among the valid drops."""
    digit: float
    """The readings' last digit, if they are so coarse that it matters; else 0."""
    watched: int
    """Set by the caller: the place of a drop whose `reason` and `score` are to be noted here."""
    reason: int
    score: float


class Judged(NamedTuple):
    """Groups as `judge_groups` takes them and leaves them, after its first parameter."""

    bounds: Ints
    drops: Drops
    values: Floats
    scores: Floats
    reasons: Codes
    summaries: Table[Summary]


class Level:
    """What a group is compared with its neighbours by. The fields are those of `GroupRow`."""

    mean: float
    scatter: float
    uncertainty: float
    n_kept: int
    start: float
    flags: int


class Noise:
    """The noise of an occupation's kept drops. Its sums fade, so that old groups count less."""

    products: Annotated[Floats, (np.float64, LAGS + 1)]
    """For each lag, the sum of the products of residuals that lie so many drops apart."""
    groups: float
    """With 0, all else is forgotten."""
    drops: float
    neighbours: float
    """How many of those drops directly followed another kept drop."""
    concentration: float
    """The sum of each group's (sum of squares)² over its drops, for their effective number."""
    factor: float
    """The variance of a group's mean, over that of a mean of as many independent drops."""
    redundancy: float
    """The same for the variance of a group's squared scatter."""
    allowance: float
    """The uncertainty is squared and multiplied by this, since the fit has an error of its own."""
    unfitted: int
    """How many groups came after that fit."""
    variance: float
    """Of one drop, at present."""
    information: float
    """One over the relative variance of that estimate, if the noise is steady."""
    changeability: float
    """The relative variance of the real changes in `variance`, from one group to the next."""
    strangers: int
    """How many groups in a row were correlated in another way than the earlier ones."""
    n_different: int
    """How many different readings the last group had."""


class Memory(NamedTuple):
    """All that is remembered of an occupation."""

    levels: Table[Level]
    """The last REMEMBERED_GROUPS, the oldest first, and a place for the next. Unused ones are 0."""
    noise: Table[Noise]
    """One row."""


RULE, SUMMARY, LEVEL, NOISE = map(dtype_of, (RuleRow, Summary, Level, Noise))

Summaries: TypeAlias = Table[Summary]
Levels: TypeAlias = Table[Level]
