import hashlib
import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gravimeter
from bench import recordings
from bench.rig import GRAVITY, START, frames

VALUES = (GRAVITY + np.random.default_rng(0).normal(0, 10, (3, 100))).round(3)
MEANS = pytest.approx(gravimeter.reduce_groups(VALUES).mean, abs=1e-6)
SITE = {"latitude": 50, "longitude": 15, "elevation": 500, "tide": True, "pressure": True}


def means(given, **options):
    return [group.mean for group in gravimeter.replay(given, **options).groups]


def test_arrays_and_data_frames():
    times = pd.date_range("2024-01-01", periods=300, freq="10s", tz="Asia/Shanghai")
    frame = pd.DataFrame({"Gravity (mGal)": VALUES.ravel() / 1000}, times)
    records = np.rec.fromarrays([VALUES.ravel()], names="g")
    for given in (
        VALUES,
        VALUES.ravel(),
        VALUES.ravel().tolist(),
        VALUES / 1e8,
        frame,
        frame.iloc[:, 0],
        records,
        pa.table({"g": VALUES.ravel()}),
    ):
        assert means(given) == MEANS
    assert gravimeter.replay(frame).campaign.start == times[0]


def test_masked_values_are_no_measurements():
    hidden = VALUES + 5.0 * (mask := np.arange(300).reshape(3, 100) % 3 == 0)
    expected = pytest.approx(
        gravimeter.reduce_groups(np.where(mask, np.nan, VALUES)).mean, abs=1e-6
    )
    masked = np.ma.array(hidden, mask=mask)
    records = np.ma.array(hidden.ravel().view([("g", float)]), mask=mask.ravel())
    for given in masked, masked.ravel(), {"g": masked.ravel()}, records:
        assert means(given) == expected


def test_captures_of_the_wire(tmp_path):
    lines = frames(VALUES)
    (tmp_path / "frames.log").write_bytes(
        b"".join([b"56.7,*1234\r\n", *lines[:150], lines[149], *lines[150:]])
    )
    result = gravimeter.replay(tmp_path / "frames.log")
    assert [group.mean for group in result.groups] == MEANS
    assert ([row.line for row in result.inputs[0].unreadable_rows], result.repeated) == ([1], 1)
    (tmp_path / "drops.jsonl").write_text(
        "".join(json.dumps({"gravity": value}) + "\n" for value in VALUES.ravel())
    )
    assert means(tmp_path / "drops.jsonl") == MEANS


def test_a_folder_of_drop_files_is_one_campaign_whose_set_numbers_repeat(tmp_path):
    for day in range(3):
        recordings.micro_g(tmp_path / f"{day}.drop.txt", VALUES[day : day + 1], START + 86400 * day)
    result = gravimeter.replay(tmp_path)
    assert [(group.seq, group.group, group.flags) for group in result.groups] == [
        (1, 1, ()),
        (2, 1, ()),
        (3, 1, ()),
    ]
    assert (
        result.inputs[1].sha256
        == hashlib.sha256((tmp_path / "1.drop.txt").read_bytes()).hexdigest()
    )
    with pytest.raises(gravimeter.SettingsError, match="@1, @2, @3"):
        gravimeter.replay(tmp_path, exclude=[1])
    with pytest.raises(gravimeter.InputError, match="count twice"):
        gravimeter.replay([tmp_path, tmp_path / "1.drop.txt"])


def test_a_group_goes_on_in_the_next_log_only_where_its_numbers_show_it(tmp_path):
    lines = frames(VALUES)
    (tmp_path / "1.log").write_bytes(b"".join(lines[:130]))
    (tmp_path / "2.log").write_bytes(b"".join(lines[130:]))
    assert means(tmp_path / "*.log") == MEANS
    assert means([pd.DataFrame({"group": 1, "g": row}) for row in VALUES]) == MEANS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.set.txt",
            b"Source Data Filename: a\r\nSet\tTime\tDOY\tYear\tGravity\tAccept\tReject\r\n",
        ),
        ("a.project.txt", b"Micro-g LaCoste g Processing Report\r\n1 \xb5Gal"),
    ],
)
def test_gs_other_files_name_the_one_to_give(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(gravimeter.InputError, match=r"give a\.drop\.txt instead"):
        gravimeter.replay(tmp_path / name)


def with_project(folder, name, start, station="PECNY", height=125):
    report = f"Station Data\r\nName: {station}\r\nTransfer Height: {height}.00 cm\r\n"
    (folder / f"{name}.project.txt").write_text(report, newline="")
    path = recordings.micro_g(folder / f"{name}.drop.txt", VALUES, start)
    path.write_bytes(path.read_bytes().replace(b"  0.000\t 21.000", b" 18.000\t 21.000"))
    return path


def test_two_stations_are_not_one_campaign(tmp_path):
    with_project(tmp_path, "a", START)
    with_project(tmp_path, "b", START + 86400, "OTHER")
    result = gravimeter.replay(tmp_path)
    assert ([each.station for each in result.occupations], result.mean) == (
        ["PECNY", "OTHER"],
        None,
    )
    assert len(gravimeter.replay(tmp_path, station="Pecny").groups) == 6


def test_a_series_and_a_dictionary_give_their_frames_result():
    times = pd.date_range("2024-01-01", periods=300, freq="10s", tz="UTC")
    frame = pd.DataFrame({"g [mGal]": VALUES.ravel() / 1000 - 980_000}, times)
    site = {"tide": True, "latitude": 50, "longitude": 15}
    assert means(frame["g [mGal]"], **site) == means(frame, **site) != means(frame)
    assert means(frame.to_dict()) == means(frame)
    for wrong in None, times.to_numpy(), io.StringIO("g\n1\n"):
        with pytest.raises(gravimeter.InputError, match="expected"):
            gravimeter.replay(wrong)


@pytest.mark.parametrize(("unit", "reading"), [("Torr", 750.0617), ("kPa", 100), ("psi", None)])
def test_pressure_is_converted_or_not_used(unit, reading):
    def group(header, value):
        table = {"g": VALUES[0], header: [value] * 100}
        return gravimeter.replay(table, pressure=True, elevation=500).groups[0]

    if reading:
        assert group(f"p [{unit}]", reading).mean == pytest.approx(group("p", 1000).mean, abs=1e-3)
    else:
        assert group(f"p [{unit}]", 1000).flags == ("uncorrected",)


@pytest.mark.parametrize(("factor", "words"), [(1e3, "far above"), (1e-3, "in mGal")])
def test_values_that_cannot_be_microgal_are_remarked_on(factor, words):
    assert words in gravimeter.replay({"g [uGal]": VALUES[0] * factor}).inputs[0].notes[0]
