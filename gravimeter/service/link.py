"""Keep a link to the instrument open, whatever happens to it."""

import abc
import logging
import math
import threading
import time

from gravimeter.errors import SettingsError, quoted
from gravimeter.service.inbox import Inbox

FIRST_WAIT, LONGEST_WAIT = 0.05, 1.0  # s between attempts
STEADY = 5.0  # s; a link that held this long, or brought lines, starts again from the first wait
TICK = 0.5  # s; how soon a waiting thread sees that it should stop
LOG_PERIOD, MOST_LOGGED = 300.0, 6  # s and lines, so that a loose cable cannot fill the log

log = logging.getLogger(__name__)


class Link(threading.Thread, abc.ABC):
    """A thread that fills the inbox. The service's loop reads its state, and may `send`."""

    can_reply = False

    def __init__(self, source: str, inbox: Inbox) -> None:
        super().__init__(name="link", daemon=True)
        self.source, self._inbox = source, inbox
        self.up_since: float | None = None
        self.problem: str | None = None
        self.unended = b""
        """Bytes that have no line end yet."""
        self.stopping = threading.Event()
        self._logged, self._logging_since = 0, -math.inf
        self._warned = -math.inf

    @abc.abstractmethod
    def listen(self) -> None:
        """Open the link, call `went_up`, and fill the inbox until it fails or is stopping."""

    def check_can_reply(self) -> None:
        if not self.can_reply:
            raise SettingsError(
                f"reply needs a serial port, socket:// or rfc2217://, but {quoted(self.source)}"
                " carries data one way only. Its instrument can subscribe to the verdicts instead"
            )

    def send(self, data: bytes) -> None:
        """Write whole frames to the instrument, without waiting.

        They are left out, whole, if the link is down or the instrument has long stopped reading.
        """
        self.check_can_reply()

    def stop(self) -> None:
        """Returns at once. The thread ends within a TICK, and the process need not wait for it."""
        self.stopping.set()

    def run(self) -> None:
        wait = FIRST_WAIT
        while not self.stopping.is_set():
            lines = self._inbox.lines
            try:
                self.listen()
            except Exception as error:  # a vanished port raises errors of several families
                steady = self.up_since and time.monotonic() > self.up_since + STEADY
                if steady or self._inbox.lines > lines:
                    wait = FIRST_WAIT
                self.went_down(str(error) or type(error).__name__)
            self.stopping.wait(wait)
            wait = min(2 * wait, LONGEST_WAIT)

    def went_up(self) -> None:
        self.up_since, self.problem = time.monotonic(), None
        self._say(logging.INFO, f"link up: {self.source}")
        self._inbox.wake()

    def went_down(self, reason: str) -> None:
        if self.up_since or self.problem is None:
            self._say(logging.WARNING, f"link down: {reason}; trying again until it is back")
        self.up_since, self.problem = None, reason
        self._inbox.wake()

    def warn(self, message: str) -> None:
        """Log a trouble that lasts, but not again and again."""
        if time.monotonic() > self._warned + LOG_PERIOD:
            self._warned = time.monotonic()
            log.warning("%s", message)

    def _say(self, level: int, message: str) -> None:
        if time.monotonic() > self._logging_since + LOG_PERIOD:
            self._logged, self._logging_since = 0, time.monotonic()
        self._logged += 1
        if self._logged <= MOST_LOGGED:
            log.log(level, "%s", message)
        elif self._logged == MOST_LOGGED + 1:
            log.warning("the link keeps changing; `gravimeter status` shows its state")
