"""The service's loop."""

import contextlib
import logging
import math
import signal
import sqlite3
import time
from pathlib import Path

import msgspec

from gravimeter.core.origin import Origin
from gravimeter.core.setup import Setup
from gravimeter.errors import GravimeterError, ServiceError, SettingsError
from gravimeter.readers.correction_files import read_files
from gravimeter.service.conditions import Conditions
from gravimeter.service.health import Health
from gravimeter.service.history import History
from gravimeter.service.inbox import Inbox
from gravimeter.service.intake import Intake, LinkIntake
from gravimeter.service.notify import notify
from gravimeter.service.occupying import Answer, Wish, refusal
from gravimeter.service.outlets import Outlets, checked_endpoint
from gravimeter.service.precompile import Precompiler
from gravimeter.service.recorder import Recorder
from gravimeter.service.replies import Replies
from gravimeter.settings import Settings
from gravimeter.store import files
from gravimeter.store.journal import Journal
from gravimeter.store.mailbox import Mailbox

PULSE = 1.0  # s between statuses, and between attempts at a full disk
TICK = 0.2  # s between looks at the store's files, and for a request to occupy a station
LULL = 0.005  # s without a drop after a group, which show that they come one by one
AFTER_FAULT = 60.0  # s between attempts to reduce drops that the reducer gave up on
# A whole group waits so many usual intervals for its rejected last drop, and at least so long.
AWAITED_INTERVALS, SHORTEST_WAIT = 5, 10.0

log = logging.getLogger(__name__)


def _intake_for(source: str, settings: Settings, inbox: Inbox) -> Intake:
    if "://" not in source:
        from gravimeter.readers.following import can_follow

        if can_follow(source):
            from gravimeter.service.file_intake import FileIntake

            return FileIntake(source, settings, inbox)
    return LinkIntake(source, settings, inbox)


