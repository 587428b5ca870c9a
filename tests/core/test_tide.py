"""The tide and ocean loading, against ETERNA, HARDISP and g9."""

import re
from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest

import gravimeter
from bench import projects
from gravimeter.core.tide import Tide

COAST = 48.3905, -4.4861, 42.0
TIMES = np.datetime64("2024-03-01T00:00") + np.arange(0, 5000, 7).astype("m8[m]")


def table(path):
    return pd.read_csv(path, comment="#", parse_dates=["utc"])


def test_the_standard_tide_is_eternas(reference):
    for place, rows in table(reference / "tide.csv").groupby(["lat", "lon", "height_m"]):
        assert np.abs(gravimeter.earth_tide(rows.utc, *place) - rows.tide_ugal).max() < 0.04


def test_a_stations_own_groups_give_eternas_tide(reference):
    rows = table(reference / "tide-groups.csv")
    tide = gravimeter.earth_tide(rows.utc, *COAST, reference / "tide-groups.ini")
    assert np.abs(tide - rows.tamura_ugal).max() < 0.015


def test_ocean_loading_is_hardisps(reference):
    rows = table(reference / "ocean-loading.csv")
    loading = gravimeter.ocean_loading(rows.utc, reference / "ocean-loading.blq")
    assert np.abs(loading - rows.load_ugal).max() < 0.02


def test_a_projects_groups_give_g9s_tide_column(pecny):
    rows = pd.read_csv(pecny, skiprows=3, sep="\t", index_col=False)
    report = pecny.with_name("494_GLA_AD.project.txt")
    tide = gravimeter.earth_tide("2017-04-04T" + rows.Time, 49.91381, 14.78559, 544.8, report)
    assert np.abs(tide + rows.Tide).max() < 0.01


def test_a_value_does_not_depend_on_its_batch():
    seconds = np.random.default_rng(0).uniform(9e8, 2.2e9, 300)
    tide = Tide(*COAST)
    together = tide(seconds).tolist()
    assert [tide(time) for time in seconds.tolist()] == together
    assert np.concatenate([tide(part) for part in np.array_split(seconds, 41)]).tolist() == together


def test_a_time_gives_one_tide_however_it_is_given():
    together = gravimeter.earth_tide(TIMES, 40, 116, 0)
    assert [gravimeter.earth_tide(time, 40, 116, 0) for time in TIMES[::50]] == list(together[::50])
    beijing = datetime(2024, 3, 1, 8, tzinfo=timezone(timedelta(hours=8)))
    assert gravimeter.earth_tide(beijing, 40, 116, 0) == together[0]
    local = pd.DatetimeIndex(TIMES, tz="UTC").tz_convert("Asia/Shanghai")
    assert list(gravimeter.earth_tide(local, 40, 116, 0)) == list(together)
    assert np.isnan(gravimeter.earth_tide(np.array(["NaT"], "M8[s]"), 40, 116, 0)).all()
    assert gravimeter.earth_tide([], 40, 116).shape == (0,)


@pytest.mark.parametrize("latitude", [-90, 0, 35.4, 90])
def test_the_tide_is_smooth_in_latitude_where_its_bands_vanish(latitude):
    beside = latitude - np.copysign(0.001, latitude)
    tides = [gravimeter.earth_tide(TIMES, north, 10) for north in (latitude, beside)]
    assert tides[0] == pytest.approx(tides[1], abs=0.05)


def test_a_swapped_latitude_is_refused():
    with pytest.raises(gravimeter.SettingsError, match="latitude"):
        gravimeter.earth_tide(datetime(2024, 1, 1), 116, 40, 0)


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "file").write_bytes(text.encode(encoding))
        return tmp_path / "file"

    return save


def bare(text):
    return "\n".join(re.findall(r"TIDALPARAM=(.*)#", text))


@pytest.mark.parametrize(
    "change",
    [
        bare,
        str.lower,
        lambda text: "20\nStart Stop Amplitude Phase\n" + bare(text).replace("\n", "\r\n\r\n"),
        lambda text: re.sub(" +", ";", bare(text)).replace(".", ",").replace("\n;", "\n")[1:],
        lambda text: re.sub(r"(?<=\S) +", ",", bare(text)),
        lambda text: projects.report(groups=bare(text)),
        lambda text: "\n".join(text.split("\n")[:7] + text.split("\n")[:7:-1]),
    ],
)
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_wave_groups_are_read_however_they_were_saved(reference, saved, change, encoding):
    path = reference / "tide-groups.ini"
    again = gravimeter.earth_tide(TIMES, *COAST, saved(change(path.read_text()), encoding))
    assert list(again) == list(gravimeter.earth_tide(TIMES, *COAST, path))


