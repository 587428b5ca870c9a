"""The running result of the occupation that a service is measuring."""

from collections.abc import Iterable

import numpy as np

from gravimeter.core import drops as make
from gravimeter.core import moves
from gravimeter.core.fates import Fate, decide
from gravimeter.core.published import as_records
from gravimeter.core.results import Group, Progress
from gravimeter.core.setup import Setup
from gravimeter.core.weighing import weigh
from gravimeter.settings import Result
from gravimeter_kernels.records import GROUP


class RunningResult:
    """Make a new one when an occupation begins. It notices an unannounced move by itself."""

    def __init__(self, settings: Result) -> None:
        self._settings = settings
        self._waiting: list[tuple[list[Group], Setup]] = []
        self._records = make.zeros(0, GROUP)
        self._progress: Progress | None = None

    def add(self, groups: Iterable[Group], setup: Setup) -> None:
        """Take published groups, in order. This is quick."""
        if not self._waiting or self._waiting[-1][1] is not setup:
            self._waiting.append(([], setup))
        self._waiting[-1][0].extend(groups)

    def progress(self, setup: Setup) -> Progress:
        """What `replay` would give. It is computed once for each change."""
        if self._waiting:
            latest = self._waiting[-1][1]
            parts = [self._records, *(as_records(*each) for each in self._waiting)]
            self._records, self._waiting = make.joined(parts), []
            self._progress = self._compute(latest) if len(self._records) else None
        target = self._settings.target_uncertainty
        return self._progress or Progress(setup.station, 0, None, None, target, reached=False)

    def _compute(self, setup: Setup) -> Progress:
        placement = moves.place(self._records, np.zeros(len(self._records), bool))
        latest = placement.occupation == placement.occupation[-1]
        groups = self._records[latest]
        modes, none = self._settings.modes or setup.origin.modes, np.zeros(len(groups), bool)
        used = groups[decide(groups, setup, modes, none, placement.astray[latest]) == Fate.USED]
        estimate = weigh(used, modes) if len(used) else None
        target = self._settings.target_uncertainty
        # While the level is astray, the instrument may already stand at the next station.
        is_settled = not placement.astray[-1]
        return Progress(
            station=None if placement.moved[-1] else setup.station,
            n_groups=len(groups),
            mean=estimate.mean if estimate else None,
            uncertainty=estimate.uncertainty if estimate else None,
            target=target,
            reached=bool(estimate and target and is_settled and estimate.meets(target)),
        )
