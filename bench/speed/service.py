"""The service, beside scripts that do less. POSIX only."""

import contextlib
import json
import os
import select
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import zmq

import gravimeter
from bench import rig
from bench.recordings import drops
from bench.speed.timing import PEERS, Row, per_call, process
from gravimeter.client.feed import Feed
from gravimeter.client.subscription import read_drops
from gravimeter.commands.demo import free_ports
from gravimeter.protocol.messages import Status

PACE = 0.003  # s between drops
GROUPS = 120
IN_MEMORY = "/dev/shm" if Path("/dev/shm").is_dir() else None
ANSWERS = 4000
LARGE_STORE, SMALL_STORE = 5_000_000, 50_000  # drops
LOADING = Path(__file__).parents[2] / "tests" / "reference" / "ocean-loading.blq"
ALL_CORRECTIONS = [
    "--latitude 48.3905 --longitude -4.4861 --elevation 100 --tide --pressure --polar",
    "--ocean-loading",
    LOADING,
    "--measured-height 120 --target-height 100 --gradient -3 --target-uncertainty 1",
]


@contextlib.contextmanager
def _ours(parent):
    with tempfile.TemporaryDirectory(dir=parent) as folder, rig.serving(folder) as (pty, service):
        yield pty.write, service.endpoint


@contextlib.contextmanager
def _ours_on_zmq(parent):
    with (
        tempfile.TemporaryDirectory(dir=parent) as folder,
        zmq.Context.instance().socket(zmq.PUB) as publisher,
    ):
        publisher.sndhwm = 0
        service = rig.Service(
            folder, f"tcp://127.0.0.1:{publisher.bind_to_random_port('tcp://127.0.0.1')}"
        )
        try:
            subscriber = rig.Subscriber(service.endpoint, ["status"])
            with subscriber.socket:
                subscriber.until("status", link="up", ready=True)
            yield lambda lines: [publisher.send(line) for line in lines], service.endpoint
        finally:
            service.kill()


@contextlib.contextmanager
def _peer(name, folder):
    pty, endpoint = rig.Pty(folder / "port"), f"tcp://127.0.0.1:{free_ports(1)}"
    process = subprocess.Popen([*PEERS, name, pty.path, endpoint])
    try:
        yield pty.write, endpoint
    finally:
        process.kill()
        process.wait()
        pty.unplug()


@contextlib.contextmanager
def _listening(endpoint, topic):
    subscriber = rig.Subscriber(endpoint, [topic, "status"])
    with subscriber.socket as socket:
        subscriber.until("status")
        socket.unsubscribe("status")
        socket.rcvtimeo = int(1000 * rig.PATIENCE)
        yield socket


def _latencies(server, rng):
    """From writing a group's last drop until a subscriber has the group: the median and p99."""
    taken = []
    with server as (write, endpoint), _listening(endpoint, "group") as socket:
        for place, line in enumerate(rig.frames(drops(rng, (GROUPS, 100))), 1):
            time.sleep(PACE)
            started = time.perf_counter()
            write(line)
            if place % 100 == 0:
                socket.recv()
                socket.recv()
                taken.append(time.perf_counter() - started)
    return np.percentile(taken[3:], [50, 99])


def _throughput(server, lines):
    """It fails unless every drop comes out."""
    with server as (write, endpoint), _listening(endpoint, "drop") as socket:
        started = time.perf_counter()
        threading.Thread(target=write, args=(lines,)).start()
        for _ in range(2 * len(lines)):
            socket.recv()
        return len(lines) / (time.perf_counter() - started)


@contextlib.contextmanager
def _replying(parent):
    with (
        tempfile.TemporaryDirectory(dir=parent) as folder,
        rig.serving(folder, "--reply", *ALL_CORRECTIONS) as (pty, _),
    ):
        yield pty


@contextlib.contextmanager
def _echo(parent):
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        pty, script = rig.Pty(Path(folder) / "port"), Path(__file__).with_name("echo.py")
        process = subprocess.Popen([sys.executable, script, pty.path, Path(folder) / "lines"])
        try:
            _read_until(pty, b"ready")
            yield pty
        finally:
            process.kill()
            process.wait()
            pty.unplug()


def _read_until(pty, text):
    heard = b""
    while b"\n" not in heard.partition(text)[2]:
        assert select.select([pty.master], [], [], rig.PATIENCE)[0], heard
        heard += os.read(pty.master, 4096)


def _answer_times(parent, rng):
    """From writing a frame until its answer is read: ours, and the echo's. They take turns."""
    taken, now = ([], []), time.time()
    with _replying(parent) as ours, _echo(parent) as theirs:
        for place, value in enumerate(drops(rng, ANSWERS).tolist()):
            group, drop = place // 100 + 1, place % 100 + 1
            line = rig.frame(group, drop, 100, now + 10 * (place - ANSWERS), value, "1001.20")
            for pty, times, text in zip((ours, theirs), taken, (b"$ACK", b"$DROP"), strict=True):
                time.sleep(PACE)
                started = time.perf_counter()
                pty.write(line)
                _read_until(pty, text)
                times.append(time.perf_counter() - started)
    return np.percentile(np.array(taken)[:, 200:], [50, 99], axis=1)


