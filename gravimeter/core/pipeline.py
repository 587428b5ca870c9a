"""Drops in, groups out: correct, group, reject. The service and replay both run this."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gravimeter.core import drops as make
from gravimeter.core.corrections import Corrector, Included
from gravimeter.core.drops import Drops
from gravimeter.core.rejection import rule
from gravimeter.core.results import REASONS, Group, Setup
from gravimeter.settings import Settings
from gravimeter_kernels.codes import COLUMNS, LAST_REASON, LAST_SCORE, MEAN, NONE, Kind, Reason
from gravimeter_kernels.compiler import Codes, Floats, Ints, Records
from gravimeter_kernels.grouping import place_drops
from gravimeter_kernels.records import (
    CURSOR,
    DROP,
    GROUP,
    REJECTED,
    REMEMBERED_DROPS,
    REMEMBERED_GROUPS,
)
from gravimeter_kernels.review import review_groups

FEWEST_FOR_VERDICT = 5  # drops in the open group


class Closed(NamedTuple):
    """Groups that closed together. All of it is valid only until the pipeline is fed again."""

    groups: Records
    rejected: Records
    bounds: Ints
    """Each group's start and stop in the arrays below."""
    drops: Drops
    values: Floats
    scores: Floats
    reasons: Codes


class Provisional(NamedTuple):
    """A drop, judged among those of its group that had arrived by then."""

    verdict: str
    reason: str | None = None
    corrected: float | None = None
    lof: float | None = None
    mean: float | None = None


class Pipeline:
    """The results do not depend on how the drops are split into batches."""

    def __init__(self, settings: Settings) -> None:
        self.seq = 0
        self.setups: list[Setup] = []
        self._cursor = np.zeros(1, CURSOR)
        self._memory = make.blank(REMEMBERED_DROPS)
        self._recent = np.zeros(REMEMBERED_GROUPS, GROUP)
        self._tape, self._values = np.empty(0, DROP), np.empty(0)
        self._windows = np.empty((0, 2), np.int64)
        self._start = self._stop = self.missed = self.repeated = 0
        self.configure(settings, Included())

    def configure(self, settings: Settings, included: Included) -> None:
        """Change the settings, between groups."""
        self.corrector = corrector = Corrector(settings.station, included)
        self._rule = rule(**settings.flat("rejection"))
        self._group_size = settings.grouping.group_size
        self._setup = len(self.setups)
        for lacking in range(1 << len(corrector.varying)):
            absent = [name for bit, name in enumerate(corrector.varying) if lacking >> bit & 1]
            names = tuple(name for name in corrector.names if name not in absent)
            self.setups.append(Setup(settings.rejection.method, names, corrector.height_cm))

    def resume(self, drops: Drops, groups: Sequence[Group]) -> None:
        """Remember the groups that closed last, and the drops up to their end."""
        drops = drops[-REMEMBERED_DROPS:]
        self._memory[: len(drops)] = drops
        self._cursor["seen"], self._cursor["latest"] = len(drops), math.inf
        for group in groups:
            self.seq = group.seq or 0
            record = self._recent[self.seq % REMEMBERED_GROUPS]
            for name in ("n_kept", "mean", "scatter", "uncertainty"):
                record[name] = getattr(group, name) or 0
            record["start"] = group.start.timestamp() if group.start else math.nan

    def forget_drops(self) -> None:
        """Take what follows for a new record: nothing in it repeats or continues the old one."""
        self._cursor["seen"] = 0

    @property
    def open_drops(self) -> int:
        return self._stop - self._start

    def open_group(self) -> tuple[int | None, int, int | None]:
        """Its number, its drops so far, and how many it should get."""
        if not self.open_drops:
            return None, 0, None
        number, _, size = self._tape.item(self._stop - 1)[:3]
        if number == NONE:
            return None, self.open_drops, size or self._group_size
        return number, self.open_drops, size or None

    def feed(self, drops: Drops) -> Closed | None:
        """Take drops, marking the repeats among them. Return the groups that they close."""
        self._make_room(len(drops))
        corrector = self.corrector
        if corrector.varying:
            corrector.apply(drops)
        count = place_drops(
            drops,
            self._group_size,
            corrector.constant,
            self._cursor,
            self._memory,
            self._tape,
            self._values,
            self._windows,
            self._groups,
            self._bounds,
        )
        self._start, self._stop, _, _, _, self.missed, self.repeated, _ = self._cursor.item()
        return self._reduce(self._groups[:count], self._bounds[:count]) if count else None

    def _make_room(self, count: int) -> None:
        """Move the open group to the tape's start, and leave room for `count` more drops."""
        start, stop, tape, values = self._start, self._stop, self._tape, self._values
        if count > len(self._windows):
            self._windows = np.empty((count, 2), np.int64)
            self._groups = np.empty(count + 1, GROUP)
            self._bounds = np.empty((count + 1, 2), np.int64)
        if stop - start + count > len(tape):
            size = 2 * (stop - start) + count + 128
            self._tape, self._values = np.empty(size, DROP), np.empty(size)
            self._rejected = np.empty(size, REJECTED)
        if start or tape is not self._tape:
            self._tape[: stop - start] = tape[start:stop]
            self._values[: stop - start] = values[start:stop]
            self._cursor["start"], self._cursor["stop"] = 0, stop - start

    def _reduce(self, groups: Records, bounds: Ints) -> Closed:
        drops, values = self._tape[: self._start], self._values[: self._start]
        lacking = (
            self.corrector.fill(drops, values, groups, bounds) if self.corrector.varying else 0
        )
        groups["setup"] = self._setup + lacking
        scores, reasons, summaries = self._rule.judge(values, bounds, drops["drop"])
        listed = review_groups(
            groups,
            bounds,
            summaries,
            drops,
            values,
            scores,
            reasons,
            self.seq,
            self._recent,
            self._rejected,
        )
        self.seq += len(groups)
        return Closed(groups, self._rejected[:listed], bounds, drops, values, scores, reasons)

    def provisional(self, drops: Drops) -> Iterator[Provisional]:
        """A verdict on each of the drops that were fed last."""
        windows, values = self._windows[: len(drops)], self._values[: self._stop]
        summaries = self._rule.judge(values, windows, self._tape["drop"])[2].tolist()
        rows = self._tape["row"]
        for i, ((start, stop), row) in enumerate(
            zip(windows.tolist(), drops["row"].tolist(), strict=True)
        ):
            if not stop:
                yield Provisional(Kind.REPEAT.label)
                continue
            if rows.item(stop - 1) != row:
                yield Provisional("replaced")
                continue
            summary = summaries[i * COLUMNS : (i + 1) * COLUMNS]
            reason = int(summary[LAST_REASON])
            verdict = "rejected" if reason else "kept"
            if stop - start < FEWEST_FOR_VERDICT and reason != Reason.INVALID:
                verdict, reason = "pending", 0
            yield Provisional(
                verdict,
                REASONS[reason] or None,
                values.item(stop - 1),
                summary[LAST_SCORE],
                summary[MEAN],
            )
