"""The conditions under which groups are reduced."""

from typing import NamedTuple

from gravimeter.core.corrections import Corrector
from gravimeter.core.origin import Origin
from gravimeter.settings import Settings


class Setup(NamedTuple):
    settings: Settings
    origin: Origin
    corrector: Corrector

    @property
    def conditions(self) -> tuple[Settings, Origin]:
        return self.settings, self.origin

    @property
    def place(self) -> tuple[float | None, ...]:
        """Latitude, longitude and elevation: the user's, or else the input's own."""
        sources = self.settings.station, self.origin.included
        pairs = zip(
            *((each.latitude, each.longitude, each.elevation) for each in sources), strict=True
        )
        return tuple(own if given is None else given for given, own in pairs)

    @property
    def station(self) -> str | None:
        return station_of(self.settings, self.origin)


def station_of(settings: Settings, origin: Origin) -> str | None:
    """The setting renames a vendor's project, but never the rows of a `station` column."""
    named = settings.station.station
    return (named or origin.station) if origin.key else (origin.station or named)


def is_same_occupation(before: tuple[Settings, Origin], after: tuple[Settings, Origin]) -> bool:
    """Whether both describe one set-up: the station's name, its place and its heights."""

    def mark(settings: Settings, origin: Origin) -> tuple[object, ...]:
        station = settings.station
        place = station.latitude, station.longitude, station.elevation
        heights = station.measured_height, station.target_height
        return origin.key or origin.station, station.station, *place, *heights

    return mark(*before) == mark(*after)
