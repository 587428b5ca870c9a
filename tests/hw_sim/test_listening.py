"""The closed loop: the simulator's firmware and the manual's, against the real service."""

import contextlib
import os
import re
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import gravimeter
from bench import closed_loop
from bench.rig import GRAVITY, PATIENCE

HERE = Path(__file__).parent
needs_pty = pytest.mark.skipif(os.name != "posix", reason="needs a pty")


def stored_gravity(service):
    with contextlib.closing(sqlite3.connect(service.store)) as store:
        return {gravity for (gravity,) in store.execute("SELECT gravity FROM drops WHERE gravity")}


@needs_pty
def test_no_measured_drop_is_lost_or_doubled_through_kills_and_noise(tmp_path):
    assert closed_loop.kills(tmp_path, 3, seed=1)["groups"] > 1


@needs_pty
def test_measuring_again_fills_the_groups(tmp_path):
    found = closed_loop.gain(tmp_path, closed_loop.METERS["a10, one mode"], 6, seed=1)
    assert found["kept once"] < 115 < 118 < found["kept again"]  # of 120, of which 8 % fail


def test_the_simulator_stops_at_the_target(spawn, serve, tmp_path):
    simulator = spawn(
        "simulate --to socket://127.0.0.1:0 --reply --speed 0 --preset fg5 --group-size 20"
        " --start 2020-01-01 --jumps 0.05 --flips 0.005 --truth truth.csv"
    )
    source = simulator.stdout.readline().strip()
    service, subscriber = serve(source, "--reply --target-uncertainty 0.8", until={})
    assert simulator.wait(PATIENCE) == 0
    assert "reached" in simulator.stderr.read()
    truth = pd.read_csv(tmp_path / "truth.csv")
    occupation = subscriber.until("status", seq=truth["group"].max())["occupation"]
    assert occupation["mean"] == pytest.approx(GRAVITY, abs=2.4)
    assert stored_gravity(service) == set(truth["gravity"])


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_manuals_firmware(pty, serve, tmp_path):
    page = (HERE.parents[1] / "docs" / "firmware.md").read_text("utf-8")
    (tmp_path / "firmware.c").write_text(re.search(r"(?s)```c\n(.*?)```", page)[1], "utf-8")
    strict = "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"
    subprocess.run(["cc", *strict, "firmware.c", HERE / "board.c"], cwd=tmp_path, check=True)
    options = "--reply --target-uncertainty 0.7"
    service, subscriber = serve(pty.path, options)
    with subprocess.Popen(
        [tmp_path / "a.out"], stdin=pty.master, stdout=pty.master, stderr=subprocess.PIPE
    ) as board:
        try:
            subscriber.until("group", seq=3)
            service.kill()
            service.start(options)
            measured = [float(line) for line in board.communicate(timeout=PATIENCE)[1].split()]
        finally:
            board.kill()
    assert board.returncode == 0
    assert stored_gravity(service) == set(measured)
    groups = gravimeter.replay(service.store, open_group=True).groups
    assert [(group.group, group.n) for group in groups] == [(n + 1, 20) for n in range(len(groups))]
    assert len(measured) > 20 * len(groups)
