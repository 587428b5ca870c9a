"""Tell what kind of input something is, and hand it to its reader."""

import itertools
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

from gravimeter.errors import InputError
from gravimeter.parsing import wire
from gravimeter.parsing.times import Clock, refuse
from gravimeter.readers import memory, stored, stream
from gravimeter.readers.batches import Batch, Source
from gravimeter.readers.micro_g import DROP_FILES
from gravimeter.readers.stream import Block
from gravimeter.readers.table import read_table
from gravimeter.settings import Input, in_section
from gravimeter.store.schema import MAGIC

STANDARD_INPUT = "-"


def is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


def expand(given: Any) -> list[Any]:
    """The inputs in a path, a table, an array or a list of them. A folder gives its drop files."""
    if hasattr(given, "readline"):
        raise InputError("expected a path, a table or an array, not an open file: give its name")
    several = isinstance(given, list | tuple | Iterator)
    given = list(given) if several else given
    is_list = several and given and (is_path(given[0]) or memory.has_columns(given[0]))
    found: list[Any] = []
    for item in given if is_list else [given]:
        if is_path(item) and Path(item).is_dir():
            inside = sorted(
                path for path in Path(item).rglob("*") if path.name.lower().endswith(DROP_FILES)
            )
            if not inside:
                raise InputError(
                    f"{item}: it is a folder with no *.drop.txt in it; name the files to read"
                )
            found += inside
        elif is_path(item) and not Path(item).exists() and "*" in Path(item).name:  # as on Windows
            found += sorted(Path(item).parent.glob(Path(item).name)) or [item]
        else:
            found.append(item)
    return found


def name_of(item: Any) -> str:
    if not is_path(item):
        return type(item).__name__
    return (
        "standard input" if item == STANDARD_INPUT else os.fsencode(item).decode(errors="replace")
    )


def read(
    item: Any, given: Mapping[str, Any], source: Source, advance: Callable[[int], None]
) -> Iterator[Batch]:
    """`given` are the user's settings. Errors are prefixed with the input's name."""
    settings = Input(**in_section("input", given))
    clock = Clock(settings.time_zone, settings.date_order, bool(given.get("tide")), refuse)
    try:
        if not is_path(item):
            item = memory.series_as_table(item)
            if memory.has_columns(item):
                yield from _read_text(memory.as_csv(item), None, settings, clock, source, advance)
            else:
                yield from memory.read_array(item, settings.unit, source)
        elif item == STANDARD_INPUT:
            yield from _read_text(sys.stdin.buffer, None, settings, clock, source, advance)
        else:
            with Path(item).open("rb") as file:
                if not file.peek(len(MAGIC)).startswith(MAGIC):
                    yield from _read_text(file, Path(item), settings, clock, source, advance)
                elif given.get("reread"):
                    with stored.as_capture(Path(item)) as lines:
                        yield from _read_text(lines, None, settings, clock, source, advance)
                else:
                    yield from stored.read_store(Path(item), given, source, advance)
    except OSError as error:
        raise InputError(f"{source.name}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None


def _read_text(
    file: BinaryIO,
    path: Path | None,
    settings: Input,
    clock: Clock,
    source: Source,
    advance: Callable[[int], None],
) -> Iterator[Batch]:
    blocks = stream.blocks(file, settings.encoding, source, advance)
    first = next(blocks, Block.of(b"", 1))
    if first.data.startswith(MAGIC):
        raise InputError("a store can be read only as a plain file, by its name")
    clock.evidence = first.data
    lines = first.data[:100_000].splitlines()[:200]
    seen = [wire.resembles(line) for line in lines if not line.startswith(b"#")]
    name = next(
        (name for name in ("frame", "json") if 5 * seen.count(name) > seen.count("columns")), None
    )
    if name is None:
        yield from read_table(first, blocks, path, settings, clock, source)
        return
    source.format, decoder = f"{name} capture", wire.Decoder(name, settings, clock)
    for block in itertools.chain([first], blocks):
        decoded = decoder.decode(block.data.split(b"\n"))
        for place, line, reason in decoded.bad:
            if not line.startswith(b"#"):
                source.report(block.first_line + place, reason, line)
        yield Batch(decoded.drops)
