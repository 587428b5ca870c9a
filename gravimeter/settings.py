"""Every setting, declared once. Its flag, its key in the file and its line in the docs follow."""

import functools
import math
import numbers
import os
import typing
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct, field

from gravimeter.errors import SettingsError, quoted, suggestion
from gravimeter_kernels.codes import LARGEST_GROUP, Method

METHODS = {method.label: method for method in Method}
DEFAULT_ENDPOINT = "tcp://127.0.0.1:5556"


def _about(description: str, example: object = None, *choices: str) -> Meta:
    return Meta(description=description, extra={"example": example, "choices": choices})


def _between(low: float, high: float) -> Meta:
    return Meta(ge=low, le=high)


class Rejection(Struct, frozen=True):
    """How outliers are rejected."""

    method: Annotated[str, _about("The rejection method.", None, *METHODS)] = "guarded-lof"
    k: Annotated[int, Meta(ge=1, le=LARGEST_GROUP), _about("LOF's number of neighbours.")] = 10
    threshold: Annotated[
        float, Meta(gt=0), _about("The LOF score above which a drop is a suspect.")
    ] = 2.0
    sigmas: Annotated[float, Meta(gt=0), _about("The limit of three-sigma and sigma-clip.")] = 3.0


class Grouping(Struct, frozen=True):
    """How drops are grouped."""

    group_size: Annotated[
        int,
        _between(1, LARGEST_GROUP),
        _about("Drops in a group, where they have no group number."),
    ] = 100


class Station(Struct, frozen=True):
    """The station, and the corrections that are added to each drop."""

    station: Annotated[str | None, _about("Its name, for reports.", "Changping")] = None
    latitude: Annotated[
        Annotated[float, _between(-90, 90)] | None, _about("Degrees north.", 40.2)
    ] = None
    longitude: Annotated[
        Annotated[float, _between(-180, 360)] | None, _about("Degrees east.", 116.2)
    ] = None
    elevation: Annotated[
        Annotated[float, _between(-5000, 9000)] | None, _about("Metres above sea level.", 100.0)
    ] = None
    tide: Annotated[bool, _about("Remove the solid tide. Needs latitude and longitude.")] = False
    pressure: Annotated[bool, _about("Correct for air pressure. Needs elevation.")] = False
    admittance: Annotated[float, _between(0, 1), _about("Of air pressure, in µGal/hPa.")] = 0.3
    polar_x: Annotated[
        Annotated[float, _between(-1, 1)] | None,
        _about("The pole's x, in arcseconds, to correct for polar motion.", 0.0077),
    ] = None
    polar_y: Annotated[
        Annotated[float, _between(-1, 1)] | None, _about("The pole's y, in arcseconds.", 0.3817)
    ] = None
    measured_height: Annotated[
        float | None, _about("The height that the instrument measures at, in cm.", 71.67)
    ] = None
    target_height: Annotated[
        float | None, _about("The height to transfer gravity to, in cm.", 100.0)
    ] = None
    gradient: Annotated[
        Annotated[float, _between(-10, 0)] | None,
        _about("The vertical gradient for that transfer, in µGal/cm.", -3.086),
    ] = None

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


class Input(Struct, frozen=True):
    """How the instrument's lines, or a recorded file, are read."""

    format: Annotated[
        str | None,
        _about(
            "The wire format. Unset: columns if they are named, else frame, or json on ZMQ.",
            "frame",
            "frame",
            "json",
            "columns",
        ),
    ] = None
    columns: Annotated[
        str | None,
        _about(
            "The columns in order (time,-,gravity), or by their headers (gravity=g_corr,time=utc).",
            "time,gravity",
        ),
    ] = None
    unit: Annotated[
        str | None,
        _about(
            "Of gravity: uGal, mGal, Gal, nm/s2, um/s2 or m/s2. Unset: a file's own, else uGal.",
            "mGal",
        ),
    ] = None
    separator: Annotated[
        str | None,
        _about("Between columns: one character, tab or space. Unset: the usual ones.", ";"),
    ] = None
    encoding: Annotated[str, _about("Of a file, such as gbk, latin-1 or utf-16.")] = "utf-8"
    time_zone: Annotated[
        str | None, _about("Of times that name none: UTC, +08:00 or Asia/Shanghai.", "UTC")
    ] = None
    date_order: Annotated[
        str | None,
        _about("Of day, month and year in dates like 01/02/2024.", "dmy", "dmy", "mdy", "ymd"),
    ] = None


