"""The store's tables, which docs/store.md describes.

A new store is made in format 1 and then upgraded, so that it cannot differ from an old one.
"""

import sqlite3
from pathlib import Path
from typing import NamedTuple

from gravimeter.errors import InputError

APPLICATION = int.from_bytes(b"GRAV")
MAGIC = b"SQLite format 3\0"

FIRST_FORMAT = f"""
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = 1;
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


class Column(NamedTuple):
    table: str
    name: str
    type: str
    default: str = "NULL"


class Additions(NamedTuple):
    """What a format adds to the one before. No stored row is rewritten, so it is quick."""

    columns: tuple[Column, ...]
    tables: dict[str, str]
    indexes: dict[str, str]


ADDITIONS = {
    2: Additions(
        columns=(
            Column("drops", "poor", "INTEGER", "0"),
            Column("drops", "vendor", "INTEGER"),
            Column("drops", "answer", "TEXT"),
            Column("settings", "origin", "TEXT", "'{}'"),
            Column("settings", "files", "TEXT", "'{}'"),
            Column("settings", "announcement", "TEXT"),
        ),
        tables={
            "terms": """(
                drop_id INTEGER, name TEXT, value REAL, PRIMARY KEY (drop_id, name)
            ) WITHOUT ROWID""",
            "files": "(sha256 TEXT PRIMARY KEY, content BLOB NOT NULL)",
            "occupations": "(settings INTEGER PRIMARY KEY, first_drop INTEGER, station TEXT)",
            "summaries": """(
                seq INTEGER PRIMARY KEY, last_drop INTEGER, settings INTEGER, start REAL, end REAL,
                n INTEGER, n_kept INTEGER, mean REAL, scatter REAL, uncertainty REAL, flags INTEGER
            )""",
            "state": "(name TEXT PRIMARY KEY, value BLOB)",
        },
        indexes={"summaries_by_time": "summaries (start)"},
    )
}
FORMAT = max(ADDITIONS)


def format_of(connection: sqlite3.Connection, path: Path) -> int:
    """Refuse a database that this version cannot read as a store."""
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION:
        raise InputError(f"{path} is an SQLite database, but not a gravimeter store")
    found: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if not 1 <= found <= FORMAT:
        raise InputError(
            f"{path} has store format {found}, and this gravimeter knows formats up to {FORMAT}:"
            " a newer version wrote it, so upgrade gravimeter"
        )
    return found


def upgrade(found: int) -> list[str]:
    """The statements that bring a store of the format `found` up to date."""
    statements = []
    for added in _after(found):
        statements += [
            *(
                f"ALTER TABLE {table} ADD COLUMN {name} {type_} DEFAULT {default}"
                for table, name, type_, default in added.columns
            ),
            *(f"CREATE TABLE {name} {columns}" for name, columns in added.tables.items()),
            *(f"CREATE INDEX {name} ON {columns}" for name, columns in added.indexes.items()),
        ]
    return [*statements, f"PRAGMA user_version = {FORMAT}"]


def overlay(found: int) -> list[str]:
    """The statements that make it look up to date to one connection, without writing to it."""
    statements = ["PRAGMA temp_store = MEMORY"]
    lacking: dict[str, str] = {}
    for added in _after(found):
        statements += [f"CREATE TEMP TABLE {name} {text}" for name, text in added.tables.items()]
        for table, name, _, default in added.columns:
            lacking[table] = f"{lacking.get(table, '*')}, {default} AS {name}"
    for table, columns in lacking.items():
        statements.append(f"CREATE TEMP VIEW {table} AS SELECT {columns} FROM main.{table}")
    return statements


def _after(found: int) -> list[Additions]:
    return [added for number, added in ADDITIONS.items() if number > found]
