"""Fit each strategy to columns, and judge rows by a model."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gravimeter.errors import InputError, quoted
from gravimeter.screening.models import VERSION, AvfModel, BoxPlotModel, Limits, Quartiles, Scores
from gravimeter.screening.tables import Categories, Table
from gravimeter_kernels import tukey

T = TypeVar("T")
MILD, EXTREME, RARE = 1, 2, 3
GRADES = ("", "mild", "extreme", "rare")


class Verdict(NamedTuple):
    rejected: Any
    """The rows' places, from 0."""
    grades: Any
    """For each rejected row and each of the model's columns, a place in GRADES."""


def _each(work: Callable[[str], T], names: Iterable[str]) -> dict[str, T]:
    """numpy and Arrow release the GIL, so columns run side by side."""
    names = list(names)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return dict(zip(names, pool.map(work, names), strict=True))


def box_plot(
    table: Table, names: list[str], quartiles: Quartiles, tolerate: int, model: BoxPlotModel | None
) -> tuple[BoxPlotModel, Verdict]:
    """An empty cell is never outlying."""

    def judge(name: str) -> tuple[Any, Limits, Any]:
        values = table.numbers(name)
        limits = model.columns[name] if model else _fit_box(name, values, quartiles)
        return values, limits, np.flatnonzero((values < limits.lower) | (values > limits.upper))

    judged = _each(judge, names)
    counts = np.zeros(table.rows, np.int16)
    for _, _, outlying in judged.values():
        counts[outlying] += 1
    rejected = np.flatnonzero(counts > tolerate)
    grades = np.zeros((len(rejected), len(names)), np.uint8)
    for column, (values, limits, _) in enumerate(judged.values()):
        cells = values[rejected]
        grades[(cells < limits.lower) | (cells > limits.upper), column] = MILD
        grades[(cells < limits.outer_lower) | (cells > limits.outer_upper), column] = EXTREME
    columns = {name: limits for name, (_, limits, _) in judged.items()}
    fitted = BoxPlotModel(
        VERSION, quartiles, model.rows if model else table.rows, tolerate, columns
    )
    return fitted, Verdict(rejected, grades)


def _box(ordered: Any, quartiles: Quartiles) -> tukey.Box:
    return tukey.Box(*map(float, tukey.box(ordered, quartiles == "rank")))


def _fit_box(name: str, values: Any, quartiles: Quartiles) -> Limits:
    ordered = np.sort(values)  # numpy's vectorised sort beats its selection of quartiles
    finite = ordered[np.searchsorted(ordered, -1e300) : np.searchsorted(ordered, 1e300)]
    if not len(finite):
        raise InputError(f"the column {quoted(name)} holds no numbers")
    box = _box(finite, quartiles)
    # A reading that lies on a fence is inside it, though 0.1 + 0.2 is not 0.3.
    scale = max(abs(box.q1), abs(box.q3))
    digits = 14 - int(np.log10(scale)) if scale else 0
    return Limits(
        box.median,
        box.q1,
        box.q3,
        *(round(fence, digits) if box.q1 < box.q3 else fence for fence in box[3:]),
    )


def avf(
    table: Table, names: list[str], quartiles: Quartiles, model: AvfModel | None
) -> tuple[AvfModel, Verdict]:
    """Attribute value frequency (Koufakou et al. 2007). A value the model has not seen counts 0."""

    def count(name: str) -> tuple[dict[str, int], Any]:
        categories = table.categories(name)
        counts = model.columns[name] if model else _count(categories)
        frequencies = np.array([counts.get(label, 0) for label in categories.labels], np.int32)
        return counts, frequencies.take(categories.codes)

    counted = _each(count, names)
    sums: Any = np.zeros(
        table.rows, np.int32 if (model or table).rows * len(names) < 2**31 else np.int64
    )
    for _, frequencies in counted.values():
        sums += frequencies
    if not model:
        box = _box(np.sort(sums), quartiles)
        summed = box.median, box.q1, box.q3, box.inner_low
        score = Scores(*(value / len(names) for value in summed))
        columns = {name: counts for name, (counts, _) in counted.items()}
        model = AvfModel(VERSION, quartiles, table.rows, score, Scores(*summed), columns)
    rejected = np.flatnonzero(sums < model.summed.threshold)

    # The blame goes to the columns that fall furthest short of their commonest value.
    shortfalls = np.stack(
        [
            max(counts.values(), default=0) - frequencies[rejected]
            for counts, frequencies in counted.values()
        ],
        axis=1,
    )
    blamed = 2 * shortfalls.astype(np.int64) >= shortfalls.max(axis=1, keepdims=True)
    return model, Verdict(rejected, RARE * blamed.astype(np.uint8))


def _count(categories: Categories) -> dict[str, int]:
    counts: dict[str, int] = {}
    occurrences = np.bincount(categories.codes, minlength=len(categories.labels)).tolist()
    for label, count in zip(categories.labels, occurrences, strict=True):
        if count:
            counts[label] = counts.get(label, 0) + count
    return counts
