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
from gravimeter.core.corrections import Corrector, Terms
from gravimeter.core.describing import describe
from gravimeter.core.origin import Origin
from gravimeter.core.pipeline import Closed, Pipeline
from gravimeter.core.results import Campaign, Group
from gravimeter.core.setup import Setup
from gravimeter.core.stability import Stability
from gravimeter.errors import InputError, quoted
from gravimeter.parsing import units
from gravimeter.readers import inputs
from gravimeter.readers.batches import Batch, Source
from gravimeter.readers.correction_files import prepare
from gravimeter.settings import Settings
from gravimeter_kernels.records import GROUP, REJECTED, Drops, Groups, Rejections

PAGE = 2000  # groups described at a time


class Observer:
    """Sees a replay's drops go by, since they are not kept."""

    def closed(self, closed: Closed, setup: Setup) -> None:
        """Groups closed."""


class Replay:
    """A replayed campaign. `mean`, `scatter`, `precision` and `uncertainty` repeat `campaign`."""

    def __init__(
        self,
        campaign: Campaign,
        records: Groups,
        rejected: Rejections,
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
        self.settings = used[-1].reducing() | used[-1].flat("campaign")
        self.earlier_settings = [earlier.reducing() for earlier in used[:-1]]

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


def replay(path: Any, *, config: str | Path | None = None, **options: Any) -> Replay:
    """Reduce a recorded campaign.

    `path` is a file, a folder of drop files, a store, a data frame, an array, or a list of files.
    `options` are settings by name, such as `method="sigma-clip"`; they override the TOML file
    `config`.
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
    reducer, sources = _Reducer(given, observers), []
    for item in items:
        sources.append(source := Source(inputs.name_of(item)))
        for batch in inputs.read(item, given, source, advance):
            if len(batch.drops):
                reducer.take(batch, source)
                source.drops += len(batch.drops)
        _check(source, sources[:-1], given)
    return reducer.finish(sources)


def _check(source: Source, earlier: list[Source], given: Mapping[str, Any]) -> None:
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
        if len({source.station, other.station} - {None}) > 1 and not given.get("station"):
            raise InputError(
                f"{source.name} is from {quoted(source.station or '')}, and {other.name} from"
                f" {quoted(other.station or '')}: replay each by itself or, if they are one"
                " station, name it with --station"
            )


def _remarks(batch: Batch, corrector: Corrector) -> Iterator[str]:
    if doubt := units.doubt(batch.drops["gravity"][:100].tolist()):
        yield doubt
    yield from corrector.notes


class _Reducer:
    def __init__(self, given: Mapping[str, Any], observers: Sequence[Observer]) -> None:
        self._given, self._observers = given, observers
        self._pipeline, self._stability = Pipeline(prepare(Settings(), Origin(), {})), Stability()
        self._used: list[Settings] = []
        self._under: tuple[Any, Any] = (None, None)
        self._groups, self._rejected = bytearray(), bytearray()

    def take(self, batch: Batch, source: Source) -> None:
        if is_first := not source.drops:
            self._feed(make.before_input(batch.drops))
        if (batch.stored, batch.origin) != self._under:
            chosen = settings.build({**batch.stored, **self._given})
            self._feed(make.silence())
            self._pipeline.change(prepare(chosen, batch.origin, {}), begins_occupation=False)
            self._under = batch.stored, batch.origin
            if self._used[-1:] != [chosen]:
                self._used.append(chosen)
        if is_first:
            source.notes += _remarks(batch, self._pipeline.setups[-1].corrector)
        self._feed(batch.drops, batch.terms)

    def _feed(self, drops: Drops, included: Terms | None = None) -> None:
        closed = self._pipeline.feed(drops, included or {}) if len(drops) else None
        if closed:
            self._groups += closed.groups.tobytes()  # which grows in place, unlike an array
            self._rejected += closed.rejected.tobytes()
            self._stability.add(closed)
            for observer in self._observers:
                observer.closed(closed, self._pipeline.setups[-1])

    def finish(self, sources: list[Source]) -> Replay:
        self._feed(make.silence())
        groups = make.from_bytes(self._groups, GROUP)
        rejected = make.from_bytes(self._rejected, REJECTED)
        setups = self._pipeline.setups
        campaign = combine(groups, setups, self._used[-1].campaign, self._stability)
        return Replay(
            campaign, groups, rejected, setups, sources, self._used, self._pipeline.repeated
        )
