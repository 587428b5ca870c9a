"""Get the kernels ready beside the running service.

Compiling leaves 100 MB behind for good, and holds the GIL. So on a first start, this module runs
as a process of its own, which fills the cache and ends.
"""

import contextlib
import gc
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from gravimeter.core import drops as make
from gravimeter.core.origin import Origin
from gravimeter.readers.correction_files import prepare
from gravimeter.service.parent import end_with_parent
from gravimeter.settings import Settings, build

if TYPE_CHECKING:
    from gravimeter.core.pipeline import Pipeline


class Precompiler(threading.Thread):
    """Imports Numba, and loads every kernel that these settings use."""

    def __init__(self, settings: Settings, done: Callable[[], None]) -> None:
        super().__init__(name="precompiler", daemon=True)
        self._settings, self._done = settings, done
        self._outcome: type[Pipeline] | Exception | None = None
        self._compiler: subprocess.Popen[bytes] | None = None

    def run(self) -> None:
        try:
            self._outcome = self._load()
        except Exception as error:
            self._outcome = error
        self._done()

    def _load(self) -> "type[Pipeline]":
        from gravimeter_kernels.cache import NotCached, only_loading

        with contextlib.suppress(NotCached), only_loading():
            return rehearse(self._settings)
        self._fill_cache()
        return rehearse(self._settings)

    def _fill_cache(self) -> None:
        """If this fails, the rehearsal compiles the kernels itself."""
        command = [sys.executable, "-P", "-m", __name__, self._settings.rejection.method]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        with (
            contextlib.suppress(OSError),
            subprocess.Popen(
                command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
            ) as self._compiler,
        ):
            self._compiler.wait()

    def result(self) -> "type[Pipeline] | None":
        """None until it is ready."""
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome

    def close(self) -> None:
        if self._compiler:
            self._compiler.kill()
            self._compiler.wait()


Warming = Precompiler


def rehearse(settings: Settings) -> "type[Pipeline]":
    """Reduce a few drops, which calls each kernel that the service will call."""
    from gravimeter.core.pipeline import Pipeline

    drops = make.blank(3)
    drops["gravity"] = np.arange(3)
    pipeline = Pipeline(prepare(settings, Origin(), {}))
    pipeline.feed(drops)
    pipeline.provisional(drops)
    pipeline.feed(make.silence())
    return Pipeline


if __name__ == "__main__":
    gc.disable()  # a seventh of the time
    end_with_parent()
    rehearse(build({"method": sys.argv[1]}))
    os._exit(0)
