import logging
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from gravimeter import config as files
from gravimeter import settings
from gravimeter.commands import options
from gravimeter.errors import GravimeterError, quoted
from gravimeter.views.text.formatting import printable

log = logging.getLogger(__name__)


@click.group()
def config() -> None:
    """Print or check a configuration file.

    \b
    Example:
      gravimeter config print --source /dev/ttyUSB0 > gravimeter.toml
    """


@config.command("print")
@options.config
@options.settings(*settings.Settings.__annotations__)
def print_(**values: Any) -> None:
    """Print every setting with a comment, as TOML.

    \b
    Example:
      gravimeter config print --source /dev/ttyUSB0 --baud 9600 > gravimeter.toml
    """
    text = files.render(settings.build(options.given(values)), values["config"])
    if sys.platform == "win32":  # PowerShell's > decodes it in the console's code page
        lines = (line if line.startswith("#") else _escaped(line) for line in text.split("\n"))
        text = "\n".join(lines)
    click.echo(text.encode(), nl=False)


def _escaped(line: str) -> str:
    return "".join(letter if letter.isascii() else f"\\U{ord(letter):08X}" for letter in line)


@config.command()
@click.argument("file")
def check(file: str) -> None:
    """Check a configuration file, as `serve` would, without opening the link or the store.

    It also reads the files of the corrections, and checks each station that is listed.

    \b
    Example:
      gravimeter config check gravimeter.toml
    """
    from gravimeter.service.daemon import Service

    given = files.given_settings(file, {})
    service = Service(settings.build({"source": "loop://", **given}))
    for note in service.notes():
        log.warning("%s", note)
    for name in files.station_names(file):
        try:
            service.check_station(name, file)
        except GravimeterError as error:
            raise type(error)(f"at the station {quoted(name)}: {error}") from None
    click.echo(
        f"{printable(file)} is valid" + ("" if "source" in given else "; serve will need --source")
    )


@click.command()
@click.argument("folder", type=Path)
@click.argument("clients", metavar="[CLIENT]...", nargs=-1)
def keys(folder: Path, clients: Sequence[str]) -> None:
    """Make the keys that let other machines subscribe.

    FOLDER gets the service's key, once, and a key for each CLIENT. Give it to `serve --keys`.

    \b
    Example:
      gravimeter keys keys office-pc
    """
    from gravimeter.protocol.keys import make

    for own in make(folder, list(clients) or ["client"]):
        click.echo(printable(f"Move {own} to that client, which gives it as --keys."))
