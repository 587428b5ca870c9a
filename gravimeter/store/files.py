"""The files of a store: connect to them, lock them, and set them aside."""

import contextlib
import errno
import os
import shutil
import sqlite3
import time
import urllib.parse
from pathlib import Path, PurePath

import platformdirs

from gravimeter.errors import ServiceError

SUFFIXES = ("-wal", "-shm", "-journal", "")  # of the files that SQLite keeps a database in
LOCK_PATIENCE = 1.0  # s; `gravimeter occupy` holds the lock for a moment when no service does


class InUse(ServiceError):
    """Another process holds the store's lock."""


def located(setting: str | None) -> Path:
    usual = platformdirs.user_data_path("gravimeter", False) / "drops.sqlite"
    return Path(setting or usual).expanduser().resolve()


def uri(path: PurePath, options: str) -> str:
    """`Path.as_uri` would give a UNC path as file://host/share, which SQLite refuses."""
    text = path.as_posix()
    rooted = text if text.startswith("/") else f"/{text}"
    return f"file://{urllib.parse.quote(os.fsencode(rooted))}?{options}"


def connect_to_read(path: Path) -> sqlite3.Connection:
    """Also in a folder that cannot be written, and on a full disk."""
    path = path.resolve()
    connection = sqlite3.connect(uri(path, "mode=ro"), uri=True)
    try:
        connection.execute("PRAGMA schema_version").fetchall()
        return connection
    except sqlite3.Error as error:
        connection.close()
        if is_damage(error) or is_busy(error):
            raise
    # SQLite could not make the file in which connections share the log's index. So no service has
    # the store open, and this connection can do without locks and keep the index to itself.
    if not Path(f"{path}-wal").exists():
        return sqlite3.connect(uri(path, "immutable=1"), uri=True)
    without_locks = "win32-none" if os.name == "nt" else "unix-none"
    connection = sqlite3.connect(uri(path, f"mode=ro&vfs={without_locks}"), uri=True)
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    return connection


def take_lock(path: Path, patience: float = LOCK_PATIENCE) -> sqlite3.Connection:
    """SQLite's own lock on an empty file: portable, and gone when the process is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = sqlite3.connect(f"{path}.lock", isolation_level=None, timeout=patience)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE;")
    except sqlite3.Error as error:
        lock.close()
        if is_busy(error):
            raise InUse(f"the store {path} is in use by another service") from None
        raise
    return lock


def set_aside(path: Path, why: str) -> str:
    """Rename a store, and return its new name. `why` is one word."""
    aside = f"{path}.{why}-{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{time.time_ns() % 10**6}"
    for suffix in SUFFIXES:
        with contextlib.suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(aside + suffix)
    return aside


def is_damage(error: Exception) -> bool:
    return _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_busy(error: Exception) -> bool:
    return _code(error) == sqlite3.SQLITE_BUSY


def is_lack_of_room(error: Exception, path: Path) -> bool:
    """Whether writing may work again once the operator has made room."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    if _code(error) == sqlite3.SQLITE_CANTOPEN:  # SQLite does not say why it cannot make a file
        return not shutil.disk_usage(path.parent).free
    return _code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


def _code(error: Exception) -> int:
    """SQLite's primary result code; 0 if the error is not SQLite's."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
