"""The settings of the section [station]."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Struct, structs

from gravimeter.settings.declaring import about, between

_TIMED = ("tide", "tide_groups", "ocean_loading", "polar", "pole_file", "series")
# The settings that ask for a correction without its switch.
_ALSO_ASKING = {"tide": ("tide_groups",), "polar": ("pole_file", "polar_x", "polar_y")}


def overriding(given: Mapping[str, Any]) -> dict[str, Any]:
    """Settings that are to be laid over configured or stored ones, with what they cancel there.

    A switch that is off cancels all that asks for its correction. A fixed pole cancels a table.
    """
    cancelled: dict[str, Any] = {}
    for switch, names in _ALSO_ASKING.items():
        if given.get(switch) is False:
            cancelled |= dict.fromkeys(names)
    if given.get("polar_x") is not None:
        cancelled |= {"polar": False, "pole_file": None}
    return cancelled | dict(given)


def needs_time(given: Mapping[str, object]) -> bool:
    """Whether these settings ask for a correction that needs each drop's true UTC."""
    return any(given.get(name) for name in _TIMED)


class Station(Struct, frozen=True):
    """The station, and the corrections that are added to each drop."""

    station: Annotated[str | None, about("The station's name.", "Changping")] = None
    latitude: Annotated[
        Annotated[float, between(-90, 90)] | None,
        about("The station's latitude, in degrees north.", 40.2, metavar="DEGREES"),
    ] = None
    longitude: Annotated[
        Annotated[float, between(-180, 360)] | None,
        about("The station's longitude, in degrees east.", 116.2, metavar="DEGREES"),
    ] = None
    elevation: Annotated[
        Annotated[float, between(-5000, 9000)] | None,
        about("The station's height above sea level, in metres.", 100.0, metavar="M"),
    ] = None
    tide: Annotated[
        bool, about("Remove the solid Earth tide. This needs the latitude and the longitude.")
    ] = False
    tide_groups: Annotated[
        str | None,
        about(
            "Remove the tide with the station's own wave groups, from a file of ETERNA or g9.",
            "groups.ini",
            metavar="FILE",
        ),
    ] = None
    ocean_loading: Annotated[
        str | None,
        about(
            "Remove ocean loading, with the coefficients in a BLQ file for gravity.",
            "station.blq",
            metavar="FILE",
        ),
    ] = None
    pressure: Annotated[bool, about("Correct for air pressure. This needs the elevation.")] = False
    admittance: Annotated[
        Annotated[float, between(0, 1)] | None,
        about(
            "The effect of air pressure, in µGal/hPa. Without it, a file's own or 0.3 is used.", 0.3
        ),
    ] = None
    polar: Annotated[
        bool, about("Correct for polar motion, with the IERS pole of each drop's date.")
    ] = False
    pole_file: Annotated[
        str | None,
        about(
            "Correct for polar motion with this IERS table, instead of the installed one.",
            "finals2000A.all",
            metavar="FILE",
        ),
    ] = None
    polar_x: Annotated[
        Annotated[float, between(-1, 1)] | None,
        about("Correct for polar motion with a fixed pole at this x.", 0.0077, metavar="ARCSEC"),
    ] = None
    polar_y: Annotated[
        Annotated[float, between(-1, 1)] | None,
        about("The y of that fixed pole.", 0.3817, metavar="ARCSEC"),
    ] = None
    series: Annotated[
        str | None,
        about(
            "Subtract the reference series in this table, TSoft file or GGP file.",
            "sg.tsf",
            metavar="FILE",
        ),
    ] = None
    series_columns: Annotated[
        str | None,
        about("The columns of the series, if its header does not say.", "gravity=residual"),
    ] = None
    series_unit: Annotated[
        str | None, about("The unit of the series, if its header does not say.", "nm/s2")
    ] = None
    without: Annotated[
        tuple[str, ...],
        about(
            "Take these corrections out of a file or a store that holds them.",
            ["tide", "ocean-load"],
            metavar="NAME,...",
        ),
    ] = ()
    measured_height: Annotated[
        float | None,
        about("The height above the mark that the values refer to, in cm.", 71.67, metavar="CM"),
    ] = None
    target_height: Annotated[
        float | None, about("The height to transfer gravity to, in cm.", 100.0, metavar="CM")
    ] = None
    effective_height: Annotated[
        float | None,
        about(
            "The height at which the result does not depend on the gradient, in cm.",
            121.7,
            metavar="CM",
        ),
    ] = None
    gradient: Annotated[
        Annotated[float, between(-10, 0)] | None,
        about("The vertical gradient of gravity, in µGal/cm.", -3.086),
    ] = None
    gradient_uncertainty: Annotated[
        Annotated[float, between(0, 10)] | None,
        about("The standard uncertainty of the gradient, in µGal/cm, for the budget.", 0.03),
    ] = None

    @property
    def needs_time(self) -> bool:
        return needs_time(structs.asdict(self))
