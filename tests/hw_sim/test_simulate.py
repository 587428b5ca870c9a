import itertools
import os

import numpy as np
import pandas as pd
import pytest

import gravimeter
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
