import contextlib
import sys
from typing import TYPE_CHECKING

import click
import msgspec

from gravimeter.commands import options
from gravimeter.errors import ServiceError
from gravimeter.views.text import formatting

if TYPE_CHECKING:
    from gravimeter.views.live.board import Board


@click.command()
@options.endpoint
@click.option("--web", is_flag=True, help="Serve a live page for a browser on this PC.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8556,
    show_default=True,
    help="The port of that page. With 0, a free port is chosen.",
)
@options.client_keys
def watch(endpoint: str, web: bool, port: int, keys: str | None) -> None:
    """Watch a running service: its result so far, its link and its groups.

    If the output goes to a pipe or a file, it prints one line for each group.

    \b
    Example:
      gravimeter watch tcp://127.0.0.1:5556 --web
    """
    from gravimeter.protocol import endpoints
    from gravimeter.views.live import terminal
    from gravimeter.views.live.board import Board

    endpoints.parse(endpoint)
    board = Board(endpoint, keys)
    with contextlib.suppress(KeyboardInterrupt):
        if web:
            _serve_page(board, port)
        elif sys.stdout.isatty():
            terminal.show(board)
        else:
            terminal.print_groups(board)


def _serve_page(board: "Board", port: int) -> None:
    from gravimeter.views.live.board import RECENT_GROUPS
    from gravimeter.views.live.page import LivePage
    from gravimeter.views.live.server import serving

    with serving(LivePage(board), port):
        for _ in board.follow(RECENT_GROUPS, with_drops=True):
            pass


@click.command()
@options.endpoint
@options.as_json
@options.timeout(default=3.0)
@click.option(
    "--max-age", type=float, metavar="SECONDS", help="Also fail if no drop has come for this long."
)
@options.client_keys
def status(
    endpoint: str, as_json: bool, timeout: float, max_age: float | None, keys: str | None
) -> None:
    """Show a service's state and its result so far, for people and for monitors.

    The exit status is 1 if the service does not answer or does not do its job: for example, if its
    link is down, if it is not storing, or if it cannot read the instrument's lines.

    \b
    Example:
      gravimeter status --json --max-age 18000
    """
    from gravimeter.client.subscription import read_status
    from gravimeter.views.live import wording
    from gravimeter.views.live.banner import judge

    state = read_status(endpoint, keys, timeout)
    banner = judge(state)
    facts = [("State", f"{banner.text}. {banner.advice}"), *wording.all_facts(state, True)]
    click.echo(msgspec.json.encode(state) if as_json else formatting.facts(facts))
    if banner.level == "alarm":
        raise ServiceError(banner.text)
    age = state.uptime if state.last_drop_age is None else state.last_drop_age
    if max_age is not None and age > max_age:
        raise ServiceError(f"no drop has come for more than {max_age:g} s")
