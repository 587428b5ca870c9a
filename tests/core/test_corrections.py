"""Corrections of plain drops. tests/recorded/test_reprocessing.py has those of a vendor's file."""

import subprocess
import sys
from pathlib import Path

import astropy_iers_data
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gravimeter
from bench.rig import GRAVITY, START
from gravimeter.core import drops as make
from gravimeter.core.origin import Origin
from gravimeter.readers.correction_files import prepare, read_files
from gravimeter.settings import build

SITE = {"latitude": 49.91381, "longitude": 14.78559, "elevation": 544.8}
DAY = 86400.0
TODAY = START // DAY * DAY


def corrector(files=None, **options):
    return prepare(build(options), Origin(), files or {}).corrector


def drops_at(times, pressure=1000.0):
    drops = make.blank(len(times))
    drops["time"], drops["pressure"] = times, pressure
    return drops


def level(count, spacing=10.0, size=30):
    """Drops without any signal."""
    places = np.arange(count)
    gravity = GRAVITY + places % 3 - 1.0
    return pd.DataFrame({"group": places // size, "time": START + spacing * places, "g": gravity})


@pytest.mark.parametrize(
    ("options", "name", "size"),
    [
        ({"pressure": True}, "pressure", 2.540),
        ({"pressure": True, "admittance": 0.45}, "pressure", 3.810),
        ({"polar_x": 0.0077, "polar_y": 0.3817}, "polar", 1.697),
        ({"measured_height": 71.67, "target_height": 100, "gradient": -3}, "height", -84.99),
        ({"effective_height": 71.67, "target_height": 100, "gradient": -3}, "height", -84.99),
    ],
)
def test_each_correction_has_g9s_size_and_sign(options, name, size):
    [group] = gravimeter.replay(
        {"gravity": [GRAVITY] * 3, "pressure": [957.959] * 3}, **SITE, **options
    ).groups
    assert group.mean - GRAVITY == pytest.approx(size, abs=0.002)
    assert (group.corrections, group.height_cm) == ((name,), options.get("target_height"))


def test_a_pressure_outside_its_range_counts_as_missing():
    drops = drops_at([START] * 6, [0, 299, 301, 1199, 1201, 95795.9])
    term = corrector(pressure=True, elevation=0).apply(drops, {})["pressure"]
    assert np.isnan(term).tolist() == [True, True, False, False, True, True]
    assert drops["correction"].tolist() == np.nan_to_num(term).tolist()


def test_the_simulators_tide_and_weather_come_out_again(run, tmp_path):
    site = [f"--{name}={value}" for name, value in SITE.items()]
    run("simulate --out raw.txt --preset fg5 --scatter 0.1 --tide --pressure", *site)
    raw, corrected = (
        gravimeter.replay(tmp_path / "raw.txt", **SITE, tide=on, pressure=on)
        for on in (False, True)
    )
    assert raw.scatter > 10
    assert [group.mean for group in corrected.groups] == pytest.approx([GRAVITY] * 48, abs=0.05)


def test_a_missing_input_is_filled_or_left_out_and_always_flagged():
    table = level(90).assign(pressure=1000.0)
    table["g"] += gravimeter.earth_tide(table["time"].to_numpy().astype("M8[s]"), *SITE.values())
    table.loc[[0, 7], "time"] = table.loc[30:59, "pressure"] = np.nan
    result = gravimeter.replay(table, **SITE, tide=True, pressure=True)
    filled, lacking, whole = result.groups
    assert (filled.flags, filled.corrections) == (("interpolated",), ("tide", "pressure"))
    assert filled.mean == pytest.approx(whole.mean, abs=0.01)
    assert (lacking.flags, lacking.corrections, whole.flags) == (("uncorrected",), ("tide",), ())
    assert [(group.group, group.reason) for group in result.campaign.left_out] == [
        (1, "uncorrected")
    ]


@pytest.mark.parametrize("switch", ["tide", "polar"])
def test_a_correction_by_time_needs_a_zone(switch):
    table = {"time": ["2024-03-01 08:00:00", "2024-03-01 08:00:10"], "gravity": [GRAVITY] * 2}
    with pytest.raises(gravimeter.InputError, match="time-zone"):
        gravimeter.replay(table, **SITE, **{switch: True})
    result = gravimeter.replay(table, **SITE, **{switch: True}, time_zone="Asia/Shanghai")
    assert result.campaign.start.isoformat() == "2024-03-01T00:00:00+00:00"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"tide": True}, "tide needs latitude and longitude"),
        ({"polar": True, "latitude": 0}, "polar needs longitude"),
        ({"pressure": True}, "pressure needs elevation"),
        ({"polar_y": 0, **SITE}, "polar_y needs polar_x"),
        ({"target_height": 0}, "target_height needs measured_height and gradient"),
        ({"effective_height": 120, "measured_height": 130}, "effective_height needs the gradient"),
        ({"without": ["tide"]}, "no correction in a column of its own"),
        ({"series": "nowhere.tsf"}, "series nowhere.tsf: there is no such file"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_an_error(options, words):
    with pytest.raises(gravimeter.GravimeterError, match=words):
        gravimeter.replay([GRAVITY], **options)


def test_a_setting_without_an_effect_is_named():
    idle = corrector(**SITE, admittance=0.4, gradient=-3, series_unit="mGal")
    assert (idle.names, idle.ineffective) == ((), ("admittance", "series_unit", "gradient"))
    assert idle.notes == ["these settings have no effect on it: admittance, series_unit, gradient"]
    assert corrector(admittance=0.3).notes == []  # as every store of format 1 has it


def test_without_switches_off_what_a_stores_settings_ask_for():
    stored = {"tide": True, "pressure": True, "measured_height": 70, "target_height": 100}
    chosen = corrector(**SITE, **stored, gradient=-3, without=["tide", "height"])
    assert (chosen.names, chosen.height_cm) == (("pressure",), 70)
    assert chosen.ineffective == ("tide", "without", "target_height", "gradient")


def test_the_gradients_share_grows_with_the_transfer():
    heights = {"measured_height": 70, "target_height": 100, "gradient": -3}
    found = corrector(**heights, gradient_uncertainty=0.05).provenance(START, START, {})
    assert (found.effective_height_cm, found.transfer, found.gradient) == (70, -90, -3)
    assert found.budget == {"gradient": pytest.approx(1.5)}


def test_loading_is_not_added_to_observed_wave_groups(reference):
    files = {"tide_groups": "tide-groups.ini", "ocean_loading": "ocean-loading.blq"}
    paths = {name: reference / file for name, file in files.items()}
    with pytest.raises(gravimeter.SettingsError, match="count it twice"):
        corrector(latitude=48.39, longitude=-4.49, **paths)


def test_the_installed_pole_is_that_of_the_iers(reference):
    rows = pd.read_csv(reference / "polar.csv", comment="#", parse_dates=["utc"])
    for row in rows.itertuples():
        drop = drops_at([row.utc.timestamp()])
        corrector(polar=True, latitude=row.lat, longitude=row.lon).apply(drop, {})
        assert drop["correction"] == pytest.approx(row.correction_ugal, abs=0.003)


def test_the_series_c04_serves_as_a_pole_file():
    drops = drops_at(START + 100 * DAY * np.arange(10))
    c04 = corrector(**SITE, pole_file=astropy_iers_data.IERS_B_FILE).apply(drops, {})
    finals = corrector(**SITE, polar=True).apply(drops, {})
    assert c04["polar"] == pytest.approx(finals["polar"], abs=0.005)


def pole_file(folder, first, marks):
    """A made-up finals2000A from this day after START on; its last row is empty."""
    days = 40587 + TODAY / DAY + first + np.arange(len(marks) + 1)
    rows = [
        f"18 222 {day:.2f} {mark} {0.01 * i - 0.1:9.6f} 0.000020  0.300000 0.000020  I 0.1\r\n"
        for i, (day, mark) in enumerate(zip(days, marks, strict=False))
    ]
    (folder / "finals").write_text("".join(rows) + f"18 222 {days[-1]:.2f}\r\n")
    return folder / "finals"


def test_the_pole_is_measured_then_predicted_then_outdated(tmp_path):
    path = pole_file(tmp_path, 1, "IIPP")
    table = level(18, 1, 3)
    table["time"] += DAY * table["group"]
    groups = gravimeter.replay(table, **SITE, pole_file=path).groups
    assert ["uncorrected" in group.flags for group in groups] == [True] + [False] * 5
    assert ["pole-outdated" in group.flags for group in groups] == [False] * 4 + [True] * 2
    assert groups[3].mean != groups[4].mean == groups[5].mean
    found = [
        corrector(**SITE, pole_file=path).provenance(0, START + DAY * n, {}) for n in (1, 2, 5)
    ]
    assert [each.pole for each in found] == ["measured", "predicted", "predicted"]
    assert ["pip install" in each.sources["polar"] for each in found] == [False, False, True]


def test_the_operator_hears_weeks_before_the_pole_table_ends(tmp_path):
    advice = corrector(**SITE, pole_file=pole_file(tmp_path, 0, "IP")).advice
    assert advice(START - 60 * DAY) is None
    assert "ends on 2018-02-23: run `pip install" in advice(START - 30 * DAY)
    assert "ended" in advice(START + 2 * DAY)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda data: b"<html>Not found</html>", "no IERS table"),
        (lambda data: data + data, "damaged after 2018-02-25"),
        (lambda data: b"\x1f\x8b" + data, "gzip data is damaged"),
    ],
)
def test_a_wrong_pole_file_is_refused(tmp_path, change, words):
    path = pole_file(tmp_path, 0, "IIPP")
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(gravimeter.InputError, match=f"pole_file .*{words}"):
        corrector(**SITE, pole_file=path)


