"""Every setting, declared once. Its flag, its key in the file and its line in the docs follow."""

import contextlib
import functools
import math
import numbers
import os
import typing
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct, field

from gravimeter.errors import SettingsError, quoted, suggestion
from gravimeter.settings.campaign import Result
from gravimeter.settings.input import Input
from gravimeter.settings.reduction import METHODS, Grouping, Rejection
from gravimeter.settings.service import DEFAULT_ENDPOINT, Service
from gravimeter.settings.station import Station

__all__ = [
    "DEFAULT_ENDPOINT", "METHODS", "Grouping", "Input", "Rejection", "Result", "Service", "Station",
]  # fmt: skip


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

    def reducing(self) -> dict[str, Any]:
        """The settings that decide a group's result. A store records these."""
        return self.flat("input", "grouping", "rejection", "station") | {
            "reply": self.service.reply
        }


class Setting(NamedTuple):
    section: str
    type: Any
    default: Any
    description: str
    example: Any
    choices: tuple[str, ...]
    metavar: str | None


@functools.cache
def declared() -> dict[str, Setting]:
    """Every setting by its name, which is unique across the sections."""
    found, defaults = {}, Settings()
    for section, record in Settings.__annotations__.items():
        for name, hint in record.__annotations__.items():
            meta = typing.get_args(hint)[-1]
            default = getattr(getattr(defaults, section), name)
            found[name] = Setting(section, hint, default, meta.description, **meta.extra)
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


def recall(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The stored settings that this version knows. They are history, so none is an error."""
    known = {}
    for name, value in stored.items():
        with contextlib.suppress(SettingsError):
            known[name] = _checked(name, value)
    return known


def _checked(name: str, value: Any) -> Any:
    if name not in declared():
        raise SettingsError(f"there is no setting {name!r}{suggestion(name, declared())}")
    setting = declared()[name]
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif value is not None and (setting.metavar or "").startswith("TIME"):  # of any library
        value = [*map(str, value)] if isinstance(value, list | tuple) else str(value)
    elif isinstance(value, numbers.Real) and not isinstance(value, bool):  # numpy's too
        value = int(value) if isinstance(value, numbers.Integral) else float(value)
    if isinstance(setting.default, tuple) and isinstance(value, str | int):
        value = [value]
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
