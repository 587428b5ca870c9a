import os
import select
import time

import numpy as np
import pytest

from bench.rig import GRAVITY, PATIENCE, START, frame

NOISE = np.random.default_rng(3).uniform(-5, 5, 100)


def measured(group, drop, off=0.0, attempt=0):
    seconds = START + 1000 * group + 10 * drop + attempt
    return frame(group, drop, 30, seconds, GRAVITY + NOISE[drop + 30 * attempt] + off)


def group(number, last=30):
    return [measured(number, drop) for drop in range(1, last + 1)]


def conclusion(published):
    numbers = [published[name] for name in ("group", "n_kept", "n", "mean", "uncertainty")]
    return "GRP,{},{},{},{:.3f},{:.3f},0".format(*numbers)


@pytest.mark.parametrize("together", [False, True])
def test_a_group_waits_for_its_rejected_last_drop(inside, query, assert_replay_gives, together):
    inside.start(reply=True).write([*group(1, 29), measured(1, 30, off=400)], together)
    assert inside.sent[:5] == ["ACK,1,1,P", "ACK,1,2,P", "ACK,1,3,P", "ACK,1,4,P", "ACK,1,5,K"]
    assert (inside.sent[-1], inside.groups) == ("ACK,1,30,R", [])
    inside.write([measured(1, 30, attempt=1)])
    assert inside.sent[-2:] == ["ACK,1,30,K", conclusion(inside.groups[0])]
    assert (inside.groups[0]["n"], inside.groups[0]["n_kept"]) == (30, 30)
    assert query(inside.path, "SELECT kind FROM drops WHERE id >= 30") == [(3,), (0,), (2,)]
    assert [(drop["seq"], drop["place"]) for drop in inside.seen["drop"][-2:]] == [(1, 30)] * 2
    assert_replay_gives(inside.path, inside.groups, method="guarded-lof")


def test_a_group_waits_for_a_drop_that_it_lacks(inside):
    lines = group(1)
    inside.start(reply=True).write(lines[:9] + lines[10:])
    assert not inside.groups
    inside.write(lines[9:10])
    assert inside.sent[-2:] == ["ACK,1,10,K", conclusion(inside.groups[0])]
    assert (inside.groups[0]["n"], inside.groups[0]["missing"]) == (30, 0)


@pytest.mark.parametrize("ready", [True, False])
def test_a_retransmission_gets_the_first_verdict_also_after_a_kill(inside, ready):
    bad = measured(1, 30, off=400)
    inside.start(reply=True).write([*group(1, 29), bad])
    inside.start(ready, reply=True).write([bad, measured(1, 20), measured(1, 2)])
    assert inside.sent[-3:] == ["ACK,1,30,R", "ACK,1,20,K", "ACK,1,2,P"]
    inside.catch_up()
    assert not inside.groups
    inside.write([measured(1, 30, attempt=1)])
    assert [(each["n"], each["n_kept"]) for each in inside.groups] == [(30, 30)]


def test_a_lost_conclusion_comes_again_with_the_groups_last_frame(inside):
    inside.start(reply=True).write(group(1))
    for restart in False, True:
        if restart:
            inside.start(reply=True)
        inside.sent.clear()
        inside.write([measured(1, 29), measured(1, 30)])
        assert inside.sent == ["ACK,1,29,K", "ACK,1,30,K", conclusion(inside.groups[0])]
    assert len(inside.groups) == 1


def test_while_the_kernel_loads_drops_are_acknowledged_and_the_group_follows(inside):
    inside.start(ready=False, reply=True).write(group(1))
    assert inside.sent == [f"ACK,1,{drop},P" for drop in range(1, 31)]
    inside.catch_up()
    assert inside.sent[30:] == [conclusion(inside.groups[0])]


def test_nothing_is_acknowledged_until_it_is_on_the_disk(inside, query):
    inside.start(reply=True).limit_pages(1)
    inside.write([*group(1), *group(2), *group(3)])
    inside.recover()
    (stored,) = query(inside.path, "SELECT count(*) FROM drops WHERE kind = 0")[0]
    assert stored == sum(line.startswith("ACK") for line in inside.sent) < 90
    inside.limit_pages(10_000)
    inside.recover()
    acknowledged = [line[4:-2] for line in inside.sent if line.startswith("ACK")]
    assert acknowledged == [f"{number},{drop}" for number in (1, 2, 3) for drop in range(1, 31)]
    assert [line for line in inside.sent if line.startswith("GRP")] == [
        *map(conclusion, inside.groups)
    ]
    assert len(inside.groups) == 3


def test_over_a_cable_it_gives_up_waiting_and_says_when_the_target_is_reached(pty, serve):
    serve(pty.path, "--reply --silence 1 --target-uncertainty 50")
    pty.write([line for number in range(1, 13) for line in group(number)][:-1])
    pty.write([b"noise\r\n", measured(12, 30, off=400)])
    heard, deadline = b"", time.monotonic() + PATIENCE
    while b"$GRP,12," not in heard or not heard.endswith(b"\n"):
        assert select.select([pty.master], [], [], max(deadline - time.monotonic(), 0))[0], heard
        heard += os.read(pty.master, 65536)
    lines = heard.split(b"\r\n")[:-1]
    assert sum(line.startswith(b"$ACK") for line in lines) == 360
    assert b"$ACK,12,30,R*" in heard
    assert lines[-1].startswith(b"$GRP,12,29,30,")
    assert lines[-1][:-5].endswith(b",1")


def test_a_hole_from_before_a_restart_does_not_make_the_missed_drops_negative(inside):
    lines = group(1)
    inside.start(reply=True).write(lines[:9] + lines[10:])
    assert inside.recorder.counts["missed"] == 1
    inside.start(reply=True).write(lines[9:10])
    assert (inside.recorder.counts["missed"], inside.groups[0]["n"]) == (0, 30)


def test_a_group_closes_after_a_kill_that_followed_its_last_ack(inside, monkeypatch):
    monkeypatch.setattr(inside.start(reply=True).recorder, "close_group", lambda: None)
    inside.write(group(1))
    assert (inside.sent[-1], inside.groups) == ("ACK,1,30,K", [])
    inside.start(reply=True)
    assert inside.sent[-1] == conclusion(inside.groups[0])


def test_the_last_stations_target_does_not_stop_the_next_station(inside):
    inside.start(reply=True, station="A", target_uncertainty=50.0)
    inside.write([line for number in range(1, 11) for line in group(number)] + group(11, 10))
    assert [line for line in inside.sent if line.startswith("GRP")][-1].endswith(",1")
    moved = inside.configured.at({"station": "B"}, {})
    inside.recorder.take(moved.entry_after(inside.journal.epoch, is_announced=True))
    assert inside.sent[-1] == conclusion(inside.groups[10])