class Service:
    """Making one checks the settings and reads the files that they name, but opens nothing."""

    def __init__(self, settings: Settings, config: str | Path | None = None) -> None:
        source = settings.service.source
        if not source:
            raise SettingsError("there is no source: set --source, such as /dev/ttyUSB0 or COM3")
        checked_endpoint(settings.service)
        self._inbox, self._options, self._config = Inbox(), settings.service, config
        self._intake = _intake_for(source, settings, self._inbox)
        if settings.service.reply:
            self._intake.link.check_can_reply()
        reading = msgspec.structs.replace(settings.input, format=self._intake.format)
        settings = msgspec.structs.replace(settings, input=reading)  # as the store records it
        self._configured = self._conditions = Conditions(settings, read_files(settings.station))
        self.setup = self._tentative_setup(self._configured)
        self._precompiler = Precompiler(settings, self._inbox.wake)
        self._stopping = False
        self._adopted: Origin | None = None
        self._next_tick = self._next_pulse = self._next_attempt = self._caught_up = -math.inf
        self._shown: tuple[object, ...] = ()
        self._weighed = 0  # the seq up to which the running result is ready

    def _tentative_setup(self, conditions: Conditions) -> Setup:
        try:
            return conditions.setup()
        except SettingsError:
            if self._intake.is_live:
                raise
            return conditions.uncorrected().setup()  # a project may yet say where it was measured

    def notes(self) -> list[str]:
        """What the operator should know about the corrections."""
        corrector = self.setup.corrector
        return [note for note in (*corrector.notes, corrector.advice(time.time())) if note]

    def check_station(self, name: str, config: str | Path) -> None:
        """Raise what occupying it would."""
        wish = Wish.of({"station": name}, is_listed=False).completed_from(config)
        wish.granted(self._configured, self._configured).setup()

    def run(self) -> None:
        """Until SIGTERM or Ctrl-C."""
        for name in ("SIGTERM", "SIGINT", "SIGHUP", "SIGBREAK"):
            number = getattr(signal, name, None)
            under_nohup = name == "SIGHUP" and number and signal.getsignal(number) == signal.SIG_IGN
            if number and not under_nohup:
                signal.signal(number, self._stop)
        path = files.located(self._options.store)
        with contextlib.ExitStack() as stack:
            try:
                self._start(path, stack)
                try:
                    while not self._stopping:
                        self._turn()
                finally:
                    self._finish()
            except sqlite3.Error as error:
                raise ServiceError(f"cannot read the store {path}: {error}") from None

    def _start(self, path: Path, stack: contextlib.ExitStack) -> None:
        self._journal = journal = stack.enter_context(contextlib.closing(Journal(path)))
        conditions = self._configured.resumed(journal.epoch, journal.store)
        replies = Replies(self._intake.link.send, journal.store) if self._options.reply else None
        self._outlets = outlets = stack.enter_context(contextlib.closing(Outlets(self._options)))
        self._recorder = Recorder(journal, conditions.settings.campaign, outlets.publish, replies)
        outlets.start(History(path, self._recorder.open_drops).serve)
        self._health = Health(journal, self._recorder, self._intake)
        if self._intake.is_live:
            self._adopt(conditions)
        else:  # with its first drops, which come with their origin
            origin = journal.epoch.origin if journal.epoch else Origin()
            self._conditions = conditions._replace(origin=origin)
            self.setup = self._tentative_setup(self._conditions)
        self._mailbox = stack.enter_context(contextlib.closing(Mailbox(path)))
        self._intake.start(journal)
        stack.enter_context(contextlib.closing(self._precompiler)).start()
        log.info("storing in %s, publishing on %s", path, self._options.publish)
        notify("READY=1")

    def _adopt(self, conditions: Conditions, is_announced: bool = False) -> None:
        """If they cannot be applied it raises, and nothing changes."""
        self.setup, self._conditions = conditions.setup(), conditions
        self._adopted = conditions.origin
        if entry := conditions.entry_after(self._journal.epoch, is_announced):
            self._recorder.take(entry)

    def _occupy(self, request: bytes) -> bytes:
        self._take(0)  # what has arrived was measured at the previous station
        previous = self._conditions.settings
        try:
            wish = msgspec.msgpack.decode(request, type=Wish).completed_from(self._config)
            conditions = wish.granted(self._configured, self._conditions)
            self._adopt(conditions, is_announced=True)
        except (GravimeterError, msgspec.MsgspecError) as error:
            return msgspec.msgpack.encode(refusal(error))
        log.info("an occupation of %s begins", self.setup.station)
        self._next_pulse = -math.inf
        self._pulse()
        is_stored = not self._journal.failure
        return msgspec.msgpack.encode(Answer.of(self.setup, previous, True, is_stored))

    def _stop(self, *_: object) -> None:
        self._stopping = True
        self._inbox.wake()

    def _turn(self) -> None:
        if self._weighed == self._recorder.seq:
            self._take(self._next_tick - time.monotonic())
        elif not self._take(LULL):
            # A long occupation's result takes many milliseconds. Now the next drop is furthest off.
            self._weighed = self._recorder.seq
            self._recorder.progress()
        if time.monotonic() >= self._next_tick:
            self._next_tick = time.monotonic() + TICK
            self._journal.check()
            self._close_after_silence()
            self._mailbox.serve(self._occupy)
        if self._journal.failure or not self._recorder.reducer:
            self._catch_up()
        self._pulse()

    def _take(self, seconds: float) -> bool:
        has_come = False
        for origin, entry in self._intake.take(seconds):
            has_come = True
            if origin != self._adopted:
                try:
                    self._adopt(self._conditions._replace(origin=origin))
                except GravimeterError as error:
                    self._intake.refuse(str(error))
                    break
                self._catch_up()
            if len(entry.drops) or entry.bad_lines or entry.position:
                self._recorder.take(entry)
        return has_come

    def _catch_up(self) -> None:
        journal, recorder, now = self._journal, self._recorder, time.monotonic()
        is_behind = not recorder.reducer
        if journal.failure and now >= self._next_attempt:
            self._next_attempt = now + PULSE
            recorder.store_backlog()
            is_behind |= not journal.failure
        if recorder.fault and now < self._caught_up + AFTER_FAULT:
            return
        if is_behind and (new_pipeline := self._precompiler.result()):
            if self._caught_up == -math.inf:
                log.info("ready")
            self._caught_up = now
            for _ in recorder.catch_up(new_pipeline):
                self._pulse(is_catching_up=True)
                if self._stopping:
                    return

    def _close_after_silence(self) -> None:
        reducer, quiet = self._recorder.reducer, self._health.quiet()
        if not reducer or not (group := reducer.pipeline.open_group()).drops:
            return
        patience = self._options.silence
        if group.is_whole:
            interval = self._health.rhythm().drop_interval or 0.0
            patience = min(patience, max(AWAITED_INTERVALS * interval, SHORTEST_WAIT))
        if quiet > patience:
            self._recorder.close_group()

    def _pulse(self, is_catching_up: bool = False) -> None:
        """Publish a status each second, and at once when the state changes."""
        now, journal = time.monotonic(), self._journal
        state = self._intake.link.up_since, not self._recorder.reducer, not journal.failure
        if now < self._next_pulse and (is_catching_up or state == self._shown):
            return
        self._next_pulse, self._shown = now + PULSE, () if is_catching_up else state
        status = self._health.status(self.setup)
        if is_catching_up:
            status = msgspec.structs.replace(status, ready=False)
        self._outlets.publish(b"status", msgspec.json.encode(status))
        warning = "" if status.stored else ", NOT STORING"
        notify(f"WATCHDOG=1\nSTATUS=link {status.link}, {status.seq} groups{warning}")

    def _finish(self) -> None:
        """Store what has arrived. The next start reduces it."""
        notify("STOPPING=1")
        journal, link = self._journal, self._intake.link
        link.stopping.set()
        self._recorder.reducer = None
        while self._take(0.02):
            pass
        journal.check()
        if journal.failure:
            self._recorder.store_backlog()
        link.stop()
        if journal.held:
            raise ServiceError(
                f"stopped with {journal.held} drops that could not be stored: {journal.failure}"
            )
        log.info("stopped")
