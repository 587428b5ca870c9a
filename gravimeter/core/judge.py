"""Judge the groups of one occupation, each in the light of those before it."""

from typing import NamedTuple

import numpy as np

from gravimeter.core import drops as make
from gravimeter.core.rejection import rule
from gravimeter.core.results import REASONS
from gravimeter.settings import Rejection
from gravimeter_kernels.codes import COLUMNS, LAST_REASON, LAST_SCORE, MEAN, Reason
from gravimeter_kernels.records import (
    GROUP,
    REJECTED,
    Codes,
    Drops,
    Floats,
    Groups,
    Ints,
    Rejections,
)
from gravimeter_kernels.review import REMEMBERED_GROUPS, review_groups

FEWEST_FOR_VERDICT = 5  # drops in the open group


class Verdicts(NamedTuple):
    scores: Floats
    reasons: Codes
    rejected: Rejections


class Provisional(NamedTuple):
    """A drop, judged among those of its group that had arrived by then."""

    verdict: str
    reason: str | None = None
    corrected: float | None = None
    lof: float | None = None
    mean: float | None = None


class Judge:
    """Its memory changes only when a group is concluded."""

    def __init__(self, settings: Rejection) -> None:
        self.configure(settings)
        self.forget()

    def configure(self, settings: Rejection) -> None:
        self._rule = rule(settings.method, settings.k, settings.threshold, settings.sigmas)

    def forget(self) -> None:
        """Begin another occupation."""
        self._recent = make.zeros(REMEMBERED_GROUPS, GROUP)

    def snapshot(self) -> bytes:
        return self._recent.tobytes()

    def restore(self, snapshot: bytes) -> None:
        """A snapshot that this version cannot use leaves the memory as it is."""
        if len(snapshot) == len(self.snapshot()):
            self._recent = make.from_bytes(bytearray(snapshot), GROUP)

    def conclude(self, groups: Groups, bounds: Ints, drops: Drops, values: Floats) -> Verdicts:
        """Judge closed groups in their order. Fill in their statistics, and add to their flags."""
        scores, reasons, summaries = self._rule.judge(values, bounds, drops["drop"])
        rejected = make.zeros(int(np.count_nonzero(reasons)), REJECTED)
        seq = int(groups["seq"][0]) - 1
        review_groups(
            groups, bounds, summaries, drops, values, scores, reasons, seq, self._recent, rejected
        )
        return Verdicts(scores, reasons, rejected)

    def provisional(
        self, places: Ints, windows: Ints, drops: Drops, values: Floats
    ) -> list[Provisional]:
        """Judge the drop at each of the `places` among the drops in its window (start, stop)."""
        summaries = self._rule.judge(values, windows, drops["drop"])[2].tolist()
        found = []
        for i, (start, stop) in enumerate(windows.tolist()):
            summary = summaries[i * COLUMNS : (i + 1) * COLUMNS]
            reason = int(summary[LAST_REASON]) if stop else 0
            verdict = "rejected" if reason else "kept"
            if stop - start < FEWEST_FOR_VERDICT and reason != Reason.INVALID:
                verdict, reason = "pending", 0
            found.append(
                Provisional(
                    verdict,
                    REASONS[reason] or None,
                    values.item(places.item(i)) if stop else None,
                    summary[LAST_SCORE],
                    summary[MEAN],
                )
            )
        return found


def summarise(groups: Groups, bounds: Ints, values: Floats, reasons: Codes) -> None:
    """Fill in the groups' statistics from verdicts that are given, such as a vendor's."""
    kept = np.where(reasons, np.nan, values)
    summaries = rule("three-sigma", 10, 2.0, 1e9).judge(kept, bounds)[2].reshape(-1, COLUMNS)
    for column, name in enumerate(("mean", "scatter", "precision", "uncertainty", "n_kept")):
        groups[name] = summaries[:, column]
