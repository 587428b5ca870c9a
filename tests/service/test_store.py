import contextlib
import json
import os
import socket
import sqlite3

import numpy as np
import psutil
import pytest

import gravimeter
from bench import endurance
from bench.recordings import drops
from bench.rig import PATIENCE, frames
from gravimeter.core import drops as make
from gravimeter.store import journal, writing
from gravimeter.store.rows import Entry

VALUES = drops(np.random.default_rng(1), (6, 50))
LINES = frames(VALUES)
MEANS = list(gravimeter.reduce_groups(VALUES).mean)


def test_a_kill_resumes_the_open_group_and_replay_gives_each_groups_own_settings(
    pty, serve, query, assert_replay_gives
):
    place = "--latitude 40 --longitude 116"
    service, subscriber = serve(pty.path, place)
    pty.write([*LINES[:120], b"noise\n"])
    subscriber.until("status", drops=120, bad_lines=1)
    service.kill()
    service.start(place)
    subscriber.until("status", ready=True, link="up", drops=0, open_drops=20)
    pty.write(LINES[90:150])
    assert subscriber.until("status", drops=60)["repeated"] == 30
    service.kill()
    service.start("--method three-sigma --tide", place)
    subscriber.until("status", ready=True, link="up", drops=0)
    pty.write(LINES[150:290])
    groups = subscriber.groups(5)
    assert [(group["seq"], group["n"], group["method"]) for group in groups] == [
        (seq, 50, "guarded-lof" if seq < 4 else "three-sigma") for seq in range(1, 6)
    ]
    subscriber.until("status", drops=140)

    assert_replay_gives(service.store, groups)
    again = gravimeter.replay(service.store, method="guarded-lof", tide=False)
    assert [group.mean for group in again.groups] == MEANS[:5]
    assert (
        gravimeter.replay(service.store, time_zone="+08:00").groups[-1].mean == groups[-1]["mean"]
    )
    assert "40 drops" in again.inputs[0].notes[0]
    assert gravimeter.replay(service.store, open_group=True).groups[-1].n == 40
    assert query(service.store, "SELECT line FROM drops WHERE id = 1") == [(LINES[0].strip(),)]
    assert query(service.store, "SELECT line FROM bad_lines") == [(b"noise",)]

    assert service.stop() == 0
    assert query(service.store, "PRAGMA journal_mode") == [("delete",)]  # readable from any folder
    assert_replay_gives(service.store, groups)


def test_a_store_of_format_1_keeps_opening(reference, tmp_path, pty, serve, query):
    with contextlib.closing(sqlite3.connect(tmp_path / "drops.sqlite")) as connection:
        connection.executescript((reference / "store-format-1.sql").read_text())
    published = [
        json.loads(text) for (text,) in query(tmp_path / "drops.sqlite", "SELECT json FROM groups")
    ]
    assert [group.mean for group in gravimeter.replay(tmp_path / "drops.sqlite").groups] == [
        pytest.approx(published[0]["mean"], abs=1e-6)
    ]
    _, subscriber = serve(pty.path)
    assert (subscriber.seen["status"][-1]["seq"], subscriber.seen["status"][-1]["open_drops"]) == (
        1,
        3,
    )


def test_two_services_cannot_share_a_store(pty, serve, run):
    service, _ = serve(pty.path)
    assert (
        "in use by another service"
        in run("serve --source", pty.path, "--store", service.store, status=1).stderr
    )
    assert (
        "cannot publish"
        in run(
            "serve --source", pty.path, "--store other --publish", service.endpoint, status=1
        ).stderr
    )


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("PRAGMA user_version = 3", "newer version"),
        ("PRAGMA application_id = 0", "not a gravimeter store"),
        (None, "not a gravimeter store"),
    ],
)
def test_what_is_not_our_store_is_refused_untouched(tmp_path, run, query, statement, words):
    path = tmp_path / "store"
    if statement:
        writing.StoreWriter.open(path).close()
        query(path, statement)
        assert words in run("replay", path, status=1).stderr
    else:
        path.write_text("time,gravity\n")
    before = path.read_bytes()
    assert words in run("serve --source loop:// --store", path, status=1).stderr
    assert path.read_bytes() == before