def reply_rows(rng, folder):
    for place, parent in ("on disk", folder), ("in memory", IN_MEMORY):
        for name, times in zip(("median", "p99"), _answer_times(parent, rng), strict=True):
            yield Row(f"`$ACK`, {name}, store {place}", times[0], f"echo, {name}", times[1])


def following_rows(rng, folder):
    path, taken = folder / "growing.csv", []
    lines = [
        f"{rig.iso(rig.START + 10 * place)},{value:.2f}\n".encode()
        for place, value in enumerate(drops(rng, 400).tolist())
    ]
    path.write_bytes(b"time,gravity\n" + b"".join(lines[:200]))
    service = rig.Service(folder, path)
    try:
        subscriber = rig.Subscriber(service.endpoint, ["status"])
        with subscriber.socket:
            subscriber.until("status", ready=True, drops=200)
        with _listening(service.endpoint, "drop") as socket, path.open("ab", buffering=0) as file:
            for line in lines[200:]:
                time.sleep(rng.uniform(0, 0.05))
                started = time.perf_counter()
                file.write(line)
                while socket.recv_multipart()[0] != b"drop":
                    pass
                taken.append(time.perf_counter() - started)
        idle = psutil.Process(service.process.pid).cpu_percent(interval=20)
    finally:
        service.kill()
    yield Row("Following a file: line to published drop, median", np.median(taken))
    yield Row("Following a file: line to published drop, slowest", max(taken))
    yield Row("Following a file: CPU while idle", idle, unit="%")


def _join_as_page(endpoint):
    """What the live page needs: the recent groups, and the drops of the last one."""
    groups = []
    with Feed(endpoint, [b"group", b"drop"], -200) as feed:
        while len(groups) < 200:
            groups += [each for each in feed.poll(rig.PATIENCE) if not isinstance(each, Status)]
    assert len(read_drops(endpoint, groups[-1].seq).drops) == 100


def _joining_times(rng, parent, count):
    with tempfile.TemporaryDirectory(dir=parent) as folder, rig.serving(folder) as (pty, service):
        last, subscriber = count // 100, rig.Subscriber(service.endpoint, ["status"])
        for first in range(0, last, 500):
            station = 5000 * (first // 500 % 7)  # µGal, so that each part is an occupation
            pty.write(rig.frames(station + drops(rng, (500, 100)), first + 1))
        with subscriber.socket:
            subscriber.until("status", seq=last)
            service.stop()
            started = time.perf_counter()
            service.start()
            subscriber.until("status", ready=True, drops=0)
            restart = time.perf_counter() - started
        joins = [
            _join_as_page,
            lambda endpoint: next(gravimeter.subscribe(endpoint, last - 1, timeout=rig.PATIENCE)),
        ]
        selecting = process(*rig.command("replay", service.store, "--occupation 1"))[0]
        return [*per_call(joins, [service.endpoint], rounds=21), restart, selecting]


def joining_rows(rng, folder):
    large, small = (_joining_times(rng, folder, count) for count in (LARGE_STORE, SMALL_STORE))
    names = (
        "A page joins",
        "A subscriber joins",
        "A restart, until ready, with",
        "`replay` of one occupation out of",
    )
    for name, ours, theirs in zip(names, large, small, strict=True):
        yield Row(f"{name} a store of {LARGE_STORE:,} drops", ours, f"of {SMALL_STORE:,}", theirs)


def rows(rng, folder, options):
    for part in latency_rows, reply_rows, flood_rows, following_rows, joining_rows:
        yield from part(rng, folder)


def latency_rows(rng, folder):
    script, floor = (_latencies(_peer(name, folder), rng) for name in ("lab_script", "bare_relay"))
    for place, parent in ("in memory", IN_MEMORY), ("on disk", folder):
        median, p99 = _latencies(_ours(parent), rng)
        yield Row(f"Latency, median, store {place}", median, "lab script, median", script[0])
        yield Row(f"Latency, p99, store {place}", p99, "lab script, median", script[0])
    yield Row(
        "Latency of a bare relay, median: the floor", floor[0], "lab script, median", script[0]
    )


def flood_rows(rng, folder):
    values = drops(rng, (2000, 100))
    lines = rig.frames(values)
    messages = [
        json.dumps(
            {
                "group": place // 100 + 1,
                "drop": place % 100 + 1,
                "size": 100,
                "time": rig.iso(rig.START + 10 * place),
                "gravity": value,
            }
        ).encode()
        for place, value in enumerate(values.ravel().tolist())
    ]
    relay = _throughput(_peer("readline_relay", folder), lines[:20_000])
    for what, server, sent in [
        ("Flood, serial, store on disk", _ours(folder), lines),
        ("Flood, ZMQ, store on disk", _ours_on_zmq(folder), messages),
        ("Flood of a bare relay: the floor", _peer("bare_relay", folder), lines),
    ]:
        yield Row(what, _throughput(server, sent), "readline relay", relay, "drops/s")
