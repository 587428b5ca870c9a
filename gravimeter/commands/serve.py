import os
from typing import Any

import click

from gravimeter import settings
from gravimeter.commands import options


@click.command()
@options.config
@options.settings(
    "service", "input", "grouping", "rejection", "station", "budget", "target_uncertainty", "modes"
)
def serve(**values: Any) -> None:
    """Read an instrument, store its drops, and publish the results.

    The source is a serial port, a network address, or a file or folder that is still being written.

    \b
    Examples:
      gravimeter serve --source /dev/ttyUSB0
      gravimeter serve --source COM3 --baud 9600 --format columns --columns time,gravity --unit mGal
      gravimeter serve --source C:\\gData --target-uncertainty 1
    """
    from gravimeter.service.daemon import Service

    service = Service(settings.build(options.given(values)), values["config"])
    service.run()
    os._exit(0)  # all is stored and closed; a compilation under way must not delay the end
