"""What starting and waiting cost."""

import os
import sys
import time

import psutil

from bench import rig
from bench.speed.timing import Row, process

IDLE = 20  # s


def rows(rng, folder, options):
    yield Row(
        "`--help`",
        process(*rig.command("--help"), rounds=9)[0],
        "importing Numba",
        process(sys.executable, "-c", "import numba", rounds=9)[0],
    )
    pty = rig.Pty(folder / "port")
    for start in "first", "later":
        started = time.perf_counter()
        service = rig.Service(
            folder, pty.path, environment={"NUMBA_CACHE_DIR": os.fspath(folder / "cache")}
        )
        subscriber, own = rig.Subscriber(service.endpoint), psutil.Process(service.process.pid)
        try:
            subscriber.until("status", ready=True)
            yield Row(f"`serve`, {start} start, until ready", time.perf_counter() - started)
            own.cpu_percent(IDLE / 10)
            yield Row("Then idle: processor", own.cpu_percent(IDLE), unit="%")
            yield Row("Then idle: memory", own.memory_info().rss / 1e6, unit="MB")
        finally:
            started = time.perf_counter()
            service.stop()
            subscriber.socket.close()
    yield Row("SIGTERM until it has ended", time.perf_counter() - started)
    pty.unplug()
