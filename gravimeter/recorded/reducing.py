"""Feed recorded drops to the pipeline, and keep what the results need."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gravimeter import settings
from gravimeter.core import drops as make
from gravimeter.core.corrections import Terms
from gravimeter.core.ledger import Ledger
from gravimeter.core.pipeline import Closed, Pipeline
from gravimeter.core.setup import Setup, is_same_occupation
from gravimeter.parsing import units
from gravimeter.readers.batches import Batch, Source
from gravimeter.readers.correction_files import prepare, read_files
from gravimeter.recorded.observers import Observer
from gravimeter.recorded.selection import seconds_of
from gravimeter_kernels.epoch import EARLIEST
from gravimeter_kernels.records import Drops


class Reducer:
    """Each group's `last_row` rises through a replay, and so tells which input it came from."""

    def __init__(self, given: Mapping[str, Any], observers: Sequence[Observer]) -> None:
        self.given, self._observers = given, observers
        self.ledger = Ledger()
        self.announced: list[int] = []
        """The places in the ledger at which an occupation begins."""
        self.last_row = 0
        self._pipeline: Pipeline | None = None
        self._files: Mapping[str, bytes] | None = None
        self._splits = np.sort([seconds_of("split", text) for text in given.get("split", ())])
        self._splits_passed: int | None = None
        self.splits_made = 0

    @property
    def pipeline(self) -> Pipeline:
        assert self._pipeline, "no setup has been entered"
        return self._pipeline

    def take_input(self, batches: Iterator[Batch], source: Source) -> None:
        """Reduce an input that holds no settings of its own."""
        chosen, origin = None, None
        self.last_row += 1
        for batch in (batch for batch in batches if len(batch.drops)):
            if self._pipeline and not source.drops:
                self._feed(make.before_input(batch.drops), {})
            if batch.origin != origin:
                chosen, origin = chosen or settings.build(self.given), batch.origin
                self._files = read_files(chosen.station) if self._files is None else self._files
                self.enter(prepare(chosen, origin, self._files), source)
            if not source.drops and (doubt := units.doubt(batch.drops["gravity"][:100].tolist())):
                source.note(doubt)
            batch.drops["row"] = self.last_row
            self.take(batch.drops, batch.terms, source)

    def enter(self, setup: Setup, source: Source, begins: bool | None = None) -> None:
        """Reduce what follows under this setup. A store knows if it `begins` an occupation."""
        for note in setup.corrector.notes:
            source.note(note)
        if setup.settings.station.station not in (None, setup.station):
            source.note("it names its stations itself, so the setting station has no effect")
        if not self._pipeline:
            self._pipeline = Pipeline(setup)
            return
        before = self._pipeline.setups[-1].conditions
        if begins is None:
            begins = not is_same_occupation(before, setup.conditions)
        if begins or before != setup.conditions:
            self._change(setup, begins)

    def _change(self, setup: Setup, begins: bool) -> None:
        self.close_group()
        self.pipeline.change(setup, begins)
        if begins:
            self.announced.append(len(self.ledger))

    def take(self, drops: Drops, included: Terms, source: Source) -> None:
        source.drops += len(drops)
        for place, part in enumerate(self._between_splits(drops)):
            if place:
                self._change(self.pipeline.setups[-1], begins=True)
                self.splits_made += 1
            self._feed(drops[part], {name: term[part] for name, term in included.items()})

    def _between_splits(self, drops: Drops) -> Iterator[slice]:
        cuts = []
        if len(self._splits) and len(dated := np.flatnonzero(drops["time"] >= EARLIEST)):
            passed = np.searchsorted(self._splits, drops["time"][dated], "right")
            before = passed[0] if self._splits_passed is None else self._splits_passed
            cuts = dated[np.diff(passed, prepend=before) != 0].tolist()
            self._splits_passed = int(passed[-1])
        return itertools.starmap(slice, itertools.pairwise([0, *cuts, len(drops)]))

    def take_published(self, closed: Closed, source: Source) -> None:
        source.drops += len(closed.drops)
        self.close_group()
        self.pipeline.adopt(closed.groups)
        self._keep(closed)

    def skip_to(self, seq: int) -> None:
        """Close the open group, and number the next one after `seq`, unless that is taken."""
        self.close_group()
        self.pipeline.seq = max(self.pipeline.seq, seq)

    def close_group(self) -> None:
        self._feed(make.silence(), {})

    def _feed(self, drops: Drops, included: Terms) -> None:
        if len(drops) and (closed := self.pipeline.feed(drops, included)):
            self._keep(closed)

    def _keep(self, closed: Closed) -> None:
        self.ledger.add(closed)
        for observer in self._observers:
            observer.closed(closed, self.pipeline.setups[-1])
