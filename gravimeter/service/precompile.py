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

REHEARSED_GROUPS, REHEARSED_SIZE = 12, 12  # enough for the tests that compare groups


class Precompiler(threading.Thread):
    """Imports Numba, and loads every kernel that these settings use."""

    def __init__(self, settings: Settings, done: Callable[[], None]) -> None:
        super().__init__(name="precompiler", daemon=True)
        self._method, self._done = settings.rejection.method, done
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
            return rehearse(self._method)
        self._fill_cache()
        return rehearse(self._method)

    def _fill_cache(self) -> None:
        """If this fails, the rehearsal compiles the kernels itself."""
        command = [sys.executable, "-P", "-m", __name__, self._method]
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


def rehearse(method: str) -> "type[Pipeline]":
    """Reduce a few groups, which calls each kernel that the service will call."""
    from gravimeter.core.describing import describe
    from gravimeter.core.pipeline import Pipeline
    from gravimeter.core.progress import RunningResult

    drops = make.blank(REHEARSED_GROUPS * REHEARSED_SIZE)
    drops["row"] = np.arange(len(drops))
    drops["gravity"] = np.sin(drops["row"])
    settings = build({"method": method, "group_size": REHEARSED_SIZE})
    setup = prepare(settings, Origin(), {})
    pipeline, running = Pipeline(setup), RunningResult(settings.campaign)
    if closed := pipeline.feed(drops):
        running.add(describe(closed.groups, closed.rejected, pipeline.setups), setup)
    pipeline.provisional(drops)
    running.progress(setup)
    return Pipeline


if __name__ == "__main__":
    gc.disable()  # a seventh of the time
    end_with_parent()
    rehearse(sys.argv[1])
    os._exit(0)
