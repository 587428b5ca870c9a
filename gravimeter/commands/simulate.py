import contextlib
import dataclasses
import itertools
import math
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from gravimeter import settings
from gravimeter.commands import options
from gravimeter.errors import GravimeterError, SettingsError
from gravimeter_sim.meters import PRESETS, Faults

FILE_START = "2018-02-22T04:00:00Z"  # fixed, so that a seed gives the same file every time
FILE_GROUPS = 48
CHANCES = {
    "spikes": "a drop is off by 6 to 20 scatters",
    "jumps": "a drop is off by fringes",
    "bursts": "a group has a run of drops at another level",
    "tares": "gravity takes a lasting step in a group",
    "earthquakes": "a group is shaken",
    "garbage": "noise comes before a line",
    "cuts": "a line loses its end",
    "silences": "a line and the next 5 to 50 are never sent",
    "unplugs": "the link goes away before a line",
}


def _chances(command: options.F) -> options.F:
    for name, event in reversed(CHANCES.items()):
        command = click.option(
            f"--{name}", type=click.FloatRange(0, 1), metavar="P", help=f"The chance that {event}."
        )(command)
    return command


@click.command()
@click.option(
    "--to",
    metavar="LINK",
    help=(
        "pty, pty:PATH, socket://HOST:PORT, tcp://HOST:PORT (ZMQ), or a serial device."
        "  [default: pty]"
    ),
)
@click.option(
    "--out",
    type=Path,
    metavar="FILE",
    help="Write a file instead, and the truth beside it as NAME.truth.csv.",
)
@click.option("--truth", type=Path, metavar="FILE", help="Write the truth here.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["frame", "json", "columns"]),
    help="[default: frame; json on ZMQ; columns in a .csv]",
)
@click.option("--preset", type=click.Choice(list(PRESETS)), default="paper", show_default=True)
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True, metavar="N")
@click.option(
    "--groups",
    type=click.IntRange(1),
    metavar="N",
    help=f"[default: no end; {FILE_GROUPS} in a file]",
)
@click.option(
    "--speed",
    type=click.FloatRange(0, 1e9),
    metavar="X",
    help="Times real time; 0 for no waiting.  [default: 1]",
)
@click.option(
    "--start",
    metavar="TIME",
    help=f"The first drop's time.  [default: now; {FILE_START} in a file]",
)
@click.option(
    "--gravity",
    type=float,
    default=980_123_456.0,
    show_default=True,
    help="The true value, in µGal.",
)
@click.option(
    "--scatter",
    type=click.FloatRange(0, 1e9),
    metavar="UGAL",
    help="Of a drop.  [default: the preset's, as for the next three]",
)
@click.option("--group-size", "drops", type=click.IntRange(1, 1_000_000), metavar="N")
@click.option("--drop-interval", type=click.FloatRange(0.001, 1e6), metavar="SECONDS")
@click.option("--group-interval", type=click.FloatRange(0, 1e7), metavar="SECONDS")
@click.option("--clean", is_flag=True, help="Leave out the preset's own spikes and jumps.")
@click.option(
    "--microseism",
    type=click.FloatRange(0, 1e9),
    metavar="UGAL",
    help="The amplitude of the ocean's swell.",
)
@_chances
@click.option(
    "--tide", is_flag=True, help="Add the solid Earth tide. Needs --latitude and --longitude."
)
@click.option("--pressure", is_flag=True, help="Add weather, and its effect on gravity.")
@options.settings("latitude", "longitude", "elevation", "baud")
def simulate(
    to: str | None, out: Path | None, truth: Path | None, form: str | None, **values: Any
) -> None:
    """Run a seeded, simulated instrument.

    On a link, it prints the source to give to `serve`, and waits for it to listen.

    \b
    Examples:
      gravimeter simulate --to socket://127.0.0.1:7777 --preset fg5 --speed 100 --garbage 0.01
      gravimeter simulate --out campaign.csv --groups 200 --earthquakes 0.02
    """
    from gravimeter_sim import firmware, links
    from gravimeter_sim.running import LinkFaults, Transmitter

    if to and out:
        raise SettingsError("choose one of --to and --out")
    if any(isinstance(value, float) and not math.isfinite(value) for value in values.values()):
        raise SettingsError("every number must be finite")
    is_zmq = (to or "").startswith(("tcp://", "ipc://"))
    form = form or (
        "columns" if out and out.suffix.lower() == ".csv" else "json" if is_zmq else "frame"
    )
    place = settings.build(
        {
            name: values[name]
            for name in ("latitude", "longitude", "elevation", "baud", "tide")
            if values[name] is not None
        }
    )
    numbered, groups = _measurements(place.station, to_file=bool(out), **values)
    speed = values["speed"] if values["speed"] is not None else float(not out)
    truth = truth or (out and out.with_name(f"{out.stem}.truth.csv"))
    try:
        link = (
            links.FileLink(out, f"{firmware.HEADER}\r\n".encode() * (form == "columns"))
            if out
            else links.open_link(to or "pty", place.service.baud)
        )
        link.plug()
    except (OSError, ValueError) as error:
        raise GravimeterError(f"cannot send to {to or out or 'a pty'}: {error}") from None
    with contextlib.ExitStack() as stack:
        stack.callback(link.unplug)
        stack.enter_context(contextlib.suppress(KeyboardInterrupt))
        click.echo(link.address)
        transmitter = Transmitter(
            link, firmware.FORMATS[form], _changed(LinkFaults(), values), speed, values["seed"]
        )
        transmitter.run(
            groups, numbered, stack.enter_context(truth.open("w", newline="")) if truth else None
        )


def _changed(record: Any, values: dict[str, Any]) -> Any:
    names = [field.name for field in dataclasses.fields(record)]
    return dataclasses.replace(
        record, **{name: values[name] for name in names if values.get(name) is not None}
    )


def _measurements(station: settings.Station, to_file: bool, **values: Any) -> tuple[bool, Any]:
    from gravimeter_sim.measuring import Site, measure

    preset = PRESETS[values["preset"]]
    meter = _changed(
        preset,
        {**values, "faults": _changed(Faults() if values["clean"] else preset.faults, values)},
    )
    tide: Callable[[Any], Any] | None = None
    if station.tide:
        from gravimeter.core.tide import Tide

        tide = Tide(station.latitude or 0.0, station.longitude or 0.0, station.elevation or 0.0)
    site = Site(values["gravity"], station.elevation or 0.0, values["pressure"], tide)
    text = values["start"] or (FILE_START if to_file else None)
    try:
        start = (
            datetime.fromisoformat(text)
            if text
            else datetime.fromtimestamp(round(time.time()), UTC)
        )
    except ValueError:
        raise SettingsError(f"--start must be a time like {FILE_START}") from None
    groups = measure(
        meter, site, start.replace(tzinfo=start.tzinfo or UTC).timestamp(), values["seed"]
    )
    return meter.numbered, itertools.islice(
        groups, values["groups"] or (FILE_GROUPS if to_file else None)
    )
