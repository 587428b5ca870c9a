import itertools
import json
import os
import stat

import numpy as np
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

import gravimeter
from bench.recordings import drops
from bench.rig import PATIENCE, Subscriber, frames
from gravimeter.protocol import keys
from gravimeter.service.history import History
from gravimeter.store.writing import StoreWriter


def lines(count, first=1, size=5):
    return frames(drops(np.random.default_rng(first), (count, size)), first)


def seqs(groups, count):
    return [group.seq for group in itertools.islice(groups, count)]


def test_every_group_once_and_in_order_when_late_stalled_or_restarted(pty, serve):
    service, subscriber = serve(pty.path)
    pty.write(lines(2500))
    subscriber.until("status", seq=2500)
    groups = gravimeter.subscribe(service.endpoint, since=100, timeout=PATIENCE)
    assert seqs(groups, 2400) == list(range(101, 2501))
    pty.write(lines(5, 2501))
    subscriber.until("status", seq=2505)
    service.kill()
    service.start()
    subscriber.until("status", link="up", drops=0)
    pty.write(lines(5, 2506))
    assert seqs(groups, 10) == list(range(2501, 2511))


def test_notices_another_store(pty, serve, tmp_path):
    service, subscriber = serve(pty.path)
    pty.write(lines(2))
    groups = gravimeter.subscribe(service.endpoint, timeout=PATIENCE)
    first, _ = next(groups), next(groups)
    service.stop()
    service.start("--store", tmp_path / "other.sqlite")
    subscriber.until("status", link="up", seq=0, drops=0)
    pty.write(lines(4))
    for stale in (
        groups,
        gravimeter.subscribe(service.endpoint, 1, store=first.store),
        gravimeter.subscribe(service.endpoint, 9),
    ):
        with pytest.raises(gravimeter.StoreChanged):
            next(stale)


def test_bad_clients_harm_nobody(pty, serve):
    service, subscriber = serve(pty.path)
    pty.write(lines(300))
    subscriber.groups(300)
    with (
        zmq.Context() as context,
        context.socket(zmq.DEALER) as greedy,
        context.socket(zmq.REQ) as plain,
    ):
        for socket in greedy, plain:
            socket.linger, socket.rcvhwm, socket.rcvtimeo = 0, 1, int(1000 * PATIENCE)
            socket.connect(f"tcp://127.0.0.1:{service.port + 1}")
        for request in [b'{"since": 0}', b"\xff", b""] * 200 + [
            bytes(100_000)
        ]:  # and it never reads
            greedy.send(request)
        pty.write(lines(10, 301))
        assert subscriber.groups(310)[-1]["seq"] == 310
        plain.send_json({"since": -1})
        assert "error" in plain.recv_json()
        plain.send_json({"since": 307, "limit": 2})
        assert plain.recv_json()["groups"] == subscriber.seen["group"][307:309]


@pytest.fixture(scope="module")
def empty_store(tmp_path_factory):
    path = tmp_path_factory.mktemp("history") / "store"
    StoreWriter.open(path).close()
    return path


ANY_JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(),
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.sampled_from(["since", "limit", "x"]), inner)
    ),
    max_leaves=4,
)


@given(
    st.binary()
    | ANY_JSON.map(lambda value: json.dumps(value).encode())
    | st.just(b'{"x":' + b"[" * 4000)
)
def test_any_history_request_gets_an_answer(empty_store, request_):
    reply = json.loads(History(empty_store, list).answer(request_))
    assert reply["version"] == 1
    assert "error" in reply or reply["groups"] == []


def test_only_listed_keys_get_anything(pty, serve, run, tmp_path):
    run("keys keys office stranger")
    folder = tmp_path / "keys"
    (folder / "allowed" / "stranger.key").unlink()
    assert os.name != "posix" or not any(
        stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [folder, *folder.rglob("*")]
    )
    service, keyless = serve(pty.path, "--keys", folder, until={})
    office = folder / "clients" / "office"
    while (
        '"up"'
        not in run(
            "status", service.endpoint, "--keys", office, "--json --timeout", PATIENCE, status=None
        ).stdout
    ):
        pass

    stranger = Subscriber(service.endpoint)
    stranger.socket.disconnect(service.endpoint)
    keys.secure_client(stranger.socket, folder / "clients" / "stranger")
    stranger.socket.connect(service.endpoint)
    pty.write(lines(2))
    assert seqs(gravimeter.subscribe(service.endpoint, keys=office, timeout=PATIENCE), 2) == [1, 2]
    for key in None, folder / "clients" / "stranger":
        with pytest.raises(gravimeter.ServiceError, match="no service answered"):
            next(gravimeter.subscribe(service.endpoint, keys=key, timeout=1.5))
    assert keyless.receive(0) == stranger.receive(0) == (None, None)
    stranger.socket.close()
    assert "already" in run("keys keys office", status=2).stderr


@pytest.mark.parametrize(
    "endpoint", ["tcp://*:5556", "tcp://0.0.0.0:5556", "tcp://[::]:5556", "tcp://eth0:5556"]
)
def test_beyond_loopback_it_needs_keys(run, tmp_path, endpoint):
    (tmp_path / "open.toml").write_text(f'[service]\npublish = "{endpoint}"')
    assert "needs CURVE keys" in run("config check open.toml", status=2).stderr
