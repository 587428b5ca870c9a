import logging
from typing import Any

import click

from gravimeter import config as configuration
from gravimeter import settings
from gravimeter.commands import options
from gravimeter.errors import SettingsError
from gravimeter.settings.station import overriding
from gravimeter.views.text import formatting

LONGEST_NAME = 200  # characters; it goes into every group's message

log = logging.getLogger(__name__)


@click.command()
@click.argument("name", metavar="STATION")
@options.config
@options.settings(
    "store", *(name for name in settings.Settings().flat("station") if name != "station")
)
@options.timeout(default=30.0)
def occupy(name: str, timeout: float, **values: Any) -> None:
    """Tell the service that the instrument is now set up at STATION.

    The open group closes, and a new occupation begins. The command returns once that has happened.
    The station's settings come from the options, or from [stations.STATION] in the configuration.
    The place and the heights of the previous station are never used.

    \b
    Examples:
      gravimeter occupy Pier-B --latitude 40.2 --longitude 116.2 --measured-height 71.7
      gravimeter occupy Pier-B --config gravimeter.toml
    """
    from gravimeter.service import occupying
    from gravimeter.store import files

    if not name.strip() or len(name) > LONGEST_NAME or not name.isprintable():
        raise SettingsError(f"a station's name needs 1 to {LONGEST_NAME} printable characters")
    path = values.pop("config")
    in_file, chosen = configuration.given_settings(path, {}), options.given(values)
    store = files.located(chosen.pop("store", None) or in_file.get("store"))
    listed = configuration.listed_station(path, name, must_be_listed=not chosen)
    wish = occupying.Wish.of(
        {**(listed or {}), **overriding(chosen), "station": name}, listed is not None
    )
    answer = occupying.occupy(store, wish, settings.in_section("station", in_file), timeout)

    facts = [(key.replace("_", " ").capitalize(), value) for key, value in answer.station.items()]
    shown = [(key, _text(value)) for key, value in facts if not isinstance(value, bool)]
    click.echo(formatting.facts([*shown, ("Corrections", _text(answer.corrections) or "none")]))
    if answer.dropped:
        log.warning("set before, but not for this station: %s", ", ".join(answer.dropped))
    if not answer.is_stored:
        log.warning("the service is NOT STORING: if it stops before it can, run this command again")
    log.info(
        "the occupation has begun"
        if answer.is_running
        else "no service is running on this store: the occupation begins when one starts"
    )


def _text(value: object) -> str:
    return ", ".join(value) if isinstance(value, list | tuple) else str(value)
