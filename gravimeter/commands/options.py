"""Command-line options, made from the declared settings."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

from gravimeter.config import given_settings
from gravimeter.errors import SettingsError, quoted
from gravimeter.settings import DEFAULT_ENDPOINT, declared

F = TypeVar("F", bound=Callable[..., Any])

endpoint = click.argument("endpoint", default=DEFAULT_ENDPOINT)
client_keys = click.option(
    "--keys", metavar="FOLDER", help="This client's folder from `gravimeter keys`."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")


def timeout(default: float) -> Callable[[F], F]:
    return click.option(
        "--timeout",
        type=click.FloatRange(0, 3600, min_open=True),
        default=default,
        show_default=True,
        metavar="SECONDS",
        help="How long to wait for the service.",
    )


def settings(*wanted: str) -> Callable[[F], F]:
    """An option for each setting that is named, or whose section is."""

    def decorate(command: F) -> F:
        for name, setting in reversed(declared().items()):
            if name in wanted or setting.section in wanted:
                command = _option(name)(command)
        return command

    return decorate


config = click.option(
    "--config", metavar="FILE", help="A TOML file of settings, which options override."
)


def _option(name: str) -> Callable[[F], F]:
    setting, flag = declared()[name], "--" + name.replace("_", "-")
    default, description = setting.default, setting.description
    if isinstance(default, bool) or isinstance(setting.example, bool):
        return click.option(f"{flag}/--no-{flag[2:]}", name, default=None, help=description)
    if isinstance(default, dict | tuple):
        return click.option(
            flag,
            name,
            multiple=True,
            metavar=setting.metavar,
            help=description,
        )
    if setting.choices:
        description += f" One of {', '.join(setting.choices)}."
    metavar = setting.metavar or (
        "TEXT" if isinstance(setting.example or default, str) else "NUMBER"
    )
    return click.option(
        flag,
        name,
        metavar=metavar,
        help=description + ("" if default is None else f"  [default: {default}]"),
    )


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    """The settings in the options that were used, over those in --config."""
    used = {
        name: value
        for name, value in values.items()
        if name in declared() and value not in (None, ())
    }
    for name, value in used.items():
        if isinstance(value, tuple):
            items = [item.strip() for text in value for item in text.split(",")]
            used[name] = _by_name(items) if isinstance(declared()[name].default, dict) else items
    return given_settings(values.get("config"), used)


def files_in(given: Mapping[str, Any]) -> list[str]:
    """The files that settings name."""
    return [path for name, path in given.items() if declared()[name].metavar == "FILE"]


def _by_name(items: list[str]) -> dict[str, str]:
    """One number needs no name. Among others it does, or `laser=0,05` would be two."""
    pairs = [item.rpartition("=") for item in items]
    found = {name or "other": number for name, _, number in pairs if name or len(items) == 1}
    if len(found) < len(items):
        raise SettingsError(
            f"{quoted(','.join(items))} must name each number once, such as laser=0.05,setup=1"
        )
    return found
