"""Turn the options of `gravimeter simulate` into a simulated instrument, and run it."""

import contextlib
import dataclasses
import logging
import re
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from gravimeter import settings
from gravimeter.errors import GravimeterError, SettingsError, quoted
from gravimeter_sim import firmware, itinerary, links
from gravimeter_sim.itinerary import Occupation
from gravimeter_sim.listening import Listener, spare_drops
from gravimeter_sim.measuring import Site
from gravimeter_sim.meters import FILE_GROUPS, FILE_START, PRESETS, STATION_GROUPS, Faults
from gravimeter_sim.noise import LineNoise, LinkFaults
from gravimeter_sim.running import Transmitter
from gravimeter_sim.truth import Truth

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Record = TypeVar("Record", bound="DataclassInstance")

UNPLUGGED_FOR = 1.0  # s, unless the speed is 0

log = logging.getLogger(__name__)


class Simulation:
    """Making one checks the options, and opens nothing."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options, self._out, self._to = options, options["out"], options["to"] or "pty"
        self._stations = _stations(options)
        is_zmq = self._to.startswith(("tcp://", "ipc://"))
        if options["to"] and self._out:
            raise SettingsError("choose one of --to and --out")
        if options["reply"] and (is_zmq or self._out):
            raise SettingsError("--reply needs a pty, socket:// or a serial device")
        if options["separate_files"] and not (self._out and self._stations):
            raise SettingsError("--separate-files needs --out, and --week or --stations")
        is_csv = self._out and self._out.suffix.lower() == ".csv"
        self._format = options["form"] or ("columns" if is_csv else "json" if is_zmq else "frame")
        self._speed = float(not self._out) if options["speed"] is None else options["speed"]

        preset = PRESETS[options["preset"] or ("fg5" if self._stations else "paper")]
        faults = _changed(Faults() if options["clean"] else preset.faults, options)
        self._meter = _changed(preset, {**options, "faults": faults})
        names = "latitude", "longitude", "elevation", "baud"
        given = settings.build({name: options[name] for name in names if options[name] is not None})
        self._baud = given.service.baud
        self._occupations = self._plan(_site(given.station, options))

    def _plan(self, site: Site) -> list[Occupation]:
        meter, groups, seed = self._meter, self._options["groups"], self._options["seed"]
        start = _start(self._options["start"] or (FILE_START if self._out else None))
        if self._options["reply"]:
            meter = dataclasses.replace(meter, drops=meter.drops + spare_drops(meter.drops))
        if self._stations:
            groups = groups or STATION_GROUPS
            return itinerary.tour(meter, site, start, groups, seed, self._stations)
        groups = groups or (FILE_GROUPS if self._out else None)
        return itinerary.stay(meter, site, start, groups, seed)

    def run(self) -> None:
        noise = LineNoise(
            _changed(LinkFaults(), self._options),
            self._options["seed"],
            UNPLUGGED_FOR if self._speed else 0,
        )
        with contextlib.suppress(KeyboardInterrupt), self._truth() as truth:
            for out, occupations in self._outputs():
                with self._link(out) as link:
                    click.echo(link.address)
                    instrument = self._firmware(link, noise, truth)
                    for occupation in occupations:
                        if occupation.station and not out:
                            log.info("setting up at %s", occupation.station)
                        instrument.run(occupation)

    def _outputs(self) -> list[tuple[Path | None, list[Occupation]]]:
        if not self._options["separate_files"]:
            return [(self._out, self._occupations)]
        out, digits = self._out, len(str(len(self._occupations)))
        return [
            (out.with_stem(f"{out.stem}-{each.number:0{digits}}-{each.station}"), [each])
            for each in self._occupations
        ]

    def _firmware(
        self, link: links.Link, noise: LineNoise, truth: Truth | None
    ) -> Transmitter | Listener:
        printer = firmware.FORMATS[self._format]
        if self._options["reply"] and isinstance(link, links.TwoWayLink):
            return Listener(link, printer, noise, self._speed, truth, self._meter.drops)
        return Transmitter(link, printer, noise, self._speed, truth, self._meter.numbered)

    @contextlib.contextmanager
    def _truth(self) -> Iterator[Truth | None]:
        out = self._out
        path = self._options["truth"] or (out and out.with_name(f"{out.stem}.truth.csv"))
        if not path:
            yield None
            return
        is_read_meanwhile = self._speed or self._options["reply"]
        with path.open("w", 1 if is_read_meanwhile else -1, "utf-8", newline="") as file:
            yield Truth(file, bool(self._stations))

    @contextlib.contextmanager
    def _link(self, out: Path | None) -> Iterator[links.Link]:
        header = f"{firmware.header(bool(self._stations))}\r\n" * (self._format == "columns")
        try:
            link = (
                links.FileLink(out, header.encode(), is_paced=bool(self._speed))
                if out
                else links.open_link(self._to, self._baud)
            )
            link.plug()
        except (OSError, ValueError) as error:
            raise GravimeterError(f"cannot send to {out or self._to}: {error}") from None
        try:
            yield link
        finally:
            link.unplug()


def _changed(record: Record, options: Mapping[str, Any]) -> Record:
    names = [field.name for field in dataclasses.fields(record)]
    return dataclasses.replace(
        record, **{name: options[name] for name in names if options.get(name) is not None}
    )


def _stations(options: Mapping[str, Any]) -> list[str]:
    if options["stations"] is None:
        return list(itinerary.FIELD_WEEK) if options["week"] else []
    names = [name.strip() for name in options["stations"].split(",")]
    for name in names:
        if not re.fullmatch(r"\w[\w .-]*", name):
            raise SettingsError(
                f"a station cannot be {quoted(name)}: --stations takes names such as Base,Ridge"
            )
    return names


def _site(station: settings.Station, options: Mapping[str, Any]) -> Site:
    site = Site(options["gravity"], station.elevation or 0.0, options["pressure"])
    if not options["tide"]:
        return site
    if station.latitude is None or station.longitude is None:
        raise SettingsError("--tide needs --latitude and --longitude")
    from gravimeter.core.tide import Tide

    return dataclasses.replace(site, tide=Tide(station.latitude, station.longitude, site.elevation))


def _start(text: str | None) -> float:
    if not text:
        return round(time.time())
    try:
        start = datetime.fromisoformat(text)
    except ValueError:
        raise SettingsError(f"--start must be a time like {FILE_START}") from None
    return start.replace(tzinfo=start.tzinfo or UTC).timestamp()