def series_file(folder, seconds, header="time,gravity (nm/s2)"):
    """A ramp of 1 µGal a minute from START."""
    times = np.datetime_as_string((START + seconds).astype("M8[s]"), timezone="UTC")
    rows = [f"{time},{second / 6}\n" for time, second in zip(times, seconds, strict=True)]
    (folder / "series.csv").write_text(header + "\n" + "".join(rows))
    return folder / "series.csv"


def test_a_series_is_subtracted_but_not_across_a_long_gap(tmp_path):
    minutes = np.r_[0:3, 7:13, 25:30]  # a short gap in the first group, a long one later
    table = level(210)
    table["g"] += (table["time"] - START) / 60
    result = gravimeter.replay(table, series=series_file(tmp_path, 60 * minutes[::-1]))
    covered = [group for group in result.groups if "uncorrected" not in group.flags]
    assert [(group.group, group.n_kept) for group in covered] == [
        (0, 30),
        (1, 30),
        (2, 13),
        (5, 25),
    ]
    assert [group.mean for group in covered] == pytest.approx([GRAVITY] * 4, abs=0.1)
    assert result.mean == pytest.approx(GRAVITY, abs=0.1)


@pytest.mark.parametrize("failed", [slice(0, 1), slice(9, 10), slice(8, 22), slice(28, 30)])
@pytest.mark.parametrize(("level_of_series", "mark"), [(0, -9999), (0, 99999.9), (GRAVITY, 0)])
def test_a_failure_mark_in_a_series_is_not_subtracted(tmp_path, level_of_series, mark, failed):
    values = level_of_series + np.arange(30.0)
    values[failed] = mark
    rows = (f"{START + 60 * minute},{value}\n" for minute, value in enumerate(values))
    (path := tmp_path / "series.csv").write_text("time,gravity (uGal)\n" + "".join(rows))
    table = level(170)
    table["g"] += (table["time"] - START) / 60
    result = gravimeter.replay(table, series=path)
    assert result.mean == pytest.approx(GRAVITY - level_of_series, abs=0.1)


