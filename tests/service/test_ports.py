"""The links alone, in this process, against real ptys, sockets and pyserial's RFC 2217 server."""

import contextlib
import json
import os
import select
import shutil
import socket
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
import serial
import serial.rfc2217
import zmq

from bench.rig import PATIENCE
from gravimeter.errors import SettingsError
from gravimeter.service import ports
from gravimeter.service.inbox import Inbox
from gravimeter.service.serial_link import SerialLink
from gravimeter.service.zmq_link import ZmqLink
from gravimeter.settings import Service

IAC = serial.rfc2217.IAC


class Listener:
    """A running link, and the service's end of its inbox."""

    def __init__(self, source, wire_format="json", **settings):
        self.inbox, self.lines = Inbox(), []
        self.link = (
            ZmqLink(source, self.inbox, wire_format)
            if source.startswith("tcp:")
            else SerialLink(source, Service(**settings), False, self.inbox)
        )
        self.link.start()

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, (self.link.problem, self.lines[-3:])
            if arrival := self.inbox.take(0.05):
                self.lines += arrival.lines

    def until_up(self):
        self.until(lambda: self.link.up_since)

    def first_lines(self, count):
        self.until(lambda: len(self.lines) >= count)
        return self.lines


@pytest.fixture
def listen():
    started = []

    def start(source, **settings):
        started.append(Listener(str(source), **settings))
        return started[-1]

    yield start
    for listener in started:
        listener.link.stop()


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.settimeout(PATIENCE)
        yield SimpleNamespace(
            address=f"127.0.0.1:{listening.getsockname()[1]}", accept=lambda: listening.accept()[0]
        )


def receive(end):
    """From a socket, or from a pty's descriptor."""
    assert select.select([end], [], [], PATIENCE)[0]
    return os.read(end, 1 << 16) if isinstance(end, int) else end.recv(1 << 16)


class TerminalServer:
    """pyserial's side of RFC 2217, in front of a port that only remembers its settings."""

    def __init__(self, connection):
        self.connection, self.port = connection, serial.serial_for_url("loop://")
        self.manager = serial.rfc2217.PortManager(
            self.port, SimpleNamespace(write=connection.sendall)
        )

    def receive(self):
        return b"".join(self.manager.filter(receive(self.connection)))


@pytest.fixture(params=["device", "spy", "socket", "rfc2217"])
def two_ends(request, listen, server):
    """A link that is up, and a function that reads at the instrument's end.

    spy:// cannot be polled, so it takes the path that a COM port takes on Windows.
    """
    kind = request.param
    with contextlib.ExitStack() as stack:
        if kind in ("device", "spy"):
            pty = request.getfixturevalue("pty")
            listener = listen(f"spy://{pty.path}?file={os.devnull}" if kind == "spy" else pty.path)
            end = pty.master
        else:
            listener = listen(f"{kind}://{server.address}")
            end = stack.enter_context(server.accept())
        listener.until_up()
        read = TerminalServer(end).receive if kind == "rfc2217" else lambda: receive(end)
        yield listener.link, read


def test_replies_are_whole_in_order_and_bounded_while_nobody_reads(two_ends, caplog, monkeypatch):
    link, read = two_ends
    monkeypatch.setattr(ports, "MOST_UNSENT", 5000)
    sent = []
    while "does not read its replies" not in caplog.text:
        assert len(sent) < 20_000  # 20 MB, which is more than any system's buffers hold
        sent.append(b"$%06d" % len(sent) + b"\xff" + 1000 * b"x" + b"\r\n")
        link.send(sent[-1])
    expected, received = b"".join(sent[:-1]), bytearray()
    while len(received) < len(expected):
        received += read()
    link.send(b"$LAST\r\n")
    while not received.endswith(b"$LAST\r\n"):
        received += read()
    assert received == expected + b"$LAST\r\n"


