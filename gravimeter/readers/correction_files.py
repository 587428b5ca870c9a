"""Read the files that corrections need, and make a setup from them."""

from collections.abc import Mapping

from gravimeter.core.corrections import Corrector
from gravimeter.core.origin import Origin
from gravimeter.core.setup import Setup
from gravimeter.settings import Settings, Station


def read_files(station: Station) -> dict[str, bytes]:
    """The content of each file that the settings name, by the setting's name."""
    return {}


def prepare(settings: Settings, origin: Origin, files: Mapping[str, bytes]) -> Setup:
    """`files` come from `read_files`, or from a store. One that is not among them is read now."""
    return Setup(settings, origin, Corrector(settings.station, origin.included))
