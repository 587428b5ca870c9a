"""What may happen to a store, and to the paths that a service is given."""

import contextlib
import os
import shutil
import sqlite3
import threading

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import gravimeter
from bench.recordings import drops
from bench.rig import GRAVITY, PATIENCE, frames
from gravimeter.client.subscription import read_drops
from gravimeter.service import reducer
from gravimeter.service.history import History
from gravimeter.service.replies import frame as framed

VALUES = drops(np.random.default_rng(1), (6, 50))
LINES = frames(VALUES)

posix = pytest.mark.skipif(os.name != "posix", reason="elsewhere an open file cannot be removed")


def delete(path, other):
    path.unlink()


def delete_everything(path, other):
    shutil.rmtree(path.parent)


def move(path, other):
    path.rename(other.with_name("moved"))


def replace(path, other):
    other.replace(path)


def overwrite(path, other):
    shutil.copyfile(other, path)


def truncate(path, other):
    path.write_bytes(b"")


def replace_by_text(path, other):
    other.write_text("not a store")
    other.replace(path)


@posix
@pytest.mark.parametrize("is_noticed_at_rest", [True, False])
@pytest.mark.parametrize(
    "mishap", [delete, delete_everything, move, replace, overwrite, truncate, replace_by_text]
)
def test_storing_goes_on_at_the_path(new_inside, tmp_path, query, mishap, is_noticed_at_rest):
    other, service = new_inside(tmp_path / "other"), new_inside(tmp_path / "data" / "drops")
    other.start(station="Elsewhere").write(frames(VALUES[:1] + 3, 90), together=True)
    other.stop()
    service.start(station="Here").write(LINES[:70], together=True)
    mishap(service.path, other.path)
    if is_noticed_at_rest:
        service.journal.check()
        assert service.journal.failure
    service.write(LINES[70:80])
    service.recover()
    service.write(LINES[80:150])
    assert (service.journal.failure, service.journal.lost) == (None, 0)
    assert "storing goes on" in service.journal.custody.incident
    service.stop()

    assert query(service.path, "PRAGMA integrity_check") == [("ok",)]
    found = [(each.station, each.group, each.n) for each in gravimeter.replay(service.path).groups]
    theirs = [("Elsewhere", 90, 50)] if mishap in (replace, overwrite) else []
    open_group = 30 if mishap in (overwrite, truncate) else 50  # whose first drops are overwritten
    assert found == [*theirs, ("Here", 2, open_group), ("Here", 3, 50)]
    if mishap is move:
        assert query(tmp_path / "moved", "SELECT count(*) FROM drops") == [(70,)]
    if mishap is replace_by_text:
        assert [kept.read_text() for kept in service.path.parent.glob("*.unusable-*")] == [
            "not a store"
        ]


@posix
@pytest.mark.parametrize("suffix", ["-wal", "-shm", ".lock"])
def test_a_deleted_file_beside_the_store_costs_nothing(inside, query, suffix):
    inside.start().write(LINES[:70], together=True)
    os.unlink(f"{inside.path}{suffix}")  # noqa: PTH108
    inside.write(LINES[70:80])
    inside.journal.check()
    inside.recover()
    inside.write(LINES[80:100])
    assert query(inside.path, "SELECT count(*) FROM drops") == [(100,)]
    assert [group["n"] for group in inside.groups] == [50, 50]


def test_checkpoints_are_not_taken_for_tampering(inside, query):
    inside.start().write(LINES[:70], together=True)
    for statement in "PRAGMA wal_checkpoint", "CREATE INDEX mine ON drops (time)", "SELECT 1":
        query(inside.path, statement)
        inside.write(LINES[69:70])
        inside.journal.store.checkpoint()
        inside.path.touch()
        inside.journal.check()
    assert (inside.journal.failure, inside.journal.custody.incident) == (None, None)


