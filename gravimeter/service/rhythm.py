"""The instrument's usual intervals. They come from the store, so a restart does not lose them."""

import itertools
import statistics
from typing import NamedTuple

from gravimeter.store.reading import StoreReader

RECENT_DROPS, RECENT_GROUPS = 100, 5  # enough for a median to pass over a restart or an outage
EVENTS_BETWEEN = 10  # silences and retransmissions that may lie between two groups


class Rhythm(NamedTuple):
    drop_interval: float | None = None
    group_pause: float | None = None


def rhythm_of(store: StoreReader, column: str) -> Rhythm:
    """`column` is `received` for the PC's clock, or `time` for the instrument's."""
    last, seq = store.last_drop(), store.last_group()[0]
    intervals = _steps(store.times(column, last - RECENT_DROPS, last))
    pauses = [
        _steps(store.times(column, group.last_drop - 1, group.last_drop + EVENTS_BETWEEN))[:1]
        for group in store.groups(seq - RECENT_GROUPS, seq)
    ]
    # Drops that arrived together have one time.
    return Rhythm(_usual([step for step in intervals if step]), _usual([*itertools.chain(*pauses)]))


def _steps(times: list[float]) -> list[float]:
    return [abs(later - earlier) for earlier, later in itertools.pairwise(times)]


def _usual(steps: list[float]) -> float | None:
    return round(statistics.median_high(steps), 3) if steps else None
