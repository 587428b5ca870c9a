"""Reduce a campaign's groups by every method, beside the verdicts that its files hold."""

from collections.abc import Iterator

import msgspec
import numpy as np

from gravimeter.core import drops as make
from gravimeter.core.campaign import survey
from gravimeter.core.judge import Judge, summarise
from gravimeter.core.ledger import Entries
from gravimeter.core.pipeline import Closed
from gravimeter.core.results import REASONS, Campaign
from gravimeter.core.setup import Setup, is_same_occupation
from gravimeter.recorded.observers import Observer
from gravimeter.recorded.replay import Replay
from gravimeter.settings import METHODS, Rejection
from gravimeter_kernels.codes import NONE, Reason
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
    occupation: int | None
    """Its number, where the campaign has no one value."""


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


class Rejudge:
    """Gives a replay's groups the statistics that another method would."""

    def __init__(self, method: str) -> None:
        self._method, self._judge = method, Judge(Rejection(method))
        self._setup: Setup | None = None

    def groups(self, closed: Closed, setup: Setup) -> Groups:
        before, self._setup = self._setup, setup
        if setup is not before:
            rejection = setup.settings.rejection
            self._judge.configure(msgspec.structs.replace(rejection, method=self._method))
            if before and not is_same_occupation(before.conditions, setup.conditions):
                self._judge.forget()
        groups = closed.groups.copy()
        if setup.settings.rejection.method != self._method:
            self._judge.conclude(groups, closed.bounds, closed.drops, closed.values)
        return groups


class Comparer(Observer):
    def __init__(self) -> None:
        self._judges = {method: Rejudge(method) for method in METHODS}
        self._tables = {method: bytearray() for method in (*METHODS, VENDOR)}
        self._disagreements: list[Disagreement] = []
        self._count: int | None = None

    def closed(self, closed: Closed, setup: Setup) -> None:
        for method, judge in self._judges.items():
            self._tables[method] += judge.groups(closed, setup).tobytes()
        theirs = closed.drops["vendor"]
        if (theirs == NONE).all():
            return
        groups, is_invalid = closed.groups.copy(), closed.reasons == Reason.INVALID
        summarise(groups, closed.bounds, closed.values, ((theirs == 1) | is_invalid).view(np.uint8))
        self._tables[VENDOR] += groups.tobytes()
        differing = np.flatnonzero((theirs != NONE) & ((closed.reasons > 0) != (theirs == 1)))
        self._count = (self._count or 0) + len(differing)
        room = MOST_LISTED - len(self._disagreements)
        self._disagreements += _describe(closed, differing[:room])

    def result(self, replay: Replay) -> Comparison:
        """The vendor has a row only if it judged every group."""
        outcomes = []
        for method, table in self._tables.items():
            groups: Groups = make.from_bytes(table, GROUP)
            if len(groups) < len(replay.records):
                continue
            found = survey(
                Entries.bare(groups), replay.placement, replay.setups, replay.campaign_settings
            )
            if replay.mean is None and len(replay.occupations) > 1:
                outcomes += [_outcome(method, each, each.number) for each in found.occupations]
            else:
                outcomes.append(_outcome(method, found.campaign, None))
        outcomes.sort(key=lambda outcome: outcome.occupation or 0)
        return Comparison(outcomes, self._count, self._disagreements)


def _describe(closed: Closed, places: Ints) -> Iterator[Disagreement]:
    groups = make.rows(closed.groups[np.searchsorted(closed.bounds[:, 1], places, "right")])
    for place, group in zip(places.tolist(), groups, strict=True):
        reason = closed.reasons[place]
        yield Disagreement(
            seq=group.seq,
            group=group.group,
            drop=int(closed.drops["drop"][place]),
            residual=float(closed.values[place] - group.mean),
            ours=f"rejected ({REASONS[reason]})" if reason else Reason.KEPT.label,
            vendor="kept" if reason else "rejected",
        )


def _outcome(method: str, result: Campaign, occupation: int | None) -> Outcome:
    return Outcome(
        method=method,
        rejected=result.n_drops - result.n_kept,
        mean=result.mean,
        scatter=result.scatter,
        precision=result.precision,
        uncertainty=result.uncertainty,
        n_used=result.n_used,
        occupation=occupation,
    )
