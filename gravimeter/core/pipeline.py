"""Drops in, groups out: correct, group, reject. The service and replay both run this."""

from typing import NamedTuple

import msgspec
import numpy as np

from gravimeter.core.corrections import Terms
from gravimeter.core.grouping import Grouper, OpenGroup
from gravimeter.core.judge import Judge, Provisional
from gravimeter.core.moves import Whereabouts
from gravimeter.core.setup import Setup
from gravimeter_kernels.codes import NONE, Kind
from gravimeter_kernels.records import Bools, Codes, Drops, Floats, Groups, Ints, Rejections

_NO_TERMS: Terms = {}
_REPEAT, _REPLACED = Provisional(Kind.REPEAT.label), Provisional("replaced")


class Closed(NamedTuple):
    """Groups that closed together. All of it is valid only until the pipeline is fed again."""

    groups: Groups
    rejected: Rejections
    bounds: Ints
    """Each group's start and stop in the arrays below."""
    drops: Drops
    terms: Terms
    values: Floats
    """Gravity with the corrections."""
    scores: Floats
    reasons: Codes

    def of(self, chosen: Bools) -> "Closed":
        """Only some of the groups."""
        groups, drops = self.groups[chosen], np.repeat(chosen, self.groups["n"])
        return Closed(
            groups,
            self.rejected[np.repeat(chosen, self.groups["n"] - self.groups["n_kept"])],
            bounds_of(groups),
            self.drops[drops],
            {name: term[drops] for name, term in self.terms.items()},
            self.values[drops],
            self.scores[drops],
            self.reasons[drops],
        )


def bounds_of(groups: Groups) -> Ints:
    stops = np.cumsum(groups["n"])
    return np.column_stack([stops - groups["n"], stops])


class _Snapshot(msgspec.Struct):
    numbering: bytes
    whereabouts: Whereabouts
    memory: bytes


class Pipeline:
    """The results do not depend on how the drops are split into batches."""

    def __init__(self, setup: Setup) -> None:
        self.seq = 0
        self.setups: list[Setup] = []
        self._grouper, self._judge = Grouper(), Judge(setup.settings.rejection)
        self.change(setup, begins_occupation=True)

    def change(self, setup: Setup, begins_occupation: bool) -> None:
        """Reduce the next groups under another setup. First close the open one, by a silence."""
        self.setups.append(setup)
        self._grouper.configure(setup)
        self._judge.configure(setup.settings.rejection)
        if begins_occupation:
            self._grouper.forget_clock()
            self._judge.forget()
            self._whereabouts = Whereabouts()

    def snapshot(self) -> bytes:
        """What it remembers of the groups that have closed. It changes only when one closes."""
        state = _Snapshot(self._grouper.snapshot(), self._whereabouts, self._judge.snapshot())
        return msgspec.msgpack.encode(state)

    def resume(self, seq: int, snapshot: bytes, drops: Drops) -> None:
        """Go on after the group `seq`, given the snapshot then and the last drops up to its end."""
        try:
            state = msgspec.msgpack.decode(snapshot, type=_Snapshot)
        except msgspec.MsgspecError:  # there is none, or another version wrote it
            state = _Snapshot(b"", Whereabouts(), b"")
        self.seq, self._whereabouts = seq, state.whereabouts
        self._grouper.restore(state.numbering, drops)
        self._judge.restore(state.memory)

    @property
    def missed(self) -> int:
        """How many drops the instrument's numbers have skipped."""
        return self._grouper.cursor.missed

    @property
    def repeated(self) -> int:
        """How many drops were retransmissions."""
        return self._grouper.cursor.repeated

    @property
    def replaced(self) -> int:
        """How many drops a re-measurement has replaced."""
        return self._grouper.cursor.replaced

    def open_group(self) -> OpenGroup:
        return self._grouper.open_group()

    def feed(self, drops: Drops, included: Terms = _NO_TERMS) -> Closed | None:
        """Take drops, marking the repeats among them. Return the groups that they close.

        `included` are the terms that a vendor's file has added to their gravity already.
        """
        corrector = self.setups[-1].corrector
        terms = corrector.apply(drops, included) if corrector.names or included else _NO_TERMS
        count = self._grouper.place(drops, terms)
        return self._reduce(count) if count else None

    def _reduce(self, count: int) -> Closed:
        tape, stop = self._grouper.tape, self._grouper.cursor.start
        groups, bounds = tape.groups[:count], tape.bounds[:count]
        drops, values = tape.drops[:stop], tape.values[:stop]
        terms = {name: term[:stop] for name, term in self._grouper.terms.items()}
        groups["seq"] = np.arange(self.seq + 1, self.seq + count + 1)
        self.setups[-1].corrector.complete(groups, bounds, drops, terms, values)
        scores, reasons, rejected = self._judge.conclude(groups, bounds, drops, values)
        self.adopt(groups)
        return Closed(groups, rejected, bounds, drops, terms, values, scores, reasons)

    def adopt(self, groups: Groups) -> None:
        """Count judged groups as the next ones, under the present setup."""
        self.seq = groups["seq"].item(-1)
        groups["setup"] = len(self.setups) - 1
        if self.setups[-1].station:
            self._whereabouts.mark(groups)

    def provisional(self, drops: Drops) -> list[Provisional]:
        """A verdict on each of the drops that were fed last. Each needs a `row` of its own."""
        tape, stop = self._grouper.tape, self._grouper.cursor.stop
        places, rows = drops["place"].astype(np.int64), tape.drops["row"]
        windows = tape.windows[: len(drops)]
        verdicts = self._judge.provisional(places, windows, tape.drops, tape.values[:stop])
        return [
            _REPEAT if place == NONE else verdict if rows.item(place) == row else _REPLACED
            for place, row, verdict in zip(
                places.tolist(), drops["row"].tolist(), verdicts, strict=True
            )
        ]
