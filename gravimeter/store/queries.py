"""Run queries, also around damaged pages.

Each query is short and is read to its end, so that none holds back a checkpoint.
"""

import itertools
import sqlite3
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from gravimeter.store import files

Part = TypeVar("Part")


class Queries:
    """A range holds the ids with `after` < id <= `until`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.unreadable: dict[str, list[range]] = {}
        """For each table, the ids that were asked for and are damaged."""

    def close(self) -> None:
        self._connection.close()

    def _all(self, query: str, *parameters: object) -> list[Any]:
        return self._connection.execute(query, parameters).fetchall()

    def _one(self, query: str, *parameters: object) -> Any:
        """The first value of the first row, if there is one."""
        return next((row[0] for row in self._all(query, *parameters)), None)

    def _salvage(
        self, table: str, key: str, after: int, until: int, read: Callable[[str], Part]
    ) -> Iterator[Part]:
        """Call `read` with a condition on the key. Around damage, do so for ever smaller ranges."""
        is_single = until == after + 1  # a range would look at the next row, and so the next page
        try:
            yield read(f"{key} = {until}" if is_single else f"{key} > {after} AND {key} <= {until}")
        except (sqlite3.DatabaseError, ValueError, TypeError, OverflowError) as error:
            if isinstance(error, sqlite3.DatabaseError) and not files.is_damage(error):
                raise
            if until > after + 1:
                middle = (after + until) // 2
                yield from self._salvage(table, key, after, middle, read)
                yield from self._salvage(table, key, middle, until, read)
                return
            known = self.unreadable.setdefault(table, [])
            if known and known[-1].stop == until:
                known[-1] = range(known[-1].start, until + 1)
            elif not any(until in ids for ids in known):
                known.append(range(until, until + 1))

    def _gather(
        self, table: str, key: str, after: int, until: int, read: Callable[[str], list[Part]]
    ) -> list[Part]:
        return [*itertools.chain(*self._salvage(table, key, after, until, read))]

    def _select(self, columns: str, table: str, key: str, after: int, until: int) -> list[Any]:
        """The rows of a range that are not damaged, in order."""

        def read(condition: str) -> list[Any]:
            return self._all(f"SELECT {columns} FROM {table} WHERE {condition} ORDER BY {key}")

        return self._gather(table, key, after, until, read)
