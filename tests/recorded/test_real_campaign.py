"""FG5 no. 215 at Pecný, measured by Kostelecký and Pálinkáš. The files are kept elsewhere."""

import json

import numpy as np
import pytest

import gravimeter
from bench.rig import frames


@pytest.fixture
def sets(pecny):
    return np.loadtxt(pecny.with_name("494_GLA_AD.set.txt"), skiprows=4, usecols=(4, 5, 6))


@pytest.fixture
def drops(pecny):
    return np.loadtxt(pecny, skiprows=4, usecols=(0, 1, 5, 30))


def test_the_default_agrees_with_g(pecny, sets, drops):
    groups = gravimeter.replay(pecny).groups
    assert [group.mean for group in groups] == pytest.approx(sets[:, 0], abs=0.5)
    rejected = {drop.gravity for group in groups for drop in group.rejected}
    gross = drops[np.abs(drops[:, 2] - np.median(drops[:, 2])) > 60, 2]
    assert len(gross) == 4
    assert set(gross) <= rejected
    assert len(rejected) <= 9


def test_sigma_clip_gives_gs_numbers(run, pecny, sets, drops):
    result = json.loads(run("replay", pecny, "--method sigma-clip --json --compare").stdout)
    groups, campaign = result["groups"], result["campaign"]
    assert [
        [group["group"], drop["drop"]] for group in groups for drop in group["rejected"]
    ] == drops[drops[:, 3] == 1, :2].tolist()
    assert np.array(
        [[group["mean"], group["scatter"], group["precision"]] for group in groups]
    ) == pytest.approx(sets, abs=0.001)
    assert [round(campaign[name], 2) for name in ("mean", "scatter", "precision", "height_cm")] == [
        980930208.70,
        1.35,
        0.43,
        125,
    ]
    assert result["comparison"]["n_disagreements"] == 0


def test_the_service_gives_the_same_means(pecny, drops, pty, serve):
    _, subscriber = serve(pty.path)
    pty.write(frames(drops[:, 2].reshape(10, 100)))
    assert [group["mean"] for group in subscriber.groups(10)] == [
        group.mean for group in gravimeter.replay(pecny).groups
    ]
