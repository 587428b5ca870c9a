"""Watch a service from a terminal, or down a pipe."""

import logging
import time

from gravimeter.protocol.messages import GroupMessage
from gravimeter.views.live.board import RECENT_GROUPS, Board, status_facts
from gravimeter.views.text import formatting

STYLES = {"ok": "bold green", "warning": "bold black on yellow", "alarm": "bold white on red"}
MARKS = {"ok": "OK", "warning": "WARNING", "alarm": "ALARM"}
PIPED_HISTORY = 20
REDRAW = 0.2  # s

log = logging.getLogger(__name__)


def print_groups(board: Board) -> None:
    """One line a group on standard output; the header and alarms go to standard error."""
    log.info("%s", formatting.group_line(formatting.GROUP_HEADER))
    alarmed = False
    for messages in board.follow(PIPED_HISTORY, with_drops=False):
        for message in messages:
            if isinstance(message, GroupMessage):
                print(formatting.group_line(formatting.group_cells(message)), flush=True)
        banner = board.banner()
        if alarmed != (banner.level == "alarm"):
            alarmed = not alarmed
            log.warning("%s", banner.text)


def show(board: Board) -> None:
    from rich.console import Group
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.text import Text

    with Live(auto_refresh=False, screen=True) as live:
        drawn = 0.0
        for _ in board.follow(RECENT_GROUPS, with_drops=True):
            if time.monotonic() < drawn + REDRAW:
                continue
            drawn, banner, status = time.monotonic(), board.banner(), board.status
            parts: list[Text | ProgressBar] = [
                Text(
                    f" {MARKS[banner.level]}  {formatting.printable(banner.text)} ",
                    STYLES[banner.level],
                )
            ]
            if status:
                bar = ProgressBar(
                    status.open_size or max(status.open_drops, 1), status.open_drops, 50
                )
                parts += [Text(f"\n{formatting.facts(status_facts(status))}\n"), bar, Text()]
            room = max(live.console.height - 14, 1)
            rows = [
                formatting.GROUP_HEADER,
                *map(formatting.group_cells, list(board.groups)[: -room - 1 : -1]),
            ]
            lines = (
                formatting.narrow_group_lines(rows)
                if live.console.width < 110
                else map(formatting.group_line, rows)
            )
            parts.append(Text("\n" + "\n".join(lines), no_wrap=True, overflow="ellipsis"))
            live.update(Group(*parts), refresh=True)