@posix
def test_a_service_notices_a_deleted_store_while_nothing_arrives(pty, serve):
    service, subscriber = serve(pty.path)
    pty.write(LINES[:70])
    before = subscriber.until("status", drops=70)
    service.store.unlink()
    after = subscriber.until("status", lambda status: status["store"] != before["store"])
    assert "deleted" in after["problem"]
    pty.write(LINES[70:100])
    subscriber.until("status", drops=100, seq=1, working=True)
    assert [(group.group, group.n) for group in gravimeter.replay(service.store).groups] == [
        (2, 50)
    ]
    assert len(read_drops(service.endpoint, 1).drops) == 50


@pytest.mark.parametrize("before", ["killed", "format 1", "no store"])
def test_it_starts_on_a_full_disk(pty, serve, request, new_inside, tmp_path, before):
    psutil, resource = pytest.importorskip("psutil"), pytest.importorskip("resource")
    if not psutil.LINUX:
        pytest.skip("needs prlimit")
    if before == "killed":
        earlier = new_inside(tmp_path / "earlier").start()
        earlier.write(LINES[:70], together=True)
        for suffix in "", "-wal", "-shm":
            shutil.copy(f"{earlier.path}{suffix}", tmp_path / f"drops.sqlite{suffix}")
        earlier.stop()
    elif before == "format 1":
        request.getfixturevalue("format_1")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    service, subscriber = serve(  # no write to the store fits, but the log's lines do
        pty.path, before=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, usual[1]))
    )
    pty.write(LINES[70:150])
    status = subscriber.until("status", drops=80)
    assert (status["working"], status["backlog"]) == (False, 80)
    assert subscriber.seen["group"][-2]["n"] == (50 if before == "killed" else 30)
    psutil.Process(service.process.pid).rlimit(psutil.RLIMIT_FSIZE, usual)
    subscriber.until("status", working=True, ready=True, backlog=0)
    sizes = {"killed": [50, 50, 50], "format 1": [8, 8, 8, 8, 8, 3, 30, 50], "no store": [30, 50]}
    assert [group.n for group in gravimeter.replay(service.store).groups] == sizes[before]


def test_the_manuals_backup_ends_while_drops_keep_coming(inside, tmp_path, query):
    inside.start().write(LINES, together=True)
    copy = tmp_path / "copy.sqlite"
    backup = threading.Thread(target=query, args=(inside.path, f"VACUUM INTO '{copy}'"))
    backup.start()
    for number in range(7, 10_000):
        inside.write(frames(VALUES[:1], number), together=True)
        if not backup.is_alive():
            break
    assert not backup.is_alive()
    assert not inside.journal.failure
    copied = gravimeter.replay(copy).groups
    assert [group.mean for group in copied] == [
        each["mean"] for each in inside.groups[: len(copied)]
    ]
    assert len(copied) >= 6


@posix
def test_an_ipc_path_is_taken_only_from_a_dead_service(tmp_path, monkeypatch, serve, run):
    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "b.history").write_text("mine")
    first = "serve --source loop:// --store first --publish"
    for endpoint in "ipc://notes.txt", "ipc://b":
        assert "is no socket" in run(first, endpoint, status=1).stderr
    assert {path.read_text() for path in (tmp_path / "notes.txt", tmp_path / "b.history")} == {
        "mine"
    }

    service, _ = serve("loop://", "--publish ipc://a", until={})
    run("status ipc://a --timeout", PATIENCE, status=None)
    assert "another program" in run(first, "ipc://a", status=1).stderr
    service.kill()
    service.start("--publish ipc://a")
    assert "loop://" in run("status ipc://a --timeout", PATIENCE, status=None).stdout


def test_it_is_not_working_while_nothing_valid_arrives(pty, serve, run):
    service, subscriber = serve(pty.path)
    pty.write([b"\xf8\x80\x1e\xe6\r\n"] * 3)
    assert "--baud" in subscriber.until("status", working=False)["problem"]
    run("status", service.endpoint, status=1)
    pty.write([*LINES[:10], *frames(VALUES + 1)[9:10], *LINES[12:60]])
    status = subscriber.until("status", drops=59)
    assert (status["working"], status["replaced"], status["missed"]) == (True, 1, 2)
    assert (status["mid_group"], status["problem"]) == (True, None)
    assert "1 drops were replaced" in service.log
    assert "skipped 2 drops" in service.log


