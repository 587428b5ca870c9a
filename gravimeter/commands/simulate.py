import math
from pathlib import Path
from typing import Any

import click

from gravimeter.commands import options
from gravimeter.errors import SettingsError
from gravimeter_sim.meters import FILE_GROUPS, FILE_START, PRESETS, STATION_GROUPS

CHANCES = {
    "spikes": "a drop is off by 6 to 20 times the scatter",
    "jumps": "a drop is off by whole fringes",
    "bursts": "a group has a run of drops at another level",
    "tares": "gravity takes a lasting step in a group",
    "earthquakes": "an earthquake shakes a group",
    "garbage": "noise comes before a line",
    "cuts": "a line loses its end",
    "flips": "one bit of a line is wrong",
    "silences": "a line and the next 5 to 50 are never sent",
    "unplugs": "the link goes away before a line",
}
PRESET = "  [default: the preset's]"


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
    help="Where to send the drops: pty, pty:PATH, socket://HOST:PORT, tcp://HOST:PORT (ZMQ), or a"
    " serial device.  [default: pty]",
)
@click.option(
    "--out",
    type=Path,
    metavar="FILE",
    help="Write a file instead, and the truth beside it as NAME.truth.csv.",
)
@click.option(
    "--truth", type=Path, metavar="FILE", help="Write each drop's true value and fault here."
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["frame", "json", "columns"]),
    help="How a drop is printed.  [default: frame; json on ZMQ; columns in a .csv]",
)
@click.option(
    "--reply",
    is_flag=True,
    help="Listen to `serve --reply`: send a drop again until it is acknowledged, measure a rejected"
    " drop again, and stop when the target uncertainty is reached.",
)
@click.option(
    "--preset",
    type=click.Choice(list(PRESETS)),
    help="The kind of instrument.  [default: paper; fg5 with several stations]",
)
@click.option(
    "--week", is_flag=True, help="Play a field week: five stations, and then the first again."
)
@click.option("--stations", metavar="NAME,...", help="Occupy these stations, one after another.")
@click.option("--separate-files", is_flag=True, help="Write a file for each occupation.")
@click.option(
    "--seed",
    type=click.IntRange(0),
    default=1,
    show_default=True,
    metavar="N",
    help="The same seed gives the same values.",
)
@click.option(
    "--groups",
    type=click.IntRange(1),
    metavar="N",
    help=f"How many groups to measure.  [default: no end; {FILE_GROUPS} in a file;"
    f" {STATION_GROUPS} at each of several stations]",
)
@click.option(
    "--speed",
    type=click.FloatRange(0, 1e9),
    metavar="X",
    help="Run so many times faster than real time; 0 never waits.  [default: 1; 0 in a file]",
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
    metavar="UGAL",
    help="The true value, at the first station.",
)
@click.option(
    "--scatter",
    type=click.FloatRange(0, 1e9),
    metavar="UGAL",
    help="The standard deviation of a drop." + PRESET,
)
@click.option(
    "--setup-scatter",
    type=click.FloatRange(0, 1e9),
    metavar="UGAL",
    help="That of a set-up's own error, with several stations." + PRESET,
)
@click.option(
    "--group-size",
    "drops",
    type=click.IntRange(1, 1_000_000),
    metavar="N",
    help="The drops in a group." + PRESET,
)
@click.option(
    "--drop-interval",
    type=click.FloatRange(0.001, 1e6),
    metavar="SECONDS",
    help="The time from one drop to the next." + PRESET,
)
@click.option(
    "--group-interval",
    type=click.FloatRange(0, 1e7),
    metavar="SECONDS",
    help="The time from one group's start to the next." + PRESET,
)
@click.option("--clean", is_flag=True, help="Leave out the preset's own spikes and jumps.")
@click.option(
    "--microseism",
    type=click.FloatRange(0, 1e9),
    metavar="UGAL",
    help="The amplitude of the shaking by the ocean's swell.",
)
@_chances
@click.option(
    "--tide", is_flag=True, help="Add the solid Earth tide. This needs --latitude and --longitude."
)
@click.option("--pressure", is_flag=True, help="Add weather, and its effect on gravity.")
@options.settings("latitude", "longitude", "elevation", "baud")
def simulate(**values: Any) -> None:
    """Run a simulated instrument, whose true values are known.

    On a link, it prints the source to give to `serve`, and waits until the service listens.

    \b
    Examples:
      gravimeter simulate --to socket://127.0.0.1:7777 --preset fg5 --speed 100 --garbage 0.01
      gravimeter simulate --out campaign.csv --groups 200 --earthquakes 0.02
      gravimeter simulate --out week.csv --week
    """
    from gravimeter.commands.simulation import Simulation

    if any(isinstance(value, float) and not math.isfinite(value) for value in values.values()):
        raise SettingsError("every number must be finite")
    Simulation(values).run()
