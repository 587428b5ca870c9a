import json
import os
import stat

import numpy as np
import pytest

import gravimeter
from bench.recordings import drops
from bench.rig import frames
from gravimeter import config
from gravimeter.client.subscription import read_drops
from gravimeter.errors import ServiceError, SettingsError
from gravimeter.service.occupying import Wish, occupy
from gravimeter.settings.station import overriding
from gravimeter.store import mailbox

LINES = frames(drops(np.random.default_rng(1), (8, 30)))
PIER_A = {
    "station": "A",
    "latitude": 45.0,
    "longitude": 10.0,
    "tide": True,
    "measured_height": 120.0,
    "target_height": 100.0,
    "gradient": -3.0,
}
PIER_B = {"station": "B", "latitude": -30.0, "longitude": 150.0}
CONFIGURATION = """
[service]
store = "drops.sqlite"
[station]
station = "A"
tide = true
[stations.A]
latitude = 45.0
longitude = 10.0
measured_height = 120.0
target_height = 100.0
gradient = -3.0
[stations."Pier 2"]
latitude = -30.0
longitude = 150.0
"""


def described(groups):
    return [(group["station"], group["n"], group["corrections"]) for group in groups]


def test_a_running_service_moves_on_and_stays_there_through_a_kill(
    tmp_path, pty, serve, run, assert_replay_gives
):
    (tmp_path / "g.toml").write_text(CONFIGURATION)
    options = "--config", tmp_path / "g.toml", "--target-uncertainty 50"
    service, subscriber = serve(pty.path, *options)
    pty.write(LINES[:40])
    subscriber.until("status", drops=40)
    assert "latitude" in run("occupy C --store drops.sqlite", status=2).stderr
    assert "Pier 2" in run("occupy", ["Pier2"], "--config g.toml", status=2).stderr

    done = run("occupy", ["Pier 2"], "--store drops.sqlite")  # from the service's own list
    assert "-30.0" in done.stdout
    assert "not for this station: measured_height, target_height, gradient" in done.stderr
    pty.write(LINES[60:100])
    status = subscriber.until("status", drops=80)
    assert (status["station"], status["height_cm"], status["occupation"]["n_groups"]) == (
        "Pier 2",
        None,
        1,
    )
    service.kill()
    service.start(*options)
    status = subscriber.until("status", link="up", ready=True, drops=0)
    assert (status["station"], status["occupation"]["n_groups"]) == ("Pier 2", 1)
    assert [drop.place for drop in read_drops(service.endpoint, 4).drops] == [*range(1, 11)]
    pty.write(LINES[100:150])
    running = subscriber.until("status", drops=50)["occupation"]
    run("occupy", ["Pier 2"], "--config g.toml")
    assert subscriber.until("status", lambda status: not status["occupation"]["n_groups"])
    pty.write(LINES[150:180])

    groups = subscriber.groups(6)
    at_a, at_b = ["tide", "height"], ["tide"]
    assert described(groups) == [("A", 30, at_a), ("A", 10, at_a), *[("Pier 2", 30, at_b)] * 4]
    assert_replay_gives(service.store, groups)
    found = gravimeter.replay(service.store).occupations
    assert [(each.station, each.n_groups) for each in found] == [
        ("A", 2),
        ("Pier 2", 3),
        ("Pier 2", 1),
    ]
    assert (running["mean"], running["uncertainty"]) == (found[1].mean, found[1].uncertainty)


def test_each_group_keeps_its_settings_though_none_was_reduced_in_time(
    inside, new_inside, tmp_path
):
    stations = [PIER_A, PIER_B, PIER_B | {"tide": True}, PIER_A]
    prompt = new_inside(tmp_path / "prompt.sqlite")
    for number, station in enumerate(stations):
        for service in prompt, inside:
            service.start(ready=service is prompt, **station)
            if service is inside and number == 3:
                service.limit_pages(1)
            service.write(LINES[50 * number : 50 * number + 50])
    assert inside.journal.failure
    inside.catch_up()
    inside.limit_pages(10_000)
    inside.recover()
    prompt.stop()
    stored = [group | {"store": None} for group in inside.groups]
    assert stored == [group | {"store": None} for group in prompt.groups]
    assert [group["n"] for group in stored] == [30, 20, 10, 30, 10, 20, 30, 30]


