"""A follower gives the drops that replay gives, each once, however the file is written."""

import itertools
import os
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench import projects, recordings
from bench.rig import GRAVITY, START, frames, iso
from gravimeter.errors import SettingsError
from gravimeter.readers import following, growing, inputs, stream
from gravimeter.readers.batches import Source
from gravimeter.readers.following import Follower
from gravimeter.settings import Input

VALUES = (GRAVITY + np.random.default_rng(0).normal(0, 10, 600)).round(3)
FIELDS = ["group", "drop", "time", "gravity", "pressure", "poor"]


class Reader:
    """What a service would keep."""

    def __init__(self, path, needs_time=False, **options):
        self.arguments, self.position = (path, Input(**options), needs_time), None
        self.all = []
        self.restart()

    def restart(self):
        self.follower = Follower(*self.arguments, self.position)

    def poll(self):
        for _ in range(10_000):
            for followed in self.follower.poll():
                assert len(followed.lines) == len(followed.batch.drops)
                self.all.append(followed)
                self.position = followed.position
            if not self.follower.is_behind:
                return self.gravity
        raise AssertionError("it never catches up")

    @property
    def gravity(self):
        return [value for each in self.all for value in each.batch.drops["gravity"].tolist()]

    @property
    def bad(self):
        return [line for each in self.all for line, _ in each.bad]


def described(batches):
    return [
        (repr(drop), batch.origin.station)
        for batch in batches
        for drop in batch.drops[FIELDS].tolist()
    ]


def replayed(path, **options):
    items = inputs.expand(path)
    return described(b for item in items for b in inputs.read(item, options, Source(""), abs))


def rows(start, stop, dated=True):
    times = [f"{iso(START + 10 * i)}," * dated for i in range(start, stop)]
    return "".join(f"{time}{g:.3f}\n" for time, g in zip(times, VALUES[start:], strict=False))


def table(start, stop, dated=True):
    return "time," * dated + "gravity\n" + rows(start, stop, dated)


def append(path, data):
    with path.open("ab") as file:
        file.write(data.encode() if isinstance(data, str) else data)


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    monkeypatch.setattr(following, "GRACE", 0)


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")
    sigma = np.random.default_rng(1).lognormal(3, 0.5, 450)
    quality = "".join(
        f"P{i // 200};{g / 1e8:.11f};{sigma[i]:.1f}\r" for i, g in enumerate(VALUES[:450])
    )
    return [
        (recordings.micro_g(folder / "a", VALUES[:450].reshape(5, 90)).read_bytes(), {}),
        (table(0, 450).encode(), {}),
        (table(0, 450).encode("utf-16"), {"encoding": "utf-16"}),
        (rows(0, 450, dated=False).encode(), {}),
        (b"".join(frames(VALUES[:450].reshape(5, 90))), {}),
        (f"station;g;sigma\r{quality}".replace(".", ",").encode(), {"require": "sigma<1.5*median"}),
    ]


STEPS = st.tuples(st.integers(1, 60) | st.integers(1, 20_000), st.sampled_from("aaarwc"))


