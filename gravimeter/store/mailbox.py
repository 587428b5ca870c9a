"""Pass a request to the service that holds a store, and get its answer.

A second writer could corrupt the store's log (in SQLite before 3.51.3), so requests go into a small
database beside it. The service makes that file with the store's own permissions, as SQLite does for
its log. So whoever may not write the store cannot ask either.
"""

import contextlib
import os
import sqlite3
import stat
import sys
import time
from collections.abc import Callable
from pathlib import Path

from gravimeter.store import files
from gravimeter.store.tampering import identity

GLANCE = 0.02  # s between looks for the answer
LONGEST_HANDLING = 120.0  # s that the service may take once it has begun, as to read a large series


def _path(store: Path) -> Path:
    return Path(f"{store}.requests")


def _connect(path: Path, patience: float) -> sqlite3.Connection:
    """It never makes the file, nor any other: a request must get through on a full disk."""
    connection = sqlite3.connect(
        files.uri(path, "mode=rw"), uri=True, isolation_level=None, timeout=patience
    )
    try:
        connection.executescript("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF;")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


class Mailbox:
    """The service's end. It begins empty, so no request outlives the service that it was for."""

    def __init__(self, store: Path) -> None:
        self._store, self._path = store, _path(store)
        self._connection: sqlite3.Connection | None = None
        self._made: tuple[object, ...] = ()

    def serve(self, answer: Callable[[bytes], bytes]) -> None:
        """Answer what is waiting. If the file fails, the next call makes it anew."""
        try:
            connection = self._connected()
            if connection.execute("SELECT 1 FROM requests WHERE answer IS NULL").fetchall():
                with connection:  # locked, so that a request is either answered or withdrawn
                    connection.execute("BEGIN EXCLUSIVE")
                    query = "SELECT rowid, request FROM requests WHERE answer IS NULL"
                    for id_, request in connection.execute(query).fetchall():
                        update = "UPDATE requests SET request = NULL, answer = ? WHERE rowid = ?"
                        connection.execute(update, (answer(request), id_))
        except (OSError, sqlite3.Error) as error:
            if not files.is_busy(error):
                self.close()

    def _connected(self) -> sqlite3.Connection:
        store = self._store.stat()
        rights = stat.S_IMODE(store.st_mode) & 0o666, store.st_gid
        if self._connection and self._made == (identity(self._path), rights):
            return self._connection
        self.close()
        os.close(os.open(self._path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        if sys.platform != "win32":  # where a new file has the rights of its folder
            with contextlib.suppress(OSError):  # it then stays private
                if self._path.stat().st_gid != store.st_gid or os.geteuid() == 0:
                    os.chown(self._path, -1 if os.geteuid() else store.st_uid, store.st_gid)
                self._path.chmod(rights[0])
        self._connection = _connect(self._path, 0)
        self._connection.execute("CREATE TABLE requests (request BLOB, answer BLOB)")
        self._made = identity(self._path), rights
        return self._connection

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None
        with contextlib.suppress(OSError):
            self._path.unlink()


def ask(store: Path, request: bytes, seconds: float) -> bytes | None:
    """The answer; or None if nobody has taken the request up in time. It is then withdrawn."""
    deadline = time.monotonic() + seconds
    with contextlib.closing(_connect(_path(store), LONGEST_HANDLING)) as connection:
        id_ = connection.execute("INSERT INTO requests VALUES (?, NULL)", (request,)).lastrowid
        query = "SELECT answer FROM requests WHERE rowid = ? AND answer IS NOT NULL"
        try:
            while time.monotonic() < deadline and not connection.execute(query, (id_,)).fetchall():
                time.sleep(GLANCE)
        finally:
            with connection:
                connection.execute("BEGIN EXCLUSIVE")
                answers: list[tuple[bytes]] = connection.execute(query, (id_,)).fetchall()
                connection.execute("DELETE FROM requests WHERE rowid = ?", (id_,))
    return answers[0][0] if answers else None