def test_without_a_service_it_holds_from_the_next_start_until_the_configuration_moves(inside):
    inside.start(**PIER_A).write(LINES[:10])
    inside.stop()
    answer = occupy(inside.path, Wish.of(PIER_B, is_listed=False), {}, timeout=5)
    assert (answer.is_running, answer.corrections) == (False, ("tide",))
    for number, edit in enumerate([{}, {"tide": False}, {"station": "C"}, {}], 1):
        inside.start(**PIER_A | edit).write(LINES[30 * number : 30 * number + 30])
    assert described(inside.groups) == [
        ("A", 10, ["tide", "height"]),
        ("B", 30, ["tide"]),
        ("B", 30, []),
        ("C", 30, ["tide", "height"]),
        ("A", 30, ["tide", "height"]),
    ]


def test_a_stations_files_are_kept_in_the_store(inside, reference, tmp_path):
    loading = tmp_path / "b.blq"
    loading.write_bytes((reference / "ocean-loading.blq").read_bytes())
    inside.start().stop()
    occupy(inside.path, Wish.of({"station": "B", "ocean_loading": loading}, False), {}, timeout=5)
    loading.unlink()
    occupy(inside.path, Wish.of({"station": "B"}, False), {}, timeout=5)
    inside.start().write(LINES[:30])
    assert described(inside.groups) == [("B", 30, ["ocean-load"])]


def test_nothing_changes_without_a_store_or_an_answer(inside, query):
    wish = Wish.of(PIER_B, is_listed=False)
    with pytest.raises(ServiceError, match="there is no store"):
        occupy(inside.path, wish, {}, timeout=5)
    assert not inside.path.exists()
    inside.start()
    box, asked = mailbox.Mailbox(inside.path), []
    box.serve(asked.append)
    with pytest.raises(ServiceError, match="nothing has changed"):
        occupy(inside.path, wish, {}, timeout=0.1)
    box.serve(asked.append)
    box.close()
    assert (asked, query(inside.path, "SELECT count(*) FROM settings")) == ([], [(1,)])


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_the_mailbox_is_open_to_just_those_who_may_write_the_store(inside):
    inside.start()
    box, path = mailbox.Mailbox(inside.path), inside.path.with_suffix(".sqlite.requests")
    path.write_text("left by somebody else")
    for mode in 0o640, 0o660, 0o600:
        inside.path.chmod(mode)
        box.serve(bytes)
        assert stat.S_IMODE(path.stat().st_mode) == mode
    box.close()
    assert not path.exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_listed_station_takes_nothing_of_another_site(tmp_path, encoding):
    path = tmp_path / "g.toml"
    path.write_text(CONFIGURATION.replace("tide = true", "tide = true\nelevation = 9.0"), encoding)
    assert config.given_settings(path, {}).items() >= (PIER_A | {"elevation": 9.0}).items()
    other = config.given_settings(path, {"station": "Pier 2"})
    assert other == PIER_B | {"station": "Pier 2", "tide": True, "store": other["store"]}
    path.write_text('[stations."Pecny\\u0301"]\nlatitude = 49.9')
    assert config.listed_station(path, "Pecný") == {"station": "Pecný", "latitude": 49.9}
    path.write_text("[stations.A.1]\nlatitude = 1.0")
    with pytest.raises(SettingsError, match="in quotes"):
        config.given_settings(path, {})


def test_config_checks_and_prints_every_listed_station(tmp_path, run):
    (tmp_path / "g.toml").write_text(
        CONFIGURATION + '[stations."Pecný"]\nlatitude = 49.9\n', "utf-8"
    )
    (tmp_path / "again.toml").write_text(run("config print --config g.toml").stdout, "utf-8")
    message = run("config check again.toml", status=2).stderr
    assert all(word in message for word in ("Pecný", "longitude")), json.dumps(message)


def test_a_switch_that_is_off_cancels_the_configured_files_too(tmp_path, inside):
    (tmp_path / "g.toml").write_text("[station]\npolar_x = 0.1\npolar_y = 0.2\n")
    assert config.given_settings(tmp_path / "g.toml", {"polar": False})["polar_x"] is None

    inside.start(**PIER_A, polar_x=0.1, polar_y=0.2).stop()
    assert "polar" in occupy(inside.path, Wish.of(PIER_B, False), {}, 5).corrections
    wish = Wish.of(overriding(PIER_B | {"polar": False}), False)
    assert occupy(inside.path, wish, {}, 5).corrections == ("tide",)
