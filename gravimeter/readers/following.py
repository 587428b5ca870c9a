"""Follow a file or a folder that is still being written. It gives the drops that replay would."""

import contextlib
import sys
import time
import zlib
from collections import deque
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from gravimeter.core import drops as make
from gravimeter.core.origin import Origin
from gravimeter.parsing import columns, requirements, units
from gravimeter.parsing.times import Clock, refuse
from gravimeter.readers import folders, stream
from gravimeter.readers.batches import Batch, Request, Source
from gravimeter.readers.growing import GrowingFile, News, Stamp, stamp_of
from gravimeter.readers.taken import Taken
from gravimeter.settings import Input

PACE = 0.04  # s between polls. At half of that, an idle service takes 1 % of a core
WATCHED = 4  # files, and as many folders, that each poll looks at: those that changed last
SEARCH_SHARE = 1 / 500  # of the time, that goes into looking through the whole folder
SEARCH_PAUSE = 30.0  # s at most between two such searches
GRACE = 1.0  # s that a file may be missing or locked while it is written anew


class Followed(NamedTuple):
    batch: Batch
    """It has no drops if there is only a bad line, a note or another origin to tell of."""
    lines: list[bytes]
    bad: list[tuple[bytes, str]]
    """Each line, and why it cannot be read."""
    notes: list[str]
    begins_file: bool
    position: str
    """Store it together with the drops. A new follower goes on from there."""


class _Position(msgspec.Struct, omit_defaults=True):
    root: str
    current: str | None = None
    """The file that gave the last drops."""
    watched: dict[str, Taken] = {}
    finished: str = ""
    """The other files that were read, by the CRC-32 of each name and first drop, in hex."""
    finished_at: int = 0
    """When the last of those was changed, in ns."""
    finished_until: float = 0.0
    """The time of their latest drop."""


def can_follow(source: str) -> bool:
    """Whether a source is a file or a folder, or a name that only a file would have."""
    with contextlib.suppress(OSError):
        if Path(source).is_file() or Path(source).is_dir():
            return True
    return "://" not in source and source.lower().endswith((*folders.TABLES, "/", "\\"))


