"""Run recorded drops through the pipeline."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gravimeter import __version__, settings
from gravimeter.config import given_settings
from gravimeter.core import drops as make
from gravimeter.core.campaign import combine
from gravimeter.core.corrections import Corrector
from gravimeter.core.pipeline import Closed, Pipeline
from gravimeter.core.results import Campaign, Group, Setup, describe
from gravimeter.core.stability import Stability
from gravimeter.errors import InputError
from gravimeter.readers import inputs
from gravimeter.readers.batches import Batch, Source
from gravimeter.settings import REDUCING, Settings
from kernels.codes import NONE
from kernels.compiler import Records
from kernels.records import GROUP, REJECTED

PAGE = 2000  # groups described at a time


class Observer:
    """Sees a replay's drops go by, since they are not kept."""

    def read(self, batch: Batch, corrector: Corrector) -> None:
        """A batch was read and corrected."""

    def closed(self, closed: Closed, used: Settings) -> None:
        """Groups closed."""


class Replay:
    """A replayed campaign. `mean`, `scatter`, `precision` and `uncertainty` repeat `campaign`."""

    def __init__(
        self,
        campaign: Campaign,
        records: Records,
        rejected: Records,
        setups: Sequence[Setup],
        sources: Sequence[Source],
        used: Sequence[Settings],
        repeated: int,
    ) -> None:
        self.campaign, self.inputs, self.version = campaign, sources, __version__
        self.mean, self.scatter = campaign.mean, campaign.scatter
        self.precision, self.uncertainty = campaign.precision, campaign.uncertainty
        self.records, self.setups, self._rejected = records, setups, rejected
        self.repeated = repeated
        self.settings = used[-1].flat("input", *REDUCING, "campaign")
        self.earlier_settings = [earlier.flat(*REDUCING) for earlier in used[:-1]]

    @functools.cached_property
    def groups(self) -> list[Group]:
        return [group for page in self.pages() for group in page]

    def pages(self, start: int = 0, stop: int | None = None) -> Iterator[list[Group]]:
        """The groups a few thousand at a time, which takes little memory."""
        stop = len(self.records) if stop is None else stop
        for first in range(start, stop, PAGE):
            last = min(first + PAGE, stop)
            rejected = self._rejected[self._offsets[first] : self._offsets[last]]
            yield list(describe(self.records[first:last], rejected, self.setups))

    @functools.cached_property
    def _offsets(self) -> Any:
        return np.cumsum(np.r_[0, self.records["n"] - self.records["n_kept"]])

    def __repr__(self) -> str:
        return f"<Replay of {len(self.records)} groups: {self.mean} ± {self.uncertainty} µGal>"


def replay(
    path: Any, *, config: str | Path | None = None, open_group: bool = False, **options: Any
) -> Replay:
    """Reduce a recorded campaign.

    `path` is a file, a folder of drop files, a store, a data frame, an array, or a list of files.
    `options` are settings by name, such as `method="sigma-clip"`; they override the TOML file
    `config`. With `open_group`, a store's unfinished last group counts too.
    """
    return run(inputs.expand(path), given_settings(config, options), open_group)


def run(
    items: Sequence[Any],
    given: Mapping[str, Any],
    open_group: bool = False,
    observers: Sequence[Observer] = (),
    advance: Callable[[int], None] = lambda count: None,
) -> Replay:
    """Settings that are not `given` are a store's own, or else the defaults."""
    given = settings.check_each(given)
    reducer, sources = _Reducer(given, observers), []
    reading = settings.Input(**settings.in_section("input", given))
    needs_zone = bool(given.get("tide"))
    for item in items:
        sources.append(source := Source(inputs.name_of(item)))
        for batch in inputs.read(item, reading, needs_zone, open_group, source, advance):
            if len(batch.drops):
                reducer.take(batch, is_first=not source.drops)
                source.drops += len(batch.drops)
        _check(source, sources[:-1])
    return reducer.finish(sources)


def _check(source: Source, earlier: list[Source]) -> None:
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


class _Reducer:
    def __init__(self, given: Mapping[str, Any], observers: Sequence[Observer]) -> None:
        self._given, self._observers = given, observers
        self._pipeline, self._stability = Pipeline(Settings()), Stability()
        self._used: list[Settings] = []
        self._under: tuple[Any, Any] = (None, None)
        self._groups, self._rejected = bytearray(), bytearray()

    def take(self, batch: Batch, is_first: bool) -> None:
        drop = batch.drops[0]
        # Only drop numbers, or times without groups, can show that a group goes on in a new file.
        if is_first and drop["drop"] == NONE and (drop["group"] != NONE or np.isnan(drop["time"])):
            self._feed(make.silence())
            self._pipeline.forget_drops()
        if (batch.stored, batch.included) != self._under:
            chosen = settings.build({**batch.stored, **self._given})
            self._feed(make.silence())
            self._pipeline.configure(chosen, batch.included)
            self._under = batch.stored, batch.included
            if self._used[-1:] != [chosen]:
                self._used.append(chosen)
        self._feed(batch.drops)
        for observer in self._observers:
            observer.read(batch, self._pipeline.corrector)

    def _feed(self, drops: make.Drops) -> None:
        closed = self._pipeline.feed(drops)
        if closed:
            self._groups += closed.groups.tobytes()  # which grows in place, unlike an array
            self._rejected += closed.rejected.tobytes()
            self._stability.add(closed)
            for observer in self._observers:
                observer.closed(closed, self._used[-1])

    def finish(self, sources: list[Source]) -> Replay:
        self._feed(make.silence())
        groups = np.frombuffer(self._groups, GROUP)
        rejected = np.frombuffer(self._rejected, REJECTED)
        setups = self._pipeline.setups
        campaign = combine(groups, setups, self._used[-1].campaign, self._stability)
        return Replay(
            campaign, groups, rejected, setups, sources, self._used, self._pipeline.repeated
        )
