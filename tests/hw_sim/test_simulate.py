import itertools
import os

import numpy as np
import pandas as pd
import pytest

import gravimeter
from gravimeter.commands.simulate import simulate
from gravimeter_sim.measuring import Site, measure
from gravimeter_sim.meters import PRESETS

LINK_FAULTS = "--garbage", 0.02, "--cuts", 0.02, "--silences", 0.002


@pytest.mark.parametrize(
    ("preset", "scatter", "memory"),
    [("paper", 33, 0), ("fg5", 8.5, 0), ("a10", 36.5, 0), ("cold-atom", 68, 0.89)],
)
def test_presets_have_their_instruments_noise(preset, scatter, memory):
    groups = itertools.islice(measure(PRESETS[preset], Site(), 0, seed=1), 200)
    noise = np.concatenate([(group.gravity - group.truth)[group.faults == ""] for group in groups])
    assert noise.std() == pytest.approx(scatter, rel=0.04)
    assert np.corrcoef(noise[1:], noise[:-1])[0, 1] == pytest.approx(memory, abs=0.05)


def test_a_seed_gives_one_campaign_in_every_format_with_its_truth(run, tmp_path):
    faults = "--bursts", 0.1, "--earthquakes", 0.1, "--microseism", 5, "--preset", "fg5"
    results = []
    for name, form in ("a.csv", "columns"), ("b.log", "frame"), ("c.log", "json"):
        run("simulate --out", name, "--format", form, *faults)
        results.append(gravimeter.replay(tmp_path / name))
    assert results[0].groups == results[1].groups == results[2].groups
    truth = pd.read_csv(tmp_path / "a.truth.csv")
    assert set(truth["fault"].dropna()) == {"spike", "jump", "burst", "earthquake"}
    assert results[0].mean == pytest.approx(truth["truth"].mean(), abs=3 * results[0].uncertainty)


def test_a_tare_lasts(run, tmp_path):
    run("simulate --out a.csv --tares 0.1 --scatter 0 --clean")
    truth = pd.read_csv(tmp_path / "a.truth.csv")
    assert (truth["gravity"] == truth["truth"]).all()
    assert 1 < truth["truth"].nunique() < 12


@pytest.mark.parametrize("link", ["pty", "socket://127.0.0.1:0", "tcp://127.0.0.1:*"])
def test_each_link_delivers_what_a_file_holds(link, run, spawn, serve, tmp_path):
    if link == "pty" and os.name != "posix":
        pytest.skip("needs a pty")
    options = "--groups", 8, "--speed", 0, "--start", "2020-01-01T00:00:00Z", *LINK_FAULTS
    run("simulate --out same.log --format", "json" if "tcp" in link else "frame", *options)
    expected = gravimeter.replay(tmp_path / "same.log")
    simulator = spawn("simulate --to", link, *options)
    service, subscriber = serve(simulator.stdout.readline().strip(), until={})
    subscriber.until("status", drops=expected.inputs[0].drops, ready=True)
    assert simulator.wait() == 0
    assert expected.inputs[0].unreadable > 5
    assert gravimeter.replay(service.store, open_group=True).groups == expected.groups


def test_it_unplugs_and_keeps_its_pace(spawn, serve):
    simulator = spawn(
        "simulate --to socket://127.0.0.1:0 --preset a10 --groups 1 --speed 200 --unplugs 0.02"
    )
    service, subscriber = serve(simulator.stdout.readline().strip(), until={})
    assert subscriber.until("group")["n"] == 120
    assert service.log.count("link up") > 1


def test_a_real_port(pty, run):
    run("simulate --to", pty.path, "--groups 1 --group-size 3 --speed 0 --baud 9600")
    assert os.read(pty.master, 30).startswith(b"$DROP,1,1,3,")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--out a.csv --tide --latitude 45", "needs --latitude and --longitude"),
        ("--out a.csv --reply", "--reply needs"),
        ("--out a.csv --separate-files", "needs --out, and --week"),
        ("--out a.csv --stations A,../B", "a station cannot be"),
    ],
)
def test_a_wrong_call_says_why_and_writes_nothing(options, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(gravimeter.SettingsError, match=words):
        simulate(options.split(), standalone_mode=False)
    assert not list(tmp_path.iterdir())


def test_a_field_week_in_one_file_or_in_several(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for options in "--out week.csv", "--out day.csv --separate-files":
        simulate([*options.split(), "--week", "--groups", "6"], standalone_mode=False)
    week, truth = pd.read_csv("week.csv"), pd.read_csv("week.truth.csv")
    days = sorted(tmp_path.glob("day-*.csv"))
    assert week.equals(pd.concat(map(pd.read_csv, days), ignore_index=True))
    assert truth.equals(pd.read_csv("day.truth.csv"))
    assert week[["time", "gravity", "station"]].equals(truth[["time", "gravity", "station"]])

    visits = truth.groupby("occupation").first()
    assert (visits["station"].nunique(), visits["station_gravity"].nunique()) == (5, 5)
    assert (pd.to_datetime(visits["time"]).diff().dropna() == pd.Timedelta(days=1)).all()
    setup_errors = (visits["truth"] - visits["station_gravity"]).abs()
    assert setup_errors.between(0.001, 6).all()
    assert (visits["truth"].diff().dropna().abs() > 1900).all()