def test_a_damaged_store_is_set_aside(tmp_path, pty, serve, run):
    path = tmp_path / "drops.sqlite"
    writing.StoreWriter.open(path).close()
    damaged = path.read_bytes()[:4096] + b"\xa5" * (path.stat().st_size - 4096)
    path.write_bytes(damaged)
    assert "damaged" in run("replay", path, status=1).stderr
    service, subscriber = serve(pty.path)
    pty.write(LINES[:50])
    assert subscriber.until("group")["seq"] == 1
    assert "set aside" in service.log
    assert [aside.read_bytes() for aside in tmp_path.glob("*.damaged-*")] == [damaged]


def test_bad_lines_are_kept_within_a_cap(tmp_path, query):
    with contextlib.closing(writing.StoreWriter.open(tmp_path / "store")) as store:
        for batch in range(3):
            store.commit([Entry(0, make.blank(0), bad_lines=[(batch, "noise", b"x")] * 6000)])
    assert query(tmp_path / "store", "SELECT count(*), min(received) FROM bad_lines") == [
        (writing.MOST_BAD_LINES, 1)
    ]


@pytest.mark.skipif(not psutil.LINUX, reason="needs prlimit")
def test_a_full_disk_is_loud_and_loses_nothing(pty, serve, run, assert_replay_gives):
    service, subscriber = serve(pty.path)
    pty.write(LINES[:70])
    subscriber.until("status", drops=70)
    process = psutil.Process(service.process.pid)
    usual = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(
        psutil.RLIMIT_FSIZE, (4000, usual[1])
    )  # no write to the store fits; the log does
    pty.write(LINES[70:220])
    assert [(group["seq"], group["stored"]) for group in subscriber.groups(4)] == [
        (1, True),
        *[(None, False)] * 3,
    ]
    assert subscriber.until("status", backlog=150, stored=False)["seq"] == 1
    assert "NOT STORING" in service.log
    assert "NOT STORING" in run("status", service.endpoint, status=1).stdout

    process.rlimit(psutil.RLIMIT_FSIZE, usual)
    subscriber.until("status", stored=True, backlog=0, seq=4)
    pty.write(LINES[220:])
    stored = [group for group in subscriber.groups(9) if group["stored"]]
    assert [(group["seq"], group["mean"]) for group in stored] == list(enumerate(MEANS, 1))
    subscriber.until("status", drops=300)
    assert len(subscriber.seen["drop"]) == 300
    assert_replay_gives(service.store, stored)


def test_the_backlog_is_bounded_and_no_group_spans_its_loss(
    inside, monkeypatch, assert_replay_gives
):
    monkeypatch.setattr(journal, "MOST_HELD_DROPS", 130)
    lines = [b"%.3f%s" % (value, b"0" * 5000) for value in VALUES.ravel()]
    inside.start(columns="gravity").limit_pages(1)
    inside.intake._stamps = False
    inside.write(lines[:250])
    inside.recover()
    assert "full" in inside.journal.failure
    assert (inside.journal.held, inside.journal.lost) == (130, 120)
    inside.limit_pages(10_000)
    inside.recover()
    inside.write(lines[:100])
    assert [group["n"] for group in inside.groups] == [100, 30, 100]
    assert_replay_gives(inside.path, inside.groups)


@pytest.mark.skipif(os.name != "posix", reason="needs Unix sockets")
def test_tells_systemd_without_waiting_for_the_instrument(tmp_path, serve):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(PATIENCE)
        service, _ = serve(
            tmp_path / "no-port", environment={"NOTIFY_SOCKET": str(tmp_path / "notify")}, until={}
        )
        assert [systemd.recv(200).split()[0] for _ in range(3)] == [
            b"READY=1",
            b"WATCHDOG=1",
            b"WATCHDOG=1",
        ]
        assert service.stop() == 0


