"""Read a store."""

import itertools
import sqlite3
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from gravimeter import settings
from gravimeter.core import drops as make
from gravimeter.core.corrections import Terms
from gravimeter.core.origin import Origin
from gravimeter.core.setup import is_same_occupation
from gravimeter.store import files, rows, schema
from gravimeter.store.queries import Part, Queries
from gravimeter.store.rows import Announcement, Entry, Epoch, StoredDrops, StoredGroup, Summary
from gravimeter_kernels.codes import Kind
from gravimeter_kernels.epoch import LATEST
from gravimeter_kernels.records import DROP, REMEMBERED_DROPS, Drops, Floats, Table

PAGE = 2000  # groups read at a time

_MEASURED = Kind.DROP.value, Kind.REPLACED.value


# Python's sqlite3 takes 0.1 µs for each value. Whole numbers come in a third of that as one text,
# which would round the others.
_REAL = np.dtype([(name, "f8") for name in rows.COLUMNS if DROP[name].kind == "f"])
_WHOLE = [name for name in rows.COLUMNS if DROP[name].kind != "f"]
_SELECT_REAL = ", ".join(rows.COLUMNS[name] for name in _REAL.names or ())
_SELECT_WHOLE = ", ".join(
    f"group_concat(ifnull({rows.COLUMNS[name]}, {rows.NOT_GIVEN.get(name, 0)}))" for name in _WHOLE
)


