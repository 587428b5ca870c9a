"""The service's loop."""

import contextlib
import logging
import math
import signal
import sqlite3
import time
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import platformdirs

from gravimeter.core import drops as make
from gravimeter.errors import ServiceError, SettingsError
from gravimeter.protocol.messages import VERSION, Status
from gravimeter.service.inbox import Inbox
from gravimeter.service.intake import Intake
from gravimeter.service.link import Link
from gravimeter.service.notify import notify
from gravimeter.service.outlets import Outlets, checked_endpoint
from gravimeter.service.precompile import Warming
from gravimeter.service.recorder import Recorder
from gravimeter.service.serial_link import SerialLink
from gravimeter.service.zmq_link import ZmqLink
from gravimeter.settings import Settings
from gravimeter.store.writing import StoreWriter

PULSE = 1.0  # s between statuses, and between attempts at a full disk
ALARM = 60.0  # s between log lines about a full disk

log = logging.getLogger(__name__)


class Service:
    """Making one checks the settings, and opens nothing."""

    def __init__(self, settings: Settings) -> None:
        source = settings.service.source
        if not source:
            raise SettingsError("there is no source: set --source, such as /dev/ttyUSB0 or COM3")
        checked_endpoint(settings.service)
        self._inbox = Inbox()
        is_zmq = source.startswith(("tcp://", "ipc://"))
        self._intake = Intake(settings, not is_zmq)
        reading = msgspec.structs.replace(settings.input, format=self._intake.format)
        self._settings = msgspec.structs.replace(settings, input=reading)  # as the store records it
        tails_can_pass = self._intake.format == "columns"
        self._link: Link = (
            ZmqLink(source, self._inbox)
            if is_zmq
            else SerialLink(source, settings.service, tails_can_pass, self._inbox)
        )
        self._warming = Warming(settings, self._inbox.wake)
        self._stopping, self._started = False, time.monotonic()
        self._last_drop: float | None = None
        self._next_pulse = self._alarmed = -math.inf
        self._shown: tuple[object, ...] = ()

    def run(self) -> None:
        """Until SIGTERM or Ctrl-C."""
        for name in ("SIGTERM", "SIGINT", "SIGHUP", "SIGBREAK"):
            number = getattr(signal, name, None)
            under_nohup = name == "SIGHUP" and number and signal.getsignal(number) == signal.SIG_IGN
            if number and not under_nohup:
                signal.signal(number, self._stop)
        options = self._settings.service
        usual = platformdirs.user_data_path("gravimeter", False) / "drops.sqlite"
        path = Path(options.store or usual).expanduser()
        with contextlib.ExitStack() as stack:
            self._store = stack.enter_context(contextlib.closing(StoreWriter.open(path)))
            self._outlets = stack.enter_context(
                contextlib.closing(Outlets(options, self._store.path))
            )
            self._recorder = Recorder(self._settings, self._store, self._outlets.publish)
            self._link.start()
            stack.enter_context(contextlib.closing(self._warming)).start()
            log.info("storing in %s, publishing on %s", self._store.path, options.publish)
            notify("READY=1")
            try:
                while not self._stopping:
                    self._turn()
            except sqlite3.Error as error:
                raise ServiceError(f"cannot read the store {path}: {error}") from None
            finally:
                self._finish()

    def _stop(self, *_: object) -> None:
        self._stopping = True
        self._inbox.wake()

    def _turn(self) -> None:
        recorder = self._recorder
        self._take(self._next_pulse - time.monotonic())
        due = time.monotonic() >= self._next_pulse
        is_behind = not recorder.pipeline or (due and recorder.failure)
        if is_behind and (ready := self._warming.result()):
            if not recorder.pipeline:
                log.info("ready")
            for _ in recorder.catch_up(ready):
                self._pulse()
                if self._stopping:
                    return
        if due and self._is_silent() and recorder.pipeline and recorder.pipeline.open_group().drops:
            recorder.take(make.silence(), [b""], time.time())
        self._pulse()

    def _take(self, seconds: float) -> bool:
        arrival = self._inbox.take(seconds)
        if arrival:
            drops, lines, bad_lines = self._intake.decode(arrival)
            if lines or bad_lines:
                self._recorder.take(drops, lines, arrival.received, bad_lines)
            if lines:
                self._last_drop = time.monotonic()
        return bool(arrival)

    def _is_silent(self) -> bool:
        up_since = self._link.up_since
        if up_since is None:
            return False
        quiet_since = max(up_since, self._last_drop or up_since)
        return time.monotonic() > quiet_since + self._settings.service.silence

    def _pulse(self) -> None:
        """Publish a status each second, and at once when the state changes."""
        now, recorder = time.monotonic(), self._recorder
        state = self._link.up_since, recorder.pipeline is None
        if now < self._next_pulse and state == self._shown:
            return
        self._next_pulse, self._shown = now + PULSE, state
        status = self._status()
        self._log_storing(status, now)
        self._outlets.publish(b"status", msgspec.json.encode(status))
        warning = "" if status.stored else ", NOT STORING"
        notify(f"WATCHDOG=1\nSTATUS=link {status.link}, {status.seq} groups{warning}")

    def _log_storing(self, status: Status, now: float) -> None:
        if not status.stored and now > self._alarmed + ALARM:
            self._alarmed = now
            log.error("%s", status.problem)
        elif status.stored and self._alarmed > -math.inf:
            self._alarmed = -math.inf
            log.warning("storing again; %d drops could not be held", status.lost)

    def _status(self) -> Status:
        recorder, intake, link = self._recorder, self._intake, self._link
        problem = intake.advisor.advice(link.unended)
        if recorder.failure:
            problem = (
                f"NOT STORING: {recorder.failure}."
                f" {len(recorder.backlog)} drops are held in memory, and {recorder.lost} are lost"
            )
        number, count, size, _ = (
            recorder.pipeline.open_group() if recorder.pipeline else (None, 0, None, False)
        )
        return Status(
            version=VERSION,
            store=self._store.id,
            time=datetime.now(UTC),
            uptime=round(time.monotonic() - self._started, 3),
            station=self._settings.station.station,
            source=link.source,
            method=self._settings.rejection.method,
            link="up" if link.up_since else "down",
            ready=recorder.pipeline is not None,
            seq=recorder.seq,
            last_drop_age=self._last_drop and round(time.monotonic() - self._last_drop, 3),
            silent=self._is_silent(),
            open_group=number,
            open_drops=count,
            open_size=size,
            drops=intake.drops,
            bad_lines=intake.bad_lines,
            missed=recorder.missed,
            repeated=recorder.repeated,
            stored=not recorder.failure,
            backlog=len(recorder.backlog),
            lost=recorder.lost,
            problem=problem or link.problem,
        )

    def _finish(self) -> None:
        """Store what has arrived. The next start reduces it."""
        notify("STOPPING=1")
        self._link.stopping.set()
        recorder = self._recorder
        recorder.pipeline = None
        while self._take(0.02):
            pass
        if recorder.backlog:
            recorder.store_backlog()
        if recorder.backlog:
            raise ServiceError(
                f"stopped with {len(recorder.backlog)} drops that could not be stored:"
                f" {recorder.failure}"
            )
        log.info("stopped")