@pytest.mark.skipif(os.name != "posix", reason="needs a pty")
def test_random_kills_lose_nothing(tmp_path):
    assert endurance.kills(tmp_path, 8, seed=1)["groups"] > 20


@pytest.mark.skipif(os.name != "posix", reason="needs a pty")
def test_a_short_soak_is_bounded(tmp_path):
    sizes = endurance.soak(tmp_path, 200_000)
    assert sizes["memory, last fifth"] < sizes["memory, second fifth"] + 30
    assert sizes["largest WAL"] < 20


def test_a_wrong_unit_and_zone_show_and_can_be_mended_from_the_stored_lines(pty, serve):
    lines = [
        f"2025-03-04 12:{place // 6:02}:{place % 6}0;{value / 1000:.6f}\n".replace(
            ".", ","
        ).encode()
        for place, value in enumerate(VALUES.ravel()[:80])
    ]
    service, subscriber = serve(pty.path, "--columns time,gravity --group-size 50")
    pty.write(lines[:30])
    assert "in mGal" in subscriber.until("status", drops=30)["problem"]
    service.stop()
    site = {"tide": True, "latitude": 40, "longitude": 116}
    with pytest.raises(gravimeter.InputError, match="--time-zone"):
        gravimeter.replay(service.store, open_group=True, **site)
    mean = gravimeter.replay(service.store, open_group=True, unit="mGal").mean
    assert mean == pytest.approx(gravimeter.reduce_group(VALUES.ravel()[:30]).mean, abs=1e-3)

    service.start("--columns time,gravity --group-size 50 --unit mGal")
    subscriber.until("status", ready=True, link="up", drops=0)
    pty.write(lines[30:])
    assert subscriber.until("status", seq=2)["problem"] is None
    groups = gravimeter.replay(service.store, unit="mGal").groups
    assert [(group.n, round(group.mean, -5)) for group in groups] == [(30, 1e6), (50, 9801e5)]
    mended = gravimeter.replay(service.store, reread=True, time_zone="+08:00", group_size=50)
    assert (mended.groups[0].mean, mended.campaign.start.hour) == (pytest.approx(MEANS[0]), 4)


def test_a_change_in_how_lines_are_read_shows_in_the_earlier_settings(pty, serve):
    service, subscriber = serve(pty.path, "--time-zone UTC")
    pty.write(LINES[:50])
    subscriber.groups(1)
    service.stop()
    service.start("--time-zone +08:00")
    subscriber.until("status", ready=True, link="up", drops=0)
    pty.write(LINES[50:100])
    subscriber.until("status", seq=2)
    result = gravimeter.replay(service.store)
    zones = [each["time_zone"] for each in [*result.earlier_settings, result.settings]]
    assert zones == ["UTC", "+08:00"]


def test_a_clock_that_would_spoil_the_tide_shows(pty, serve):
    _, subscriber = serve(pty.path, "--tide --latitude 40 --longitude 116")
    pty.write(LINES[0])
    assert "check both clocks" in subscriber.until("status", drops=1)["problem"]


def test_a_subscriber_notices_an_older_copy_that_has_caught_up(pty, serve, tmp_path, query):
    service, subscriber = serve(pty.path)
    pty.write(LINES[:50])
    subscriber.groups(1)
    query(service.store, f"VACUUM INTO '{tmp_path / 'copy'}'")
    following = gravimeter.subscribe(service.endpoint, timeout=PATIENCE)
    pty.write(LINES[50:100])
    assert [next(following).seq for _ in range(2)] == [1, 2]
    service.stop()
    (tmp_path / "copy").replace(service.store)
    service.start()
    subscriber.until("status", ready=True, link="up", seq=1)
    pty.write(LINES[100:])
    subscriber.until("status", seq=5)
    with pytest.raises(gravimeter.StoreChanged, match="older copy"):
        next(following)
