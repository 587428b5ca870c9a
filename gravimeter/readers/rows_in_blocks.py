"""Read blocks of rows: at once where they are well formed, and one by one where they are not."""

import abc
import functools
import itertools
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gravimeter.core import drops as make
from gravimeter.errors import InputError
from gravimeter.parsing.cells import MISSING
from gravimeter.parsing.requirements import Condition
from gravimeter.parsing.rows import RowReader
from gravimeter.readers.batches import Batch, Request
from gravimeter.readers.layout import without_blank_lines
from gravimeter.readers.stream import Block
from gravimeter_kernels.codes import NONE
from gravimeter_kernels.records import Drops, Floats

if TYPE_CHECKING:
    from gravimeter.readers.bulk import BulkReader

FEW_LINES = 3000  # so many are read one by one in the time that Arrow takes to load
SMALLEST_PART = 48  # lines; so many are read one by one in the time of a call to Arrow
LINES_IN_ROW = 8  # at most, if quoted cells hold line ends
AHEAD = 4  # blocks


class Extra(NamedTuple):
    """A column that is no field of a drop, such as a vendor's correction. It is read as numbers."""

    place: int
    read: Callable[[str], float]
    is_text: bool = False
    """Whether `read` does more than read a number."""


class Piece(NamedTuple):
    drops: Drops
    extras: list[Floats]
    lines: list[bytes]


