"""Real parts for benchmarks and tests: a pty, a service process, a plain subscriber."""

import binascii
import contextlib
import json
import os
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import zmq

from gravimeter.commands.demo import free_ports

GRAVITY = 980_123_456.0
START = 1_519_272_000.0
PATIENCE = 90.0  # s; enough for a cold start on a busy machine


def command(*arguments):
    """A gravimeter command line. Text is split into words; paths and lists of words are not."""
    line = [sys.executable, "-m", "gravimeter"]
    for each in arguments:
        words = each.split(" ") if isinstance(each, str) else each
        line += words if isinstance(words, list) else [str(words)]
    return line


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def frame(group="", drop="", size="", time=None, gravity=GRAVITY, pressure=""):
    time = "" if time is None else time if isinstance(time, str) else iso(time)
    body = f"DROP,{group},{drop},{size},{time},{gravity:.3f},{pressure}".encode()
    return b"$%s*%04X\r\n" % (body, binascii.crc_hqx(body, 0xFFFF))


def frames(values, first_group=1):
    """One line for each value of a (groups, drops) array, 10 s apart."""
    size = len(values[0])
    return [
        frame(group, drop, size, START + 10 * ((group - 1) * size + drop), value)
        for group, row in enumerate(values, first_group)
        for drop, value in enumerate(row, 1)
    ]


class Pty:
    """The instrument's end of a serial cable. POSIX only."""

    def __init__(self, path):
        self.path = Path(path)
        self.plug()

    def plug(self):
        import tty

        self.master, self._port = os.openpty()
        tty.setraw(self._port)
        self.path.symlink_to(os.ttyname(self._port))

    def write(self, data):
        view = memoryview(data if isinstance(data, bytes) else b"".join(data))
        while view:
            view = view[os.write(self.master, view) :]

    def unplug(self):
        if self.path.is_symlink():
            self.path.unlink()
            os.close(self.master)
            os.close(self._port)


class Subscriber:
    """Plain pyzmq, with none of the product's help."""

    def __init__(self, endpoint, topics=("",)):
        self.socket = zmq.Context.instance().socket(zmq.SUB)
        self.socket.linger, self.socket.rcvhwm, self.socket.reconnect_ivl = 0, 0, 10
        for topic in topics:
            self.socket.subscribe(topic)
        self.socket.connect(endpoint)
        self.seen = {"drop": [], "group": [], "status": []}

    def receive(self, seconds):
        if not self.socket.poll(max(int(1000 * seconds), 0)):
            return None, None
        topic, body = self.socket.recv_multipart()
        message = json.loads(body, parse_constant=_refuse)
        self.seen[topic.decode()].append(message)
        return topic.decode(), message

    def until(self, topic, condition=lambda message: True, **fields):
        """The next message on a topic that has these fields."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            found, message = self.receive(deadline - time.monotonic())
            if found == topic and fields.items() <= message.items() and condition(message):
                return message
        raise TimeoutError(f"no {topic} with {fields}; the last: {self.seen[topic][-1:]}")

    def groups(self, count):
        while len(self.seen["group"]) < count:
            self.until("group")
        return self.seen["group"]


def _refuse(constant):
    raise ValueError(f"{constant} is not JSON")


class Service:
    def __init__(self, folder, source, *options, environment=None, before=None):
        self.store, self.log_path = Path(folder) / "drops.sqlite", Path(folder) / "serve.log"
        self.port = free_ports(2)
        self.endpoint = f"tcp://127.0.0.1:{self.port}"
        self._arguments = ["--source", source, "--publish", self.endpoint, "--store", self.store]
        self._environment, self._before = {**os.environ, **(environment or {})}, before
        self.start(*options)

    def start(self, *options):
        with self.log_path.open("ab") as log:
            line = command("serve", *self._arguments, *options)
            self.process = subprocess.Popen(
                line, stderr=log, env=self._environment, preexec_fn=self._before
            )

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return self.log_path.read_text()


@contextlib.contextmanager
def serving(folder, *options):
    """A ready service on a pty."""
    pty = Pty(Path(folder) / "port")
    service = Service(folder, pty.path, *options)
    try:
        subscriber = Subscriber(service.endpoint, ["status"])
        with subscriber.socket:
            subscriber.until("status", link="up", ready=True)
        yield pty, service
    finally:
        service.kill()
        pty.unplug()
