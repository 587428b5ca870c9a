"""The live page: its layout, and the state that its script asks for again and again."""

import threading

from msgspec import Struct

from gravimeter.protocol.messages import Status
from gravimeter.views.live import cards, recent
from gravimeter.views.live.board import Board
from gravimeter.views.live.simulation import FINISHED, Simulation
from gravimeter.views.web import markup, packing, sections
from gravimeter.views.web.markup import Html, tag


class State(Struct):
    banner: dict[str, str]
    title: str
    cards: dict[str, Html]
    status: Status | None
    stamp: str
    """It changes when the record does."""
    record: packing.Record | None
    """None if the page has it already."""


class LivePage:
    def __init__(self, board: Board, simulation: Simulation | None = None) -> None:
        self._board, self._simulation = board, simulation
        self._recent, self._lock = recent.Recent(board), threading.Lock()
        self._stamp, self._record = "", packing.Record({}, {})
        self.html = markup.page("gravimeter: live", self._body(), ["live.css", "live.js"])

    def _body(self) -> list[Html]:
        simulation = self._simulation
        *first_screen, service = (tag("div", id=name, class_="card") for name in cards.NAMES)
        kicker = "A simulation, not a real instrument" if simulation else "Absolute gravity, live"
        about = simulation and {"truth": simulation.truth, "ending": FINISHED._asdict()}
        return [
            tag("div", tag("strong", "Connecting"), id="banner", class_="warning", role="status"),
            tag("header", tag("p", kicker, class_="kicker"), tag("h1", id="title")),
            tag("p", id="comparison"),
            tag("div", *first_screen, id="facts", class_="cards"),
            sections.drops_figure("Recent drops"),
            sections.means_figure(),
            sections.precision_figure(),
            sections.group_table("Recent groups"),
            sections.group_panel(),
            sections.section("Service", service),
            sections.meanings({}),
            markup.data("simulation", about),
        ]

    def state(self, known_stamp: str) -> State:
        board, simulation = self._board, self._simulation
        banner = simulation.banner(board.banner()) if simulation else board.banner()
        stamp, record = self._current_record()
        status, contents = board.status, cards.cards(board)
        title = ((status.occupation or status).station or "Unnamed station") if status else ""
        if simulation:
            contents["comparison"] = tag("span", simulation.in_words())
            simulation.end_is_shown = banner == FINISHED
        return State(
            banner=banner._asdict(),
            title=title,
            cards=contents,
            status=status,
            stamp=stamp,
            record=None if stamp == known_stamp else record,
        )

    def group(self, seq: int) -> packing.Record:
        with self._lock:
            return recent.pack([self._recent.stored_entry(seq)], {})

    def _current_record(self) -> tuple[str, packing.Record]:
        """It is made again only when something that it depends on has changed."""
        board, more = self._board, self._simulation.three_sigma if self._simulation else {}
        with self._lock:
            causes: list[object] = [id(self), board.changes, *map(len, more.values())]
            if status := board.status:
                causes += [status.open_drops, status.occupation]
                if not self._recent.is_complete:
                    causes.append(status.uptime)  # so the service is asked again every second
            stamp = str(hash(tuple(causes)))
            if stamp != self._stamp:
                self._stamp, self._record = stamp, recent.pack(self._recent.entries(), more)
            return self._stamp, self._record
