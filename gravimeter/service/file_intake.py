"""From a file or folder that is still being written to entries for the store."""

import importlib
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from gravimeter.core import drops as make
from gravimeter.core.origin import Origin
from gravimeter.readers.following import PACE, Followed, Follower
from gravimeter.service.advice import Advisor, as_text
from gravimeter.service.inbox import Inbox
from gravimeter.service.intake import Intake
from gravimeter.service.link import Link
from gravimeter.settings import Settings
from gravimeter.store.journal import Journal
from gravimeter.store.rows import Entry

RETRY = 5.0  # s after which drops whose settings did not fit are read again
FULLEST = 0.5  # of the backlog; beyond it, drops wait in the file, where none is lost


class _FileLink(Link):
    """Up while the file can be read. The service's loop reads it, so no thread is started."""

    def listen(self) -> None:
        pass


class FileIntake(Intake):
    is_live = False

    def __init__(self, source: str, settings: Settings, inbox: Inbox) -> None:
        super().__init__()
        self.link, self.advisor = _FileLink(source, inbox), Advisor("columns", is_serial=False)
        self.format, self._settings, self._inbox = settings.input.format, settings, inbox
        self._resume(None)

    def _resume(self, position: bytes | None, pause: float = 0.0) -> None:
        path, settings = Path(self.link.source).expanduser(), self._settings
        text = position.decode() if position else None
        self._follower = Follower(path, settings.input, settings.station.needs_time, text)
        self._position, self._paused_until = position, time.monotonic() + pause

    def start(self, journal: Journal) -> None:
        self._journal = journal
        importlib.import_module("gravimeter.readers.bulk")  # or some line waits for Arrow to load
        self._resume(journal.store.state("position"))

    def refuse(self, reason: str) -> None:
        self.link.went_down(reason)
        self._resume(self._position, RETRY)

    def take(self, seconds: float) -> Iterator[tuple[Origin, Entry]]:
        is_paused = time.monotonic() < self._paused_until or self._journal.fullness > FULLEST
        if is_paused or not self._follower.is_behind:
            self._inbox.take(min(seconds, PACE))  # a signal or the kernel's loading ends the wait
        if is_paused or self.link.stopping.is_set():
            return
        for followed in self._follower.poll():
            yield from self._entries(followed)
        if problem := self._follower.problem:
            if problem != self.link.problem:
                self.link.went_down(problem)
        elif not self.link.up_since:
            self.link.went_up()

    def _entries(self, followed: Followed) -> Iterator[tuple[Origin, Entry]]:
        batch, now = followed.batch, time.time()
        origin = msgspec.structs.replace(
            batch.origin, key=(key := batch.origin.key) and as_text(key)
        )
        begins = followed.begins_file and len(batch.drops)
        yield origin, Entry(now, make.before_input(batch.drops) if begins else make.blank(0))
        for note in followed.notes:
            self.advisor.note(note)
        entry, position = (
            self._entry(batch.drops, followed.lines, followed.bad, now),
            followed.position,
        )
        yield origin, entry._replace(terms=batch.terms, position=position.encode())
        self._position = position.encode()