def test_a_series_column_and_unit_can_be_named(tmp_path):
    path = series_file(tmp_path, np.array([0, 600]), "time,sg")
    named = corrector(series=path, series_columns="gravity=sg", series_unit="nm/s2")
    assert named.apply(drops_at([START + 300]), {})["series"] == pytest.approx(-5)
    assert (named.advice(START), "series ended" in named.advice(START + 601)) == (None, True)


def test_a_series_with_two_values_for_a_time_is_refused(tmp_path):
    path = series_file(tmp_path, np.array([0, 60, 60, 120]))
    assert corrector(series=path).names == ("series",)
    path.write_text(path.read_text().replace("Z,10.0", "Z,11.0", 1))
    with pytest.raises(gravimeter.InputError, match="two values for 2018-02-22"):
        corrector(series=path)


def test_a_series_that_holds_the_tide_is_remarked_on(tmp_path):
    path = series_file(tmp_path, 60 * np.arange(100))
    assert "removed twice" in corrector(**SITE, series=path, tide=True).notes[-1]


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    """Settings with every correction, and what a store keeps of their files."""
    folder = tmp_path_factory.mktemp("files")
    options = {
        "latitude": 48.39,
        "longitude": -4.49,
        "elevation": 42,
        "tide": True,
        "pressure": True,
        "measured_height": 70,
        "target_height": 100,
        "gradient": -3,
        "ocean_loading": Path(__file__).parents[1] / "reference" / "ocean-loading.blq",
        "pole_file": pole_file(folder, -1, "IIPP"),
        "series": series_file(folder, 60 * np.r_[0:1000, 1100:2000]),
    }
    return options, read_files(build(options).station)


_ODD = st.sampled_from([np.nan, np.inf, -np.inf, 0.0, -1e300, 1e300])


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.floats(START - DAY, START + 4 * DAY) | _ODD, st.floats(0, 1300) | _ODD),
        min_size=2,
    )
)
def test_live_with_stored_files_equals_replay_to_the_bit(everything, readings):
    options, files = everything
    gone = dict.fromkeys(files, "gone")
    live, together = corrector(files, **options | gone), drops_at(*zip(*readings, strict=True))
    singly = together.copy()
    terms = corrector(**options).apply(together, {})
    assert tuple(terms) == ("tide", "ocean-load", "pressure", "polar", "series", "height")
    for place in range(len(readings)):
        for name, term in live.apply(singly[place : place + 1], {}).items():
            np.testing.assert_array_equal(term, terms[name][place])
    assert singly["correction"].tolist() == together["correction"].tolist()
    assert np.isfinite(together["correction"]).all()


def test_preparing_every_correction_does_not_load_numba(everything):
    options = {name: str(value) for name, value in everything[0].items()}
    code = f"""if True:
        import sys
        from gravimeter.core.origin import Origin
        from gravimeter.readers.correction_files import prepare
        from gravimeter.settings import build
        prepare(build({options}), Origin(), {{}})
        sys.exit("numba" in sys.modules)
    """
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
