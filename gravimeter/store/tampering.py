"""Notice that an open store was deleted, moved or replaced. SQLite would commit on regardless."""

import contextlib
import os
import sqlite3
import time
from pathlib import Path

from gravimeter.store.writing import StoreWriter

SCHEMA_COOKIE = slice(40, 44)  # of SQLite's header; a copy made by VACUUM or .backup has another
TWO_PAGES = 2 * 65536  # bytes at most; the store's id is on the second


def identity(path: str | Path) -> tuple[int, int] | None:
    try:
        found = Path(path).stat()
    except OSError:
        return None
    return found.st_dev, found.st_ino


class Guard:
    """Watches the files of a store that has just been opened. It must be the one to close it."""

    def __init__(self, store: StoreWriter) -> None:
        self._store, self._name = store, str(store.path)
        self._file = store.path.open("rb", buffering=0)  # closing it would give up SQLite's locks
        self._seen = store.path.stat()
        self._cookie = self._start()[SCHEMA_COOKIE]
        self._logs = {name: identity(name) for name in (f"{self._name}-wal", f"{self._name}-shm")}
        self.is_overwritten = False

    def _start(self) -> bytes:
        self._file.seek(0)
        return self._file.read(TWO_PAGES)

    def finding(self) -> str | None:
        """What has happened to the database's own file, if anything. It takes one system call."""
        try:
            now, seen = os.stat(self._name), self._seen  # noqa: PTH116 - Path takes twice as long
        except OSError:
            return "the store was deleted or moved"
        if not os.path.samestat(now, seen):
            return "the store was replaced"
        if now.st_mtime_ns != seen.st_mtime_ns or now.st_size != seen.st_size:
            self.is_overwritten = self.is_overwritten or not self._is_still_ours(now.st_size)
            self._seen = now
        return "the store was overwritten" if self.is_overwritten else None

    def _is_still_ours(self, size: int) -> bool:
        """The file changes at each checkpoint too. But then it keeps its id, and only grows."""
        start, before = self._start(), self._cookie
        self._cookie = start[SCHEMA_COOKIE]
        if self._store.id.encode() not in start:
            return False
        if self._cookie == before:
            return size >= self._seen.st_size
        with contextlib.suppress(sqlite3.Error):  # somebody may have added an index, say
            return int.from_bytes(self._cookie) == self._store.schema_cookie()
        return False

    def has_lost_log(self) -> bool:
        return any(identity(name) != known for name, known in self._logs.items())

    def close(self) -> None:
        """The log must never be applied to another database that has taken the store's name."""
        with self._file:
            if not self.finding():
                self._store.close()
                return
            is_saved = False
            if not self.is_overwritten:
                with contextlib.suppress(sqlite3.Error):  # into the old file, wherever it is now
                    is_saved = self._store.checkpoint()
            for name in (name for name, known in self._logs.items() if identity(name) == known):
                with contextlib.suppress(OSError):
                    if is_saved or name.endswith("-shm"):
                        Path(name).unlink()
                    else:
                        Path(name).rename(f"{name}.left-{time.time_ns()}")
            self._abandon()

    def _abandon(self) -> None:
        """SQLite writes the log into the file as it closes, unless that file has been moved."""
        with contextlib.ExitStack() as stack:
            if self.is_overwritten:
                with contextlib.suppress(OSError):
                    moved = self._store.path.rename(f"{self._name}.moving")
                    stack.callback(moved.rename, self._name)
            self._store.abandon()