def test_a_fault_in_the_reduction_costs_no_drop(inside, monkeypatch, query):
    inside.start().write(LINES[:10])
    with monkeypatch.context() as patch, pytest.raises(AssertionError):
        patch.setattr(reducer, "describe_as", lambda *_: 1 / 0)
        inside.write(LINES[10:100])
    assert "ZeroDivisionError" in inside.recorder.fault
    assert query(inside.path, "SELECT count(*) FROM drops") == [(100,)]
    assert [group["n"] for group in inside.start().groups] == [50, 50]


SITE = {"latitude": 45, "longitude": 10, "elevation": 100, "tide": True, "pressure": True}
WHOLE = st.sampled_from(["", "0", "1", "2", "3", "255", "65535", "999999999"]) | st.integers(
    -5, 10**16
).map(str)
REAL = (
    st.sampled_from(["", "0", "-9999", "nan", "inf", "1e308", "-1e308", "5e-324", "58171175787"])
    | st.floats().map(repr)
    | st.floats(GRAVITY - 20, GRAVITY + 20).map(repr)
)
TIME = REAL | WHOLE | st.datetimes().map(lambda time: f"{time.isoformat()}Z")
ROWS = st.lists(st.tuples(WHOLE, WHOLE, WHOLE, TIME, REAL, REAL), min_size=1, max_size=12)
KEYS = "group", "drop", "size", "time", "gravity", "pressure"


def as_json(row):
    cells = [f'"{cell}"' if "T" in cell else cell for cell in row]
    pairs = (f'"{key}":{cell}' for key, cell in zip(KEYS, cells, strict=True) if cell)
    return ("{" + ",".join(pairs) + "}").replace("nan", "NaN").replace("inf", "Infinity").encode()


FORMS = {
    "frame": ({"format": "frame", "reply": True}, lambda row: framed("DROP", *row)),
    "json": ({"format": "json", "unit": "m/s2"}, as_json),
    "columns": ({"columns": ",".join(KEYS)}, lambda row: ",".join(row).encode()),
    "mjd": ({"columns": "mjd,gravity"}, lambda row: ",".join(row[3:5]).encode()),
}


@settings(max_examples=60)
@given(
    st.sampled_from(list(FORMS)),
    ROWS,
    st.integers(0, 12),
    st.sampled_from([{}, SITE, {"group_seconds": 60}, {"group_size": 2, "method": "lof-2d"}]),
)
@example("mjd", [("", "", "", "58171175787", "980123456.10", "")] * 3, 1, SITE)
def test_nothing_that_a_parser_accepts_can_stop_the_service(
    new_inside, tmp_path_factory, form, rows, cut, more
):
    options, line_of = FORMS[form]
    lines, options = [*map(line_of, rows)], {"time_zone": "UTC", **options, **more}
    service = new_inside(tmp_path_factory.mktemp("any") / "store")
    service.start(**options).write(lines[:cut])
    service.start(ready=False, **options).write(lines[cut:], together=True)
    survives(service, options)


@pytest.mark.parametrize("column", ["time", "gravity", "pressure"])
@pytest.mark.parametrize("value", ["5e15", "-5e15", "9e999", "1e308"])
def test_nor_can_a_row_that_the_first_release_stored(format_1, inside, query, column, value):
    query(format_1, f"UPDATE drops SET {column} = {value} WHERE id IN (42, 44)")
    query(format_1, "UPDATE settings SET json = json_set(json, '$.tide', json('true'))")
    survives(inside, {})
    assert inside.groups[0]["n"] == 3


def survives(service, options):
    for _ in range(2):
        service.start(**options).recorder.close_group()
        assert (service.recorder.fault, service.journal.failure) == (None, None)
        service.recorder.reducer.progress()
    history = History(service.path, service.recorder.open_drops)
    for group in service.groups:
        answer = history.answer(b'{"drops_of": %d}' % group["seq"])
        assert answer.count(b'"place"') == group["n"], answer
    with contextlib.closing(sqlite3.connect(service.path)) as store:
        assert store.execute("SELECT count(*) FROM groups").fetchone()[0] == service.recorder.seq
    service.stop()
