"""Get the kernels ready beside the running service.

Compiling leaves 100 MB behind for good, and holds the GIL. So on a first start, this module runs
in processes of its own, which fill the cache and end. `judge_groups` takes longer than all other
kernels together: one process begins with it, while a second compiles the others.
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
PARTS = "all", "others"  # one for each process, as far as there are processors


class Precompiler(threading.Thread):
    """Imports Numba, and loads every kernel that these settings use."""

    def __init__(self, settings: Settings, done: Callable[[], None]) -> None:
        super().__init__(name="precompiler", daemon=True)
        self._method, self._done = settings.rejection.method, done
        self._outcome: type[Pipeline] | Exception | None = None
        self._compilers: list[subprocess.Popen[bytes]] = []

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
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            for part in PARTS[: os.cpu_count()]:
                compiler = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, self._method, part],
                    stdin=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env=environment,
                )
                self._compilers.append(stack.enter_context(compiler))
            self._compilers[0].wait()  # the others then end, as their input closes

    def result(self) -> "type[Pipeline] | None":
        """None until it is ready."""
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome

    def close(self) -> None:
        for compiler in self._compilers:
            compiler.kill()
            compiler.wait()


def rehearse(method: str) -> "type[Pipeline]":
    """Reduce a few groups, which calls each kernel that the service will call."""
    from gravimeter.core.describing import describe
    from gravimeter.core.pipeline import Pipeline
    from gravimeter.core.progress import RunningResult

    drops = make.blank(REHEARSED_GROUPS * REHEARSED_SIZE)
    drops["row"] = np.arange(len(drops))
    drops["gravity"] = np.sin(drops["row"])
    drops["gravity"][0] = np.nan  # so that one is rejected
    settings = build({"method": method, "group_size": REHEARSED_SIZE})
    setup = prepare(settings, Origin(), {})
    pipeline, running = Pipeline(setup), RunningResult(settings.campaign)
    if closed := pipeline.feed(drops):
        running.add(describe(closed.groups, closed.rejected, pipeline.setups), setup)
    pipeline.provisional(drops)
    running.progress(setup)
    return Pipeline


def _compile(method: str, part: str) -> None:
    if part == "all":
        from gravimeter.core.rejection import reduce_group

        reduce_group([1.0, 2.0, 4.0], method)
    else:
        from gravimeter_kernels import verdict

        vars(verdict)["judge_groups"] = lambda *_: None  # before the pipeline imports it
    rehearse(method)


if __name__ == "__main__":
    gc.disable()  # a seventh of the time
    end_with_parent()
    _compile(*sys.argv[1:])
    os._exit(0)