class Follower:
    """Files are taken in natural order. One that grows later is taken up again."""

    def __init__(self, path: Path, options: Input, needs_time: bool, position: str | None) -> None:
        _check(options)
        self._root = path.absolute()
        self._request = Request(options, needs_time, Source(""), keeps_lines=True)
        self._position = _Position(_printable(str(self._root)))
        with contextlib.suppress(msgspec.DecodeError):
            stored = msgspec.json.decode(position or "", type=_Position)
            self._position = stored if stored.root == self._position.root else self._position
        self._watched: dict[str, GrowingFile] = {}
        self._passed: dict[Path, Stamp] = {}  # files that gave no drops
        self._due: deque[Path] = deque()
        self._news: deque[tuple[str, News]] = deque()
        self._folders: dict[Path, Stamp] = {}
        self._next_search = self._fine_until = 0.0
        # After a restart it is unknown, until the current file has been read again.
        self._origin = Origin() if self._position.current is None else None
        self.problem: str | None = None
        """Why nothing can be read now."""

    @property
    def is_behind(self) -> bool:
        """Whether to poll again at once."""
        return bool(self._news or self._due) or any(f.is_behind for f in self._watched.values())

    def poll(self) -> list[Followed]:
        if not self._news:
            try:
                self._look()
                self._update_problem()
            except OSError as error:
                self.problem = f"{self._root}: {error.strerror or error}"
        if not self._news:
            return []
        name, news = self._news.popleft()
        position, batch = self._position, news.batch
        begins = news.begins_record or (len(batch.drops) > 0 and name != position.current)
        if len(batch.drops) or name == position.current:
            position.current, self._origin = name, batch.origin
        position.watched[name] = news.taken
        if self._origin is None:
            return []
        text = msgspec.json.encode(position).decode()
        batch = batch._replace(origin=self._origin)
        return [Followed(batch, list(batch.lines), news.bad, news.notes, begins, text)]

    def _name(self, path: Path) -> str:
        return _printable(str(path).removeprefix(str(self._root)))

    def _look(self) -> None:
        for name, file in self._watched.items():
            if self._read(name, file) or file.is_behind:
                return
        if not self._due and self._is_time_to_search():
            self._search()
        if self._due:
            self._retire()
            self._open(self._due.popleft())

    def _read(self, name: str, file: GrowingFile, is_complete: bool = False) -> bool:
        """Drops in another file show that the one before is complete."""
        news, current = file.read(is_complete), self._position.current
        has_drops = any(len(each.batch.drops) for each in news)
        if has_drops and current not in (None, name) and (before := self._watched.get(current)):
            before.is_behind = True
            while before.is_behind:
                self._news += [(current, each) for each in before.read(True)]
        self._news += [(name, each) for each in news]
        return bool(news)

    def _open(self, path: Path) -> None:
        name, position = self._name(path), self._position
        taken = position.watched.get(name, Taken())
        if name not in position.watched and _key(name) in _keys(position.finished):
            taken = self._all_finished()
        request = self._request._replace(path=path, before=self._origin or Origin())
        file = self._watched[name] = GrowingFile(request, taken, self._with_first_drop)
        if not self._read(name, file) and self._due and not (file.is_behind or file.taken.count):
            self._read(name, file, is_complete=True)  # it is too short to be sure of, and stays so
        if file.problem and position.current is not None:
            nothing = News(Batch(make.blank(0)), [], [file.problem], False, file.taken)
            self._news.append((name, nothing))

    def _all_finished(self) -> Taken:
        """For a finished file that has changed: only drops later than all such files' are new."""
        until = self._position.finished_until
        return Taken(count=sys.maxsize, line=sys.maxsize, period=(0.0, until))

    def _with_first_drop(self, mark: int) -> Taken | None:
        """A file that was renamed or copied holds no new record."""
        for file in self._watched.values():
            if file.taken.opening and file.taken.opening[0] == mark:
                return file.taken
        return self._all_finished() if mark in _keys(self._position.finished) else None

    def _retire(self) -> None:
        """Make room for another file."""
        if len(self._watched) < WATCHED:
            return
        position = self._position
        others = [name for name in self._watched if name != position.current]
        name = min(others, key=lambda name: _changed_at(self._watched[name].stamp))
        file = self._watched.pop(name)
        position.watched.pop(name, None)
        if not file.taken.count:
            self._passed[file.path] = file.stamp
            return
        keys = {_key(name), *(file.taken.opening or ())[:1]} - _keys(position.finished)
        position.finished += "".join(f"{key:08x}" for key in keys)
        position.finished_at = max(position.finished_at, _changed_at(file.stamp))
        position.finished_until = max(position.finished_until, *file.taken.period or (0,))

    def _is_time_to_search(self) -> bool:
        return time.monotonic() >= self._next_search or any(
            stamp_of(folder) != stamp for folder, stamp in self._folders.items()
        )

    def _search(self) -> None:
        """Find the files that are new, or have changed while they were not watched."""
        started, position = time.monotonic(), self._position
        before = {folder: stamp_of(folder) for folder in [self._root, *self._folders]}
        is_folder = self._root.is_dir()
        found = folders.listing(self._root) if is_folder else None
        files = found.files if found else [self._root] * self._root.exists()
        stamps = {folder: stamp_of(folder) for folder in found.folders} if found else {}
        newest = sorted(stamps, key=lambda folder: _changed_at(stamps[folder]))[-WATCHED:]
        awaited = [self._root] if is_folder or not files else []
        # A folder that is new among these is searched once more, lest it changed meanwhile.
        self._folders = {folder: before.get(folder) for folder in awaited + newest}
        finished = _keys(position.finished)

        def is_due(path: Path) -> bool:
            name = self._name(path)
            if name in self._watched or name in position.watched:
                return name not in self._watched
            if _key(name) in finished:
                return _changed_at(stamp_of(path)) > position.finished_at
            return path not in self._passed or stamp_of(path) != self._passed[path]

        def turn(path: Path) -> tuple[bool, bool]:
            """After a restart, the files that were being read come first."""
            name = self._name(path)
            return name != position.current, name not in position.watched

        self._due.extend(sorted(filter(is_due, files), key=turn))
        now = time.monotonic()
        self._next_search = now + min((now - started) / SEARCH_SHARE, SEARCH_PAUSE)

    def _update_problem(self) -> None:
        newest = max(self._watched.values(), key=lambda file: _changed_at(file.stamp), default=None)
        if newest is None and not self._root.exists():
            self.problem = f"{self._root}: there is no such file or folder"
        elif newest is None or newest.problem is None:
            self.problem = None
            self._fine_until = time.monotonic() + GRACE * bool(newest and newest.taken.count)
        elif time.monotonic() >= self._fine_until:
            self.problem = newest.problem


def _changed_at(stamp: Stamp) -> int:
    return stamp[0] if stamp else 0


def _printable(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()


def _key(name: str) -> int:
    return zlib.crc32(name.encode())


def _keys(joined: str) -> set[int]:
    return set(np.frombuffer(bytes.fromhex(joined), ">u4").tolist())


def _check(options: Input) -> None:
    """Raise now for a setting that no file can make right."""
    required = requirements.columns_of(options.require)
    Clock(options.time_zone, options.date_order, False, refuse)
    stream.Cutter(options.encoding)
    if options.unit:
        units.named(options.unit)
    if options.separator:
        columns.separator_named(options.separator)
    if options.columns and not columns.chosen_headers(options.columns):
        columns.in_order(options.columns, required)
