"""Corrections that are added to each drop before rejection, in µGal."""

import math
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from gravimeter.core.corrections import accounting
from gravimeter.core.corrections.choosing import choose
from gravimeter.core.corrections.included import Included
from gravimeter.core.corrections.kinds import CORRECTIONS, date
from gravimeter.core.corrections.tables import Tables, Values
from gravimeter.core.results import Provenance
from gravimeter.settings import Station
from gravimeter_kernels.codes import Flag
from gravimeter_kernels.epoch import EARLIEST, LATEST
from gravimeter_kernels.records import Drops, Floats, Groups, Ints

__all__ = ["Corrector", "Included", "Terms"]

# For each correction by name, what it adds to each drop; NaN where the drop lacks its input.
Terms: TypeAlias = Mapping[str, Floats]

# An input outside its range counts as missing. Such a pressure is a dead sensor's, or not hPa.
RANGES = {"time": (EARLIEST, LATEST), "pressure": (300.0, 1200.0)}
POLE_WARNING = 45 * 86400.0  # s before the table's end: time to plan a visit to a remote station
UPDATE_POLE = (
    "run `pip install --upgrade astropy-iers-data`, or give a newer finals2000A.all as --pole-file"
)


class Corrector:
    """Turns an input's values into corrected ones: it takes terms out, and adds its own."""

    def __init__(self, station: Station, included: Included, tables: Tables) -> None:
        choice = choose(station, included, tables)
        self._included, self._choice, self._heights = included, choice, choice.heights
        self._removed = [name for name in included.corrections if name not in choice.kept]
        self._steps = [
            (kind.name, kind.input, choice.computed[kind.name].compute)
            for kind in CORRECTIONS
            if kind.name in choice.computed
        ]
        self._inputs = {field for _, field, _ in self._steps}
        self._pole = tables.pole_file if "polar" in choice.computed else None
        self._series = tables.series if "series" in choice.computed else None
        moved = [] if choice.heights.change is None else ["height"]
        wanted = [*choice.kept, *choice.computed, *moved]
        in_order = dict.fromkeys([*included.corrections, *wanted])

        self.names = tuple(name for name in in_order if name in wanted)
        """The names of all the corrections in a corrected value, a file's own included."""
        self.height_cm = choice.heights.result
        self.needs_time = bool({"tide", "ocean-load"} & {*choice.computed}) or bool(
            self._pole or self._series
        )
        """Whether a wrong clock gives a wrong value."""
        self.notes = choice.notes
        """What the user should know about how the settings were applied."""
        self.ineffective = choice.ineffective
        """The names of the settings that have no effect here."""

    def apply(self, drops: Drops, included: Terms) -> Terms:
        """Set each drop's `correction`. Return the terms of all `names`, a file's own included."""
        total: Values = 0.0
        terms: dict[str, Values] = {name: included.get(name, 0.0) for name in self._choice.kept}
        for name in self._removed:
            total = total - _known(included.get(name, 0.0))
        inputs = {name: _input(drops[name], *RANGES[name]) for name in self._inputs}
        for name, field, compute in self._steps:
            terms[name] = term = compute(inputs[field])
            total = total + _known(term)
        if self._heights.change is not None:
            terms["height"] = terms.get("height", 0.0) + self._heights.change
            total = total + self._heights.change
        drops["correction"] = total
        table = np.empty((len(terms), len(drops)))
        for row, term in enumerate(terms.values()):
            table[row] = term
        return dict(zip(terms, table, strict=True))

    def complete(
        self, groups: Groups, bounds: Ints, drops: Drops, terms: Terms, values: Floats
    ) -> None:
        """Interpolate missing terms within each closed group, and set its `flags` and `lacking`."""
        if self._pole and np.fmax.reduce(groups["end"]) > self._pole.times[-1]:
            groups["flags"][groups["end"] > self._pole.times[-1]] |= Flag.POLE_OUTDATED
        for name in self._choice.computed:
            term = terms[name]
            if not math.isnan(term.dot(term)):  # the quickest way to look for a NaN
                continue
            absent = np.isnan(term)
            counts = np.add.reduceat(absent, bounds[:, 0], dtype=np.int64)
            whole = counts == groups["n"]
            groups["lacking"][whole] |= 1 << self.names.index(name)
            groups["flags"][whole] |= Flag.UNCORRECTED
            for i in np.flatnonzero((counts > 0) & ~whole):
                places = np.arange(*bounds[i])
                holes, known = places[absent[places]], places[~absent[places]]
                if name == "series":  # nothing says what it did in a gap: those drops are invalid
                    values[holes] = np.nan
                    continue
                term[holes] = np.interp(holes, known, term[known])
                values[holes] += term[holes]
                groups["flags"][i] |= Flag.INTERPOLATED

    def provenance(self, start: float, end: float, means: Mapping[str, float]) -> Provenance:
        """What an occupation's value rests on, given its period and each correction's mean."""
        sources = {
            name: accounting.source(name, self._choice, self._included) for name in self.names
        }
        pole = None
        if self._pole and not math.isnan(end):
            pole = "measured" if end <= self._pole.measured_until else "predicted"
            if end > self._pole.times[-1]:
                sources["polar"] += f". Later drops have its last pole: {UPDATE_POLE}"
        return Provenance(
            sources=sources,
            pole=pole,
            effective_height_cm=self._heights.effective,
            gradient=self._heights.gradient,
            transfer=self._heights.transfer,
            budget=accounting.budget(self._choice, self._included, means),
        )

    def advice(self, now: float) -> str | None:
        """What the operator of a running service should do, at this Unix time."""
        if self._series and now > self._series.times[-1]:
            return (
                f"the series ended on {date(self._series.times[-1])}, so that later groups are"
                " uncorrected: restart with a longer one, or give --series to a later replay"
            )
        if self._pole and now > self._pole.times[-1] - POLE_WARNING:
            end = self._pole.times[-1]
            ends = "ended" if now > end else "ends"
            return f"the pole table {ends} on {date(end)}: {UPDATE_POLE}, and restart the service"
        return None


def _input(column: Floats, low: float, high: float) -> Values:
    """The service mostly gets single drops, for which Python's floats are several times faster."""
    if len(column) == 1:
        value: float = column.item()
        return value if low <= value <= high else math.nan
    return np.where((column >= low) & (column <= high), column, np.nan)


def _known(term: Values) -> Values:
    """A missing term adds nothing for now."""
    if isinstance(term, float):
        return 0.0 if math.isnan(term) else term
    return np.where(np.isnan(term), 0.0, term)