@settings(max_examples=25)
@given(kind=st.integers(0, 5), steps=st.lists(STEPS, max_size=10))
def test_it_equals_replay_through_appends_rewrites_and_restarts(
    tmp_path_factory, texts, kind, steps
):
    (data, options), path = texts[kind], tmp_path_factory.mktemp("growing") / "a.txt"
    reader, size = Reader(path, **options), 0
    for more, step in [*steps, (len(data), "a")]:
        if step in "wc":  # written anew, and looked at halfway
            path.write_bytes(data[: size // 2])
            if step == "c":
                reader.restart()
            reader.poll()
            append(path, data[size // 2 : size])
        append(path, data[size : size + more])
        size = min(size + more, len(data))
        if step == "r":
            reader.restart()
        reader.poll()
    assert described(each.batch for each in reader.all) == replayed(path, **options)
    assert (reader.bad, sum(each.begins_file for each in reader.all)) == ([], 1)


def test_each_line_is_taken_as_soon_as_it_is_whole(tmp_path):
    reader = Reader(path := tmp_path / "a.csv")
    assert (reader.poll(), "no such file" in reader.follower.problem) == ([], True)
    path.write_text("time,gravity\n")
    assert (reader.poll(), reader.follower.problem) == ([], None)
    for count in range(3):
        append(path, rows(count, count + 1)[:-3])
        assert len(reader.poll()) == count
        append(path, rows(count, count + 1)[-3:])
        assert reader.poll() == [*VALUES[: count + 1]]
    assert reader.all[-1].lines == [rows(2, 3).strip().encode()]


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(
    ("dated", "later", "new"),
    [
        (True, table(0, 20) + rows(40, 50), range(40, 50)),  # cut short, and then going on
        (False, table(0, 37, False) + rows(40, 50, False), range(40, 50)),
        (True, table(30, 50), range(40, 50)),  # only its last rows are kept
        (True, rows(40, 50), range(40, 50)),  # emptied, header and all
        (True, table(0, 40).replace(",980", ",979") + rows(40, 50), range(40, 50)),  # reprocessed
        (True, table(50, 60).replace("2018", "2017"), range(50, 60)),  # another record
        (False, table(50, 60, False), range(50, 60)),
    ],
    ids=range(7),
)
def test_a_replaced_file_gives_only_its_new_drops(tmp_path, dated, later, new, restarts):
    (path := tmp_path / "a.csv").write_text(table(0, 40, dated))
    reader = Reader(path)
    reader.poll()
    (tmp_path / "next").write_text(later)
    (tmp_path / "next").replace(path)
    if restarts:
        reader.restart()
    assert reader.poll() == [*VALUES[:40], *VALUES[new]]


def test_a_restart_within_a_long_backlog_and_drops_that_share_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "BLOCK", 16_000)
    monkeypatch.setattr(growing, "PAGE", 70)
    lines = [f"{iso(START + i // 60)},{g:.3f}\n" for i, g in enumerate(VALUES)]
    (path := tmp_path / "a.csv").write_text("time,gravity\n" + "".join(lines))
    position, taken = None, []
    for _ in range(10):
        follower = Follower(path, Input(), False, position)
        polled = (followed for _ in range(4) for followed in follower.poll())
        for followed in itertools.islice((each for each in polled if each.lines), 1):
            position, taken = followed.position, [*taken, *followed.batch.drops["gravity"]]
    assert taken == [*VALUES]


def test_another_time_zone_after_a_restart_neither_loses_nor_doubles(tmp_path):
    (path := tmp_path / "a.csv").write_text(table(0, 40).replace("Z", ""))
    for zone in "+08:00", "-08:00":
        reader = Reader(path)
        reader.poll()
        reader.arguments = path, Input(time_zone=zone), False
        append(path, rows(len(reader.gravity), len(reader.gravity) + 5).replace("Z", ""))
        reader.restart()
        assert reader.poll() == [*VALUES[: path.read_text().count("\n") - 1]]


def test_a_bad_line_is_reported_once(tmp_path):
    (path := tmp_path / "a.csv").write_text(table(0, 10) + "oops\n")
    reader = Reader(path)
    for more in rows(10, 12), "again\n", rows(12, 500), "last\n", rows(500, 501):
        reader.poll()
        reader.restart()
        append(path, more)
    assert (reader.poll(), reader.bad) == ([*VALUES[:501]], [b"oops", b"again", b"last"])


def test_news_without_drops_keeps_the_station_after_a_restart(tmp_path):
    for day in range(3):
        lines = [f"P{day},{line}\n" for line in rows(10 * day, 10 * day + 10).split()]
        (tmp_path / f"{day}.csv").write_text("station,time,gravity\n" + "".join(lines))
    reader = Reader(tmp_path)
    reader.poll()
    reader.all.clear()
    append(tmp_path / "0.csv", "oops\n")
    reader.restart()
    assert (reader.poll(), reader.bad) == ([], [b"oops"])
    assert {each.batch.origin.station for each in reader.all} == {"P2"}


def test_it_waits_for_the_unit_and_says_what_it_cannot_know(tmp_path):
    (path := tmp_path / "a.csv").write_text("g\n0\n-9999\n0\n")
    reader = Reader(path)
    assert reader.poll() == []
    append(path, "".join(f"{g / 1e8:.11f}\n" for g in VALUES[:5]))
    assert reader.poll()[3:] == pytest.approx(VALUES[:5], abs=1e-3)
    assert "read as m/s²" in reader.all[0].notes[0]
    path.write_text(table(0, 5).replace("Z", ""))
    reader = Reader(path, needs_time=True)
    assert (reader.poll(), "--time-zone" in reader.follower.problem) == ([], True)
    with pytest.raises(SettingsError, match="require"):
        Reader(path, require="sigma")


def test_a_report_that_comes_after_the_drops_names_the_station(tmp_path):
    recordings.micro_g(tmp_path / "a.drop.txt", VALUES.reshape(6, 100))
    reader = Reader(tmp_path)
    reader.poll()
    recordings.micro_g(tmp_path / "a.drop.txt", VALUES.reshape(6, 100) + 1)  # as g9 processes it
    (tmp_path / "a.project.txt").write_text(projects.report("PIER"), "utf-8")
    assert reader.poll() == [*VALUES]
    before, after = reader.all[0].batch.origin, reader.all[-1].batch.origin
    assert (before.station, after.station, after.key) == (None, "PIER", before.key)


def project(folder, number, name=None):
    path = folder / f"{name or number}" / "a.drop.txt"
    path.parent.mkdir(exist_ok=True)
    return recordings.micro_g(path, VALUES.reshape(30, 2, 10)[number], START + 86400 * number)


def test_a_folder_of_projects(tmp_path):
    paths = [project(tmp_path, number) for number in range(12)]
    for number, path in enumerate(paths):
        os.utime(path, (START + number, START + number))
    reader = Reader(tmp_path)
    assert reader.poll() == [*VALUES[:240]]
    assert len(reader.position) < 1500
    reader.restart()
    project(tmp_path, 12, "0 comes first by name")
    assert reader.poll() == [*VALUES[:260]]
    paths[2].write_bytes(paths[2].read_bytes().replace(b"\t980", b"\t979"))  # processed again
    shutil.copytree(paths[11].parent, tmp_path / "copy")
    project(tmp_path, 13, "3")  # an old project's name, used again
    assert reader.poll() == [*VALUES[:280]]
    reader.restart()
    assert reader.poll() == [*VALUES[:280]]


def test_an_idle_poll_looks_at_few_files(tmp_path, monkeypatch):
    for number in range(30):
        project(tmp_path, number)
    monkeypatch.setattr(following, "SEARCH_SHARE", 1e-9)
    reader, looked = Reader(tmp_path), []
    reader.poll()
    reader.poll()
    real = os.stat
    monkeypatch.setattr(os, "stat", lambda *a, **k: looked.append(a) or real(*a, **k))
    monkeypatch.setattr(os, "scandir", None)
    assert reader.follower.poll() == []
    assert 0 < len(looked) <= 3 * following.WATCHED + 1


def test_a_file_that_is_no_table_does_not_stop_the_others(tmp_path):
    (tmp_path / "day 9.csv").write_text(table(0, 10).rstrip())
    (tmp_path / "day 10.csv").write_text(table(10, 20))
    (tmp_path / "notes.txt").write_text("The laser was warm.\nWe had lunch.\n" * 3)
    reader = Reader(tmp_path)
    assert reader.poll() == [*VALUES[:20]]
    assert "notes.txt" in reader.all[-1].notes[0]
    append(tmp_path / "day 10.csv", rows(20, 30))
    assert reader.poll() == [*VALUES[:30]]


def test_an_aqg_dataset_as_its_files_appear(tmp_path):
    whole, live = recordings.aqg(tmp_path / "whole", VALUES, 50), tmp_path / "live"
    live.mkdir()
    reader = Reader(live)
    shutil.copy(*whole.glob("*.info"), live)
    for number in range(1, 13):
        for path in whole.glob(f"*_{number}.csv"):
            shutil.copy(path, live)
        reader.poll()
    assert described(each.batch for each in reader.all) == replayed(whole)
    assert len({each.batch.origin for each in reader.all}) == 1
