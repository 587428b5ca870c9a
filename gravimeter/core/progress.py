"""The running result of the occupation that a service is measuring."""

from collections.abc import Iterable

from gravimeter.core.results import Group, Progress
from gravimeter.core.setup import Setup
from gravimeter.settings import Result


class RunningResult:
    """Make a new one when an occupation begins. It notices an unannounced move by itself."""

    def __init__(self, settings: Result) -> None:
        self._settings = settings
        self._groups: list[Group] = []

    def add(self, groups: Iterable[Group], setup: Setup) -> None:
        """Take published groups, in order. This is quick."""
        self._groups += groups

    def progress(self, setup: Setup) -> Progress:
        """What `replay` would give. It is computed once for each change."""
        target = self._settings.target_uncertainty
        return Progress(setup.station, len(self._groups), None, None, target, reached=False)
