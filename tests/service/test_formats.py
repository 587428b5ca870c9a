"""Reading a store of either format, upgrading it, and reading it when it is damaged."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import PureWindowsPath

import numpy as np
import pytest

from bench.recordings import drops
from bench.rig import GRAVITY, PATIENCE, START, frame, frames
from gravimeter.core import drops as make
from gravimeter.store import files, schema
from gravimeter.store.reading import StoreReader
from gravimeter.store.rows import Entry
from gravimeter.store.writing import StoreWriter
from gravimeter_kernels.codes import Flag

LINES = frames(drops(np.random.default_rng(1), (40, 50)))


def contents(path):
    with contextlib.closing(StoreReader.open(path)) as store:
        stored = store.drops(0, 10**6)
        return (
            store.id,
            store.epochs(),
            store.summaries().tobytes(),
            store.groups(0, 10**6),
            [stored.drops[name].tobytes() for name in stored.drops.dtype.names],
            stored.unused.tolist(),
            store.lines(0, 10**6),
        )


def test_format_1_reads_as_it_does_once_upgraded_and_is_not_written_to(format_1, query):
    before = format_1.read_bytes()
    read = contents(format_1)
    assert (format_1.read_bytes(), [*format_1.parent.iterdir()]) == (before, [format_1])
    StoreWriter.open(format_1).close()
    assert query(format_1, "PRAGMA user_version") == [(schema.FORMAT,)]
    assert contents(format_1) == read
    assert query(format_1, "SELECT * FROM occupations") == [(1, 1, "Pier-A"), (3, 27, "Pier-B")]

    with contextlib.closing(StoreReader.open(format_1)) as store:
        summaries, stored = store.summaries(), store.drops(0, 45)
        published = [json.loads(group.json) for group in store.groups(0, 5)]
    assert summaries["mean"].tolist() == [group["mean"] for group in published]
    assert summaries["start"].tolist() == [START + 600 * group + 10 for group in range(1, 6)]
    assert summaries["settings"].tolist() == [1, 1, 2, 3, 3]
    assert all(summaries["flags"] & Flag.SHORT)
    assert stored.drops["row"][stored.unused].tolist() == [12]


def test_a_service_goes_on_in_the_open_group_of_format_1(format_1, inside, query):
    query(format_1, "UPDATE settings SET version = '0.0.9', json = json_set(json, '$.gone', 1)")
    inside.start(station="Pier-B", latitude=45.1, longitude=10, elevation=100)
    inside.write([frame(6, n, 8, START + 3600 + 10 * n, GRAVITY + n) for n in range(4, 9)])
    assert [(group["seq"], group["n"]) for group in inside.groups] == [(6, 8)]
    assert query(format_1, "SELECT first_drop FROM settings WHERE id = 4") == [(43,)]
    assert inside.recorder.reducer.progress().n_groups == 3


@pytest.mark.parametrize("mishap", ["os._exit(9)", "self._all('PRAGMA max_page_count = 1')"])
def test_an_upgrade_that_is_cut_short_leaves_format_1_whole(format_1, query, mishap):
    read = contents(format_1)
    script = f"""if True:
        import os, pathlib, sys
        from gravimeter.store.writing import StoreWriter
        class Unlucky(StoreWriter):
            def _fill(self, statements):
                self._all("PRAGMA cache_size = 0")  # so that half of it is in the file
                self._connection.executemany("UPDATE drops SET line = ?", [[bytes(9000)]])
                self._connection.execute(statements[0])
                {mishap}
                super()._fill(statements[1:])
        Unlucky.open(pathlib.Path(sys.argv[1]))"""
    done = subprocess.run(
        [sys.executable, "-c", script, format_1], capture_output=True, timeout=PATIENCE
    )
    assert done.returncode == 9 or b"is full" in done.stderr
    assert query(format_1, "PRAGMA user_version") == [(1,)]
    assert contents(format_1) == read
    StoreWriter.open(format_1).close()
    assert contents(format_1) == read


def test_every_stored_field_comes_back(tmp_path):
    sent = make.blank(3)
    sent["row"], sent["group"], sent["drop"] = [1, 2, 3], [10**15 - 1, -1, 0], [0, -1, 10**9 - 1]
    sent["gravity"], sent["time"] = [GRAVITY + 1 / 3, np.inf, np.nan], [START + 0.1, np.nan, 0]
    sent["poor"], sent["vendor"], sent["size"] = [True, False, False], [1, 0, -1], [0, 7, 0]
    lines, terms = [b"x" * 60_000, b"\xff\0", b"3"], {"tide": np.array([0.1, np.nan, -7.0])}
    with contextlib.closing(StoreWriter.open(tmp_path / "store")) as store:
        store.commit([Entry(0.0, sent, lines, terms, position=b"here")])
        found = store.drops(0, 3)
        assert (store.lines(0, 3), store.state("position")) == (lines, b"here")
        assert store._all("PRAGMA synchronous") == [(2,)]  # FULL, which a power cut needs
    np.testing.assert_equal(found.terms, terms)
    for name in sent.dtype.names:
        np.testing.assert_equal(found.drops[name], sent[name])


@pytest.mark.parametrize("filler", [b"\xa5", b"\0"])
def test_a_damaged_page_costs_only_its_own_rows(inside, filler):
    inside.start().write(LINES, together=True)
    inside.stop()
    data = bytearray(inside.path.read_bytes())
    pages = [data.index(needle) // 4096 * 4096 for needle in (LINES[1000].strip(), b'"seq":20,')]
    lost = [row for row, line in enumerate(LINES, 1) if line.strip() in data[pages[0] :][:4096]]
    for page in pages:
        data[page : page + 4096] = filler * 4096
    inside.path.write_bytes(data)
    with contextlib.closing(StoreReader.open(inside.path)) as store:
        rows = store.drops(0, 2000).drops["row"].tolist()
        seqs = [group.seq for group in store.groups(0, 40)]
        assert len(store.lines(0, 2000)) == len(rows)
        (drops_lost,), (groups_lost,) = store.unreadable["drops"], store.unreadable["groups"]
    assert 1001 in drops_lost
    assert set(drops_lost) <= set(lost)
    assert sorted([*rows, *drops_lost]) == list(range(1, 2001))
    assert sorted([*seqs, *groups_lost]) == list(range(1, 41))
    assert len(groups_lost) < 10

    inside.start().write(frames(drops(np.random.default_rng(2), (1, 50)), 41))
    assert inside.groups[-1]["seq"] == 41


def test_a_unc_path_is_written_as_sqlite_wants_it(tmp_path):
    assert files.uri(PureWindowsPath(r"\\host\share\a b?.db"), "mode=ro") == (
        "file:////host/share/a%20b%3F.db?mode=ro"
    )
    odd = tmp_path / "µ #1 100%.sqlite"
    StoreWriter.open(odd).close()
    StoreReader.open(odd).close()


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize("suffixes", [("", "-wal", "-shm"), ("", "-wal"), ("",)])
def test_reads_in_a_folder_that_it_cannot_write(inside, tmp_path, suffixes):
    inside.start().write(LINES[:100], together=True)
    if suffixes == ("",):
        inside.journal.store.checkpoint()
    folder = tmp_path / "archive"
    folder.mkdir()
    for suffix in suffixes:
        os.chmod(shutil.copy(f"{inside.path}{suffix}", folder), 0o444)  # noqa: PTH101
    script = """if True:
        import os, pathlib, sys
        from gravimeter.store.reading import StoreReader
        os.chdir(sys.argv[1])
        if os.getuid() == 0:  # who may write anywhere
            os.chroot(".")
            os.setuid(65534)
        print(StoreReader.open(pathlib.Path("drops.sqlite")).last_group())"""
    folder.chmod(0o555)
    done = subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True)
    folder.chmod(0o755)
    assert done.stdout == "(2, 100)\n", done.stderr


def test_a_database_error_that_is_not_damage_is_not_hidden(format_1):
    store = StoreReader.open(format_1)
    store.close()
    with pytest.raises(sqlite3.ProgrammingError):
        store.drops(0, 10)


def test_a_group_is_among_the_summaries_before_its_summary_is_written(inside, query):
    inside.start().write(LINES[:100], together=True)
    inside.journal.check()
    inside.write(LINES[100:150], together=True)
    assert query(inside.path, "SELECT seq FROM summaries") == [(1,), (2,)]
    early = contents(inside.path)
    inside.stop()
    assert query(inside.path, "SELECT count(*) FROM summaries") == [(3,)]
    assert contents(inside.path) == early
