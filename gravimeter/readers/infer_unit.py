"""Find the unit of gravity from the values, where nothing names it."""

import numpy as np

from gravimeter.errors import InputError, quoted
from gravimeter.parsing import units
from gravimeter.readers.batches import Request
from gravimeter_kernels.records import Drops

SAMPLE = 400  # values


class UnitFinder:
    """Decides at the first values that are measurements, however many failed drops come first.

    Those are invalid in any unit, so they pass as they are.
    """

    def __init__(self, request: Request, unit: str | None, header: str = "") -> None:
        self._source, self._may_be_quiet = request.source, request.may_be_quiet
        self._header = header
        self._values: list[float] = []
        self._factor = 1.0
        self.is_known = unit is not None
        self._source.unit = unit or "µGal"

    def convert(self, drops: Drops) -> None:
        """Turn their gravity into µGal, unless the row reader has done so."""
        gravity = drops["gravity"]
        for start in range(0, len(drops), SAMPLE):
            if self.is_known:
                break
            values = units.measured(gravity[start : start + SAMPLE].tolist())
            self._values = self._values[-SAMPLE:] + values
            if units.of_earth(self._values) or len(set(self._values)) >= units.ENOUGH:
                self._decide()
        if self._factor != 1:
            with np.errstate(over="ignore"):
                gravity *= self._factor

    def finish(self) -> None:
        if self._values and not self.is_known:
            self._decide()

    def _decide(self) -> None:
        unit, self.is_known = units.of_earth(self._values), True
        if unit:
            self._source.unit, self._factor = unit, units.IN_UGAL[unit]
            if unit != "µGal":
                self._source.note(
                    f"its values are read as {unit}, the one unit that makes them Earth's gravity"
                )
        elif units.split_header(self._header)[1]:
            raise InputError(f"the unit in {quoted(self._header)} is unknown: set --unit")
        elif not self._may_be_quiet and (objection := units.too_quiet(self._values)):
            raise InputError(objection)
        else:
            self._source.note("nothing names its unit, so µGal is assumed; --unit sets another")
