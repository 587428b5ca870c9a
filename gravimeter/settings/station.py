"""The settings of the section [station]."""

from collections.abc import Mapping
from typing import Annotated

from msgspec import Struct, structs

from gravimeter.errors import SettingsError
from gravimeter.settings.declaring import about, between

_TIMED = ("tide", "tide_groups", "ocean_loading", "polar", "pole_file", "series")


def needs_time(given: Mapping[str, object]) -> bool:
    """Whether these settings ask for a correction that needs each drop's true UTC."""
    return any(given.get(name) for name in _TIMED)


class Station(Struct, frozen=True):
    """The station, and the corrections that are added to each drop."""

    station: Annotated[str | None, about("Its name, for reports.", "Changping")] = None
    latitude: Annotated[
        Annotated[float, between(-90, 90)] | None, about("Degrees north.", 40.2)
    ] = None
    longitude: Annotated[
        Annotated[float, between(-180, 360)] | None, about("Degrees east.", 116.2)
    ] = None
    elevation: Annotated[
        Annotated[float, between(-5000, 9000)] | None, about("Metres above sea level.", 100.0)
    ] = None
    tide: Annotated[bool, about("Remove the solid tide. Needs latitude and longitude.")] = False
    pressure: Annotated[bool, about("Correct for air pressure. Needs elevation.")] = False
    admittance: Annotated[float, between(0, 1), about("Of air pressure, in µGal/hPa.")] = 0.3
    polar_x: Annotated[
        Annotated[float, between(-1, 1)] | None,
        about("The pole's x, in arcseconds, to correct for polar motion.", 0.0077),
    ] = None
    polar_y: Annotated[
        Annotated[float, between(-1, 1)] | None, about("The pole's y, in arcseconds.", 0.3817)
    ] = None
    measured_height: Annotated[
        float | None, about("The height that the instrument measures at, in cm.", 71.67)
    ] = None
    target_height: Annotated[
        float | None, about("The height to transfer gravity to, in cm.", 100.0)
    ] = None
    gradient: Annotated[
        Annotated[float, between(-10, 0)] | None,
        about("The vertical gradient for that transfer, in µGal/cm.", -3.086),
    ] = None

    @property
    def needs_time(self) -> bool:
        return needs_time(structs.asdict(self))

    def __post_init__(self) -> None:
        needs = {
            "tide": ("latitude", "longitude"),
            "pressure": ("elevation",),
            "polar_x": ("polar_y", "latitude", "longitude"),
            "polar_y": ("polar_x",),
            "target_height": ("measured_height", "gradient"),
        }
        for name, others in needs.items():
            value = getattr(self, name)
            lacking = [other for other in others if getattr(self, other) is None]
            if value is not None and value is not False and lacking:
                raise SettingsError(f"{name} needs {' and '.join(lacking)} to be set too")