def test_waves_in_no_group_keep_the_standard_factors(saved):
    path = saved("0.921941 0.974188 1.15424 0\n1.923766 1.976926 1.16172 0\n")
    assert list(gravimeter.earth_tide(TIMES, *COAST, path)) == list(
        gravimeter.earth_tide(TIMES, *COAST)
    )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: "", "0 wave groups"),
        (lambda text: text + text, "overlap"),
        (lambda text: text[: text.index("TIDALPARAM=  1.88")], "no group holds M2"),
        (lambda text: text.replace("1.27118", "1.2?118"), "line 22"),
        (lambda text: bare(text).replace("1.914129", "n/a"), "line 15"),
        (lambda text: text.replace("1.27118    8.2753", "8.2753 1.27118"), "factor for M2"),
        (lambda text: text.replace("=         0", "= 1"), "not for gravity"),
        (lambda text: "1 1 1.0 0.0 DC\n2 285 1.16 0.0 Long\n", "numbers of waves"),
    ],
)
def test_wrong_wave_groups_are_refused(reference, saved, change, words):
    path = saved(change((reference / "tide-groups.ini").read_text()))
    with pytest.raises(gravimeter.InputError, match=f"tide_groups .*{words}"):
        gravimeter.earth_tide(TIMES, *COAST, path)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: f"From: loading\nDate: 4 Jan 2027\n\n1 station:\n{text}\n-- \nBest wishes\n",
        lambda text: "".join(f"> {line}\r\n\r\n" for line in text.splitlines()),
        lambda text: text.replace("  ", "\xa0 ").replace(" -", " −"),
        lambda text: text.replace("COASTA    ", "1234"),
    ],
)
def test_a_blq_file_is_read_as_it_was_mailed(reference, saved, change):
    path = reference / "ocean-loading.blq"
    again = gravimeter.ocean_loading(TIMES, saved(change(path.read_text())))
    assert list(again) == list(gravimeter.ocean_loading(TIMES, path))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text.replace("(nm/s2 / nrad / nrad )", "(m)"), "displacements"),
        (lambda text: text.replace("GRAV TILT", "RADI TANG"), "displacements"),
        (lambda text: re.sub(r"\$\$.*\n", "", text), "no BLQ file for gravity"),
        (lambda text: text.replace("  33.17", ""), "line 26"),
        (lambda text: text[: text.index("   104.2")], "without a whole block"),
        (lambda text: text.replace("98.41", "-98.41"), "not those of ocean loading"),
    ],
)
def test_a_wrong_blq_file_is_refused(reference, saved, change, words):
    path = saved(change((reference / "ocean-loading.blq").read_text()))
    with pytest.raises(gravimeter.InputError, match=f"ocean_loading .*{words}"):
        gravimeter.ocean_loading(TIMES, path)


def test_the_stations_block_is_picked_by_place_or_by_name(reference, saved):
    text = (reference / "ocean-loading.blq").read_text()
    other = text.replace("COASTA", "INLAND").replace("-4.4861", "2.0").replace("98.41", "20.00")
    path, drops = saved(other + text), {"time": TIMES[:3].astype("M8[s]"), "gravity": [9.8e8] * 3}

    def mean(path, **site):
        return gravimeter.replay(drops, ocean_loading=path, time_zone="UTC", **site).mean

    wanted = mean(reference / "ocean-loading.blq")
    assert mean(path, latitude=48.4, longitude=355.5) == mean(path, station="coast-a") == wanted
    assert mean(path, latitude=48.4, longitude=2) != wanted
    with pytest.raises(gravimeter.InputError, match="several blocks"):
        gravimeter.ocean_loading(TIMES, path)
    with pytest.raises(gravimeter.InputError, match=r"INLAND.* 184 km"):
        mean(path, latitude=48.4, longitude=4.4861, station="COASTA")


def test_g9s_load_table_gives_the_mean_that_it_printed(pecny):
    report = pecny.parents[1] / "a10-usgs" / "rg26_2017-12-01.project.txt"
    middle = datetime(2017, 12, 1, 17, 14, 11)
    assert -gravimeter.ocean_loading(middle, report) == pytest.approx(-0.78, abs=0.2)
    tide = gravimeter.earth_tide(middle, 35.04099, -106.57074, 1630.83)
    assert -tide == pytest.approx(26.10, abs=0.1)
