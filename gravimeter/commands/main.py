"""The `gravimeter` command: its subcommands, its messages and its exit status."""

import gc
import io
import logging
import os
import signal
import sys
from typing import Any

import click

from gravimeter import __version__
from gravimeter.commands import configure, demo, occupy, replay, screen, serve, simulate, watch
from gravimeter.errors import GravimeterError, SettingsError
from gravimeter.service.parent import end_with_parent
from gravimeter.views.text.formatting import printable


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (GravimeterError, OSError) as error:
            message = str(error)
            if isinstance(error, OSError) and error.filename:
                message = f"{error.filename}: {error.strerror}"
            failure = click.ClickException(printable(message))
            failure.exit_code = 2 if isinstance(error, SettingsError) else 1  # type: ignore[misc]
            raise failure from None


@click.group(
    cls=_Commands,
    commands=[
        demo.demo,
        replay.replay,
        serve.serve,
        occupy.occupy,
        watch.watch,
        watch.status,
        simulate.simulate,
        screen.screen,
        configure.config,
        configure.keys,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="gravimeter", message="%(prog)s %(version)s")
def commands() -> None:
    """Outlier rejection, group means and precision for absolute gravimeters.

    \b
    Example:
      gravimeter demo
    """


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        prefix = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        return prefix + printable(record.getMessage())


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # unused, yet its threads spin at start
    gc.set_threshold(50_000)  # or collecting takes a seventh of importing and compiling
    if "scipy" not in sys.modules:  # unused, yet Numba spends a tenth of a second on it
        sys.modules["scipy"] = None  # type: ignore[assignment]
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # not every code page has µ and σ
            stream.reconfigure(errors="backslashreplace")
    handler = logging.StreamHandler()
    handler.setFormatter(_Printable())
    for name in "gravimeter", "gravimeter_kernels", "gravimeter_sim":
        logging.getLogger(name).addHandler(handler)
        logging.getLogger(name).setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that every command cleans up
    if os.environ.pop(demo.CHILD, None):
        end_with_parent()
    try:
        commands(prog_name="gravimeter")
    finally:
        gc.freeze()  # spare the exit a last walk through all of Numba
