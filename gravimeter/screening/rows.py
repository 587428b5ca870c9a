"""Screen a table's rows."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from gravimeter.errors import InputError, SettingsError, quoted
from gravimeter.parsing.columns import find_column
from gravimeter.screening import models, strategies
from gravimeter.screening.files import TextFile
from gravimeter.screening.models import AvfModel, BoxPlotModel, Model
from gravimeter.screening.strategies import GRADES, Verdict
from gravimeter.screening.tables import InMemory, Table


class Screening:
    """Rows are numbered from 1, without the header, comments and empty rows."""

    def __init__(self, table: Table, model: Model, verdict: Verdict) -> None:
        self.model, self.rows = model, table.rows
        self._table, self._verdict = table, verdict

    @functools.cached_property
    def rejected_rows(self) -> list[int]:
        return [*(self._verdict.rejected + 1).tolist()]

    @functools.cached_property
    def kept(self) -> NDArray[np.bool_]:
        kept = np.ones(self.rows, bool)
        kept[self._verdict.rejected] = False
        return kept

    def cause(self, row: int) -> dict[str, str]:
        """The columns that caused a row's rejection, each `mild`, `extreme` or `rare`."""
        place = np.searchsorted(self._verdict.rejected, row - 1)
        return {} if self.kept[row - 1] else self._named(self._verdict.grades[place].tobytes())

    @functools.cached_property
    def causes(self) -> dict[int, dict[str, str]]:
        """`cause` for every rejected row."""
        grades = map(np.ndarray.tobytes, self._verdict.grades)
        return dict(zip(self.rejected_rows, map(functools.cache(self._named), grades), strict=True))

    def _named(self, grades: bytes) -> dict[str, str]:
        return {
            name: GRADES[grade]
            for name, grade in zip(self.model.columns, grades, strict=True)
            if grade
        }

    @functools.cached_property
    def filtered(self) -> Any:
        """The table without the rejected rows, in the kind it came in; for a file, its bytes."""
        return self._table.without(self._verdict.rejected)

    def model_json(self) -> bytes:
        """To save, and to give to `screen` as `model`."""
        return msgspec.json.format(msgspec.json.encode(self.model)) + b"\n"


def screen(
    table: Any,
    strategy: str | None = None,
    columns: str | Sequence[Any] | None = None,
    tolerate: int | None = None,
    quartiles: str | None = None,
    *,
    model: Model | str | Path | None = None,
    separator: str | None = None,
    encoding: str = "utf-8",
) -> Screening:
    """Find the odd rows of a file, a data frame, a mapping of columns or an array.

    `box-plot`, the default, takes every numeric column unless `columns` are named, and rejects a
    row that is outlying in more than `tolerate` of them. `avf` takes columns as categories.
    `quartiles` is `linear` (the default) or `rank`. A `model`, or its file, is applied as it is.
    """
    fitted = models.load(model) if isinstance(model, str | os.PathLike) else model
    own = "avf" if isinstance(fitted, AvfModel) else "box-plot"
    if fitted and (
        strategy not in (None, own) or columns or quartiles not in (None, fitted.quartiles)
    ):
        raise SettingsError("a model brings its own strategy, columns and quartiles")
    strategy, rule = strategy or own, quartiles or (fitted.quartiles if fitted else "linear")
    if strategy not in ("box-plot", "avf") or rule not in ("linear", "rank"):
        raise SettingsError(
            "the strategy is box-plot or avf, and quartiles are linear or rank;"
            f" not {strategy!r} and {rule!r}"
        )
    if tolerate is None:
        tolerate = fitted.tolerate if isinstance(fitted, BoxPlotModel) else 0
    if not hasattr(tolerate, "__index__") or tolerate < 0 or (tolerate and strategy == "avf"):
        raise SettingsError(
            f"tolerate is a whole number from 0, for box-plot; not {tolerate!r} for {strategy}"
        )

    is_file = isinstance(table, str | os.PathLike)
    try:
        cells = TextFile(table, separator, encoding) if is_file else InMemory(table)
        names = _choose(cells, list(fitted.columns) if fitted else columns, strategy)
        if fitted:  # under this table's spelling of the names
            fitted = msgspec.structs.replace(
                fitted, columns=dict(zip(names, fitted.columns.values(), strict=True))
            )
        cells.load(names, as_numbers=strategy == "box-plot")
        return Screening(cells, *_judge(cells, names, strategy, rule, int(tolerate), fitted))
    except OSError as error:
        raise InputError(f"{table}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{table}: {error}" if is_file else str(error)) from None


def _judge(
    table: Table, names: list[str], strategy: str, quartiles: Any, tolerate: int, model: Any
) -> tuple[Model, Verdict]:
    if strategy == "avf":
        return strategies.avf(table, names, quartiles, model)
    return strategies.box_plot(table, names, quartiles, tolerate, model)


def _choose(table: Table, columns: str | Sequence[Any] | None, strategy: str) -> list[str]:
    if not table.rows:
        raise InputError("the table has no rows")
    if columns is None:
        names = [name for name in table.names if strategy == "avf" or table.is_numeric(name)]
        if not names:
            raise InputError("no column is numeric: for text, use --strategy avf")
        return names
    wanted = columns.split(",") if isinstance(columns, str) else [str(name) for name in columns]
    exact = set(table.names)
    names = [
        each if each in exact else table.names[find_column(each, table.names)] for each in wanted
    ]
    if not names or len(set(names)) < len(names):
        raise SettingsError(f"name each column once, unlike {quoted(','.join(wanted))}")
    return names
