import csv
from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest

import gravimeter
from bench.rig import GRAVITY, START

SITE = {"latitude": 49.91381, "longitude": 14.78559, "elevation": 544.8}


def test_the_tide_is_within_0_6_ugal_of_eterna(reference):
    with (reference / "tide.csv").open() as file:
        for row in csv.DictReader(file):
            place = map(float, (row["lat"], row["lon"], row["height_m"]))
            assert gravimeter.earth_tide(
                [datetime.fromisoformat(row["utc"])], *place
            ) == pytest.approx([float(row["tide_ugal"])], abs=0.6)


def test_a_time_gives_one_tide_however_it_is_given():
    times = np.datetime64("2024-03-01T00:00") + np.arange(0, 5000, 7).astype("m8[m]")
    together = gravimeter.earth_tide(times, 40, 116, 0)
    assert [gravimeter.earth_tide(time, 40, 116, 0) for time in times[::50]] == list(together[::50])
    beijing = datetime(2024, 3, 1, 8, tzinfo=timezone(timedelta(hours=8)))
    assert gravimeter.earth_tide(beijing, 40, 116, 0) == together[0]
    assert list(
        gravimeter.earth_tide(
            pd.DatetimeIndex(times, tz="UTC").tz_convert("Asia/Shanghai"), 40, 116, 0
        )
    ) == list(together)
    assert np.isnan(gravimeter.earth_tide(np.array(["NaT"], "M8[s]"), 40, 116, 0)).all()


def test_a_swapped_latitude_is_refused():
    with pytest.raises(gravimeter.SettingsError, match="latitude"):
        gravimeter.earth_tide(datetime(2024, 1, 1), 116, 40, 0)


@pytest.mark.parametrize(
    ("options", "name", "size"),
    [
        ({"pressure": True}, "pressure", 2.540),
        ({"polar_x": 0.0077, "polar_y": 0.3817}, "polar", 1.697),
        ({"measured_height": 71.67, "target_height": 100, "gradient": -3}, "height", -84.99),
    ],
)
def test_each_correction_has_gs_size_and_sign(options, name, size):
    [group] = gravimeter.replay(
        {"gravity": [GRAVITY] * 3, "pressure": [957.959] * 3}, **SITE, **options
    ).groups
    assert group.mean - GRAVITY == pytest.approx(size, abs=0.002)
    assert (group.corrections, group.height_cm) == ((name,), options.get("target_height"))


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
    table = pd.DataFrame(
        {"group": np.arange(90) // 30, "time": START + 10.0 * np.arange(90), "pressure": 1000.0}
    )
    table["gravity"] = (
        GRAVITY
        + np.arange(90) % 3
        + gravimeter.earth_tide(table["time"].to_numpy().astype("M8[s]"), *SITE.values())
    )
    table.loc[[0, 7], "time"] = table.loc[30:59, "pressure"] = np.nan
    result = gravimeter.replay(table, **SITE, tide=True, pressure=True)
    filled, lacking, whole = result.groups
    assert (filled.flags, filled.corrections) == (("interpolated",), ("tide", "pressure"))
    assert filled.mean == pytest.approx(whole.mean, abs=0.01)
    assert (lacking.flags, lacking.corrections, whole.flags) == (("uncorrected",), ("tide",), ())
    assert [(group.group, group.reason) for group in result.campaign.left_out] == [
        (1, "uncorrected")
    ]


def test_the_tide_needs_a_zone():
    table = {"time": ["2024-03-01 08:00:00", "2024-03-01 08:00:10"], "gravity": [GRAVITY] * 2}
    with pytest.raises(gravimeter.InputError, match="time-zone"):
        gravimeter.replay(table, **SITE, tide=True)
    start = gravimeter.replay(table, **SITE, tide=True, time_zone="Asia/Shanghai").campaign.start
    assert start.isoformat() == "2024-03-01T00:00:00+00:00"


def test_a_correction_names_what_it_needs():
    with pytest.raises(gravimeter.SettingsError, match="tide needs latitude and longitude"):
        gravimeter.replay([GRAVITY], tide=True)
