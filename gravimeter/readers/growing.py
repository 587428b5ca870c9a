"""Read one file again and again while another program writes it."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from msgspec.structs import replace

from gravimeter.core import drops as make
from gravimeter.core.origin import Origin
from gravimeter.errors import GravimeterError, InputError
from gravimeter.readers import aqg, micro_g, stream, text
from gravimeter.readers.batches import Batch, Request, Source
from gravimeter.readers.layout import NoRows
from gravimeter.readers.rows_in_blocks import BlockReader
from gravimeter.readers.taken import OldDropFilter, Taken, marks_of

EDGE = 4096  # bytes at each end of what was read. If they are still there, the file has only grown
PAGE = 2000  # drops at a time, so that a long backlog does not hold the service up

Stamp = tuple[int, int, int] | None  # when a file was changed, its size and its inode


def stamp_of(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


class News(NamedTuple):
    batch: Batch
    bad: list[tuple[bytes, str]]
    notes: list[str]
    begins_record: bool
    taken: Taken


class _Reports(Source):
    """Keeps each bad line whole, until it is handed over."""

    bad: list[tuple[int, bytes, str]] = []  # noqa: RUF012 (msgspec copies it)

    def report(self, line: int, reason: str, text: bytes) -> None:
        self.bad.append((line, text, reason))


class GrowingFile:
    """It is open only during a call of `read`. `copied` finds a record that moved to this name."""

    def __init__(
        self, request: Request, taken: Taken, copied: Callable[[int], Taken | None]
    ) -> None:
        assert isinstance(request.path, Path)
        self.path, self._request, self._copied = request.path, request, copied
        self.stamp: Stamp = None
        self.problem: str | None = None
        self.is_behind = True
        self._origin = request.before
        self._told: Origin | None = None
        self._filter, self._said = OldDropFilter(taken), set[str]()
        self._companion = _companion_of(self.path)
        self._companion_stamp: Stamp = None
        self._rewind()

    @property
    def taken(self) -> Taken:
        return self._filter.taken

    def _rewind(self) -> None:
        self._reader: BlockReader | None = None
        self._source = _Reports(str(self.path))
        self._cutter = stream.Cutter(self._request.options.encoding)
        self._offset, self._head, self._tail, self._is_short = 0, b"", b"", True
        self._reported = self.taken.line
        self._filter.rewind()

    def read(self, is_complete: bool = False) -> list[News]:
        """What is new. With `is_complete`, no more is waited for, as in a replay."""
        stamp, beside = stamp_of(self.path), stamp_of(self._companion) if self._companion else None
        has_other_report = beside != self._companion_stamp
        if stamp == self.stamp and not (self.is_behind or has_other_report or is_complete):
            return []
        self.is_behind = False
        try:
            with self.path.open("rb") as file:
                if self._is_short or has_other_report or not self._has_only_grown(file):
                    self._rewind()
                chunk = self._next_chunk(file)
            self.stamp, self._companion_stamp, self.problem = stamp, beside, None
            return list(self._news(chunk, is_complete and not self.is_behind))
        except OSError as error:  # it may be locked for a moment, so the next call tries again
            self.stamp, self.problem = None, f"{self.path}: {error.strerror or error}"
        except GravimeterError as error:
            self.problem = None if isinstance(error, NoRows) else f"{self.path}: {error}"
        self._is_short, self.is_behind = True, False
        return []

    def _has_only_grown(self, file: BinaryIO) -> bool:
        head = file.read(len(self._head))
        file.seek(self._offset - len(self._tail))
        return head == self._head and file.read(len(self._tail)) == self._tail

    def _next_chunk(self, file: BinaryIO) -> bytes:
        file.seek(self._offset)
        chunk = file.read(stream.BLOCK)
        self.is_behind = len(chunk) == stream.BLOCK
        if not self.is_behind and chunk.endswith(bytes(4)):  # room that is yet to be written
            chunk = chunk.rstrip(b"\0")
        self._offset += len(chunk)
        self._head = self._head + chunk[: EDGE - len(self._head)]
        self._tail = (self._tail + chunk[-EDGE:])[-EDGE:]
        return chunk

    def _news(self, chunk: bytes, is_complete: bool) -> Iterator[News]:
        blocks = [
            *filter(None, [self._cutter.add(chunk), self._cutter.end() if is_complete else None])
        ]
        last_line = blocks[-1].first_line + max(blocks[-1].line_ends - 1, 0) if blocks else 0
        is_first = self._reader is None
        if self._reader is None:
            if chunk.startswith((stream.GZIP, b"PK\x03\x04")):
                raise InputError("a packed file cannot be followed: unpack it, or replay it")
            # While it is short, each new row can change what is inferred, so it is all read again.
            self._is_short = not (self.is_behind or text.is_enough(blocks))
            request = self._request._replace(source=self._source, before=self._origin)
            self._reader, body = text.start(blocks, request)
            blocks = list(body)
        batches = [batch for block in blocks for batch in self._reader.read(block)]
        if is_first:
            self._require_drops(batches)
        if self._is_short and not (self._reader.is_sure or is_complete):
            return
        self._is_short |= is_complete  # its last line may yet go on
        for batch in batches:
            yield from self._new_drops(batch)
        if remarks := self._remarks(batches, last_line):
            yield remarks

    def _require_drops(self, batches: list[Batch]) -> None:
        count, bad = sum(len(batch.drops) for batch in batches), self._source.bad
        if len(bad) > count and (not count or self._source.format == "table"):
            raise InputError(
                f"most of its rows cannot be read. Line {bad[0][0]}: {bad[0][2]}."
                " See --columns and --separator"
            )

    def _new_drops(self, batch: Batch) -> Iterator[News]:
        times, marks = batch.drops["time"], marks_of(batch.lines)
        if not self.taken.count and (taken := self._copied(marks[0])):
            self._filter = OldDropFilter(taken)
            self._reported = taken.line
        self._take_origin(batch.origin)
        for start in range(self._filter.count_old(times, marks), len(marks), PAGE):
            page = slice(start, start + PAGE)
            begins, self._filter.begins_record = self._filter.begins_record, False
            if begins:
                self._reported = 0
            self._filter.take(times[page], marks[page])
            terms = {name: term[page] for name, term in batch.terms.items()}
            self._told = self._origin
            new = Batch(batch.drops[page], self._origin, terms, lines=batch.lines[page])
            yield News(new, [], self._notes(), begins, self._filter.taken)

    def _take_origin(self, new: Origin) -> None:
        """A report that is being written anew is empty for a moment."""
        old = self._origin
        if not (new.key and new.key == old.key and old.station and not new.station):
            self._origin = new

    def _notes(self) -> list[str]:
        lacking = self._reader.lacking() if self._reader else {}
        notes = [
            *self._source.notes,
            *(f"some drops are used without a valid {name}" for name in lacking),
        ]
        new = [note for note in notes if note not in self._said]
        self._said.update(new)
        return [f"{self.path}: {note}" for note in new]

    def _remarks(self, batches: list[Batch], last_line: int) -> News | None:
        """Bad lines need no drops to go with them, nor does a report that came after the drops."""
        bad = [
            (line, reason) for number, line, reason in self._source.bad if number > self._reported
        ]
        self._source.bad.clear()
        if bad:
            self._filter.taken = replace(self.taken, line=last_line)
        if not self._filter.is_catching_up and last_line >= self._reported:
            self._reported = 0
        # Among old drops, a station column names an old station, but a report holds for all.
        is_current = batches and (self._origin.key or not self._filter.is_catching_up)
        if not bad and (self._origin == self._told or not is_current):
            return None
        self._told = self._origin
        return News(Batch(make.blank(0), self._origin), bad, [], False, self.taken)


def _companion_of(path: Path) -> Path | None:
    """The file beside it that names its station."""
    if aqg.dataset_of(path.name):
        return Path(str(aqg.info_of(path)))
    return micro_g.report_of(path) if path.name.lower().endswith(micro_g.DROP_FILES) else None
