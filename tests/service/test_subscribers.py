import itertools
import json
import os
import stat
import threading
import time

import numpy as np
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

import gravimeter
from bench.recordings import drops
from bench.rig import PATIENCE, Subscriber, frames
from gravimeter.client.feed import Feed
from gravimeter.client.subscription import read_drops
from gravimeter.commands.demo import free_ports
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


@pytest.fixture
def stand_in(inside):
    """A real store's history on a socket, with a PUB socket that the test itself sends on."""
    inside.start().write(lines(60), together=True)
    port, context = free_ports(2), zmq.Context()
    live, history = context.socket(zmq.XPUB), context.socket(zmq.ROUTER)
    live.linger = history.linger = 0
    live.bind(f"tcp://127.0.0.1:{port}")
    history.bind(f"tcp://127.0.0.1:{port + 1}")
    threading.Thread(target=History(inside.path, list).serve, args=(history,)).start()
    yield f"tcp://127.0.0.1:{port}", live
    live.close()
    context.term()


def test_a_gap_in_the_live_groups_is_filled_from_history(inside, stand_in):
    endpoint, live = stand_in
    groups = gravimeter.subscribe(endpoint, since=58, timeout=PATIENCE)
    assert seqs(groups, 2) == [59, 60]
    live.rcvtimeo = int(1000 * PATIENCE)
    assert {live.recv(), live.recv()} == {b"\1group", b"\1status"}
    inside.write(lines(3, 61))
    live.send_multipart([b"group", json.dumps(inside.groups[-1]).encode()])
    assert seqs(groups, 3) == [61, 62, 63]


def test_a_gap_in_a_damaged_store_is_named_and_never_passed_over(inside, stand_in, query):
    query(inside.path, "UPDATE groups SET json = '{\"seq' WHERE seq IN (20, 21)")
    groups = gravimeter.subscribe(stand_in[0], since=10, timeout=PATIENCE)
    assert seqs(groups, 9) == list(range(11, 20))
    with pytest.raises(gravimeter.ServiceError, match=r"20 to 21.*since=21"):
        next(groups)
    assert seqs(gravimeter.subscribe(stand_in[0], since=21, timeout=PATIENCE), 1) == [22]


def test_history_gives_a_groups_drops_with_the_published_verdicts(inside, stand_in, monkeypatch):
    monkeypatch.setattr("gravimeter.service.history.MOST_DROPS", 30)
    values = drops(np.random.default_rng(4), (1, 100))
    sent = frames(values, 61)
    again = frames(values + 1, 61)[47]
    inside.write([*sent[:50], sent[20], again, *sent[50:]])
    found, group = read_drops(stand_in[0], 61), inside.groups[-1]
    assert (found.final, [drop.place for drop in found.drops]) == (True, [*range(1, 101)])
    assert found.drops[47].gravity == pytest.approx(values[0, 47] + 1, abs=1e-3)
    rejected = [(drop.drop, drop.reason) for drop in found.drops if drop.verdict == "rejected"]
    assert rejected == [(drop["drop"], drop["reason"]) for drop in group["rejected"]] != []
    assert (read_drops(stand_in[0], 62).final, read_drops(stand_in[0], 62).drops) == (False, [])
    with pytest.raises(gravimeter.ServiceError, match="no group 63"):
        read_drops(stand_in[0], 63)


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
        st.lists(inner)
        | st.dictionaries(st.sampled_from(["since", "limit", "drops_of", "x"]), inner)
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
    assert "error" in reply or reply.get("groups", reply.get("drops")) == []


def test_only_listed_keys_get_anything(pty, serve, run, tmp_path):
    run("keys keys office stranger")
    folder = tmp_path / "keys"
    (folder / "allowed" / "stranger.key").unlink()
    assert os.name != "posix" or not any(
        stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [folder, *folder.rglob("*")]
    )
    service, keyless = serve(pty.path, "--keys", folder, until={})
    office = folder / "clients" / "office"
    with Feed(service.endpoint, [], key_folder=office) as feed:
        deadline = time.monotonic() + PATIENCE
        while not any(status.link == "up" for status in feed.poll(0.5)):
            assert time.monotonic() < deadline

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
