"""Reduce recorded drops to groups, occupations and a campaign."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gravimeter import __version__, settings
from gravimeter.config import given_settings
from gravimeter.core import moves
from gravimeter.core.campaign import survey
from gravimeter.core.describing import describe
from gravimeter.core.moves import Placement
from gravimeter.core.results import Group
from gravimeter.errors import InputError
from gravimeter.readers import inputs, stored
from gravimeter.readers.batches import Source
from gravimeter.recorded.observers import Observer, Spool
from gravimeter.recorded.reducing import Reducer
from gravimeter.recorded.selection import Selection
from gravimeter.recorded.stores import Outline, StoreReplay
from gravimeter_kernels.records import Bools, Ints

PAGE = 2000  # groups described at a time


class Replay:
    """A replayed campaign. `mean`, `scatter`, `precision` and `uncertainty` repeat `campaign`."""

    def __init__(
        self,
        reducer: Reducer,
        sources: Sequence[Source],
        last_rows: Sequence[int],
        selection: Selection | None,
        outline: Outline | None,
    ) -> None:
        entries, self.setups = reducer.ledger.entries(), reducer.pipeline.setups
        groups, rejected = entries.groups, reducer.ledger.rejected()
        announced = np.isin(np.arange(len(groups)), reducer.announced)
        placement = outline.place(groups) if outline else moves.place(groups, announced)
        groups["away"] |= placement.moved
        self.selected: Bools = np.ones(len(groups), bool)
        """Which of the groups that were reduced the results describe."""
        if selection:
            names = [setup.station for setup in self.setups]
            self.selected = selection.choose(groups, placement, names)
            rejected = rejected[np.repeat(self.selected, groups["n"] - groups["n_kept"])]
            entries, placement = entries.of(self.selected), placement.of(self.selected)

        self.records, self._rejected = entries.groups, rejected
        self.placement: Placement = placement
        """For each of the `records`, its occupation's number. `fates` says if it is used there."""
        self.input_of: Ints = np.searchsorted(last_rows, self.records["last_row"])
        """For each of the `records`, its place in `inputs`."""
        self.campaign_settings = self.setups[-1].settings.campaign
        self.campaign, self.occupations, self.stations, self.fates = survey(
            entries, placement, self.setups, self.campaign_settings
        )
        self.mean, self.scatter = self.campaign.mean, self.campaign.scatter
        self.precision, self.uncertainty = self.campaign.precision, self.campaign.uncertainty
        self.inputs, self.version = sources, __version__
        self.repeated, self.replaced = reducer.pipeline.repeated, reducer.pipeline.replaced
        *self.earlier_settings, self.settings = self._settings_in_effect()
        self.settings |= self.setups[-1].settings.flat("campaign")

    def _settings_in_effect(self) -> list[dict[str, Any]]:
        """Of the selected groups, once for each change. One with no effect has its default."""
        setups = [self.setups[place] for place in np.unique(self.records["setup"])]
        idle = set.intersection(*({*setup.corrector.ineffective} for setup in setups))
        defaults = {name: settings.declared()[name].default for name in idle}
        changed = [
            setup.settings
            for place, setup in enumerate(setups)
            if not place or setup.settings != setups[place - 1].settings
        ]
        return [each.reducing() | defaults for each in changed]

    @functools.cached_property
    def groups(self) -> list[Group]:
        return [group for page in self.pages() for group in page]

    def pages(self, start: int = 0, stop: int | None = None) -> Iterator[list[Group]]:
        """The groups between two places in `records`, a few thousand at a time to spare memory."""
        stop = len(self.records) if stop is None else stop
        for first in range(start, stop, PAGE):
            last = min(first + PAGE, stop)
            rejected = self._rejected[self._offsets[first] : self._offsets[last]]
            yield list(describe(self.records[first:last], rejected, self.setups))

    @functools.cached_property
    def _offsets(self) -> Ints:
        return np.cumsum(np.r_[0, self.records["n"] - self.records["n_kept"]])

    def __repr__(self) -> str:
        several = len(self.occupations) > 1 and self.mean is None
        value = "several stations" if several else f"{self.mean} ± {self.uncertainty} µGal"
        return f"<Replay of {len(self.records)} groups: {value}>"


def replay(path: Any, *, config: str | Path | None = None, **options: Any) -> Replay:
    """Reduce a recorded campaign.

    `path` is a file, a folder, a store, a data frame, an array, or a list of files. `options` are
    settings by name, such as `method="sigma-clip"`; they override the TOML file `config`.
    """
    return run(inputs.expand(path), given_settings(config, options))


def run(
    items: Sequence[Any],
    given: Mapping[str, Any],
    observers: Sequence[Observer] = (),
    advance: Callable[[int], None] = lambda count: None,
) -> Replay:
    """Settings that are not `given` are a store's own, or else the defaults."""
    given = settings.check_each(given)
    asked = Selection(settings.Result(**settings.in_section("campaign", given)))
    selection, outline = None if asked.is_all else asked, None
    with contextlib.ExitStack() as stack:
        spool = (
            stack.enter_context(contextlib.closing(Spool())) if selection and observers else None
        )
        reducer = Reducer(given, [spool] if spool else observers)
        sources = [Source(inputs.name_of(item)) for item in items]
        last_rows: list[int] = []
        for item, source in zip(items, sources, strict=True):
            if inputs.is_path(item) and stored.is_store(Path(item)) and not given.get("reread"):
                can_skip = len(items) == 1 and not given.get("split")
                with stored.opened(Path(item), source.name) as store:
                    reading = StoreReplay(store, reducer, source, advance)
                    outline = reading.run(selection if can_skip else None)
            else:
                reducer.take_input(inputs.read(item, given, source, advance), source)
            _check(source, sources[: len(last_rows)])
            last_rows.append(reducer.last_row)
        reducer.close_group()
        result = Replay(reducer, sources, last_rows, None if outline else selection, outline)
        if spool:
            spool.show(result.selected, observers)
    if reducer.splits_made < len(given.get("split", ())):
        sources[-1].notes.append("a time in --split has no effect: all drops lie on one side of it")
    return result


def _check(source: Source, earlier: Sequence[Source]) -> None:
    if source.unreadable > source.drops and (not source.drops or source.format == "table"):
        row = source.unreadable_rows[0]
        raise InputError(
            f"{source.name}: {source.unreadable} of its {source.unreadable + source.drops} rows"
            f" cannot be read. Line {row.line}, {row.text}: {row.reason}."
            " See --columns and --separator"
        )
    if not source.drops:
        raise InputError(f"{source.name}: {'; '.join(source.notes) or 'it holds no drops'}")
    for other in earlier:
        if other.sha256 == source.sha256:
            raise InputError(
                f"{source.name} is the same as {other.name}: its drops would count twice"
            )
