"""Queries on a store. Each is short and read to its end, so that none holds back a checkpoint."""

import json
import sqlite3
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from gravimeter.core import drops as make
from gravimeter.store import schema
from gravimeter_kernels.codes import NONE, Kind
from gravimeter_kernels.records import SENT, Drops

_FIELDS = ("row", "kind", *SENT)
_DROPS = f"""
    SELECT id, kind, ifnull(group_number, {NONE}), ifnull(drop_number, {NONE}), ifnull(size, 0),
        time, gravity, pressure
    FROM drops"""
_ROW = np.dtype([(name, "i8" if place < 5 else "f8") for place, name in enumerate(_FIELDS)])


class Epoch(NamedTuple):
    """Settings that hold from one drop until the next epoch's first."""

    id: int
    first_drop: int
    version: str
    settings: dict[str, Any]


class StoreReader:
    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection, self.path = connection, path
        schema.check(connection, path)
        self.id: str = self._all("SELECT id FROM store")[0][0]

    @classmethod
    def open(cls, path: Path) -> Self:
        """Read only; it may be in use by a service."""
        return cls(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True), path)

    def close(self) -> None:
        self._connection.close()

    def _all(self, query: str, *parameters: object) -> list[Any]:
        return self._connection.execute(query, parameters).fetchall()

    def last_drop(self) -> int:
        return int(self._all("SELECT ifnull(max(id), 0) FROM drops")[0][0])

    def last_group(self) -> tuple[int, int]:
        """Its seq and the id of its last drop; zeros if there is none."""
        found = self._all("SELECT seq, last_drop FROM groups ORDER BY seq DESC LIMIT 1")
        return (found[0][0], found[0][1]) if found else (0, 0)

    def epochs(self) -> list[Epoch]:
        rows = self._all("SELECT id, first_drop, version, json FROM settings ORDER BY id")
        return [Epoch(id_, first, version, json.loads(text)) for id_, first, version, text in rows]

    def messages(self, since: int, count: int, most_bytes: int = 2**62) -> list[bytes]:
        """Groups after `since`, as published: up to `count`, or just past `most_bytes`."""
        query = "SELECT CAST(json AS BLOB) FROM groups WHERE seq > ? ORDER BY seq LIMIT ?"
        cursor, found = self._connection.execute(query, (since, count)), []
        for (message,) in cursor:
            found.append(message)
            most_bytes -= len(message)
            if most_bytes < 0:
                break
        cursor.close()
        return found

    def drops(self, after: int, until: int) -> Drops:
        """The drops and silences with `after` < id <= `until`."""
        return _as_drops(self._all(f"{_DROPS} WHERE id > ? AND id <= ? ORDER BY id", after, until))

    def lines(self, after: int, until: int) -> list[bytes]:
        """Those drops' lines."""
        query = "SELECT line FROM drops WHERE id > ? AND id <= ? AND length(line) ORDER BY id"
        return [line for (line,) in self._all(query, after, until)]

    def drops_before(self, until: int, count: int) -> Drops:
        """The last drops up to the id `until`, without repeats and silences."""
        query = f"{_DROPS} WHERE id <= ? AND kind = {Kind.DROP.value} ORDER BY id DESC LIMIT ?"
        return _as_drops(self._all(query, until, count)[::-1])


def _as_drops(rows: list[Any]) -> Drops:
    drops, table = make.blank(len(rows)), np.array(rows, _ROW)
    for name in _FIELDS:
        drops[name] = table[name]
    drops["kind"][drops["kind"] == Kind.REPEAT] = Kind.DROP  # the pipeline finds them anew
    return drops
