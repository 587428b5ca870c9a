import contextlib
import json
import sqlite3

import msgspec
import numpy as np
import pandas as pd
import pytest

import gravimeter
from bench.recordings import drops
from bench.rig import START, frames, iso

FIGURES = "seq", "n", "n_kept", "mean", "scatter", "uncertainty", "flags", "rejected", "corrections"


def execute(path, script):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
        return [json.loads(text) for (text,) in connection.execute("SELECT json FROM groups")]


def figures(groups):
    groups = json.loads(msgspec.json.encode(groups))
    return [[group[name] for name in FIGURES] for group in groups]


@pytest.fixture
def released(reference, tmp_path):
    """A store that version 0.1.0 wrote at two stations, and the groups that it published."""
    path = tmp_path / "released.sqlite"
    return path, execute(path, (reference / "store-format-1-epochs.sql").read_text())


@pytest.fixture
def week(pty, serve):
    """Two piers 3 µGal apart, an unannounced move, and the first pier again."""
    values = drops(np.random.default_rng(3), (16, 50)) + np.repeat([0, 3, 9000, 0], 4)[:, None]
    lines = frames(values)
    service, subscriber = serve(pty.path, "--station East --measured-height 100")
    for part, station in (slice(0, 200), "West"), (slice(200, 600), "East"), (slice(600, 800), ""):
        pty.write(lines[part])
        subscriber.groups(part.stop // 50)
        service.stop()
        if station:
            service.start("--measured-height 100 --station", station)
            subscriber.until("status", ready=True, link="up", drops=0)
    return service.store, subscriber.seen["group"]


def test_the_published_numbers_come_back_and_the_store_is_not_written_to(released, run, tmp_path):
    path, published = released
    before = path.read_bytes()
    result = gravimeter.replay(path, exclude=["@1"], budget={"setup": 1})
    assert figures(result.groups) == figures(published)
    assert (len(result.occupations), result.mean) == (2, None)
    run("replay", path, "--drops drops.csv --report report.html --compare")
    kept = pd.read_csv(tmp_path / "drops.csv").query("kept == 1").groupby("seq")["corrected"]
    assert list(kept.mean()) == pytest.approx([group["mean"] for group in published], abs=1e-3)
    assert path.read_bytes() == before


def test_an_option_that_bears_on_the_result_reduces_the_drops_again(released):
    path, _ = released
    published = execute(path, "UPDATE groups SET json = json_set(json, '$.uncertainty', 77.0)")
    assert figures(gravimeter.replay(path).groups) == figures(published)
    again = gravimeter.replay(path, k=10).groups
    assert [group.n for group in again] == [group["n"] for group in published]
    assert max(group.uncertainty for group in again) < 20


def test_the_tide_that_an_older_version_published_is_shown_as_it_was(released, run, tmp_path):
    path, _ = released
    run("replay", path, "--drops drops.csv")
    table = pd.read_csv(tmp_path / "drops.csv").query("kept == 1")
    added = table.filter(like="_correction").sum(axis=1)
    assert list(table["corrected"] - table["gravity"]) == pytest.approx(list(added), abs=1e-3)
    assert "earlier version's" in gravimeter.replay(path).inputs[0].notes[0]
    assert "earlier" not in str(gravimeter.replay(path, tide=True).inputs[0].notes)


@pytest.mark.parametrize(
    ("stored", "given", "source"),
    [
        ("'$.tide_groups', 'gone.ini'", {"tide": False}, None),
        ("'$.polar_x', 0.1, '$.polar_y', 0.2", {"tide": False, "polar": False}, None),
        ("'$.polar', json('true')", {"tide": False, "polar_x": 0.1, "polar_y": 0.2}, "a fixed"),
    ],
)
def test_an_option_cancels_the_stored_settings_that_it_contradicts(released, stored, given, source):
    path, _ = released
    execute(path, f"UPDATE settings SET json = json_set(json, {stored})")
    terms = gravimeter.replay(path, **given).occupations[-1].terms
    assert [term.source[:7] for term in terms] == ([source] if source else [])


def test_lines_that_are_read_again_keep_their_stations_apart(released):
    result = gravimeter.replay(released[0], reread=True)
    assert [each.station for each in result.occupations] == ["Pier-A", "Pier-B"]
    assert (result.mean, result.campaign.corrections) == (None, ())


def test_settings_that_this_version_does_not_know_are_no_obstacle(released):
    path, published = released
    changes = (
        "'$.colour', 'red', '$.method', 'future', '$.latitude', 'north', '$.tide', json('true')"
    )
    execute(path, f"UPDATE settings SET json = json_set(json, {changes})")
    assert figures(gravimeter.replay(path).groups) == figures(published)


def test_a_field_week_in_one_store(week):
    store, published = week
    whole = gravimeter.replay(store)
    assert [each.station for each in whole.occupations] == ["East", "West", None, "East"]
    assert [group.station for group in whole.groups] == [group["station"] for group in published]
    assert (whole.mean, [each.occupations for each in whole.stations]) == (None, [(1, 4)])
    assert gravimeter.replay(store, occupation="east").mean == whole.stations[0].mean

    period = {"start": iso(START + 4000), "end": iso(START + 6000)}
    for choice in {"occupation": 3}, period:
        result = gravimeter.replay(store, **choice)
        assert (result.occupations, result.inputs[0].drops) == (whole.occupations[2:3], 200)
    again = gravimeter.replay(store, occupation=3, method="sigma-clip")
    assert [group.seq for group in again.groups] == [9, 10, 11, 12]
    assert [(each.number, each.station) for each in again.occupations] == [(3, None)]
    assert again.inputs[0].drops == 200  # the rest was not read

    moved = gravimeter.replay(store, station="West", target_height=0, gradient=-3).occupations
    assert [(each.station, each.height_cm) for each in moved[:2]] == [("East", 100), ("West", 0)]
    with pytest.raises(gravimeter.SettingsError, match="several stations"):
        gravimeter.replay(store, station="North")


def test_a_damaged_page_leaves_the_rest_and_is_named(week):
    store, published = week
    data = bytearray(store.read_bytes())
    page = data.index(b"$DROP,6,25,") // 4096 * 4096
    data[page : page + 4096] = b"\xa5" * 4096
    store.write_bytes(data)
    result, again = gravimeter.replay(store), gravimeter.replay(store, k=10)
    assert figures(result.groups) == figures(published)
    assert 700 < again.campaign.n_drops < 800
    for each in result, again:
        assert "rows of its table drops are missing" in each.inputs[0].notes[0]


def test_long_lines_are_read_again_in_another_unit_or_with_a_requirement(pty, serve):
    values = drops(np.random.default_rng(4), (1, 50), "clean")[0]
    service, subscriber = serve(pty.path, "--format json --group-size 50 --station Pier")
    pty.write(
        json.dumps({"note": "x" * 800, "fit": place % 10, "gravity": value / 1000}).encode() + b"\n"
        for place, value in enumerate(values.tolist())
    )
    subscriber.groups(1)
    [group] = gravimeter.replay(service.store, unit="mGal", require="fit<9").groups
    assert (group.station, {drop.reason for drop in group.rejected}) == ("Pier", {"quality"})
    assert group.mean == pytest.approx(values[np.arange(50) % 10 < 9].mean(), abs=1e-3)
    with pytest.raises(gravimeter.InputError, match=r"another format .* add --reread"):
        gravimeter.replay(service.store, format="frame")
