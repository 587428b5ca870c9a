"""The fitted limits, which can be saved and applied to another table."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from gravimeter.errors import InputError

VERSION = 1
Quartiles = Literal["linear", "rank"]


class Limits(Struct, frozen=True):
    """Beyond `lower` or `upper` an outlier is mild, and beyond the outer limits extreme."""

    median: float
    q1: float
    q3: float
    lower: float
    upper: float
    outer_lower: float
    outer_upper: float


class Scores(Struct, frozen=True):
    median: float
    q1: float
    q3: float
    threshold: float


class _Model(Struct, frozen=True, tag_field="strategy"):
    version: int
    quartiles: Quartiles
    rows: int
    """How many it was fitted on."""


class BoxPlotModel(_Model, frozen=True, tag="box-plot"):
    tolerate: Annotated[int, Meta(ge=0)]
    columns: Annotated[dict[str, Limits], Meta(min_length=1)]

    def table(self) -> list[tuple[Any, ...]]:
        """A header, and a row for each column."""
        rows = [(name, *msgspec.structs.astuple(limits)) for name, limits in self.columns.items()]
        return [("column", *Limits.__struct_fields__), *rows]


class AvfModel(_Model, frozen=True, tag="avf"):
    score: Scores
    summed: Scores
    """The score times the number of columns. Rows are judged by these, which are exact."""
    columns: Annotated[
        dict[str, dict[str, Annotated[int, Meta(ge=0, le=2**40)]]], Meta(min_length=1)
    ]
    """How often each value occurs in each column."""

    def table(self) -> list[tuple[Any, ...]]:
        rows = [
            (name, *msgspec.structs.astuple(getattr(self, name))) for name in ("score", "summed")
        ]
        return [("frequency", *Scores.__struct_fields__), *rows]


Model = BoxPlotModel | AvfModel


def load(path: str | Path) -> Model:
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        version = msgspec.json.decode(text, type=dict[str, Any]).get("version", VERSION)
        if version != VERSION:
            raise ValueError(
                f"it has version {version!r}, and this gravimeter reads version {VERSION}"
            )
        model: Model = msgspec.json.decode(text, type=Model)
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from None
    except (ValueError, msgspec.MsgspecError, RecursionError) as error:
        raise InputError(f"{path} is not a screening model: {error}") from None
    return model
