"""The configuration file: read it, and print it with comments."""

import json
import textwrap
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gravimeter.errors import SettingsError, suggestion
from gravimeter.settings import Settings, declared
from gravimeter.settings.declaring import PATHS


def given_settings(path: str | Path | None, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that the user gave, by name: those in the file, and over them the others."""
    return {**(_read(path) if path else {}), **overrides}


def _read(path: str | Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path} is not TOML in UTF-8: {error}") from None
    given = {}
    for section, table in document.items():
        if not isinstance(table, dict):
            raise SettingsError(f"{path}: {_misplaced(section)}")
        if section not in Settings.__annotations__:
            hint = suggestion(section, Settings.__annotations__)
            raise SettingsError(f"{path}: there is no section {section!r}{hint}")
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


def render(settings: Settings) -> str:
    """A configuration file. Settings at their default are comments."""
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
    return "\n".join(lines)


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {item}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)
