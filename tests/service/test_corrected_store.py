"""A service with every correction, and its store once their files are gone."""

import shutil

import numpy as np
import pytest

import gravimeter
from bench import recordings, rig
from bench.speed.corrections import as_options, every_correction


def test_replay_needs_no_file_and_gives_the_published_bits(pty, serve, tmp_path):
    (folder := tmp_path / "files").mkdir()
    settings = every_correction(folder, rig.START, 86400)
    settings["ocean_loading"] = shutil.copy(settings["ocean_loading"], folder)
    del settings["pressure"]
    service, subscriber = serve(pty.path, *as_options(settings))
    pty.write(rig.frames(recordings.drops(np.random.default_rng(0), (3, 30))))
    published = subscriber.groups(3)
    assert published[0]["corrections"] == ["tide", "ocean-load", "polar", "series", "height"]

    def means(**options):
        return [group.mean for group in gravimeter.replay(service.store, **options).groups]

    lower = gravimeter.replay(service.store, without=["height"])
    assert means(**lower.settings) == [group.mean for group in lower.groups]
    shutil.rmtree(folder)
    assert means(method="guarded-lof") == [group["mean"] for group in published]
    assert [group.mean - 90 for group in lower.groups] == pytest.approx(means(), abs=1e-6)
