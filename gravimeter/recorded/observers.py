"""Let outputs see a replay's drops as they go by, since the drops are not kept."""

import pickle
import tempfile
from collections.abc import Iterator, Sequence

import numpy as np

from gravimeter.core.pipeline import Closed
from gravimeter.core.setup import Setup
from gravimeter_kernels.records import Bools


class Observer:
    def closed(self, closed: Closed, setup: Setup) -> None:
        """See groups that have closed, in their order."""


class Spool(Observer):
    """Holds all of it in a temporary file, until it is known which groups are selected."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - `close` closes it
        self._setups: list[Setup] = []

    def close(self) -> None:
        self._file.close()

    def closed(self, closed: Closed, setup: Setup) -> None:
        pickle.dump(closed, self._file)
        self._setups.append(setup)

    def show(self, selected: Bools, observers: Sequence[Observer]) -> None:
        for closed, setup in self._selected(selected):
            for observer in observers:
                observer.closed(closed, setup)

    def _selected(self, selected: Bools) -> Iterator[tuple[Closed, Setup]]:
        self._file.seek(0)
        for setup in self._setups:
            closed: Closed = pickle.load(self._file)
            own, selected = np.split(selected, [len(closed.groups)])
            if own.any():
                yield closed.of(own), setup
