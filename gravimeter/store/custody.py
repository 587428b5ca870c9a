"""Keep a store open for writing at one path, whatever happens to the file."""

import logging
import sqlite3
from pathlib import Path

from gravimeter.errors import GravimeterError, InputError, ServiceError
from gravimeter.store import files, schema
from gravimeter.store.reading import StoreReader
from gravimeter.store.tampering import Guard, identity
from gravimeter.store.writing import StoreWriter

TROUBLES = OSError, sqlite3.Error, GravimeterError  # what opening or writing a store can raise

log = logging.getLogger(__name__)


class Unwritable(ServiceError):
    """The store has to be opened anew before anything more is written."""


class Custody:
    """Holds the store's lock. While it has no writer, `store` still reads what can be read."""

    store: StoreReader

    def __init__(self, path: Path, patience: float = files.LOCK_PATIENCE) -> None:
        self.path = path
        self.incident: str | None = None
        """What last happened to the file."""
        self._lock: sqlite3.Connection | None = None
        self._guard: Guard | None = None
        self._damage: Exception | None = None
        self._obstacle = ""
        try:
            self._open(patience)
        except (OSError, sqlite3.Error) as error:
            if not files.is_lack_of_room(error, path):
                self._unlock()
                raise ServiceError(f"cannot open the store {path}: {reason(error)}") from None
            self._make_do(error)
        except GravimeterError:
            self._unlock()
            raise

    def _open(self, patience: float = 0.0) -> None:
        if not self._lock:
            self._lock = files.take_lock(self.path, patience)
            self._locked = identity(f"{self.path}.lock")
        try:
            store = StoreWriter.open(self.path)
        except sqlite3.DatabaseError as error:
            if not files.is_damage(error):
                raise
            self._set_aside("damaged", error)
            store = StoreWriter.open(self.path)
        self.store, self._guard = store, Guard(store)

    def _make_do(self, error: Exception) -> None:
        self._obstacle = reason(error)
        try:
            self.store = StoreReader.open(self.path)
        except TROUBLES:
            empty = sqlite3.connect(":memory:")
            empty.executescript(schema.FIRST_FORMAT)
            self.store = StoreReader(empty, self.path)

    def _set_aside(self, why: str, error: Exception) -> None:
        aside = files.set_aside(self.path, why)
        self._report(f"the store is {why} ({error}), and is set aside as {aside}")

    def _report(self, incident: str) -> None:
        self.incident = f"{incident}; storing goes on at {self.path}"
        log.error("%s", self.incident)

    def writer(self) -> StoreWriter:
        """Raises `Unwritable` if a commit would not end up at the path."""
        if not self._guard or not isinstance(self.store, StoreWriter):
            raise Unwritable(self._obstacle)
        if finding := self._damage or self._guard.finding():
            raise Unwritable(str(finding))
        return self.store

    def check(self) -> None:
        """As `writer`, but it also looks at the files beside the store."""
        self.writer()
        if self._guard and (self._guard.has_lost_log() or self._has_lost_lock()):
            raise Unwritable("a file beside the store was deleted")

    def _has_lost_lock(self) -> bool:
        return bool(self._lock) and identity(f"{self.path}.lock") != self._locked

    def is_readable(self) -> bool:
        """Whether `store` is still the one that was opened, and not a mixture of two."""
        return not (self._guard and self._guard.finding() and self._guard.is_overwritten)

    def note(self, error: Exception) -> None:
        """A commit failed. If damage was the cause, `restore` begins a new store."""
        if files.is_damage(error):
            self._damage = error

    def restore(self) -> StoreWriter:
        """Get ready to write again, if need be in another store. Raises one of `TROUBLES`."""
        try:
            self.check()
        except Unwritable as finding:
            if self._guard and not self._damage:
                self._report(str(finding))
            self._reopen()
        writer = self.writer()
        writer.checkpoint()  # on a full disk, the log's own space can then be written again
        return writer

    def _reopen(self) -> None:
        self._close_store()
        if self._has_lost_lock():
            self._unlock()
        try:
            if self._damage:
                self._set_aside("damaged", self._damage)
                self._damage = None
            try:
                self._open()
            except InputError as error:  # a start would refuse it, but now drops are coming
                self._set_aside("unusable", error)
                self._open()
        except TROUBLES as error:
            self._make_do(error)
            raise

    def _close_store(self) -> None:
        (self._guard or self.store).close()
        self._guard = None

    def _unlock(self) -> None:
        if self._lock:
            self._lock.close()
            self._lock = None

    def close(self) -> None:
        self._close_store()
        self._unlock()


def reason(error: Exception) -> str:
    text = getattr(error, "strerror", None) or str(error)
    return f"{text}, as on a full disk" if text == "disk I/O error" else text
