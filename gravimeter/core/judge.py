"""Judge the groups of one occupation, each in the light of those before it."""

import zlib
from typing import NamedTuple

from gravimeter.core import drops as make
from gravimeter.core.results import REASONS
from gravimeter.core.rules import rule, summarise_given
from gravimeter.settings import Rejection
from gravimeter_kernels.codes import NONE, Flag
from gravimeter_kernels.provisional import judge_arrivals
from gravimeter_kernels.records import REJECTED, Codes, Drops, Floats, Groups, Ints, Rejections
from gravimeter_kernels.review import list_rejected, review_groups
from gravimeter_kernels.rule_records import LEVEL, NOISE, PENDING, REMEMBERED_GROUPS, Memory
from gravimeter_kernels.summary import OWN_FLAGS

MOST_REFUSALS = (
    3  # rejections in a row; a healthy A10, with 13 % of bad drops, has more once in 500
)

_LAYOUT = zlib.crc32(repr((LEVEL.descr, NOISE.descr, REMEMBERED_GROUPS)).encode())


class Verdicts(NamedTuple):
    scores: Floats
    reasons: Codes
    rejected: Rejections


class Provisional(NamedTuple):
    """A drop, judged by the earlier groups and by the drops of its own that had arrived by then."""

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
        self._memory = Memory(make.zeros(REMEMBERED_GROUPS + 1, LEVEL), make.zeros(1, NOISE))
        self._patience = _Patience()

    def snapshot(self) -> bytes:
        return _sealed(self._memory.noise.tobytes() + self._memory.levels.tobytes())

    def restore(self, snapshot: bytes) -> None:
        """A snapshot that is damaged, or of another layout, leaves the memory as it is."""
        body = snapshot[: NOISE.itemsize + (REMEMBERED_GROUPS + 1) * LEVEL.itemsize]
        if snapshot == _sealed(body):
            noise, levels = bytearray(body[: NOISE.itemsize]), bytearray(body[NOISE.itemsize :])
            self._memory = Memory(make.from_bytes(levels, LEVEL), make.from_bytes(noise, NOISE))

    def conclude(self, groups: Groups, bounds: Ints, drops: Drops, values: Floats) -> Verdicts:
        """Judge closed groups in their order. Set their statistics and the flags of a verdict."""
        judged = self._rule.apply(bounds, drops, values)
        count = review_groups(judged, self._rule.is_guarded, self._memory, groups)
        rejected = make.zeros(count, REJECTED)
        if count:
            list_rejected(judged, rejected)
        return Verdicts(judged.scores, judged.reasons, rejected)

    def provisional(
        self, places: Ints, windows: Ints, drops: Drops, values: Floats
    ) -> list[Provisional]:
        """Judge the drop at each of the `places` among the drops in its window (start, stop)."""
        judged = self._rule.apply(windows, drops, values, places)
        judge_arrivals(judged, self._rule.is_guarded, self._memory)
        found = []
        for place, summary in zip(places.tolist(), make.rows(judged.summaries), strict=True):
            if place == NONE:
                found.append(Provisional("pending"))
                continue
            reason = self._patience.allow(summary.reason, drops, place)
            verdict = "pending" if reason == PENDING else "rejected" if reason else "kept"
            why = REASONS[reason] if reason > 0 else None
            found.append(Provisional(verdict, why, values.item(place), summary.score, summary.mean))
        return found


class _Patience:
    """Ends a run of rejections if the instrument measures those drops again.

    Their replacements would else hide a real step for ever, since no drop at the new level stays.
    """

    def __init__(self) -> None:
        self._refusals, self._is_repeating, self._last = 0, False, (NONE, NONE)

    def allow(self, reason: int, drops: Drops, place: int) -> int:
        """The reason, or PENDING in place of one rejection too many."""
        if not reason:
            self._refusals, self._is_repeating = 0, False
        elif reason != PENDING:
            group, number = drops["group"].item(place), drops["drop"].item(place)
            if self._refusals and group == self._last[0] and NONE < number <= self._last[1]:
                self._is_repeating = True
            self._refusals, self._last = self._refusals + 1, (group, number)
            if self._is_repeating and self._refusals > MOST_REFUSALS:
                return PENDING
        return reason


def _sealed(body: bytes) -> bytes:
    return body + zlib.crc32(body, _LAYOUT).to_bytes(4)


def summarise(groups: Groups, bounds: Ints, values: Floats, reasons: Codes) -> None:
    """Set the groups' statistics and own flags from verdicts that are given, such as a vendor's."""
    summaries = summarise_given(bounds, values, reasons)
    for name in "mean", "scatter", "precision", "uncertainty", "n_kept":
        groups[name] = summaries[name]
    groups["flags"] = groups["flags"] & ~(OWN_FLAGS | Flag.RESCUED) | summaries["flags"]
