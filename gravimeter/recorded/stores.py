"""Replay a service's store, also while the service runs.

With no setting that bears on a group's result, the groups are those that were published, whichever
version published them. Otherwise the stored drops are reduced again.
"""

import contextlib
import hashlib
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from gravimeter import settings
from gravimeter.core import drops as make
from gravimeter.core import moves, published
from gravimeter.core.corrections import Included
from gravimeter.core.moves import Placement
from gravimeter.core.origin import Origin
from gravimeter.core.results import Group
from gravimeter.core.setup import Setup, station_of
from gravimeter.errors import GravimeterError, SettingsError, quoted
from gravimeter.readers.batches import Source
from gravimeter.readers.correction_files import prepare
from gravimeter.readers.stored import Rereader, changed_reading
from gravimeter.recorded.reducing import Reducer
from gravimeter.recorded.selection import Selection
from gravimeter.settings.station import needs_time, overriding
from gravimeter.store.reading import StoreReader
from gravimeter.store.rows import Epoch
from gravimeter_kernels.codes import Kind
from gravimeter_kernels.records import GROUP, SENT, Drops, Groups, Ints

PAGE = 40_000  # drops read at a time
SAMPLE = 100  # lines that show whether the times name their zone

_decode_group = msgspec.json.Decoder(Group).decode


class Outline(NamedTuple):
    """The occupations of a whole store, found from its groups' summaries alone."""

    last_rows: Ints
    placement: Placement

    def place(self, groups: Groups) -> Placement:
        """Of groups that were read from the store, or reduced again from its drops."""
        places = np.searchsorted(self.last_rows, groups["last_row"])
        return self.placement.of(np.minimum(places, len(self.last_rows) - 1))


