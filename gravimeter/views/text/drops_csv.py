"""Every drop of a replay as CSV, with its corrections and its verdict."""

import tempfile
from pathlib import Path
from typing import BinaryIO

import numpy as np

from gravimeter.core.pipeline import Closed
from gravimeter.core.results import REASONS
from gravimeter.core.setup import Setup
from gravimeter.recorded.observers import Observer
from gravimeter.views.text.csv_columns import Column, lines, numbers, times, words
from gravimeter.views.text.formatting import csv_line
from gravimeter_kernels.codes import NONE
from gravimeter_kernels.records import SENT

TERM_DECIMALS = 4  # of a µGal


class DropWriter(Observer):
    """A later input may bring another correction, so the rows wait in a temporary file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, path = file, Path(file.name)
        self._rows = tempfile.TemporaryFile(dir=path.parent if path.is_file() else None)  # noqa: SIM115
        self._header: dict[str, None] = {}
        self._parts: list[tuple[int, int]] = []  # the bytes and the columns of each

    def closed(self, closed: Closed, setup: Setup) -> None:
        columns = _columns(closed)
        self._header |= dict.fromkeys(columns)
        empty = numbers(np.full(len(closed.drops), NONE))
        text = lines([columns.get(name, empty) for name in self._header])
        self._parts.append((self._rows.write(text), len(self._header)))

    def finish(self) -> None:
        self._file.write(csv_line(self._header) + b"\n")
        with self._rows:
            self._rows.seek(0)
            for size, width in self._parts:
                text, lacking = self._rows.read(size), len(self._header) - width
                self._file.write(text.replace(b"\n", b"," * lacking + b"\n") if lacking else text)


def _columns(closed: Closed) -> dict[str, Column]:
    drops, sizes = closed.drops, closed.groups["n"]
    places = np.arange(1, len(drops) + 1) - np.repeat(closed.bounds[:, 0], sizes)
    return {
        "seq": numbers(np.repeat(closed.groups["seq"], sizes)),
        **{name: numbers(drops[name], name == "gravity") for name in SENT if name != "size"},
        "drop": numbers(np.where(drops["drop"] == NONE, places, drops["drop"])),
        "time": times(drops["time"]),
        "corrected": numbers(closed.values),
        "lof": numbers(closed.scores),
        "kept": numbers((closed.reasons == 0).astype(np.int64)),
        "reason": words(REASONS, closed.reasons),
        **{
            f"{name}_correction".replace("-", "_"): numbers(term.round(TERM_DECIMALS) + 0.0)
            for name, term in closed.terms.items()
        },
    }