class BlockReader(abc.ABC):
    """Gives the same drops wherever the blocks begin and end."""

    _lines_met = 0  # in blocks that Arrow could take, by all readers of this process

    def __init__(
        self,
        request: Request,
        rows: RowReader,
        separator: str | None,
        sample: list[list[str]],
        conditions: Sequence[tuple[int, Condition]],
        extras: Sequence[Extra] = (),
    ) -> None:
        """Without a `separator`, the rows are no table, and Arrow cannot read them."""
        self._request, self._rows, self._separator, self._sample = request, rows, separator, sample
        self._conditions = [condition for _, condition in conditions]
        self._extras = [*extras] + [
            Extra(
                place, functools.partial(each.value, decimal_comma=rows.decimal_comma), each.is_text
            )
            for place, each in conditions
        ]
        self._count = 0
        self._lacking: Counter[str] = Counter()

    @abc.abstractmethod
    def _records(self, block: Block) -> Iterator[tuple[int, bytes]]:
        """The rows that are not blank, each with its line's number."""

    @abc.abstractmethod
    def _cells(self, record: bytes) -> list[str]:
        """Raises ValueError if the row has not the right ones."""

    @abc.abstractmethod
    def _is_heading(self, record: bytes) -> bool:
        """Whether a row that is no drop belongs in the file all the same."""

    @abc.abstractmethod
    def _parse(self, data: bytes) -> Any:
        """What the bulk reader makes of these lines, or None. Any thread may call it."""

    @abc.abstractmethod
    def _batches(self, piece: Piece) -> Iterator[Batch]:
        """The drops of one block, with what their format adds to them."""

    @property
    def is_sure(self) -> bool:
        """Whether more rows are unlikely to change how the first ones are read."""
        return True

    @functools.cached_property
    def _bulk(self) -> "BulkReader":
        from gravimeter.readers.bulk import BulkReader  # loads Arrow

        return BulkReader(self._rows, self._extras, self._separator or "", self._sample)

    def read(self, block: Block) -> Iterator[Batch]:
        return self._read(block, self._parsed(block))

    def read_all(self, blocks: Iterator[Block]) -> Iterator[Batch]:
        """Threads read and parse the next blocks of a large file while the caller works."""
        first = list(itertools.islice(blocks, AHEAD))
        if len(first) < AHEAD:
            for block in first:
                yield from self.read(block)
        else:
            for block, parsed in self._parsed_ahead(itertools.chain(first, blocks)):
                yield from self._read(block, parsed)
        self.finish()

    def finish(self) -> None:
        """Note what only the whole file shows."""
        for field, count in self.lacking().items():
            self._request.source.note(
                f"{count} of its {self._count} drops are used without a valid {field}"
            )

    def lacking(self) -> dict[str, int]:
        """How many drops lack each field. One that the file never gives is not missed."""
        return {
            field: count
            for field, count in self._lacking.items()
            if count and (count < self._count or self._is_given(field))
        }

    def _is_given(self, field: str) -> bool:
        rows = self._rows
        place = rows.time_parts[-1].places[0] if field == "time" else rows.roles[field]
        return any(cells[place].strip() not in MISSING for cells in self._sample)

    def _suits_arrow(self, block: Block) -> bool:
        if not self._separator or block.line_ends <= SMALLEST_PART:
            return False
        BlockReader._lines_met += block.line_ends
        return BlockReader._lines_met >= FEW_LINES

    def _parsed(self, block: Block) -> Any:
        return self._parse(block.data) if self._suits_arrow(block) else None

    def _parsed_ahead(self, blocks: Iterator[Block]) -> Iterator[tuple[Block, Any]]:
        with ThreadPoolExecutor(1) as reading, ThreadPoolExecutor(2) as parsing:

            def fetch() -> tuple[Block, Future[Any]] | None:
                block = next(blocks, None)
                return block and (block, parsing.submit(self._parsed, block))

            waiting = deque(reading.submit(fetch) for _ in range(AHEAD))
            try:
                while fetched := waiting.popleft().result():
                    waiting.append(reading.submit(fetch))
                    yield fetched[0], fetched[1].result()
            finally:
                reading.shutdown(cancel_futures=True)

    def _read(self, block: Block, parsed: Any) -> Iterator[Batch]:
        pieces = [piece for piece in self._pieces(block, parsed) if len(piece.drops)]
        if not pieces:
            return
        drops, extras, lines = pieces[0] if len(pieces) == 1 else _joined(pieces)
        own = len(extras) - len(self._conditions)
        for condition, values in zip(self._conditions, extras[own:], strict=True):
            drops["poor"] |= ~condition.holds_for_each(values)
        if not drops["zoned"].all():
            self._rows.clock.settle(drops)
        self._count_lacking(drops)
        yield from self._batches(Piece(drops, extras[:own], lines))

    def _count_lacking(self, drops: Drops) -> None:
        self._count += len(drops)
        if self._rows.time_parts:
            self._lacking["time"] += int(np.count_nonzero(np.isnan(drops["time"])))
        if "pressure" in self._rows.roles and self._rows.in_hpa > 0:
            self._lacking["pressure"] += int(np.count_nonzero(np.isnan(drops["pressure"])))
        for field in ("group", "drop"):
            if field in self._rows.roles:
                self._lacking[field] += int(np.count_nonzero(drops[field] == NONE))

    def _pieces(self, block: Block, parsed: Any) -> Iterator[Piece]:
        """A block that the bulk reader declines is divided, down to the rows that it balks at."""
        if parsed is not None and (piece := self._converted(block, parsed)):
            yield piece
        elif not self._suits_arrow(block):
            yield self._by_row(block)
        elif without_blank_lines(block.data):
            parts = list(_eighths(block))
            if len(parts) == 1:  # one long row, which dividing would not shorten
                yield self._by_row(block)
            else:
                yield from (
                    piece for part in parts for piece in self._pieces(part, self._parsed(part))
                )

    def _converted(self, block: Block, parsed: Any) -> Piece | None:
        lines = without_blank_lines(block.data).splitlines() if self._request.keeps_lines else []
        try:
            if not lines or len(lines) == parsed.num_rows:
                return Piece(*self._bulk.convert(parsed), lines)
        except InputError:
            raise
        except ValueError:
            pass
        return None

    def _by_row(self, block: Block) -> Piece:
        readings, extras, lines = [], [], []
        for number, record in self._records(block):
            try:
                cells = self._cells(record)
                readings.append(self._rows.read(cells, []))
            except InputError:  # the clock objects to the whole input
                raise
            except ValueError as error:
                if not self._is_heading(record):
                    self._request.source.report(number, str(error), record)
                continue
            extras.append([extra.read(cells[extra.place]) for extra in self._extras])
            lines.append(record)
        columns = np.array(extras, float).reshape(len(readings), len(self._extras)).T
        return Piece(make.from_readings(readings), [*columns], lines * self._request.keeps_lines)


def _eighths(block: Block) -> Iterator[Block]:
    """None ends so soon after an open quote that a cell may go on past its end."""
    size = len(block.data) // 8
    while data := block.data:
        end = data.find(b"\n", min(size, len(data) - 1)) + 1
        recent = deque(data[:end].rsplit(b"\n", LINES_IN_ROW)[-LINES_IN_ROW:-1], LINES_IN_ROW - 1)
        while end < len(data) and any(line.count(b'"') % 2 for line in recent):
            start, end = end, data.find(b"\n", end) + 1
            recent.append(data[start:end])
        part, block = block.cut(end)
        yield part


def _joined(pieces: list[Piece]) -> Piece:
    return Piece(
        make.joined([piece.drops for piece in pieces]),
        [np.concatenate(parts) for parts in zip(*(piece.extras for piece in pieces), strict=True)],
        [line for piece in pieces for line in piece.lines],
    )
