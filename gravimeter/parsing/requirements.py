"""The conditions of --require, which a drop's own quality columns must meet."""

import bisect
import math
import operator
import re
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gravimeter.errors import SettingsError, quoted
from gravimeter.parsing.cells import is_number, number, optional
from gravimeter_kernels.records import Floats

# Drops that make a recent median. A whole set of 100 or 120 poor drops then does not move it far.
RECENT = 300

_COMPARISONS = {
    "<=": operator.le, ">=": operator.ge, "!=": operator.ne, "==": operator.eq,
    "<": operator.lt, ">": operator.gt, "=": operator.eq,
}  # fmt: skip
_CONDITION = re.compile(rf"([^<>=!]+)({'|'.join(_COMPARISONS)})([^<>=]+)")
_MULTIPLE = re.compile(r"(?i)(?:(\S+?)\s*[*x×]?\s*)?median|median\s*[*x×]\s*(\S+)")
_TRUTHS = {"true": "1", "false": "0"}


class Condition:
    """Compares a column with a number. An empty cell meets no condition but `!=`."""

    is_text = False

    def __init__(self, column: str, comparison: str, limit: float) -> None:
        self.column, self._compare, self._limit = column, _COMPARISONS[comparison], limit

    def value(self, cell: str, decimal_comma: bool) -> float:
        """The cell as the number that is judged."""
        return optional(cell, decimal_comma)

    def holds(self, value: Any) -> Any:
        return self._compare(value, self._limit)

    def holds_for_each(self, values: Floats) -> NDArray[np.bool_]:
        return np.asarray(self.holds(values))


class _OneOf(Condition):
    """Letter case does not matter, and 1, 1.0 and true are the same."""

    is_text = True

    def __init__(self, column: str, comparison: str, choices: list[str]) -> None:
        super().__init__(column, comparison, 1.0)
        self._choices = {self._meaning(choice, False) for choice in choices}

    def value(self, cell: str, decimal_comma: bool) -> float:
        return float(self._meaning(cell, decimal_comma) in self._choices)

    @staticmethod
    def _meaning(cell: str, decimal_comma: bool) -> str | float:
        text = cell.strip().strip("'\"").casefold()
        value = optional(_TRUTHS.get(text, text), decimal_comma)
        return text if math.isnan(value) else value


class _TimesMedian(Condition):
    """The median is of this drop and those just before it, however they came in batches."""

    def __init__(self, column: str, comparison: str, factor: float) -> None:
        super().__init__(column, comparison, factor)
        self._recent: deque[float] = deque()
        self._ordered: list[float] = []

    def holds(self, value: float) -> bool:
        recent, ordered = self._recent, self._ordered
        recent.append(value)
        if len(recent) > RECENT and _is_measured(oldest := recent.popleft()):
            del ordered[bisect.bisect_left(ordered, oldest)]
        if _is_measured(value):
            bisect.insort(ordered, value)
        if not ordered:  # there is nothing to compare it with
            return value == 0
        return bool(self._compare(value, self._limit * ordered[len(ordered) // 2]))

    def holds_for_each(self, values: Floats) -> NDArray[np.bool_]:
        return np.fromiter(map(self.holds, values.tolist()), bool, len(values))


def _is_measured(value: float) -> bool:
    """A failed drop's column often holds 0, which must not become the median."""
    return value != 0 and value - value == 0


def parse(setting: str | None) -> list[Condition]:
    """From a setting like `Sigma<60,LaserLock=D|E,Error<3*median`."""
    return [_condition(text.strip()) for text in (setting or "").split(",") if text.strip()]


def columns_of(setting: str | None) -> list[str]:
    return [condition.column for condition in parse(setting)]


def _condition(text: str) -> Condition:
    if parts := _CONDITION.fullmatch(text):
        column, comparison, limit = map(str.strip, parts.groups())
        multiple = _MULTIPLE.fullmatch(limit)
        if multiple and is_number(factor := multiple[1] or multiple[2] or "1", False):
            return _TimesMedian(column, comparison, number(factor))
        if comparison.strip("=") in ("", "!"):
            return _OneOf(column, comparison, limit.split("|"))
        if math.isfinite(optional(limit)):
            return Condition(column, comparison, number(limit))
    raise SettingsError(
        f"require cannot hold {quoted(text)}: write conditions like Sigma<60, LaserLock=E or"
        " Error<3*median, with commas between them"
    )
