"""What the next groups are reduced under: the configuration, a station, and a file's origin."""

import hashlib
import logging
import time
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import msgspec

from gravimeter import __version__, settings
from gravimeter.core import drops as make
from gravimeter.core.origin import Origin
from gravimeter.core.setup import Setup, is_same_occupation
from gravimeter.errors import GravimeterError, SettingsError, quoted
from gravimeter.readers.correction_files import prepare, read_files
from gravimeter.settings import Settings, Station
from gravimeter.settings.service import PROCEDURE
from gravimeter.settings.station import overriding
from gravimeter.store.reading import StoreReader
from gravimeter.store.rows import Announcement, Entry, Epoch

NO_ORIGIN = Origin()  # a link says nothing about itself
_FORMER_DEFAULTS = {"admittance": 0.3}  # format 1 stored these where they are now left unset

log = logging.getLogger(__name__)


class Conditions(NamedTuple):
    settings: Settings
    contents: Mapping[str, bytes]
    """Of the files that the settings name."""
    origin: Origin = NO_ORIGIN
    announcement: Announcement | None = None

    @classmethod
    def of(cls, epoch: Epoch, store: StoreReader) -> Self:
        return cls(epoch.built(), store.files(epoch), epoch.origin, epoch.announcement)

    def setup(self) -> Setup:
        """Raises if they cannot be applied, or cannot be stored."""
        try:
            msgspec.json.encode((self.settings.reducing(), self.origin))
        except UnicodeEncodeError as error:
            raise SettingsError(f"{quoted(error.object)} is not text in UTF-8") from None
        return prepare(self.settings, self.origin, self.contents)

    def uncorrected(self) -> Self:
        station = Station(station=self.settings.station.station)
        return self._replace(settings=msgspec.structs.replace(self.settings, station=station))

    def at(self, given: dict[str, Any], contents: Mapping[str, bytes]) -> Self:
        """Move the configured conditions to the station that `gravimeter occupy` has given."""
        configured = self.settings.flat("station")
        carried = configured
        if configured["station"] != given["station"]:
            carried = {name: value for name, value in configured.items() if name in PROCEDURE}
            carried["tide"] |= bool(configured["tide_groups"])  # the groups were the site's
        laid_over = overriding(given)
        station = settings.build(carried | laid_over).station
        shared = {name for name in carried.keys() - laid_over.keys() if carried[name]}
        known = {name: data for name, data in self.contents.items() if name in shared}
        return self._replace(
            settings=msgspec.structs.replace(self.settings, station=station),
            contents=read_files(station, {**known, **contents}),
            announcement=Announcement(given, configured),
        )

    def resumed(self, epoch: Epoch | None, store: StoreReader) -> Self:
        """At a start, `occupy` still holds, unless the configuration has named a station since."""
        if not epoch or not epoch.announcement:
            return self
        given, name = settings.recall(epoch.announcement.given), epoch.settings.get("station")
        then = epoch._replace(settings=settings.recall(epoch.announcement.configured)).built()
        if not any(_is_same_site(self.settings, other) for other in (then, Settings())):
            log.warning(
                "the configured station has changed since `gravimeter occupy %s`, so it holds now",
                name,
            )
            return self
        log.info("the station is %s, as `gravimeter occupy` has set it", name)
        contents = {name: data for name, data in store.files(epoch).items() if name in given}
        try:
            return self.at(given, contents)
        except SettingsError as error:
            raise SettingsError(
                f"at the station {name}, {error}: run `gravimeter occupy` again, with that setting"
            ) from None

    def entry_after(self, last: Epoch | None, is_announced: bool = False) -> Entry | None:
        """The entry that puts them in force, unless they are. Its ids are yet to be given."""
        hashes = {name: hashlib.sha256(data).hexdigest() for name, data in self.contents.items()}
        epoch = Epoch(
            0,
            0,
            __version__,
            self.settings.reducing(),
            self.origin,
            hashes,
            True,
            self.announcement,
        )
        closing = make.blank(0)
        if last:
            before = last.built(), last.origin
            begins = is_announced or not is_same_occupation(before, (self.settings, self.origin))
            epoch = epoch._replace(begins_occupation=begins)
            # A project's report may appear after its first drops, and is true of those too.
            learnt = last._replace(origin=self.origin) if self.origin.key else last
            if begins or not reduces_alike(learnt, epoch):
                closing = make.silence()  # the open group closes as it was measured
            elif _as_stored(last) == _as_stored(epoch):
                return None
        return Entry(time.time(), closing, epoch=epoch, contents=self.contents)


def stored_setup(epoch: Epoch, contents: Mapping[str, bytes]) -> Setup:
    """Another version may have stored settings that this one refuses. That must not stop it."""
    conditions = Conditions(epoch.built(), contents, epoch.origin)
    try:
        return conditions.setup()
    except GravimeterError as error:
        log.warning("drops that were stored earlier stay uncorrected: %s", error)
        return conditions.uncorrected().setup()


def reduces_alike(earlier: Epoch, later: Epoch) -> bool:
    """Whether a group may begin in one and end in the other, as it should across an upgrade."""
    unstated = {"format": later.settings.get("format")}
    one, other = (
        _FORMER_DEFAULTS | unstated | _stated(epoch.built().reducing())
        for epoch in (earlier, later)
    )
    return one == other and (earlier.origin, earlier.files) == (later.origin, later.files)


def _stated(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _is_same_site(one: Settings, other: Settings) -> bool:
    return is_same_occupation((one, Origin()), (other, Origin()))


def _as_stored(epoch: Epoch) -> bytes:
    return msgspec.json.encode((epoch.version, epoch.origin, epoch.announcement), order="sorted")