class StoreReader(Queries):
    """A store of any format, seen as one of the latest.

    A range holds the ids with `after` < id <= `until`. Reading one gives what is not damaged.
    """

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        super().__init__(connection)
        self.path = path
        try:
            self.format = schema.format_of(connection, path)
            self.id: str = self._one("SELECT id FROM store")
            if self.format < schema.FORMAT:
                self._bring_up_to_date()
        except BaseException:
            connection.close()
            raise

    @classmethod
    def open(cls, path: Path) -> Self:
        """Read only; it may be in use by a service."""
        return cls(files.connect_to_read(path), path)

    def _bring_up_to_date(self) -> None:
        self._fill(schema.overlay(self.format))
        self._connection.commit()

    def _fill(self, statements: list[str]) -> None:
        """Make the tables that its format lacks, and derive their rows from the others."""
        for statement in statements:
            self._connection.execute(statement)
        self._connection.executemany(rows.INSERT_SUMMARY, self._unsummarised(0))
        epochs = self.epochs()
        beginnings = epochs[:1] + [
            later
            for earlier, later in itertools.pairwise(epochs)
            if not is_same_occupation((earlier.built(), Origin()), (later.built(), Origin()))
        ]
        self._connection.executemany(rows.INSERT_OCCUPATION, map(rows.occupation_of, beginnings))

    def last_drop(self) -> int:
        return int(self._one("SELECT ifnull(max(id), 0) FROM drops"))

    def last_group(self) -> tuple[int, int]:
        """Its seq and the id of its last drop; zeros if there is none."""
        found = self._all("SELECT seq, last_drop FROM groups ORDER BY seq DESC LIMIT 1")
        return found[0] if found else (0, 0)

    def state(self, name: str) -> bytes | None:
        """`snapshot` is the pipeline's after the last group; `position` is a followed file's."""
        value: bytes | None = self._one("SELECT value FROM state WHERE name = ?", name)
        return value

    def epochs(self) -> list[Epoch]:
        query = """SELECT id, first_drop, version, json, origin, files, announcement,
            id IN (SELECT settings FROM occupations) FROM settings ORDER BY id"""
        return [
            Epoch(
                id=id_,
                first_drop=first_drop,
                version=version,
                settings=settings.recall(_decoded(text, dict[str, Any], {})),
                origin=_decoded(origin, Origin, Origin()),
                files=_decoded(hashes, dict[str, str], {}),
                begins_occupation=bool(begins),
                announcement=_decoded(said, Announcement, None),
            )
            for id_, first_drop, version, text, origin, hashes, said, begins in self._all(query)
        ]

    def files(self, epoch: Epoch) -> dict[str, bytes]:
        """The content of the epoch's correction files, by the setting's name."""
        query = "SELECT content FROM files WHERE sha256 = ?"
        found = {name: self._one(query, sha256) for name, sha256 in epoch.files.items()}
        return {name: content for name, content in found.items() if content is not None}

    def _groups(self, condition: str) -> list[StoredGroup]:
        query = f"SELECT seq, last_drop, settings, CAST(json AS BLOB) FROM groups WHERE {condition}"
        return [*map(StoredGroup._make, self._all(f"{query} ORDER BY seq"))]

    def groups(self, after: int, until: int) -> list[StoredGroup]:
        def read(condition: str) -> list[StoredGroup]:
            found = self._groups(condition)
            for group in found:  # SQLite does not notice damage within a value
                msgspec.json.decode(group.json, type=msgspec.Raw)
            return found

        return self._gather("groups", "seq", after, until, read)

    def _summarise(self, after: int, until: int) -> list[Summary]:
        def read(condition: str) -> list[Summary]:
            return [*map(rows.summary_of, self._groups(condition))]

        return self._gather("groups", "seq", after, until, read)

    def _last_summary(self) -> int:
        return int(self._one("SELECT ifnull(max(seq), 0) FROM summaries"))

    def _unsummarised(self, after: int) -> list[Summary]:
        """A group's summary is written a moment after it, so that the group goes out sooner."""
        last = self.last_group()[0]
        pages = (self._summarise(start, start + PAGE) for start in range(after, last, PAGE))
        return [*itertools.chain(*pages)]

    def summaries(self) -> Table[Summary]:
        """Of all groups, in order."""

        def read(condition: str) -> Table[Summary]:
            query = f"SELECT {', '.join(Summary._fields)} FROM summaries WHERE {condition}"
            return make.as_table(np.fromiter(self._connection.execute(query), rows.SUMMARY))

        last = self._last_summary()
        parts, again = [*self._salvage("summaries", "seq", 0, last, read)], self._unsummarised(last)
        for ids in self.unreadable.pop("summaries", []):  # the messages hold the same numbers
            again += self._summarise(ids.start - 1, ids.stop - 1)
        found = make.joined([*parts, make.as_table(np.array(again, rows.SUMMARY))])
        return found[np.argsort(found["seq"], kind="stable")]

    def first_seq_under(self, epoch: int) -> int:
        """The first group of this epoch or a later one. Damage may make it an earlier group."""
        low, high = 1, self.last_group()[0] + 1
        while low < high:
            middle = (low + high) // 2
            found = self.groups(middle - 1, middle)
            low, high = (middle + 1, high) if found and found[0].settings < epoch else (low, middle)
        return low

    def _drops(self, condition: str) -> Drops:
        texts = self._all(f"SELECT {_SELECT_WHOLE} FROM drops WHERE {condition}")[0]
        wholes = [np.fromstring(text or "", np.int64, sep=",") for text in texts]
        drops = make.blank(len(wholes[0]))
        for name, column in zip(_WHOLE, wholes, strict=True):
            drops[name] = column
        query = f"SELECT {_SELECT_REAL} FROM drops WHERE {condition} ORDER BY id LIMIT {len(drops)}"
        reals = np.fromiter(self._connection.execute(query), _REAL)
        for name in _REAL.names or ():
            drops[name] = reals[name]
        return drops

    def _as_stored(self, after: int, until: int) -> Drops:
        parts = [*self._salvage("drops", "id", after, until, self._drops)]
        drops = parts[0] if len(parts) == 1 else make.joined([make.blank(0), *parts])
        drops["time"][np.abs(drops["time"]) > LATEST] = np.nan  # version 0.1.0 stored some
        return drops

    def drops(self, after: int, until: int) -> StoredDrops:
        drops = self._as_stored(after, until)
        unused = np.isin(drops["kind"], (Kind.REPEAT, Kind.REPLACED))
        drops["kind"][unused] = Kind.DROP
        return StoredDrops(drops, self._terms(drops, after, until), unused)

    def members(self, after: int, until: int) -> tuple[Drops, Terms]:
        """The drops that whole groups were made of. A re-measurement is in its original's place."""
        drops = self._as_stored(after, until)
        kinds, numbers, order = drops["kind"], drops["drop"], np.arange(len(drops))
        for place in np.flatnonzero(kinds == Kind.REPLACED)[::-1].tolist():
            near = slice(place + 1, place + 1 + 2 * REMEMBERED_DROPS)
            is_again = (numbers[near] == numbers[place]) & (kinds[near] != Kind.REPEAT)
            for again in (near.start + np.flatnonzero(is_again)[:1]).tolist():
                order[place], order[again] = order[again], order[place]
        terms, order = self._terms(drops, after, until), order[kinds[order] == Kind.DROP]
        if len(order) == len(drops):
            return drops, terms
        return drops[order], {name: term[order] for name, term in terms.items()}

    def _terms(self, drops: Drops, after: int, until: int) -> dict[str, Floats]:
        found = sorted(self._select("name, drop_id, value", "terms", "drop_id", after, until))
        terms = {}
        for name, of_name in itertools.groupby(found, lambda row: row[0]):
            ids, values = np.array([row[1:] for row in of_name], float).T
            terms[name] = np.zeros(len(drops))
            terms[name][np.isin(drops["row"], ids)] = values[np.isin(ids, drops["row"])]
        return terms

    def drops_before(self, until: int, count: int) -> Drops:
        """The last drops of the record that goes up to the id `until`, without retransmissions."""
        found = make.blank(0)
        while until > 0 and len(found) < count:
            drops = self._as_stored(max(until - count, 0), until)
            begins = drops["row"][drops["kind"] == Kind.NEW_RECORD].max(initial=0)
            wanted = np.isin(drops["kind"], _MEASURED) & (drops["row"] > begins)
            found, until = make.joined([drops[wanted], found]), 0 if begins else until - count
        found["kind"] = Kind.DROP
        return found[-count:]

    def times(self, column: str, after: int, until: int) -> list[float]:
        """When the drops were measured (`time`) or `received`, where that is known."""
        query = f"""SELECT {column} FROM drops WHERE id > ? AND id <= ? AND kind IN {_MEASURED}
            AND abs({column}) < {LATEST} ORDER BY id"""
        return [time for (time,) in self._all(query, after, until)]

    def entries(self, after: int, until: int) -> list[Entry]:
        """Each drop with its line, so that it can be written to another store."""
        drops, terms, _ = self.drops(after, until)
        arrivals = self._select("id, received, line", "drops", "id", after, until)
        beside = {id_: (received, line) for id_, received, line in arrivals}
        entries = []
        for place, id_ in enumerate(drops["row"].tolist()):
            (received, line), one = beside.get(id_, (0.0, None)), slice(place, place + 1)
            own_terms = {name: term[one] for name, term in terms.items()}
            entries.append(Entry(received, drops[one], [line] if line else [], own_terms))
        return entries

    def answers(self, count: int) -> list[Any]:
        """The group, number, time, gravity and $ACK letter of the last drops that got one."""
        columns, last = "group_number, drop_number, time, gravity, answer", self.last_drop()
        return [row for row in self._select(columns, "drops", "id", last - count, last) if row[-1]]

    def lines(self, after: int, until: int) -> list[bytes]:
        """The drops' lines, as they arrived."""
        found = self._select("CAST(line AS BLOB)", "drops", "id", after, until)
        return [line for (line,) in found if line]


def _decoded(text: str | None, kind: Any, default: Part) -> Part:
    """Another version may have written it, so nothing in it is an error."""
    try:
        found: Part = msgspec.json.decode(text or "", type=kind)
    except msgspec.MsgspecError:
        return default
    return found
