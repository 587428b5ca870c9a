import json
import socket

import numpy as np
import pytest
import zmq

import gravimeter
from bench.recordings import drops
from bench.rig import GRAVITY, PATIENCE, frame, frames
from gravimeter.commands.demo import free_ports

VALUES = drops(np.random.default_rng(1), (3, 50))
MEANS = list(gravimeter.reduce_groups(VALUES).mean)


def means(subscriber, count=3):
    return [group["mean"] for group in subscriber.groups(count)]


def test_split_lines_are_joined_and_noise_is_counted(pty, serve):
    _, subscriber = serve(pty.path)
    lines = frames(VALUES)
    lines[10:10] = [
        b"\xff\xfe\x00noise\n",
        lines[10].replace(b"980", b"981"),
        b"x" * 200_000 + b"\r\n",
        lines[11][:40],
    ]
    stream = b"".join(lines)
    pty.write(stream[:100])
    assert subscriber.until("drop")["verdict"] == "pending"
    pty.write(stream[100:])
    assert means(subscriber) == MEANS
    status = subscriber.until("status", seq=3)
    assert (status["drops"], status["bad_lines"], status["missed"], status["problem"]) == (
        150,
        4,
        0,
        None,
    )
    assert [drop["gravity"] for drop in subscriber.seen["drop"]] == list(VALUES.ravel())


def test_the_instrument_can_repeat_a_bad_drop(pty, serve):
    _, subscriber = serve(pty.path)
    values = drops(np.random.default_rng(2), (1, 30), "clean")
    lines = frames(values)
    pty.write([*lines[:19], frame(1, 20, 30, 1_519_272_195, GRAVITY + 900)])
    assert subscriber.until("drop", drop=20)["verdict"] == "rejected"
    pty.write([*lines[19:], lines[-1]])
    assert subscriber.until("drop", verdict="repeat")["drop"] == 30
    [group] = subscriber.seen["group"]
    assert (group["n"], group["mean"], group["rejected"]) == (
        30,
        pytest.approx(values.mean(), abs=1e-6),
        [],
    )


def test_named_columns_over_tcp(serve):
    with socket.create_server(("127.0.0.1", 0)) as server:
        options = (
            "--format",
            "columns",
            "--columns",
            "-,gravity",
            "--separator",
            ";",
            "--unit",
            "mGal",
            "--group-size",
            50,
        )
        _, subscriber = serve(f"socket://127.0.0.1:{server.getsockname()[1]}", *options)
        with server.accept()[0] as line:
            line.sendall("".join(f"x;{value / 1000:.6f}\n" for value in VALUES.ravel()).encode())
            assert means(subscriber) == pytest.approx(MEANS, abs=1e-6)
        assert subscriber.seen["group"][0]["start"] > "2025"  # the time they arrived


def test_zmq_with_a_restarted_publisher_and_bad_messages(serve):
    source = f"tcp://127.0.0.1:{free_ports(1)}"
    _, subscriber = serve(source, until={"link": "down", "ready": True})
    for group, row in enumerate(VALUES, 1):
        with zmq.Context() as context, context.socket(zmq.XPUB) as publisher:
            publisher.xpub_verbose, publisher.rcvtimeo = 1, int(1000 * PATIENCE)
            publisher.bind(source)
            publisher.recv()
            if group == 2:  # which leaves a plain subscriber deaf
                publisher.send(bytes(17 << 20))
                while publisher.recv() != b"\1":
                    pass
            for message in b"\xff", b'{"gravity": "much"}', b"[]", b"x" * 70_000:
                publisher.send(message)
            for number, value in enumerate(row, 1):
                publisher.send_multipart(
                    [
                        b"topic",
                        json.dumps(
                            {"group": group, "drop": number, "size": 50, "gravity": value}
                        ).encode(),
                    ]
                )
            subscriber.until("group")
        subscriber.until("status", link="down")
    assert means(subscriber) == MEANS
    assert subscriber.seen["status"][-1]["bad_lines"] == 12


def test_starts_without_the_instrument_and_survives_unplugging_quietly(pty, serve):
    pty.unplug()
    service, subscriber = serve(pty.path, until={"link": "down", "ready": True})
    lines = frames(VALUES)
    for start in range(0, 150, 15):
        pty.plug()
        subscriber.until("status", link="up")
        pty.write(lines[start : start + 15])
        subscriber.until("drop", drop=(start + 14) % 50 + 1)
        pty.unplug()
        subscriber.until("status", link="down")
    assert means(subscriber) == MEANS
    assert service.log.count("link") < 10


def test_a_silence_closes_the_group_and_replay_agrees(pty, serve):
    service, subscriber = serve(pty.path, "--silence 0.5")
    lines = frames(VALUES[:1])
    pty.write(lines[:30])
    assert subscriber.until("group")["flags"] == ["incomplete"]
    subscriber.until("status", silent=True)
    pty.write(lines[30:])
    assert subscriber.until("group")["flags"] == ["continuation"]
    assert [group.mean for group in gravimeter.replay(service.store).groups] == means(subscriber, 2)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        (b"980123456.7\r\n", "--format columns"),
        (b'{"gravity": 1}\n', "--format json"),
        (b"\xf8\x80\x1b\xfe\n", "--baud"),
        (b"\xf8\x80", "--baud"),
    ],
)
def test_says_what_it_saw_and_what_to_change(pty, serve, line, advice):
    service, subscriber = serve(pty.path)
    pty.write(line * 5)
    problem = subscriber.until("status", lambda status: status["problem"])["problem"]
    assert advice in problem
    assert repr(line.strip())[2:-1] in problem
    assert problem in service.log
    assert "\x1b" not in service.log


def test_a_cold_start_loses_nothing_and_can_be_stopped(pty, serve, tmp_path):
    cold = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    service, subscriber = serve(pty.path, environment=cold, until={"link": "up", "ready": False})
    lines = frames(VALUES)
    pty.write(lines[:70])
    subscriber.until("status", drops=70, ready=False)
    assert service.stop() == 0
    service.start()
    subscriber.until("status", link="up", drops=0, ready=False)
    pty.write(lines[70:])
    assert means(subscriber) == MEANS
    subscriber.until("status", seq=3)  # a group comes before its last drop
    assert len(subscriber.seen["drop"]) == 80
    assert "compiling" in service.log
