"""The store's tables. docs/store.md describes them; a change needs a new FORMAT and a migration."""

import sqlite3
from pathlib import Path

from gravimeter.errors import InputError

APPLICATION = int.from_bytes(b"GRAV")
FORMAT = 1
MAGIC = b"SQLite format 3\0"

TABLES = f"""
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE store (id TEXT NOT NULL);
INSERT INTO store VALUES (lower(hex(randomblob(8))));
CREATE TABLE settings (
    id INTEGER PRIMARY KEY, first_drop INTEGER NOT NULL, version TEXT NOT NULL, json TEXT NOT NULL
);
CREATE TABLE drops (
    id INTEGER PRIMARY KEY, received REAL NOT NULL, kind INTEGER NOT NULL,
    group_number INTEGER, drop_number INTEGER, size INTEGER, time REAL, gravity REAL, pressure REAL,
    line BLOB
);
CREATE TABLE groups (
    seq INTEGER PRIMARY KEY, last_drop INTEGER NOT NULL, settings INTEGER NOT NULL,
    json TEXT NOT NULL
);
CREATE TABLE bad_lines (
    id INTEGER PRIMARY KEY, received REAL NOT NULL, reason TEXT NOT NULL, line BLOB NOT NULL
);
"""


def check(connection: sqlite3.Connection, path: Path) -> None:
    """Refuse a database that this version cannot read as a store."""
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION:
        raise InputError(f"{path} is an SQLite database, but not a gravimeter store")
    found = connection.execute("PRAGMA user_version").fetchone()[0]
    if found != FORMAT:
        raise InputError(
            f"{path} has store format {found}, and this gravimeter knows format {FORMAT}:"
            " a newer version wrote it, so upgrade gravimeter"
        )
