"""The configuration file: read it, and print it with comments."""

import codecs
import json
import textwrap
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from gravimeter.errors import SettingsError, quoted, suggestion
from gravimeter.settings import Settings, declared, in_section
from gravimeter.settings.declaring import PATHS
from gravimeter.settings.service import PROCEDURE
from gravimeter.settings.station import overriding

STATIONS = "stations"  # the table that lists them, each as [stations.NAME]


class _File(NamedTuple):
    given: dict[str, Any]
    stations: dict[str, dict[str, Any]]

    def entry(self, name: object) -> dict[str, Any] | None:
        """A station's section in the list. An accent may be typed as a letter of its own."""
        spelt = {normalize("NFC", key): table for key, table in self.stations.items()}
        return spelt.get(normalize("NFC", name)) if isinstance(name, str) else None

    def at(self, name: str) -> dict[str, Any]:
        """With a listed station's settings. What [station] says of another site is left out."""
        site = in_section("station", self.given).keys() - PROCEDURE
        foreign = site if self.given.get("station") != name else set()
        own = {key: value for key, value in self.given.items() if key not in foreign}
        return own | (self.entry(name) or {}) | {"station": name}


def given_settings(path: str | Path | None, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that the user gave, by name: those in the file, and over them the others."""
    file = _read(path)
    name = overrides.get("station", file.given.get("station"))
    return (file.given if file.entry(name) is None else file.at(name)) | overriding(overrides)


def station_names(path: str | Path | None) -> list[str]:
    return list(_read(path).stations)


def listed_station(
    path: str | Path | None, name: str, must_be_listed: bool = False
) -> dict[str, Any] | None:
    """The site's settings, if the file has them. A name that a list lacks may be misspelt."""
    file = _read(path)
    if file.entry(name) is not None or name == file.given.get("station"):
        settings, own = in_section("station", file.at(name)), file.entry(name) or {}
        return {key: value for key, value in settings.items() if key not in PROCEDURE} | own
    if file.stations and must_be_listed:
        raise SettingsError(
            f"{path} lists no station {quoted(name)}{suggestion(name, file.stations) or '.'}"
            " Add it to the list, or give its settings as options"
        )
    return None


def _read(path: str | Path | None) -> _File:
    if not path:
        return _File({}, {})
    try:
        data = Path(path).read_bytes()
        is_utf_16 = data.startswith(codecs.BOM_UTF16_LE)  # as PowerShell's > writes
        document = tomllib.loads(data.decode("utf-16" if is_utf_16 else "utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path} is not TOML in UTF-8: {error}") from None
    listed, given = document.pop(STATIONS, {}), dict[str, Any]()
    if not isinstance(listed, dict) or not all(isinstance(each, dict) for each in listed.values()):
        raise SettingsError(f"{path}: list each station in a section of its own, [stations.NAME]")
    for section, table in document.items():
        if not isinstance(table, dict):
            raise SettingsError(f"{path}: {_misplaced(section)}")
        if section not in Settings.__annotations__:
            hint = suggestion(section, [*Settings.__annotations__, STATIONS])
            raise SettingsError(f"{path}: there is no section {section!r}{hint}")
        given |= _section(path, section, table)
    for name, table in listed.items():
        if any(isinstance(value, dict) for value in table.values()):
            raise SettingsError(
                f'{path}: put a name with a dot in quotes, as [stations."{name}.1"]'
            )
    return _File(given, {name: _section(path, "station", table) for name, table in listed.items()})


def _section(path: str | Path, section: str, table: dict[str, Any]) -> dict[str, Any]:
    given = {}
    for name, value in table.items():
        if name not in declared() or declared()[name].section != section:
            raise SettingsError(f"{path}: {_misplaced(name)}")
        is_path = declared()[name].metavar in PATHS and isinstance(value, str)
        given[name] = str(Path(path).parent / Path(value).expanduser()) if is_path else value
    return given


def _misplaced(name: str) -> str:
    if name in declared():
        return f"{name} belongs in the section [{declared()[name].section}]"
    return f"there is no setting {name!r}{suggestion(name, declared())}"


def render(settings: Settings, source: str | Path | None = None) -> str:
    """A configuration file, with the stations that `source` lists. Defaults are comments."""
    lines = []
    for section, record in Settings.__annotations__.items():
        lines += [f"# {record.__doc__}", f"[{section}]", ""]
        for name, value in settings.flat(section).items():
            setting = declared()[name]
            choices = f" One of {', '.join(setting.choices)}." if setting.choices else ""
            lines += [f"# {line}" for line in textwrap.wrap(setting.description + choices, 96)]
            if value != setting.default:
                lines.append(f"{name} = {_toml(value)}")
            elif setting.example is None:
                lines.append(f"# {name} = {_toml(value)}")
            else:
                lines.append(f"# {name} = {_toml(setting.example)}  # an example")
            lines.append("")
    lines += ["# List the stations for `gravimeter occupy` so, with the keys of [station]:"]
    lines += ["# [stations.Changping]", "# latitude = 40.2", ""]
    for name, table in _read(source).stations.items():
        pairs = (f"{key} = {_toml(value)}" for key, value in table.items())
        lines += [f"[{STATIONS}.{_toml(name)}]", *pairs, ""]
    return "\n".join(lines)


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {item}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)