def test_a_reply_while_the_link_is_down_is_left_out(listen, pty):
    pty.unplug()
    listener = listen(pty.path)
    listener.link.send(b"$OLD\r\n")
    pty.plug()
    listener.until_up()
    listener.link.send(b"$NEW\r\n")
    assert receive(pty.master) == b"$NEW\r\n"


def test_a_link_that_fails_is_tried_ever_more_slowly(tmp_path):
    link, waits = SerialLink(str(tmp_path / "absent"), Service(), False, Inbox()), []
    link.stopping = SimpleNamespace(is_set=lambda: len(waits) == 7, wait=waits.append)
    link.run()
    assert waits == [0.05, 0.1, 0.2, 0.4, 0.8, 1.0, 1.0]


def test_a_port_that_returns_nothing_at_once_has_failed():
    dead = SimpleNamespace(in_waiting=0, timeout=600, read=lambda size: b"", close=lambda: None)
    port = ports.BlockingPort(dead)
    with contextlib.closing(port), pytest.raises(ConnectionError, match="returns nothing"):
        port.read(1)


def test_nothing_is_echoed(listen, pty):
    import termios

    attributes = termios.tcgetattr(pty.master)
    attributes[3] |= termios.ECHO | termios.ICANON  # as a port is when first plugged in
    termios.tcsetattr(pty.master, termios.TCSANOW, attributes)
    listener = listen(pty.path)
    listener.until_up()
    pty.write(b"1\r\n\x13\x112\r\n")
    assert listener.first_lines(2) == [b"1", b"\x13\x112"]
    listener.link.send(b"the first bytes\n")
    assert receive(pty.master) == b"the first bytes\n"


def test_a_zmq_source_cannot_be_replied_to():
    with pytest.raises(SettingsError, match="one way only"):
        ZmqLink("tcp://127.0.0.1:1", Inbox()).check_can_reply()


@pytest.mark.parametrize(
    ("wire_format", "topics"),
    [
        ("json", [[], [b"drops"], [b""], [b"215"], [b"fg5", b"\x01\x02"]]),
        ("columns", [[], [b"fg5-215"], [b"/meters/a10/008"]]),
    ],
)
def test_each_frame_of_a_message_is_a_line_but_its_topic(listen, wire_format, topics):
    with zmq.Context() as context, context.socket(zmq.XPUB) as publisher:
        publisher.rcvtimeo = int(1000 * PATIENCE)
        port = publisher.bind_to_random_port("tcp://127.0.0.1")
        listener = listen(f"tcp://127.0.0.1:{port}", wire_format=wire_format)
        publisher.recv()
        values = [{"gravity": n} if wire_format == "json" else n for n in range(100, 110)]
        frames = [json.dumps(value).encode() for value in values]
        frames[4] = b"damaged"
        for topic in topics:
            publisher.send_multipart(topic + frames)
        assert listener.first_lines(10 * len(topics)) == frames * len(topics)


def test_rfc2217_sets_the_port_up_and_loses_no_line_at_a_disconnection(listen, server):
    listener = listen(
        f"rfc2217://{server.address}?ign_set_control", baud=65535, framing="7E2", rts=False
    )
    lines = [b"%d\xff" % number for number in range(2000)]
    for _ in range(2):
        with server.accept() as connection:
            terminal = TerminalServer(connection)
            while terminal.port.rts:
                assert terminal.receive() == b""
            port = terminal.port
            assert (port.baudrate, port.bytesize, port.parity, port.stopbits) == (65535, 7, "E", 2)
            assert port.dtr
            connection.sendall(b"\n".join(lines).replace(IAC, 2 * IAC) + b"\n")
    assert listener.first_lines(4000) == 2 * lines


