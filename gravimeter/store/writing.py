"""The one connection that writes a store. Its process holds the store's lock."""

import contextlib
import itertools
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import msgspec
import numpy as np

from gravimeter.errors import InputError
from gravimeter.store import rows, schema
from gravimeter.store.reading import StoreReader
from gravimeter.store.rows import Entry, Epoch, StoredGroup
from gravimeter_kernels.records import DROP

MOST_BAD_LINES = 10_000  # the latest are kept
WAL_BYTES = 8 << 20  # what the log is cut back to, after a reader has made it grow

# sqlite3 binds a bool, None or bytes several times as slowly as a number, a str or a bytearray.
_AS_NUMBERS = [
    (name, np.uint8 if DROP[name] == np.bool_ else DROP[name]) for name in DROP.names or ()
]
_STORED = np.dtype(_AS_NUMBERS, align=True)[list(rows.COLUMNS)]
_VALUES = {
    column: f"nullif(?, {rows.NOT_GIVEN[name]})" if name in rows.NOT_GIVEN else "?"
    for name, column in rows.COLUMNS.items()
} | {"received": "?", "line": "?", "answer": "nullif(?, '')"}
_INSERT_DROP = f"INSERT INTO drops ({', '.join(_VALUES)}) VALUES ({', '.join(_VALUES.values())})"
_INSERT_GROUP = "INSERT INTO groups VALUES (?, ?, ?, CAST(? AS TEXT))"
_SET_STATE = "INSERT INTO state VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2"

Statement = tuple[str, Sequence[Sequence[object]]]  # with the rows that it is run for


class Reduced(NamedTuple):
    """What the pipeline has made of drops."""

    groups: Sequence[StoredGroup] = ()
    snapshot: bytes = b""
    """The pipeline's, after the last of these groups."""
    kinds: Sequence[tuple[int, int]] = ()
    """The `kind` and the id of each drop that turned out to be repeated or replaced."""


class StoreWriter(StoreReader):
    @classmethod
    def open(cls, path: Path) -> Self:
        """Open the store, and make or upgrade it if need be."""
        _require_sqlite(path)
        connection = sqlite3.connect(path, isolation_level=None)
        try:
            connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;")
            if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                connection.executescript(f"BEGIN; {schema.FIRST_FORMAT} COMMIT;")
            store = cls(connection, path)
            store._check_its_end()
            store._all("PRAGMA journal_mode = WAL")
            store.last_drop()  # which makes the log's files
            # From now on, never wait long for a lock: the service can hold drops in memory.
            connection.executescript(
                f"PRAGMA busy_timeout = 50; PRAGMA journal_size_limit = {WAL_BYTES};"
            )
        except BaseException:
            connection.close()
            raise
        return store

    def _bring_up_to_date(self) -> None:
        """In one transaction, so that a kill or a full disk leaves the old format whole."""
        with self._connection:
            self._connection.execute("BEGIN")
            self._fill(schema.upgrade(self.format))
        self.format = schema.FORMAT

    def _check_its_end(self) -> None:
        """Find damage where rows are added. A full check would take ever longer."""
        self.last_group()
        self._all("SELECT count(line) FROM drops WHERE id >= ?", self.last_drop())
        for table in "bad_lines", "summaries", "files":
            self._all(f"SELECT max(rowid) FROM {table}")
        self.state("snapshot")
        self.epochs()

    def add_summaries(self) -> None:
        """Of the latest groups. If that fails, the next call or a reader derives them."""
        with contextlib.suppress(sqlite3.Error):
            if summaries := self._unsummarised(self._last_summary()):
                self._write([(rows.INSERT_SUMMARY, summaries)])

    def close(self) -> None:
        self.add_summaries()
        with contextlib.suppress(sqlite3.Error):  # so that the store is one file again
            self._connection.execute("PRAGMA journal_mode = DELETE")
        super().close()

    def abandon(self) -> None:
        """Close it without touching what is at its path now."""
        super().close()

    def checkpoint(self) -> bool:
        """Copy the log into the database. Return whether all of it is there now."""
        _, frames, copied = self._all("PRAGMA wal_checkpoint(RESTART)")[0]
        return bool(0 <= frames == copied)

    def schema_cookie(self) -> int:
        return int(self._one("PRAGMA schema_version"))

    def commit(self, entries: Sequence[Entry], reduced: Reduced | None = None) -> None:
        """Write all of it to the disk, or none."""
        statements: list[Statement] = []
        for entry in entries:
            statements += _for_entry(entry)
        if reduced and reduced.groups:
            statements += (
                (_INSERT_GROUP, reduced.groups),
                (_SET_STATE, [("snapshot", reduced.snapshot)]),
            )
        if reduced and reduced.kinds:
            statements.append(("UPDATE drops SET kind = ? WHERE id = ?", reduced.kinds))
        self._write(statements)

    def _write(self, statements: Sequence[Statement]) -> None:
        connection = self._connection
        if len(statements) == 1 and len(statements[0][1]) == 1:  # one row is atomic as it is
            connection.executemany(*statements[0])
            return
        with connection:  # which rolls back after an error
            connection.execute("BEGIN")
            for statement in statements:
                connection.executemany(*statement)
            connection.execute("COMMIT")  # unlike its own commit, this is parsed only once


def _for_entry(entry: Entry) -> Iterator[Statement]:
    drops = np.asarray(entry.drops).view(_STORED).tolist()
    complete = itertools.zip_longest(drops, entry.lines, entry.answers)
    yield (
        _INSERT_DROP,
        [
            (*drop, entry.received, bytearray(line or b""), answer or "")
            for drop, line, answer in complete
        ],
    )
    for name, term in entry.terms.items():
        values = zip(entry.drops["row"].tolist(), itertools.repeat(name), term.tolist())
        yield "INSERT INTO terms VALUES (?, ?, ?)", [*values]
    if entry.bad_lines:
        yield "INSERT INTO bad_lines VALUES (NULL, ?, ?, ?)", entry.bad_lines
        yield "DELETE FROM bad_lines WHERE id <= last_insert_rowid() - ?", [(MOST_BAD_LINES,)]
    if entry.position is not None:
        yield _SET_STATE, [("position", entry.position)]
    if entry.epoch:
        yield from _for_epoch(entry.epoch, entry.contents)


def _for_epoch(epoch: Epoch, contents: Mapping[str, bytes]) -> Iterator[Statement]:
    parts = epoch.settings, epoch.origin, epoch.files, epoch.announcement
    texts = [None if part is None else msgspec.json.encode(part).decode() for part in parts]
    columns = "id, first_drop, version, json, origin, files, announcement"
    row = epoch.id, epoch.first_drop, epoch.version, *texts
    yield f"INSERT INTO settings ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?)", [row]
    files = [(epoch.files[name], content) for name, content in contents.items()]
    yield "INSERT OR IGNORE INTO files VALUES (?, ?)", files
    if epoch.begins_occupation:
        yield rows.INSERT_OCCUPATION, [rows.occupation_of(epoch)]


def _require_sqlite(path: Path) -> None:
    """Only while this process has no connection to it: closing a file gives up all locks on it."""
    if path.exists():
        with path.open("rb") as file:
            start = file.read(len(schema.MAGIC))
        if start not in (schema.MAGIC, b""):
            raise InputError(
                f"{path} is not a gravimeter store, or is damaged; it was left as it is."
                " Move it away, or choose another --store"
            )
