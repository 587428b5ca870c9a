"""Reduce a campaign's groups by every method, beside the verdicts that its files hold."""

from collections.abc import Iterator

import msgspec
import numpy as np

from gravimeter.core import drops as make
from gravimeter.core.campaign import combine
from gravimeter.core.judge import summarise
from gravimeter.core.pipeline import Closed
from gravimeter.core.rejection import rule
from gravimeter.core.results import REASONS, Campaign
from gravimeter.core.setup import Setup
from gravimeter.core.stability import Stability
from gravimeter.recorded.replay import Observer, Replay
from gravimeter.settings import METHODS, Settings
from gravimeter_kernels.codes import COLUMNS, FLAGS, N_KEPT, NONE, Flag, Reason
from gravimeter_kernels.records import GROUP, Groups, Ints

VENDOR = "vendor"
MOST_LISTED = 1000  # disagreements; all are counted


class Outcome(msgspec.Struct, frozen=True):
    method: str
    rejected: int
    mean: float | None
    scatter: float | None
    precision: float | None
    uncertainty: float | None
    n_used: int


class Disagreement(msgspec.Struct, frozen=True):
    """A drop that the chosen method and the file's own program judge differently."""

    seq: int
    group: int
    drop: int
    residual: float
    """From our mean of its group."""
    ours: str
    vendor: str


class Comparison(msgspec.Struct, frozen=True):
    methods: list[Outcome]
    n_disagreements: int | None
    """None if the files hold no verdicts."""
    disagreements: list[Disagreement]


def rejudged(closed: Closed, used: Settings, method: str) -> Groups:
    """The closed groups, with the statistics that another method gives."""
    chosen = rule(**{**used.flat("rejection"), "method": method})
    summaries = chosen.judge(closed.values, closed.bounds, closed.drops["drop"])[2].reshape(
        -1, COLUMNS
    )
    groups = closed.groups.copy()
    for column, name in enumerate(("mean", "scatter", "precision", "uncertainty")):
        groups[name] = summaries[:, column]
    groups["n_kept"] = summaries[:, N_KEPT]
    groups["flags"] = groups["flags"] & ~Flag.TWO_LEVELS | summaries[:, FLAGS].astype(int)
    return groups


class Comparer(Observer):
    def __init__(self) -> None:
        self.groups = {method: bytearray() for method in METHODS}
        self._vendor = bytearray()
        self._disagreements: list[Disagreement] = []
        self._count: int | None = None

    def closed(self, closed: Closed, setup: Setup) -> None:
        self._used = used = setup.settings
        for method, table in self.groups.items():
            table += rejudged(closed, used, method).tobytes()
        theirs = closed.drops["vendor"]
        if (theirs == NONE).all():
            return
        groups = closed.groups.copy()
        summarise(groups, closed.bounds, closed.values, (theirs == 1).astype(np.uint8))
        self._vendor += groups.tobytes()
        differing = np.flatnonzero((theirs != NONE) & ((closed.reasons > 0) != (theirs == 1)))
        self._count = (self._count or 0) + len(differing)
        self._disagreements += self._describe(
            closed, differing[: MOST_LISTED - len(self._disagreements)]
        )

    def _describe(self, closed: Closed, places: Ints) -> Iterator[Disagreement]:
        for place in places:
            group = closed.groups[np.searchsorted(closed.bounds[:, 1], place, "right")]
            reason = closed.reasons[place]
            ours = f"rejected ({REASONS[reason]})" if reason else Reason.KEPT.label
            yield Disagreement(
                int(group["seq"]), int(group["group"]), int(closed.drops["drop"][place]),
                float(closed.values[place] - group["mean"]), ours, "kept" if reason else "rejected",
            )  # fmt: skip

    def tables(self) -> dict[str, Groups]:
        """Each method's groups; the vendor's too, if it judged them all."""
        tables = dict(self.groups)
        if len(self._vendor) == len(tables["lof"]):
            tables[VENDOR] = self._vendor
        return {method: make.from_bytes(groups, GROUP) for method, groups in tables.items()}

    def result(self, replay: Replay) -> Comparison:
        outcomes = [
            _outcome(method, combine(groups, replay.setups, self._used.campaign, Stability()))
            for method, groups in self.tables().items()
        ]
        return Comparison(outcomes, self._count, self._disagreements)


def _outcome(method: str, result: Campaign) -> Outcome:
    return Outcome(
        method,
        result.n_drops - result.n_kept,
        result.mean,
        result.scatter,
        result.precision,
        result.uncertainty,
        result.n_used,
    )
