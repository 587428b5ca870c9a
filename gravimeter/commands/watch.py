import contextlib
import logging
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click
import msgspec

from gravimeter.commands import options
from gravimeter.errors import ServiceError
from gravimeter.views.text import formatting

if TYPE_CHECKING:
    from gravimeter.views.live.board import Board

log = logging.getLogger(__name__)


@click.command()
@options.endpoint
@click.option("--web", is_flag=True, help="Serve a live page on loopback instead.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8556,
    show_default=True,
    help="The page's port; 0 takes a free one.",
)
@options.client_keys
def watch(endpoint: str, web: bool, port: int, keys: str | None) -> None:
    """Watch a running service. Piped, it prints one line a group.

    \b
    Example:
      gravimeter watch tcp://127.0.0.1:5556 --web
    """
    from gravimeter.protocol import endpoints
    from gravimeter.views.live import terminal
    from gravimeter.views.live.board import RECENT_GROUPS, Board

    endpoints.parse(endpoint)
    board = Board(endpoint, keys)
    with contextlib.suppress(KeyboardInterrupt):
        if web:
            with live_page(board, port):
                for _ in board.follow(RECENT_GROUPS, with_drops=True):
                    pass
        elif sys.stdout.isatty():
            terminal.show(board)
        else:
            terminal.print_groups(board)


@contextlib.contextmanager
def live_page(board: "Board", port: int) -> Iterator[str]:
    from gravimeter.views.live.page import LivePage

    with LivePage(board, port) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        log.info("the live page is at %s", server.url)
        try:
            yield server.url
        finally:
            server.shutdown()


@click.command()
@options.endpoint
@options.as_json
@click.option(
    "--timeout",
    type=click.FloatRange(0, 3600, min_open=True),
    default=3.0,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for the service.",
)
@click.option(
    "--max-age", type=float, metavar="SECONDS", help="Fail too if no drop came for so long."
)
@options.client_keys
def status(
    endpoint: str, as_json: bool, timeout: float, max_age: float | None, keys: str | None
) -> None:
    """Show a service's state, for people and for monitors.

    The exit status is 1 if the service or its link is down, or if it is not storing.

    \b
    Example:
      gravimeter status --json --max-age 18000
    """
    from gravimeter.client.subscription import read_status
    from gravimeter.views.live.board import judge, status_facts

    state = read_status(endpoint, keys, timeout)
    banner = judge(state)
    facts = [("State", banner.text), *status_facts(state)]
    click.echo(msgspec.json.encode(state) if as_json else formatting.facts(facts))
    if banner.level == "alarm":
        raise ServiceError(banner.text)
    age = state.uptime if state.last_drop_age is None else state.last_drop_age
    if max_age is not None and age > max_age:
        raise ServiceError(f"no drop has come for more than {max_age:g} s")
