import contextlib
import logging
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gravimeter.errors import ServiceError

if TYPE_CHECKING:
    from gravimeter.views.live.board import Board
    from gravimeter.views.live.simulation import Simulation

CHILD = "GRAVIMETER_DEMO_CHILD"  # in the environment of a process that ends with the demo
TRUTH = 980_123_456.0  # µGal
INSTRUMENT = (
    f"--gravity {TRUTH} --truth truth.csv --preset paper --seed 4 --group-interval 600"
    " --spikes 0.04 --jumps 0.015 --bursts 0.1 --earthquakes 0.08"
)
SERVICE = "--store store --station Simulated --target-uncertainty 1.5"
GROUPS, SPEED = 12, 1000
WEB_GROUPS, WEB_SPEED = 60, 200
LAST_LOOK = 4.0  # s for which the page is still served after the last group

log = logging.getLogger(__name__)


@click.command()
@click.option("--web", is_flag=True, help="Also open the live page, and run for three minutes.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    help="The port of that page.  [default: a free one]",
)
@click.option(
    "--groups",
    type=click.IntRange(1),
    metavar="N",
    help=f"How many groups to simulate.  [default: {GROUPS}; {WEB_GROUPS} with --web]",
)
def demo(web: bool, port: int, groups: int | None) -> None:
    """See it work: a simulated instrument, the service and a subscriber.

    \b
    Example:
      gravimeter demo --web
    """
    import webbrowser

    from gravimeter.views.live.board import RECENT_GROUPS, Board
    from gravimeter.views.live.page import LivePage
    from gravimeter.views.live.server import serving
    from gravimeter.views.live.simulation import HEADER, Simulation

    groups = groups or (WEB_GROUPS if web else GROUPS)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gravimeter-")))
        first = free_ports(3)
        source, endpoint = f"socket://127.0.0.1:{first + 2}", f"tcp://127.0.0.1:{first}"
        board, simulation = Board(endpoint, None), Simulation(TRUTH, folder / "truth.csv")
        url = stack.enter_context(serving(LivePage(board, simulation), port)) if web else None

        def start(line: str) -> "subprocess.Popen[bytes]":
            return stack.enter_context(_child(folder, *line.split()))

        log.info("Starting the service. The first run compiles its kernel, which takes a while.")
        children = [start(f"serve --source {source} --publish {endpoint} {SERVICE}")]
        if url:
            webbrowser.open(url)
        news = stack.enter_context(contextlib.closing(board.follow(RECENT_GROUPS, with_drops=web)))
        while simulation.count < groups:
            next(news)
            if any(child.poll() for child in children):
                raise ServiceError(f"a process of the demo failed: {_last_words(folder)}")
            if len(children) == 1 and board.status and board.status.ready:
                pace = f"--groups {groups} --speed {WEB_SPEED if web else SPEED}"
                children.append(start(f"simulate --to {source} {INSTRUMENT} {pace}"))
                click.echo(HEADER)
            for group in [group for group in board.groups if (group.seq or 0) > simulation.count]:
                click.echo(simulation.compare(group))
        click.echo(simulation.footer())
        if web:
            _show_the_end(board, news, simulation)


def _show_the_end(board: "Board", news: Iterator[object], simulation: "Simulation") -> None:
    """Wait for the status that holds the last group, and then for a browser to fetch it."""
    deadline = time.monotonic() + LAST_LOOK
    while time.monotonic() < deadline and not simulation.end_is_shown:
        next(news)
        simulation.is_finished = bool(board.status and board.status.seq >= simulation.count)
    log.info("The simulation has finished.")


def _last_words(folder: Path) -> str:
    logs = [path.read_text(errors="replace").splitlines() for path in folder.glob("*.log")]
    return " / ".join(lines[-1] for lines in logs if lines)


@contextlib.contextmanager
def _child(folder: Path, *arguments: str) -> Iterator["subprocess.Popen[bytes]"]:
    with (folder / f"{arguments[0]}.log").open("wb") as messages:
        child = subprocess.Popen(
            [sys.executable, "-m", "gravimeter", *arguments],
            stdin=subprocess.PIPE,
            stdout=messages,
            stderr=messages,
            cwd=folder,
            env={**os.environ, CHILD: "1"},
        )
    try:
        yield child
    finally:
        try:
            child.communicate(timeout=3)  # closing its input ends it
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()


def free_ports(count: int) -> int:
    """The first of so many free loopback ports in a row, below the range that systems hand out."""
    while True:
        first = 10_000 + int.from_bytes(os.urandom(2)) % 20_000
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            for port in range(first, first + count):
                stack.enter_context(socket.socket()).bind(("127.0.0.1", port))
            return first
