"""The one connection that writes a store."""

import contextlib
import json
import logging
import sqlite3
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from gravimeter import __version__
from gravimeter.errors import ServiceError
from gravimeter.store import schema
from gravimeter.store.reading import StoreReader
from gravimeter_kernels.codes import NONE, Kind
from gravimeter_kernels.records import DROP, REMEMBERED_DROPS

MOST_BAD_LINES = 10_000  # the latest are kept
LONGEST_KEPT = 512  # bytes of a line
WAL_BYTES = 8 << 20  # what the log is cut back to, after a reader has made it grow

log = logging.getLogger(__name__)

# A row to insert is a DROP record as a tuple, then the time it was received and its line.
Row = tuple[Any, ...]
_AT = {name: f"?{place}" for place, name in enumerate([*(DROP.names or ()), "received", "line"], 1)}
_INSERT_DROP = (
    "INSERT INTO drops VALUES ({row}, {received}, {kind}, nullif({group}, {none}),"
    " nullif({drop}, {none}),"
    " nullif({size}, 0), {time}, {gravity}, {pressure}, {line})"
).format(none=NONE, **_AT)


class StoreWriter(StoreReader):
    _lock: sqlite3.Connection

    @classmethod
    def open(cls, path: Path) -> Self:
        """Open or make the store, for this process alone. A damaged one is set aside."""
        path = path.resolve()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            _require_sqlite(path)
            lock = _take_lock(path)
            try:
                store = cls._connect(path)
            except sqlite3.DatabaseError as error:
                if not is_damage(error):
                    raise
                _set_aside(path, error)
                store = cls._connect(path)
        except (OSError, sqlite3.Error) as error:
            raise ServiceError(
                f"cannot open the store {path}: {getattr(error, 'strerror', error)}"
            ) from None
        store._lock = lock
        return store

    @classmethod
    def _connect(cls, path: Path) -> Self:
        connection = sqlite3.connect(path, isolation_level=None)
        try:
            if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                connection.executescript(f"BEGIN; {schema.TABLES} COMMIT;")
            store = cls(connection, path)
            store._read_what_a_start_needs()
            connection.execute("PRAGMA synchronous = FULL")
            with contextlib.suppress(sqlite3.OperationalError):  # a full disk; `reclaim` retries
                store._use_log()
        except BaseException:
            connection.close()
            raise
        return store

    def _use_log(self) -> None:
        try:
            self._all("PRAGMA journal_mode = WAL")
        finally:  # from now on, never wait long for a lock: the backlog holds the drops
            self._connection.executescript(
                "PRAGMA busy_timeout = 50; PRAGMA fullfsync = ON;"
                f" PRAGMA journal_size_limit = {WAL_BYTES};"
            )

    def _read_what_a_start_needs(self) -> None:
        """Find damage now. A full check would take ever longer as the store grows."""
        seq, last_drop = self.last_group()
        self.messages(seq - 1, 1)
        self.drops_before(last_drop, REMEMBERED_DROPS)
        self._all("SELECT count(line) FROM drops WHERE id > ?", last_drop)
        self._all("SELECT max(id) FROM bad_lines")
        self.epochs()

    def close(self) -> None:
        with contextlib.suppress(sqlite3.Error):  # so that readers need not write the folder
            self._connection.execute("PRAGMA journal_mode = DELETE")
        super().close()
        self._lock.close()

    def adopt(self, settings: dict[str, Any]) -> int:
        """Record the settings for the open group and those after it. Return their id."""
        epochs = self.epochs()
        if epochs and (epochs[-1].version, epochs[-1].settings) == (__version__, settings):
            return epochs[-1].id
        row = (self.last_group()[1] + 1, __version__, json.dumps(settings))
        cursor = self._connection.execute("INSERT INTO settings VALUES (NULL, ?, ?, ?)", row)
        return cursor.lastrowid or 0

    def commit(
        self,
        drops: Sequence[Row] = (),
        groups: Sequence[tuple[int, int, int, bytes]] = (),
        repeats: Iterable[int] = (),
        bad_lines: Sequence[tuple[float, str, bytes]] = (),
    ) -> None:
        """Write all of it to the disk, or none. `repeats` are the ids of drops stored earlier."""
        connection = self._connection
        try:
            connection.execute("BEGIN")
            connection.executemany(_INSERT_DROP, drops)
            if groups:
                connection.executemany(
                    "INSERT INTO groups VALUES (?, ?, ?, CAST(? AS TEXT))", groups
                )
            for repeat in repeats:
                connection.execute(
                    "UPDATE drops SET kind = ? WHERE id = ?", (Kind.REPEAT.value, repeat)
                )
            if bad_lines:
                connection.executemany("INSERT INTO bad_lines VALUES (NULL, ?, ?, ?)", bad_lines)
                connection.execute(
                    "DELETE FROM bad_lines WHERE id <= last_insert_rowid() - ?", (MOST_BAD_LINES,)
                )
            connection.execute("COMMIT")
        except sqlite3.Error:
            connection.rollback()
            raise

    def reclaim(self) -> None:
        """Empty the log into the database, so that its space can be written again."""
        self._use_log()
        self._all("PRAGMA wal_checkpoint(RESTART)")


def is_damage(error: sqlite3.Error) -> bool:
    return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _require_sqlite(path: Path) -> None:
    if path.exists():
        with path.open("rb") as file:
            start = file.read(len(schema.MAGIC))
        if start not in (schema.MAGIC, b""):
            raise ServiceError(
                f"{path} is not a gravimeter store, or is damaged; it was left as it is."
                " Move it away, or choose another --store"
            )


def _take_lock(path: Path) -> sqlite3.Connection:
    """SQLite's own lock on an empty file: portable, and gone when the process is."""
    lock = sqlite3.connect(f"{path}.lock", isolation_level=None, timeout=0.2)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE;")
    except sqlite3.OperationalError as error:
        lock.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise ServiceError(f"the store {path} is in use by another service") from None
        raise
    return lock


def _set_aside(path: Path, error: sqlite3.Error) -> None:
    aside = (
        f"{path}.damaged-{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{time.time_ns() % 10**6}"
    )
    for suffix in ("-wal", "-shm", "-journal", ""):
        with contextlib.suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(aside + suffix)
    log.error(
        "the store is damaged (%s): it is set aside as %s, and a new one begins", error, aside
    )
