import contextlib
import csv
import logging
import math
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gravimeter.errors import ServiceError

if TYPE_CHECKING:
    from gravimeter.core.results import Group

CHILD = "GRAVIMETER_DEMO_CHILD"  # in the environment of a process that ends with the demo
INSTRUMENT = (
    "--preset paper --seed 4 --group-interval 600 --spikes 0.04 --jumps 0.015 --bursts 0.1"
    " --earthquakes 0.08"
)
GROUPS, SPEED = 12, 1000
WEB_GROUPS, WEB_SPEED = 60, 200
HEADER = """\
Each group's mean less the true value, in µGal:

          guarded LOF             one-pass 3 sigma
group  rejected     error     rejected     error     the truth"""

log = logging.getLogger(__name__)


@click.command()
@click.option("--web", is_flag=True, help="Open the live page too, and run for three minutes.")
@click.option(
    "--groups",
    type=click.IntRange(1),
    metavar="N",
    help=f"[default: {GROUPS}; {WEB_GROUPS} with --web]",
)
def demo(web: bool, groups: int | None) -> None:
    """See it work: a simulated instrument, the service and a subscriber.

    \b
    Example:
      gravimeter demo --web
    """
    import webbrowser

    from gravimeter.commands.watch import live_page
    from gravimeter.views.live.board import Board

    groups = groups or (WEB_GROUPS if web else GROUPS)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gravimeter-")))
        port = free_ports(3)
        source, endpoint = f"socket://127.0.0.1:{port + 2}", f"tcp://127.0.0.1:{port}"
        board, truth = Board(endpoint, None), folder / "truth.csv"

        def start(*arguments: str) -> "subprocess.Popen[bytes]":
            return stack.enter_context(_child(folder, *arguments))

        log.info("Starting the service. The first run compiles its kernel, which takes a while.")
        children = [start("serve", "--source", source, "--publish", endpoint, "--store", "store")]
        if web:
            webbrowser.open(stack.enter_context(live_page(board, 0)))
        errors: list[tuple[float, float]] = []
        for _ in stack.enter_context(contextlib.closing(board.follow(groups, with_drops=web))):
            if any(child.poll() for child in children):
                raise ServiceError(f"a process of the demo failed: {_last_words(folder)}")
            if len(children) == 1 and board.status and board.status.ready:
                plan = f"{INSTRUMENT} --groups {groups} --speed {WEB_SPEED if web else SPEED}"
                children.append(
                    start("simulate", "--to", source, "--truth", truth.name, *plan.split())
                )
                click.echo(HEADER)
            for group in [group for group in board.groups if (group.seq or 0) > len(errors)]:
                errors.append(_compare(group, truth))
            if len(errors) >= groups:
                ours, theirs = (
                    math.hypot(*each) / groups**0.5 for each in zip(*errors, strict=True)
                )
                click.echo(f"\n  RMS  {ours:18.1f}  {theirs:21.1f}")
                return


def _last_words(folder: Path) -> str:
    logs = [path.read_text(errors="replace").splitlines() for path in folder.glob("*.log")]
    return " / ".join(lines[-1] for lines in logs if lines)


def _compare(group: "Group", truth: Path) -> tuple[float, float]:
    """Print one group's line. Return both methods' errors."""
    from gravimeter.core.rejection import reduce_group

    with truth.open(newline="") as file:
        drops = [drop for drop in csv.DictReader(file) if drop["group"] == str(group.group)]
    true, faults = float(drops[0]["truth"]), [drop["fault"] for drop in drops if drop["fault"]]
    other = reduce_group([float(drop["gravity"]) for drop in drops], "three-sigma")
    ours, theirs = (group.mean or 0.0) - true, other.mean - true
    what = f"{len(faults):2} bad: {', '.join(sorted(set(faults)))}" if faults else " 0 bad"
    click.echo(
        f"{group.group:5}  {len(group.rejected):8}  {ours:+8.1f}    "
        f" {len(drops) - other.n_kept:8}  {theirs:+8.1f}     {what}"
    )
    return ours, theirs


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
