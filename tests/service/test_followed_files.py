import json

import msgspec
import numpy as np

import gravimeter
from bench import projects, recordings
from bench.rig import START, iso

VALUES = recordings.drops(np.random.default_rng(2), (4, 50))


def as_json(results):
    return json.loads(msgspec.json.encode(results))


def assert_same(published, replayed):
    replayed = as_json(replayed)
    assert [{name: group[name] for name in replayed[0]} for group in published] == replayed


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def test_a_folder_of_projects_gives_what_replay_gives_through_a_kill(tmp_path, serve):
    folder = tmp_path / "gData"
    folder.mkdir()
    for name, values, start in ("a", VALUES, START), ("b", VALUES + 900, START + 86400):
        recordings.micro_g(tmp_path / f"{name}.drop.txt", values, start, rejected={(1, 5)})
        (folder / f"{name}.project.txt").write_text(projects.report(name.upper()), "cp1252")
    first, second = ((tmp_path / f"{name}.drop.txt").read_bytes() for name in "ab")
    (folder / "a.drop.txt").write_bytes(first[: len(first) // 3])  # which ends within a line
    service, subscriber = serve(folder, "--tide")  # the place comes from the projects
    subscriber.until("status", seq=1, station="A", working=True)
    service.kill()
    append(folder / "a.drop.txt", first[len(first) // 3 :])
    (folder / "b.drop.txt").write_bytes(second)
    service.start("--tide --silence 1")  # which closes the last group
    status = subscriber.until("status", seq=8)

    expected, stored = gravimeter.replay(folder, tide=True), gravimeter.replay(service.store)
    assert_same(as_json(stored.groups), expected.groups)
    assert_same(as_json(gravimeter.replay(service.store, k=10).groups), expected.groups)
    assert [(each.station, each.mean) for each in stored.occupations] == [
        (each.station, each.mean) for each in expected.occupations
    ]
    assert (status["station"], status["occupation"]["mean"]) == ("B", expected.occupations[1].mean)


def test_a_report_that_comes_late_does_not_split_the_open_group(tmp_path, serve):
    recordings.micro_g(tmp_path / "whole", VALUES)
    lines, path = (tmp_path / "whole").read_bytes().splitlines(True), tmp_path / "a.drop.txt"
    path.write_bytes(b"".join(lines[:-170]))
    service, subscriber = serve(path)
    subscriber.until("status", open_drops=30, station=None)
    (tmp_path / "a.project.txt").write_text(projects.report("HILL"), "cp1252")
    append(path, b"".join(lines[-170:]))
    subscriber.until("status", drops=200, station="HILL")
    found = gravimeter.replay(service.store, open_group=True)
    assert [(group.n, group.station) for group in found.groups] == [(50, "HILL")] * 4
    assert len(found.occupations) == 1


def test_a_table_waits_in_its_file_until_it_can_be_corrected(tmp_path, serve, run):
    path = tmp_path / "table.csv"
    service, subscriber = serve(path, "--tide", until={"link": "down", "ready": True})
    recordings.plain_csv(path, 250, np.random.default_rng(0))
    assert not subscriber.until("status", lambda status: "latitude" in status["problem"])["working"]
    service.stop()
    site = {"tide": True, "latitude": 45, "longitude": 10}
    service.start("--tide --latitude 45 --longitude 10")
    subscriber.until("status", drops=250, ready=True, seq=2, problem=None)
    assert_same(
        as_json(gravimeter.replay(service.store).groups), gravimeter.replay(path, **site).groups[:2]
    )
    assert "one way only" in run("serve --reply --source", path, status=2).stderr


def test_an_earlier_file_is_no_jump_of_the_clock(tmp_path, serve):
    folder = tmp_path / "tables"
    folder.mkdir()
    for name, start, values in ("a", START + 86400, VALUES[:3]), ("b", START, VALUES):
        rows = (f"{iso(start + 10 * i)},{value:.2f}\n" for i, value in enumerate(values.ravel()))
        (folder / f"{name}.csv").write_text("time,gravity\n" + "".join(rows))
    service, subscriber = serve(folder)
    subscriber.until("status", seq=4)
    expected = gravimeter.replay(folder).groups
    assert [(group.n, "clock-jump" in group.flags) for group in expected] == [
        (n, False) for n in (100, 50, 100, 100)
    ]
    for options in {}, {"k": 10}:
        assert_same(as_json(gravimeter.replay(service.store, **options).groups), expected)