class Service(Struct, frozen=True):
    """The link to the instrument, the store, and the subscribers."""

    source: Annotated[
        str | None,
        _about(
            "A serial device, a pyserial URL, or the instrument's ZMQ PUB endpoint.", "/dev/ttyUSB0"
        ),
    ] = None
    baud: Annotated[int, _between(50, 20_000_000), _about("The serial port's speed.")] = 115200
    framing: Annotated[
        str, Meta(pattern="^[5-8][NEOMS][12]$"), _about("Its data bits, parity and stop bits.")
    ] = "8N1"
    silence: Annotated[
        float, Meta(gt=0), _about("Seconds without a drop, with the link up, that close a group.")
    ] = 600.0
    store: Annotated[
        str | None,
        _about("The SQLite file. Unset: drops.sqlite in the user's data folder.", "drops.sqlite"),
    ] = None
    publish: Annotated[
        str, _about("The ZMQ endpoint for results; history is on the next port.")
    ] = DEFAULT_ENDPOINT
    keys: Annotated[
        str | None,
        _about("The folder made by `gravimeter keys`. Needed to publish beyond loopback.", "keys"),
    ] = None


class Result(Struct, frozen=True):
    """What a replay takes into the campaign's result."""

    budget: Annotated[
        dict[str, Annotated[float, Meta(ge=0)]],
        _about("Further standard uncertainties by name, in µGal.", {"laser": 0.05, "setup": 1.0}),
    ] = field(default_factory=dict)
    exclude: Annotated[
        tuple[int | str, ...],
        _about("Groups to leave out: by number (3, 5-7), or by seq (@12).", [3, "5-7"]),
    ] = ()
    open_group: Annotated[bool, _about("Take a store's unfinished last group too.")] = False
    reread: Annotated[
        bool, _about("Read a store's lines anew, as a file, to mend a wrong unit or time zone.")
    ] = False


class Settings(Struct, frozen=True):
    """Each field is a section of the configuration file."""

    service: Service = Service()
    input: Input = Input()
    grouping: Grouping = Grouping()
    rejection: Rejection = Rejection()
    station: Station = Station()
    campaign: Result = field(default_factory=Result)

    def flat(self, *sections: str) -> dict[str, Any]:
        """The settings of these sections, by their names alone."""
        parts = (msgspec.structs.asdict(getattr(self, section)) for section in sections)
        return {name: value for part in parts for name, value in part.items()}


REDUCING = ("input", "grouping", "rejection", "station")  # they decide a group's result


class Setting(NamedTuple):
    section: str
    type: Any
    default: Any
    description: str
    example: Any
    choices: tuple[str, ...]


@functools.cache
def declared() -> dict[str, Setting]:
    """Every setting by its name, which is unique across the sections."""
    found, defaults = {}, Settings()
    for section, record in Settings.__annotations__.items():
        for name, hint in record.__annotations__.items():
            about = typing.get_args(hint)[-1]
            default = getattr(getattr(defaults, section), name)
            found[name] = Setting(section, hint, default, about.description, **about.extra)
    return found


def build(given: Mapping[str, Any]) -> Settings:
    """Check settings that are given by name; the rest keep their defaults."""
    checked, records = check_each(given), Settings.__annotations__
    return Settings(
        **{section: record(**in_section(section, checked)) for section, record in records.items()}
    )


def in_section(section: str, given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if declared()[name].section == section}


def check_each(given: Mapping[str, Any]) -> dict[str, Any]:
    """Each by itself, since what one needs may yet come from a store."""
    return {name: _checked(name, value) for name, value in given.items()}


def _checked(name: str, value: Any) -> Any:
    if name not in declared():
        raise SettingsError(f"there is no setting {name!r}{suggestion(name, declared())}")
    setting = declared()[name]
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif isinstance(value, numbers.Real) and not isinstance(value, bool):  # numpy's too
        value = int(value) if isinstance(value, numbers.Integral) else float(value)
    try:
        checked = msgspec.convert(value, setting.type, strict=False)
    except msgspec.ValidationError as error:
        reason = str(error).replace("`", "").replace(" | null", "").removesuffix(", got str")
        reason = reason.partition(" - at $")[0].lower()
        hint = "" if setting.example is None else f", such as {setting.example!r}"
        raise SettingsError(f"{name} cannot be {quoted(str(value))}: {reason}{hint}") from None
    numeric = checked.values() if isinstance(checked, dict) else [checked]
    if any(isinstance(number, float) and not math.isfinite(number) for number in numeric):
        raise SettingsError(f"{name} cannot be {value}: it must be finite")
    if setting.choices and checked is not None and checked not in setting.choices:
        raise SettingsError(
            f"{name} cannot be {quoted(checked)}: choose from {', '.join(setting.choices)}"
        )
    return checked
