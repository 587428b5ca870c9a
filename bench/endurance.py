"""Show that the service loses nothing: random kills, and a long soak.

python -m bench.endurance [--kills 200] [--drops 5000000]
"""

import argparse
import contextlib
import itertools
import os
import random
import sqlite3
import tempfile
import threading
import time
from concurrent.futures import Future
from pathlib import Path

import msgspec
import numpy as np
import psutil

import gravimeter
from bench import rig

SIZE = 20  # drops in a group, so that many kills fall near a group's end
LAST_GROUP = 100_000  # a number that the instrument never reaches


def _instrument(pty, seed, stop):
    """Send with noise, repeats and unplugging. What nobody reads is lost, as on a wire."""
    chance, rng = random.Random(seed), np.random.default_rng(seed)
    for group in itertools.count(1):
        values = rig.GRAVITY + rng.normal(0, 10, (1, SIZE)) + 500 * (rng.random(SIZE) < 0.03)
        for line in rig.frames(values, group):
            if stop.wait(0.001):
                return
            if chance.random() < 0.0005:
                pty.unplug()
                pty.plug()
            noise = chance.randbytes(chance.randrange(30)) if chance.random() < 0.02 else b""
            os.set_blocking(pty.master, False)
            with contextlib.suppress(BlockingIOError):
                os.write(pty.master, noise + line * (1 + (chance.random() < 0.02)))


def _stalling_subscriber(endpoint, seed):
    """Every group up to the last. If the service stays away, this fails instead of ending."""
    chance, followed = random.Random(seed), []
    for group in gravimeter.subscribe(endpoint, timeout=rig.PATIENCE):
        followed.append(group)
        if group.group == LAST_GROUP:
            break
        if chance.random() < 0.01:
            time.sleep(chance.random())
    return followed


def in_background(function, *arguments):
    """A future for its result or its error. Its thread does not keep the process from ending."""
    future = Future()

    def run():
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def kill_at_random(service, subscriber, count, seed, *options):
    """Each time, the service runs for up to 1.5 s after its first status. It is left running."""
    chance = random.Random(seed)
    for _ in range(count):
        subscriber.until("status")
        deadline = time.monotonic() + chance.uniform(0, 1.5)
        while time.monotonic() < deadline:
            subscriber.receive(deadline - time.monotonic())
        service.kill()
        while subscriber.receive(0.02)[0]:
            pass
        service.start(*options)


def kills(folder, count, seed):
    """Return what was counted. Raises AssertionError if anything was lost or doubled."""
    stop = threading.Event()
    with rig.serving(folder) as (pty, service):
        plain, deaf = rig.Subscriber(service.endpoint), rig.Subscriber(service.endpoint)
        instrument = in_background(_instrument, pty, seed, stop)
        follower = in_background(_stalling_subscriber, service.endpoint, seed)
        try:
            kill_at_random(service, plain, count, seed)
            plain.until("status", ready=True, link="up")
            plain.until("group")
        finally:
            stop.set()
            instrument.result(rig.PATIENCE)
        plain.until("status", lambda status: (status["last_drop_age"] or 0) > 0.5, link="up")
        pty.write(rig.frames([rig.GRAVITY + np.arange(SIZE)], LAST_GROUP))
        last = plain.until("group", group=LAST_GROUP)["seq"]
        followed = follower.result(rig.PATIENCE)
        service.stop()
        plain.socket.close()
        deaf.socket.close()

    with contextlib.closing(sqlite3.connect(service.store)) as store:
        stored = set(store.execute("SELECT group_number, drop_number, gravity FROM drops"))
    announced = {(drop["group"], drop["drop"], drop["gravity"]) for drop in plain.seen["drop"]}
    assert announced <= stored, f"{len(announced - stored)} announced drops are lost"
    assert [group.seq for group in followed] == list(range(1, last + 1))
    assert len({group.group for group in followed}) == last, "a group was split or doubled"
    live = [group["seq"] for group in plain.seen["group"]]
    assert live == sorted(set(live)), "a group was announced twice"
    replayed = msgspec.to_builtins(gravimeter.replay(service.store).groups)
    assert len(replayed) == last
    for published in msgspec.to_builtins(followed) + plain.seen["group"]:
        again = replayed[published["seq"] - 1]
        assert msgspec.json.encode(
            {name: published[name] for name in again}
        ) == msgspec.json.encode(again)
    return {"kills": count, "drops announced": len(announced), "groups": last}


def soak(folder, drops):
    """Flood the service, with a subscriber that never reads. Return sizes in MB and times in s."""
    rng, memory, logs = np.random.default_rng(), [], []
    with rig.serving(folder) as (pty, service):
        subscriber = rig.Subscriber(service.endpoint, ["status"])
        deaf = rig.Subscriber(service.endpoint, [])
        deaf.socket.disconnect(service.endpoint)
        deaf.socket.rcvhwm = 10
        deaf.socket.subscribe("")
        deaf.socket.connect(service.endpoint)
        empty = _restart(service, subscriber)
        for first in range(0, drops // 100, 100):
            pty.write(rig.frames(rig.GRAVITY + rng.normal(0, 10, (100, 100)), first + 1))
            memory.append(psutil.Process(service.process.pid).memory_info().rss / 1e6)
            logs.append(Path(f"{service.store}-wal").stat().st_size / 1e6)
        status = subscriber.until("status", seq=drops // 100)
        assert (status["drops"], status["missed"], status["bad_lines"]) == (drops, 0, 0)
        full = _restart(service, subscriber)
        subscriber.socket.close()
        deaf.socket.close()
    fifth = max(len(memory) // 5, 1)
    return {
        "drops": drops,
        "memory, second fifth": max(memory[fifth : 2 * fifth]),
        "memory, last fifth": max(memory[-fifth:]),
        "largest WAL": max(logs),
        "store": service.store.stat().st_size / 1e6,
        "restart, empty": empty,
        "restart, full": full,
    }


def _restart(service, subscriber):
    service.kill()
    while subscriber.receive(0.05)[0]:
        pass
    started = time.monotonic()
    service.start()
    subscriber.until("status", ready=True, link="up")
    return time.monotonic() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--drops", type=int, default=5_000_000, help="a multiple of 10,000")
    options = parser.parse_args()
    seed = random.randrange(10**6)
    for run, arguments in (kills, (options.kills, seed)), (soak, (options.drops,)):
        if arguments[0]:
            with tempfile.TemporaryDirectory() as folder:
                print(run.__name__, arguments, flush=True)
                for name, value in run(folder, *arguments).items():
                    print(f"  {name:22}{round(value, 2):12,}", flush=True)


if __name__ == "__main__":
    main()