def test_rfc2217_commands_may_be_split_anywhere(server):
    from gravimeter.service.rfc2217 import Rfc2217Port

    host, number = server.address.split(":")
    port = Rfc2217Port((host, int(number)), Service(baud=255))
    with contextlib.closing(port), server.accept() as connection:
        stream = b"a\xff\xfb\x01b\xff\xffc\xff\xfa\x2c\x65\0\0\0\xff\xff\xff\xf0d\xff\xf1e"
        received = b""
        for byte in stream:
            connection.sendall(bytes([byte]))
            received += port.read(PATIENCE)
        assert received == b"ab\xffcde"
        connection.sendall(b"\xff\xfa\x2c\x65\0\0\x25\x80\xff\xf0")  # it stays at 9600 baud
        with pytest.raises(ConnectionError, match="does not accept --baud"):
            port.read(PATIENCE)


def test_socket_keeps_what_is_sent_upon_connecting(listen, server):
    listener = listen(f"socket://{server.address}")
    with server.accept() as connection:
        connection.sendall(b"1\n2\n")
    assert listener.first_lines(2) == [b"1", b"2"]


@pytest.mark.parametrize(
    "source",
    [
        *(
            f"{scheme}://{address}"
            for scheme in ("socket", "rfc2217")
            for address in ("localhost", "localhost:", "localhost:x", "localhost:70000", ":7")
        ),
        "hwgrep://(",
        "hwgrep://x&n",
        "hwgrep://x&y",
    ],
)
def test_a_source_that_can_never_open_is_refused(source):
    with pytest.raises(SettingsError, match="source cannot be"):
        SerialLink(source, Service(), False, Inbox())


def test_hwgrep_waits_for_its_adapter_and_finds_it_under_a_new_name(listen, pty, monkeypatch):
    plugged = []
    monkeypatch.setattr("serial.tools.list_ports.grep", lambda pattern: list(plugged))
    listener = listen("hwgrep://0403:6001")
    for count, name in enumerate(["ttyUSB0", "ttyUSB1"], 1):
        pty.unplug()
        listener.until(lambda: listener.link.problem)
        pty.path = pty.path.with_name(name)
        pty.plug()
        plugged[:] = [(str(pty.path), "FT232R", "USB VID:PID=0403:6001")]
        listener.until_up()
        pty.write(b"drop\n")
        assert listener.first_lines(count) == count * [b"drop"]


def test_dtr_and_rts_are_set_before_the_port_opens_and_then_held(listen, pty, monkeypatch):
    """A pty has no such lines, so this sees what pyserial is asked for."""
    import termios

    asked, really_open = [], serial.Serial.open
    monkeypatch.setattr(
        serial.Serial, "open", lambda port: (asked.append((port.dtr, port.rts)), really_open(port))
    )
    attributes = termios.tcgetattr(pty.master)
    attributes[2] |= termios.HUPCL
    termios.tcsetattr(pty.master, termios.TCSANOW, attributes)
    listen(pty.path, dtr=False).until_up()
    assert asked == [(False, True)]
    assert not termios.tcgetattr(pty.master)[2] & termios.HUPCL


WITHOUT_PRIVILEGE = ["setpriv", "--bounding-set", "-sys_admin", "--inh-caps", "-sys_admin"]


def opens(path):
    line = [*WITHOUT_PRIVILEGE, "sh", "-c", f": < {path}"]
    return subprocess.run(line, capture_output=True).returncode == 0


needs_root = pytest.mark.skipif(
    not shutil.which("setpriv") or subprocess.run(["unshare", "-u", "true"]).returncode != 0,
    reason="only a privileged service locks a pty",
)


@needs_root
def test_a_second_program_cannot_open_the_port_until_the_link_stops(listen, pty):
    listener = listen(pty.path)
    listener.until_up()
    assert not opens(pty.path)
    listener.link.stop()
    assert opens(pty.path)


@needs_root
def test_a_killed_service_without_privilege_does_not_lock_itself_out_of_a_pty(pty):
    script = (
        "import os, serial, sys; from gravimeter.service.posix_port import PosixPort;"
        "port = PosixPort(serial.Serial(sys.argv[1]), False); os._exit(0)"
    )
    subprocess.run([*WITHOUT_PRIVILEGE, sys.executable, "-c", script, pty.path], check=True)
    assert opens(pty.path)
