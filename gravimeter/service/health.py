"""Say how the service is doing: to subscribers, in the log, and to systemd."""

import contextlib
import math
import sqlite3
import time
from datetime import UTC, datetime

from gravimeter.core.setup import Setup
from gravimeter.protocol.messages import VERSION, Status
from gravimeter.service.advice import Voice, as_text
from gravimeter.service.intake import Intake
from gravimeter.service.recorder import Recorder
from gravimeter.service.rhythm import Rhythm, rhythm_of
from gravimeter.store.journal import Journal

ALARM = 60.0  # s between log lines about what keeps the service from its job
INCIDENT = 600.0  # s for which a lost store is the status' `problem`; it stays among the notes


class Health:
    def __init__(self, journal: Journal, recorder: Recorder, intake: Intake) -> None:
        self._journal, self._recorder, self._intake = journal, recorder, intake
        self._started, self._voice = time.monotonic(), Voice()
        self._told = {"missed": 0, "replaced": 0}
        self._incident: tuple[str | None, float] = None, -math.inf
        self._was_stored = True
        self._rhythm, self._rhythm_row = Rhythm(), -1

    def rhythm(self) -> Rhythm:
        journal = self._journal
        if self._rhythm_row != journal.last_row:
            self._rhythm_row = journal.last_row
            with contextlib.suppress(sqlite3.Error):
                column = "received" if self._intake.is_live else "time"
                self._rhythm = rhythm_of(journal.store, column)
        return self._rhythm

    def quiet(self) -> float:
        """Seconds without a drop, with the link up."""
        up_since = self._intake.link.up_since
        if up_since is None:
            return 0.0
        return time.monotonic() - max(up_since, self._intake.last_drop or up_since)

    def status(self, setup: Setup) -> Status:
        journal, recorder, intake = self._journal, self._recorder, self._intake
        progress = recorder.progress()
        reducer, link, now = recorder.reducer, intake.link, time.monotonic()
        failure, notes = self._failure(), self._notes(setup)
        warning = self._warning(setup)
        self._tell_losses()
        group = reducer.pipeline.open_group() if reducer else None
        rhythm = self.rhythm()
        return Status(
            version=VERSION,
            store=journal.store.id,
            time=datetime.now(UTC),
            uptime=round(now - self._started, 3),
            station=setup.station,
            source=as_text(link.source),
            method=setup.settings.rejection.method,
            link="up" if link.up_since else "down",
            ready=reducer is not None,
            seq=recorder.seq,
            last_drop_age=intake.last_drop and round(now - intake.last_drop, 3),
            silent=self.quiet() > setup.settings.service.silence,
            open_group=group.number if group else None,
            open_drops=group.drops if group else 0,
            open_size=group.size if group else None,
            drops=intake.drops,
            bad_lines=intake.bad_lines,
            missed=recorder.counts["missed"],
            repeated=recorder.counts["repeated"],
            replaced=recorder.counts["replaced"],
            stored=not journal.failure,
            backlog=journal.held,
            lost=journal.lost,
            problem=as_text(failure or link.problem or warning or "") or None,
            working=not failure and link.up_since is not None,
            notes=tuple(map(as_text, notes)),
            occupation=progress,
            corrections=setup.corrector.names,
            height_cm=setup.corrector.height_cm,
            drop_interval=rhythm.drop_interval,
            group_pause=rhythm.group_pause,
            mid_group=bool(reducer and reducer.mid_group),
        )

    def _failure(self) -> str | None:
        """What keeps the service from its job, other than the link."""
        journal, fault = self._journal, self._recorder.fault
        if not journal.failure and not self._was_stored:
            self._voice.forget("storing")
            self._voice.say("again", f"storing again; {journal.lost} drops could not be held", 0)
        self._was_stored = not journal.failure
        if journal.failure:
            return self._voice.alarm(
                "storing",
                f"NOT STORING: {journal.failure}."
                f" {journal.held} drops are held in memory, and {journal.lost} are lost",
                ALARM,
            )
        if fault:
            message = f"drops are stored, but cannot be reduced ({fault}). Please report this"
            return self._voice.alarm("reducing", message, ALARM)
        return self._intake.advisor.about_lines(self._intake.link.unended)

    def _warning(self, setup: Setup) -> str | None:
        """What may make the results wrong."""
        incident = self._journal.custody.incident
        if incident != self._incident[0]:
            self._incident = incident, time.monotonic()
        outdated = setup.corrector.advice(time.time())
        return (
            (incident if time.monotonic() < self._incident[1] + INCIDENT else None)
            or self._intake.advisor.about_drops(setup.corrector.needs_time and self._intake.is_live)
            or (outdated and self._voice.say("corrections", outdated))
        )

    def _notes(self, setup: Setup) -> tuple[str, ...]:
        journal, notes = self._journal, list(setup.corrector.notes)
        for note in notes:
            self._voice.say(note, note, math.inf)
        if journal.custody.incident:
            notes.append(journal.custody.incident)
        if journal.lost:
            notes.append(f"{journal.lost} drops were lost while the store could not be written")
        return (*notes, *self._intake.advisor.notes.values())

    def _tell_losses(self) -> None:
        for name, what in [
            ("missed", "the instrument's numbers have skipped {} drops"),
            ("replaced", "{} drops were replaced by a later one with the same number"),
        ]:
            count = self._recorder.counts[name]
            if count > self._told[name] and self._voice.may_say(name):
                self._voice.say(name, f"since the start, {what.format(count)}")
                self._told[name] = count
