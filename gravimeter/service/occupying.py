"""Begin an occupation: through the running service, or in the store itself if none is running."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from gravimeter import settings
from gravimeter.config import listed_station
from gravimeter.core.setup import Setup
from gravimeter.errors import GravimeterError, ServiceError, SettingsError
from gravimeter.readers.correction_files import read_file
from gravimeter.service.conditions import Conditions
from gravimeter.settings import Settings
from gravimeter.settings.service import PROCEDURE
from gravimeter.store import files, mailbox
from gravimeter.store.journal import Journal

ROUND = 2.0  # s after which it checks again whether a service is still there


class Wish(msgspec.Struct, frozen=True):
    given: dict[str, Any]
    """The station's name, and settings for it."""
    contents: dict[str, bytes]
    """Of the files among them. The service may have no right to read those itself."""
    is_listed: bool
    """Whether the settings come from a list of stations, which makes them complete."""

    @classmethod
    def of(cls, given: Mapping[str, Any], is_listed: bool) -> "Wish":
        given = settings.check_each(given)
        names = [
            name for name in given if settings.declared()[name].metavar == "FILE" and given[name]
        ]
        contents = {name: read_file(name, given[name]) for name in names}
        paths = {name: str(Path(given[name]).absolute()) for name in names}
        return cls(given | paths, contents, is_listed)

    def completed_from(self, config: str | Path | None) -> "Wish":
        """By the service's own list of stations, as its file has it now."""
        name = self.given["station"]
        if self.is_listed or not (config and os.access(config, os.R_OK)):
            return self
        listed = listed_station(config, name)
        return self if listed is None else Wish(listed | self.given, self.contents, True)

    def granted(self, configured: Conditions, current: Conditions) -> Conditions:
        """The same station again keeps the settings that it had. Another station gets none."""
        given, contents = self.given, self.contents
        earlier = settings.recall(current.announcement.given) if current.announcement else {}
        if not self.is_listed and earlier.get("station") == given["station"]:
            kept = {name: data for name, data in current.contents.items() if name in earlier}
            given, contents = earlier | given, kept | contents
        return configured._replace(origin=current.origin).at(given, contents)


class Answer(msgspec.Struct, frozen=True):
    refusal: str | None = None
    is_wrong_call: bool = False
    is_running: bool = True
    is_stored: bool = True
    station: dict[str, Any] = {}
    """The station's settings that are now in force, without those at their default."""
    dropped: tuple[str, ...] = ()
    """The settings that the previous station had, and this one has not."""
    corrections: tuple[str, ...] = ()
    height_cm: float | None = None

    @classmethod
    def of(cls, setup: Setup, previous: Settings, is_running: bool, is_stored: bool) -> "Answer":
        now, before = (_set_in(each) for each in (setup.settings, previous))
        return cls(
            is_running=is_running,
            is_stored=is_stored,
            station=now,
            dropped=tuple(name for name in before if name not in now),
            corrections=setup.corrector.names,
            height_cm=setup.corrector.height_cm,
        )


def _set_in(chosen: Settings) -> dict[str, Any]:
    defaults = Settings().flat("station")
    return {
        name: value for name, value in chosen.flat("station").items() if value != defaults[name]
    }


def occupy(path: Path, wish: Wish, configured: Mapping[str, Any], timeout: float) -> Answer:
    """`configured` is the section [station] of the service's configuration, if that is at hand."""
    if not path.is_file():
        raise ServiceError(
            f"there is no store at {path}: give the --store or --config that the service uses."
            " Before its first start, give the station to `gravimeter serve` instead"
        )
    if not os.access(path, os.W_OK):
        raise ServiceError(f"you may not write the store {path}, so you cannot begin an occupation")
    deadline, obstacle = time.monotonic() + timeout, "it does not answer"
    while (left := deadline - time.monotonic()) > 0:
        with contextlib.suppress(files.InUse), contextlib.closing(Journal(path, 0)) as journal:
            return _occupy_alone(journal, wish, configured)
        try:
            body = mailbox.ask(path, msgspec.msgpack.encode(wish), min(left, ROUND))
        except sqlite3.Error as error:  # a service that is starting has no mailbox yet
            body, obstacle = None, f"{path}.requests: {error}"
            time.sleep(mailbox.GLANCE)
        if body:
            answer = msgspec.msgpack.decode(body, type=Answer)
            if answer.refusal:
                raise (SettingsError if answer.is_wrong_call else ServiceError)(answer.refusal)
            return answer
    raise ServiceError(
        f"nothing has changed: a service holds the store, but has not taken the request within"
        f" {timeout:g} s ({obstacle}). One from before `occupy` existed has to be restarted"
    )


def _occupy_alone(journal: Journal, wish: Wish, station: Mapping[str, Any]) -> Answer:
    epoch = journal.epoch
    current = Conditions.of(epoch, journal.store) if epoch else Conditions(Settings(), {})
    if not station.keys() - PROCEDURE:  # it names no site, so the service's options may have
        said = current.announcement
        before = settings.recall(said.configured) if said else current.settings.flat("station")
        station = {**before, **station}
    chosen = msgspec.structs.replace(current.settings, station=settings.build(station).station)
    kept = {name: data for name, data in current.contents.items() if name in PROCEDURE}
    configured = Conditions(chosen, kept)
    conditions = wish.granted(configured, current)
    setup, entry = conditions.setup(), conditions.entry_after(epoch, is_announced=True)
    if not entry or not journal.write([journal.numbered(entry)]):
        raise ServiceError(f"nothing has changed: the store cannot be written: {journal.failure}")
    return Answer.of(setup, current.settings, is_running=False, is_stored=True)


def refusal(error: GravimeterError | msgspec.MsgspecError) -> Answer:
    return Answer(str(error), is_wrong_call=isinstance(error, SettingsError))
