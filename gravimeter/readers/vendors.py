"""Tables that instruments' own programs write."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gravimeter.core.origin import Origin
from gravimeter.parsing import units
from gravimeter_kernels.records import Drops, Floats

# The corrections that can also be applied here, so that it matters whether a file holds them.
ALSO_OURS = ("tide", "ocean-load", "polar", "pressure", "height")


class Vendor(NamedTuple):
    """What a format says beyond its headers. Its times are UTC."""

    name: str
    unit: str | None
    """None if the headers give it."""
    terms: Mapping[str, int]
    """The column of each correction."""
    subtract: bool = False
    """Whether they are yet to be subtracted, rather than added already."""
    verdict: int | None = None
    origin: Origin = Origin()
    notes: tuple[str, ...] = ()
    factors: Mapping[str, float] = {}
    """For the columns that do not hold what is added, or is to be subtracted, as it is."""
    missing: tuple[float, ...] = ()
    """The numbers that stand for no value."""
    columns: Mapping[str, str] = {}
    """The header of a role, unless the user chooses another."""


PLAIN_TABLE = Vendor("table", None, {})
"""Any other table. Nothing is known of it, not even that its times are UTC."""


class OwnColumns:
    """A vendor's corrections and verdicts. A column of zeros means that one was not applied."""

    def __init__(self, vendor: Vendor, before: Origin) -> None:
        self._vendor, self._is_first = vendor, True
        verdicts = [] if vendor.verdict is None else [vendor.verdict]
        self.places = [*vendor.terms.values(), *verdicts]
        continues = vendor.origin.key is not None and before.key == vendor.origin.key
        self.included = (before if continues else vendor.origin).included.corrections
        """Once a correction is among these, it stays."""

    def apply(self, drops: Drops, columns: Sequence[Floats]) -> dict[str, Floats]:
        """Set the verdicts, and subtract what is due. Return what each correction added."""
        vendor = self._vendor
        if vendor.verdict is not None:
            drops["vendor"] = np.where(np.isnan(columns[-1]), -1, columns[-1]).clip(-1, 1)
        factor = units.IN_UGAL[vendor.unit or "µGal"] * (-1 if vendor.subtract else 1)
        terms = {
            name: factor * vendor.factors.get(name, 1.0) * column
            for name, column in zip(vendor.terms, columns, strict=False)
        }
        if self._is_first:
            self.include(name for name, term in terms.items() if self._is_held(name, term))
            self._is_first = False
        if vendor.subtract:
            for name, term in terms.items():
                # A shot without its tide would be far off, so it becomes invalid.
                is_vital = name in ALSO_OURS and name in self.included
                drops["gravity"] += term if is_vital else np.where(np.isnan(term), 0, term)
        return terms

    def include(self, names: Iterable[str]) -> None:
        held = {*self.included, *names}
        in_order = dict.fromkeys([*self._vendor.terms, *self.included])
        self.included = tuple(name for name in in_order if name in held)

    def _is_held(self, name: str, term: Floats) -> bool:
        return (self._vendor.subtract and name not in ALSO_OURS) or bool((abs(term) > 0).any())

    def not_applied(self) -> list[str]:
        """The corrections that could be applied here, since their columns are all zeros so far."""
        return [
            name for name in self._vendor.terms if name in ALSO_OURS and name not in self.included
        ]

    def beginnings(self, terms: Mapping[str, Floats]) -> dict[str, int]:
        """The drop at which the operator switched a correction on. It must not be applied twice."""
        found = {name: np.flatnonzero(abs(terms[name]) > 0) for name in self.not_applied()}
        return {name: int(places[0]) for name, places in found.items() if len(places)}
