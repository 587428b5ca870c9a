"""Firmware that listens to the service: it loses no drop, and measuring again adds no bias.

python -m bench.closed_loop [--kills 200] [--groups 500]
"""

import argparse
import contextlib
import dataclasses
import io
import itertools
import logging
import random
import sqlite3
import tempfile
import threading
from pathlib import Path

import numpy as np
import pandas as pd

import gravimeter
from bench import rig
from bench.endurance import SIZE, in_background, kill_at_random
from gravimeter_sim import firmware, itinerary, links
from gravimeter_sim.listening import Listener, spare_drops
from gravimeter_sim.measuring import Site
from gravimeter_sim.meters import PRESETS, Faults, Meter
from gravimeter_sim.noise import LineNoise, LinkFaults
from gravimeter_sim.truth import Truth

SPEED = 25  # drops a second: the service catches up between kills, so some are measured again
NOISY_LINE = LinkFaults(garbage=0.02, cuts=0.01, flips=0.01, unplugs=0.002)
METERS = {
    "fg5, no faults": dataclasses.replace(PRESETS["fg5"], faults=Faults()),
    "paper": PRESETS["paper"],
    "a10, one mode": dataclasses.replace(PRESETS["a10"], mode_offset=0.0),
    "fg5, a fifth of drops low": dataclasses.replace(
        PRESETS["fg5"], faults=Faults(jumps=0.2), jumps_low=True
    ),
    "cold-atom": PRESETS["cold-atom"],
}


@contextlib.contextmanager
def _loop(folder):
    """The instrument's end of a pty, a ready service that replies on it, and a subscriber."""
    link = links.open_link(f"pty:{Path(folder) / 'port'}", 0)
    link.plug()
    service = rig.Service(folder, Path(link.address), "--reply")
    subscriber = rig.Subscriber(service.endpoint, ["status"])
    try:
        subscriber.until("status", link="up", ready=True)
        yield link, service, subscriber
    finally:
        service.kill()
        subscriber.socket.close()
        link.unplug()


def _measure(link, meter, faults, seed, speed, goes_on):
    """Run the firmware while `goes_on(group)`. Return every measurement that it made."""
    with_spares = dataclasses.replace(meter, drops=meter.drops + spare_drops(meter.drops))
    [occupation] = itinerary.stay(with_spares, Site(), rig.START, None, seed)
    notes, noise = io.StringIO(), LineNoise(faults, seed, unplugged_for=0.05)
    patience = 0.02 if speed else 0.25  # s
    instrument = Listener(
        link, firmware.frame, noise, speed, Truth(notes, False), meter.drops, patience
    )
    instrument.run(occupation._replace(groups=itertools.takewhile(goes_on, occupation.groups)))
    return pd.read_csv(io.StringIO(notes.getvalue()))


def _reduced(measured, keep):
    """The groups, with the first or the last measurement under each drop number."""
    drops = measured.drop_duplicates(["group", "drop"], keep=keep)
    groups = gravimeter.replay(drops[["group", "drop", "time", "gravity"]]).groups
    return pd.DataFrame({"mean": group.mean, "kept": group.n_kept} for group in groups)


def _check_groups(service, measured):
    """Each group is published once and whole, from the last measurement of each of its drops."""
    expected = _reduced(measured, "last")
    following = gravimeter.subscribe(service.endpoint, timeout=rig.PATIENCE)
    with contextlib.closing(following):
        published = list(itertools.islice(following, len(expected)))
    size = measured["drop"].max()
    numbers = [(group.group, group.n) for group in published]
    assert numbers == [(number, size) for number in measured["group"].unique()]
    np.testing.assert_allclose([group.mean for group in published], expected["mean"], 0, 1e-6)


def kills(folder, count, seed):
    """Return what was counted. Raises AssertionError if anything was lost or doubled."""
    meter, stop = Meter(10.0, SIZE, 1.0, 0.0, Faults(jumps=0.05), 0.0), threading.Event()
    with _loop(folder) as (link, service, subscriber):
        instrument = in_background(
            _measure, link, meter, NOISY_LINE, seed, SPEED, lambda _: not stop.is_set()
        )
        try:
            kill_at_random(service, subscriber, count, seed, "--reply")
        finally:
            stop.set()
        measured = instrument.result(rig.PATIENCE)
        _check_groups(service, measured)
    with contextlib.closing(sqlite3.connect(service.store)) as store:
        stored = store.execute(
            "SELECT group_number, drop_number, gravity FROM drops WHERE gravity"
        ).fetchall()
    sent = set(measured[["group", "drop", "gravity"]].itertuples(index=False, name=None))
    assert set(stored) == sent, f"{len(sent - set(stored))} measured drops are lost"
    return {
        "kills": count,
        "drops measured": len(measured),
        "measured again": int(measured.duplicated(["group", "drop"]).sum()),
        "received twice": len(stored) - len(sent),
        "groups": int(measured["group"].max()),
    }


def gain(folder, meter, groups, seed):
    """Compare each group with what its first measurements alone give. Errors are in µGal."""
    with _loop(folder) as (link, service, _):
        measured = _measure(link, meter, LinkFaults(), seed, 0, lambda each: each.number <= groups)
        _check_groups(service, measured)
    once, again = _reduced(measured, "first"), _reduced(measured, "last")
    error_once, error_again = once["mean"] - rig.GRAVITY, again["mean"] - rig.GRAVITY
    shift = again["mean"] - once["mean"]
    return {
        "drops": len(measured) / groups,
        "kept once": once["kept"].mean(),
        "kept again": again["kept"].mean(),
        "RMS once": np.sqrt(np.mean(error_once**2)),
        "RMS again": np.sqrt(np.mean(error_again**2)),
        "bias again": error_again.mean(),
        "bias ±": error_again.std(ddof=1) / groups**0.5,
        "shift": shift.mean(),
        "shift ±": shift.std(ddof=1) / groups**0.5,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--groups", type=int, default=500)
    options = parser.parse_args()
    logging.disable(logging.WARNING)  # the firmware misses the service after each kill
    seed = random.randrange(10**6)
    print("seed", seed, flush=True)
    if options.kills:
        with tempfile.TemporaryDirectory() as folder:
            print(pd.Series(kills(folder, options.kills, seed)).to_string(), flush=True)
    if options.groups:
        rows = {}
        for offset, (name, meter) in enumerate(METERS.items()):
            with tempfile.TemporaryDirectory() as folder:
                rows[name] = gain(folder, meter, options.groups, seed + offset)
        print(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    main()
