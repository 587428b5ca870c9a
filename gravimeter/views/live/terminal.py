"""Watch a service from a terminal, or down a pipe."""

import logging
import time
from typing import TYPE_CHECKING

from gravimeter.protocol.messages import GroupMessage
from gravimeter.views.live import wording
from gravimeter.views.live.board import RECENT_GROUPS, Board
from gravimeter.views.text import formatting

if TYPE_CHECKING:
    from rich.console import RenderableType

STYLES = {"ok": "bold green", "warning": "bold black on yellow", "alarm": "bold white on red"}
PIPED_HISTORY = 20
REDRAW = 0.2  # s
WIDE = 110  # characters that a group's whole line needs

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
            log.warning("%s. %s", banner.text, banner.advice)


def show(board: Board) -> None:
    from rich.live import Live

    with Live(auto_refresh=False, screen=True) as live:
        drawn = 0.0
        for _ in board.follow(RECENT_GROUPS, with_drops=False):
            if time.monotonic() >= drawn + REDRAW:
                drawn = time.monotonic()
                live.update(_screen(board, *live.console.size), refresh=True)


def _screen(board: Board, width: int, height: int) -> "RenderableType":
    from rich.console import Group
    from rich.progress_bar import ProgressBar
    from rich.text import Text

    banner, status = board.banner(), board.status
    words = f" {banner.level.upper()}  {formatting.printable(banner.text)} "
    parts: list[RenderableType] = [Text(words, STYLES[banner.level]), Text(f" {banner.advice}")]
    if status:
        facts = formatting.facts(wording.all_facts(status, board.is_current))
        drops = status.open_drops if board.is_current else 0
        bar = ProgressBar(status.open_size or max(drops, 1), drops, min(width, 50))
        parts += [Text(f"\n{facts}\n"), bar, Text()]
    groups = list(board.groups)[::-1][:height]  # the screen cuts off those that do not fit
    rows = [formatting.GROUP_HEADER, *map(formatting.group_cells, groups)]
    lines = (
        formatting.narrow_group_lines(rows) if width < WIDE else map(formatting.group_line, rows)
    )
    return Group(*parts, Text("\n" + "\n".join(lines), no_wrap=True, overflow="ellipsis"))