class StoreReplay:
    def __init__(
        self, store: StoreReader, reducer: Reducer, source: Source, advance: Callable[[int], None]
    ) -> None:
        self._store, self._reducer, self._source, self._advance = store, reducer, source, advance
        self._epochs = store.epochs()
        self._names = [station_of(epoch.built(), epoch.origin) for epoch in self._epochs]
        self._occupations = np.cumsum([epoch.begins_occupation for epoch in self._epochs])
        self._entered: int | None = None
        self._first_row = reducer.last_row
        self._first_seq = len(reducer.ledger)
        self._digest = hashlib.sha256()
        self._bytes_per_row = store.path.stat().st_size / max(store.last_drop(), 1)

    def run(self, selection: Selection | None) -> Outline | None:
        """With a selection, read only its groups, and return the store's outline."""
        given, groups = self._reducer.given, self._summaries()
        closed, last = self._store.last_group()[1], self._store.last_drop()
        afters = np.r_[0, groups["last_row"]]  # each group's drops follow this row
        chosen, outline = np.ones(len(groups), bool), None
        if selection and len(groups):
            announced = np.diff(self._occupations[groups["setup"]], prepend=0) != 0
            outline = Outline(groups["last_row"], moves.place(groups, announced))
            chosen = selection.choose(groups, outline.placement, self._names)

        edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2).tolist()
        for start, stop in edges:
            if _bears_on_groups(given):
                self._reduce_again(afters[start], afters[stop], int(groups["seq"][start]) - 1)
            else:
                self._take_published(groups[start:stop], afters[start:stop])
        if not given.get("open_group"):
            self._note_open_group(closed, last)
        elif chosen[-1:].all():
            self._reduce_again(closed, last)
        self._note_damage()
        self._source.format, self._source.sha256 = "store", self._digest.hexdigest()
        self._reducer.last_row += last
        return outline

    def _summaries(self) -> Groups:
        """The store's groups, with each one's place in `_epochs` as its `setup`."""
        summaries = self._store.summaries()
        groups: Groups = make.zeros(len(summaries), GROUP)
        for name in {*(summaries.dtype.names or ())} & {*(GROUP.names or ())}:
            groups[name] = summaries[name]
        groups["last_row"] = summaries["last_drop"]
        ids = [epoch.id for epoch in self._epochs]
        groups["setup"] = np.searchsorted(ids, summaries["settings"], "right") - 1
        return groups

    def _take_published(self, summaries: Groups, afters: Ints) -> None:
        pages = np.cumsum(summaries["n"]) // PAGE
        cuts = np.flatnonzero(np.diff(pages) | np.diff(summaries["setup"])) + 1
        for start, stop in itertools.pairwise([0, *cuts.tolist(), len(summaries)]):
            first, last = make.row(summaries, start), make.row(summaries, stop - 1)
            if not (stored := self._store.groups(first.seq - 1, last.seq)):
                continue
            groups = [_decode_group(group.json) for group in stored]
            if first.setup != self._entered:
                self._enter(first.setup, self._setup_that_published(first.setup, groups))
            drops, terms = self._store.members(int(afters[start]), last.last_row)
            self._note_read(drops)
            last_rows = [self._first_row + group.last_drop for group in stored]
            setup = self._reducer.pipeline.setups[-1]
            closed = published.reopen(groups, last_rows, drops, terms, setup)
            if published.has_older_tide(closed):
                self._source.note(
                    "its groups are as published, with an earlier version's less accurate tide:"
                    " add --tide to reduce them again"
                )
            closed.groups["seq"] += self._first_seq
            self._reducer.take_published(closed, self._source)

    def _reduce_again(self, after: int, until: int, seq_before: int = 0) -> None:
        """The drops after one row and up to another. Groups that were skipped keep their seq."""
        starts = [0, *(epoch.first_drop - 1 for epoch in self._epochs[1:]), until]
        for place, (start, stop) in enumerate(itertools.pairwise(np.clip(starts, after, until))):
            if start >= stop:
                continue
            if place != self._entered:
                self._enter(place, self._setup(place))
            if start == after:
                self._reducer.skip_to(self._first_seq + seq_before)
            self._reduce_epoch(self._epochs[place], int(start), int(stop))

    def _reduce_epoch(self, epoch: Epoch, after: int, until: int) -> None:
        changes = changed_reading(self._epochs, self._reducer.given)
        needs_zone = needs_time(self._reducer.given) and not needs_time(epoch.settings)
        rereader = Rereader(epoch, changes, needs_zone) if changes or needs_zone else None
        if rereader and not changes:
            rereader.check_zone(self._store.lines(after, min(after + SAMPLE, until)))
        for first in range(after, until, PAGE):
            page = first, min(first + PAGE, until)
            drops, terms, _ = self._store.drops(*page)
            self._note_read(drops)
            if rereader and changes:
                rereader.mend(drops, self._store.lines(*page))
            self._reducer.take(drops, terms, self._source)

    def _note_read(self, drops: Drops) -> None:
        """The file changes as the service runs, so the checksum is of what was read."""
        self._digest.update(np.stack([drops[name] for name in SENT], 1, dtype="<f8").data)
        self._advance(int(self._bytes_per_row * len(drops)))
        drops["row"] += self._first_row

    def _enter(self, place: int, setup: Setup) -> None:
        entered, self._entered = self._entered, place
        begins = None if entered is None else self._occupations[place] != self._occupations[entered]
        self._reducer.enter(setup, self._source, begins)

    def _setup(self, place: int) -> Setup:
        """An epoch's own settings and files, and over them the user's."""
        epoch, given = self._epochs[place], self._given_for(self._names[place])
        replaced = {*given, "pole_file"} if given.get("polar") else given.keys()
        stored = self._store.files(epoch)
        files = {name: stored[name] for name in stored.keys() - replaced}
        return prepare(settings.build(epoch.settings | given), epoch.origin, files)

    def _given_for(self, name: str | None) -> dict[str, Any]:
        """In a store of several stations, settings that name a station hold for that one alone."""
        given, names = overriding(self._reducer.given), {*self._names} - {None}
        if given.get("station") in (None, name) or len(names) < 2:
            return given
        if given["station"] not in names:
            raise SettingsError(
                f"the store has several stations, and none is {quoted(given['station'])}:"
                " to select one, use --occupation"
            )
        return _without_section_station(given)

    def _setup_that_published(self, place: int, groups: Sequence[Group]) -> Setup:
        """Where today's corrections are not the published ones, the groups count as corrected."""
        names = tuple(dict.fromkeys(name for group in groups for name in group.corrections))
        height, station = groups[0].height_cm, self._names[place]
        given = self._given_for(station)
        with contextlib.suppress(GravimeterError):  # stored settings are history
            setup = self._setup(place)
            if {*names} <= {*setup.corrector.names} and height == setup.corrector.height_cm:
                return setup
        plain = _without_section_station(self._epochs[place].settings | given)
        origin = Origin(station=given.get("station") or station, included=Included(names, height))
        return prepare(settings.build(plain), origin, {})

    def _note_open_group(self, closed: int, last: int) -> None:
        stored = self._store.drops(closed, min(last, closed + 5 * PAGE))
        if waiting := np.count_nonzero((stored.drops["kind"] == Kind.DROP) & ~stored.unused):
            self._source.notes.append(
                f"{waiting} drops of a group that is still open are left out;"
                " --open-group takes them too"
            )

    def _note_damage(self) -> None:
        for table, ranges in self._store.unreadable.items():
            self._source.notes.append(
                f"the store is damaged: {sum(map(len, ranges)):,} rows of its table {table} are"
                f" missing ({', '.join(_spans(ranges))}); the rest was read"
            )


def _bears_on_groups(given: Mapping[str, Any]) -> bool:
    bearing = (settings.Settings().reducing().keys() - {"station"}) & given.keys()
    return bool(bearing or given.get("split") or given.get("open_group"))


def _without_section_station(given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: given[name] for name in given.keys() - settings.in_section("station", given)}


def _spans(ranges: Sequence[range]) -> Iterator[str]:
    for ids in ranges[:10]:
        yield f"{ids.start} to {ids[-1]}" if len(ids) > 1 else str(ids.start)
