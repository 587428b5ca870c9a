from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from gravimeter import config as files
from gravimeter import settings
from gravimeter.commands import options
from gravimeter.views.text.formatting import printable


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
    click.echo(files.render(settings.build(options.given(values))).encode(), nl=False)


@config.command()
@click.argument("file")
def check(file: str) -> None:
    """Check a configuration file, as `serve` would, without opening anything.

    \b
    Example:
      gravimeter config check gravimeter.toml
    """
    from gravimeter.service.daemon import Service

    given = files.given_settings(file, {})
    Service(settings.build({"source": "loop://", **given}))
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
