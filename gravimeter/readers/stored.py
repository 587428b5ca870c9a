"""Read a service's store, also while the service runs."""

import contextlib
import hashlib
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from gravimeter.errors import InputError
from gravimeter.readers.batches import Batch, Source
from gravimeter.store.reading import StoreReader
from kernels.codes import Kind

PAGE = 20_000  # drops


def read_store(
    path: Path, open_group: bool, source: Source, advance: Callable[[int], None]
) -> Iterator[Batch]:
    """The drops of its closed groups, with the settings that each was reduced under."""
    source.format = "store"
    try:
        with contextlib.closing(StoreReader.open(path)) as store:
            yield from _batches(store, open_group, source, advance)
    except sqlite3.Error as error:
        raise InputError(f"the store is damaged, or cannot be opened: {error}") from None


def _batches(
    store: StoreReader, open_group: bool, source: Source, advance: Callable[[int], None]
) -> Iterator[Batch]:
    closed, last = store.last_group()[1], store.last_drop()
    waiting = np.count_nonzero(
        store.drops(closed, min(last, closed + 10 * PAGE))["kind"] == Kind.DROP
    )
    if waiting and not open_group:
        source.notes.append(
            f"{waiting} drops of a group that is still open are left out;"
            " --open-group takes them too"
        )
    end, epochs = last if open_group else closed, store.epochs()
    digest, size = hashlib.sha256(), store.path.stat().st_size
    starts = [0] + [min(epoch.first_drop - 1, end) for epoch in epochs[1:]]
    stored = [epoch.settings for epoch in epochs] or [{}]
    for settings, start, stop in zip(stored, starts, [*starts[1:], end], strict=True):
        for after in range(start, stop, PAGE):
            drops = store.drops(after, min(after + PAGE, stop))
            # The file changes as the service runs, so the checksum is of what was read.
            fields = ("group", "drop", "size", "time", "gravity", "pressure")
            digest.update(np.stack([drops[name] for name in fields], 1, dtype="<f8").data)
            advance(size * len(drops) // end)
            yield Batch(drops, stored=settings)
    source.sha256 = digest.hexdigest()
