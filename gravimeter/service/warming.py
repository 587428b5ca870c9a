"""Get the kernel ready beside the running service."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from gravimeter.core import drops as make
from gravimeter.settings import Settings

if TYPE_CHECKING:
    from gravimeter.core.pipeline import Pipeline


class Warming(threading.Thread):
    """Imports Numba and compiles, or loads, every kernel that these settings use."""

    def __init__(self, settings: Settings, done: Callable[[], None]) -> None:
        super().__init__(name="warming", daemon=True)
        self._settings, self._done = settings, done
        self._outcome: type[Pipeline] | Exception | None = None

    def run(self) -> None:
        try:
            self._outcome = rehearse(self._settings)
        except Exception as error:
            self._outcome = error
        self._done()

    def result(self) -> "type[Pipeline] | None":
        """None until it is ready."""
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome


def rehearse(settings: Settings) -> "type[Pipeline]":
    from gravimeter.core.pipeline import Pipeline

    drops = make.blank(3)
    drops["gravity"] = np.arange(3)
    pipeline = Pipeline(settings)
    pipeline.feed(drops)
    pipeline.feed(make.silence())
    return Pipeline
