"""The service, beside scripts that store nothing. POSIX only."""

import contextlib
import json
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import zmq

from bench import rig
from bench.recordings import drops
from bench.speed.timing import PEERS, Row
from gravimeter.commands.demo import free_ports

PACE = 0.003  # s between drops
GROUPS = 120
IN_MEMORY = "/dev/shm" if Path("/dev/shm").is_dir() else None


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


def rows(rng, folder, options):
    script, floor = (_latencies(_peer(name, folder), rng) for name in ("lab_script", "bare_relay"))
    for place, parent in ("in memory", IN_MEMORY), ("on disk", folder):
        median, p99 = _latencies(_ours(parent), rng)
        yield Row(f"Latency, median, store {place}", median, "lab script, median", script[0])
        yield Row(f"Latency, p99, store {place}", p99, "lab script, median", script[0])
    yield Row(
        "Latency of a bare relay, median: the floor", floor[0], "lab script, median", script[0]
    )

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
