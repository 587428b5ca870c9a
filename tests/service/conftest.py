import contextlib
import json
import sqlite3

import msgspec
import pytest

import gravimeter
from gravimeter.core.pipeline import Pipeline
from gravimeter.readers.correction_files import read_files
from gravimeter.service.conditions import Conditions
from gravimeter.service.inbox import Arrival, Inbox
from gravimeter.service.intake import LinkIntake
from gravimeter.service.recorder import Recorder
from gravimeter.service.replies import Replies
from gravimeter.settings import build
from gravimeter.store.journal import Journal


class Inside:
    """A service's own parts on a real store, without its loop, its threads and its sockets."""

    def __init__(self, path):
        self.path, self.journal = path, None
        self.seen, self.sent = {"drop": [], "group": []}, []

    def start(self, ready=True, **given):
        self.stop()
        settings = build({"format": "columns" if "columns" in given else "frame", **given})
        self.intake = LinkIntake("loop://", settings, Inbox())
        self.journal = journal = Journal(self.path)
        replies = Replies(self._send, journal.store) if settings.service.reply else None
        self.recorder = Recorder(journal, settings.campaign, self._publish, replies)
        self.configured = Conditions(settings, read_files(settings.station))
        if entry := self.configured.resumed(journal.epoch, journal.store).entry_after(
            journal.epoch
        ):
            self.recorder.take(entry)
        if ready:
            self.catch_up()
        return self

    def _publish(self, topic, message):
        self.seen[topic.decode()].append(json.loads(message))

    def _send(self, frames):
        self.sent += [line[1:-5].decode() for line in frames.splitlines()]

    def write(self, lines, together=False):
        for batch in [lines] if together else [[line] for line in lines]:
            self.recorder.take(self.intake.decode(Arrival(2e9, list(batch), [])))
        assert not self.recorder.fault

    def catch_up(self):
        list(self.recorder.catch_up(Pipeline))
        assert not self.recorder.fault

    def limit_pages(self, count):
        self.journal.store._all(f"PRAGMA max_page_count = {count}")

    def recover(self):
        self.recorder.store_backlog()
        if not self.journal.failure:
            self.catch_up()

    def stop(self):
        if self.journal:
            self.journal.close()
            self.journal = None

    @property
    def groups(self):
        return [group for group in self.seen["group"] if group["stored"]]


@pytest.fixture
def inside(tmp_path):
    service = Inside(tmp_path / "drops.sqlite")
    yield service
    service.stop()


@pytest.fixture(scope="session")
def new_inside():
    return Inside


@pytest.fixture(scope="session")
def query():
    def run(path, text):
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
            return connection.execute(text).fetchall()

    return run


@pytest.fixture(scope="session")
def assert_replay_gives():
    def check(store, published, **options):
        replayed = json.loads(msgspec.json.encode(gravimeter.replay(store, **options).groups))
        assert replayed == [{name: group[name] for name in replayed[0]} for group in published]

    return check


@pytest.fixture
def format_1(reference, tmp_path):
    """Five groups and an open one, at two stations; group 2 has a repeat and a re-measurement."""
    path = tmp_path / "drops.sqlite"
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript((reference / "store-format-1-epochs.sql").read_text())
    return path
