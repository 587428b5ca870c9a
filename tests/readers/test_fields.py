"""A time or a unit is known, or is asked for. A bad optional field costs only that field."""

import re
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

import gravimeter
from bench.rig import GRAVITY, START, iso
from gravimeter.errors import InputError
from gravimeter.parsing.counts import COUNTS
from gravimeter.readers.text import read_series
from gravimeter.settings import Input, declared

TIMES = START + 4 * 3600 + 60 * np.arange(100)
VALUES = (GRAVITY + np.random.default_rng(0).normal(0, 10, 100)).round(2)
TIDE = {"tide": True, "time_zone": "UTC"}


def table(header, row, values=VALUES):
    times = [datetime.fromtimestamp(time, UTC) for time in TIMES]
    rows = (
        row.format(t=t, unix=t.timestamp(), s=t.timestamp() % 86400, g=g, i=i)
        for i, (t, g) in enumerate(zip(times, values, strict=False))
    )
    return "\n".join([header, *rows, ""]).lstrip("\n")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("date,time,g", "{t:%Y%m%d,%H%M%S},{g}"),
        ("date,time,g", "{t:%Y%m%d},{t.hour}{t:%M%S},{g}"),
        ("date,hhmm,g", "{t:%F,%H%M},{g}"),
        ("date,hour,minute,g", "{t:%F,%H,%M},{g}"),
        ("date,time,g", "{t:%d.%m.%Y,%H.%M.%S},{g}"),
        ("year,doy,time,g", "{t:%Y,%j},{t.hour}.{t:%M.%S}.0,{g}"),
        ("time,g", "{t:%Y%m%d%H%M},{g}"),
        ("time,g", "{t:%Y%m%d%H%M%S}000,{g}"),
        ("time,g", "{t:%Y%m%d %T},{g}"),
        ("", "{t:%Y%m%d %H%M%S} {g}"),
        ("", "{t:%Y%m%d%H%M} {g}"),
    ],
)
def test_times_in_digits_are_read_and_need_a_zone(read, header, row):
    assert list(read(table(header, row), **TIDE)[0]["time"]) == list(TIMES)
    with pytest.raises(InputError, match="--time-zone"):
        read(table(header, row), polar=True)


@pytest.mark.parametrize(
    ("name", "convert"),
    [
        ("seconds", lambda s: s),
        ("milliseconds", lambda s: 1000 * s),
        ("minutes", lambda s: s / 60),
        ("hours", lambda s: s / 3600),
        ("days", lambda s: s / 86400),
        ("hhmm", lambda s: s // 3600 * 100 + s % 3600 / 60),
    ],
)
def test_another_bare_number_beside_a_date_is_asked_about(read, name, convert):
    rows = [
        f"2018-02-22,{convert(time % 86400):.12g},{g}\n"
        for time, g in zip(TIMES, VALUES, strict=True)
    ]
    with pytest.raises(InputError, match=r"what is the time .*--time-format"):
        read("date,time,g\n" + "".join(rows), **TIDE)
    drops = read("date,time,g\n" + "".join(rows), time_format=name, **TIDE)[0]
    assert drops["time"] == pytest.approx(TIMES, abs=1e-3)


@pytest.mark.parametrize(
    ("header", "row"),
    [("MJD,seconds,g", "58171,{s},{g}"), ("g,hour,min,mjd", "{g},{t:%H,%M},58171")],
)
def test_an_mjd_may_be_the_date_alone(read, header, row):
    assert list(read(table(header, row), **TIDE)[0]["time"]) == list(TIMES)


def test_an_mjd_with_a_fraction_is_the_whole_time(read):
    rows = [f"{time / 86400 + 40587:.9f},{time % 86400},{GRAVITY}\n" for time in TIMES]
    assert list(read("mjd,sec,g\n" + "".join(rows), **TIDE)[0]["time"]) == list(TIMES)


def test_seconds_beside_a_date_are_assumed_if_no_correction_needs_the_time(read):
    drops, source = read(table("date,time,g", "{t:%F},{s},{g}"))
    assert list(drops["time"]) == list(TIMES)
    assert "seconds since midnight" in source.notes[0]


def test_the_setting_offers_every_count():
    assert declared()["time_format"].choices == tuple(COUNTS)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (table("time,g", "{t:%y%m%d%H%M%S},{g}"), "what is the time"),
        (table("time,g", "{t:%y%m%d%H%M},{g}"), "all four digits"),
        (table("date,time,g", "{t:%F},{i:04}00,{g}"), "what is the time"),
        (table("date,clock,g", "{t:%F,%H%M},{g}"), "no time of day"),
        (table("time,g", "{t:2087-%m-%dT%TZ},{g}"), "future, in 2087"),
        (table("", '{{"time": 3698193600.5, "gravity": {g}}}'), "future, in 2087"),
    ],
    ids=range(6),
)
def test_times_that_would_give_a_wrong_tide_are_refused(read, text, words):
    with pytest.raises(InputError, match=words):
        read(text, **TIDE)


def test_labviews_times_are_remarked_on_or_named(read):
    text = "time,g\n" + "".join(f"{time + 2082844800},{GRAVITY}\n" for time in TIMES)
    assert "--time-format labview" in read(text)[1].notes[0]
    assert list(read(text, time_format="labview", **TIDE)[0]["time"]) == list(TIMES)


def with_cell(column, cell):
    rows = [[1, i + 1, iso(time), VALUES[i], 1000] for i, time in enumerate(TIMES)]
    rows[50][["group", "drop", "time", "g", "pressure"].index(column)] = cell
    return "group,drop,time,g,pressure\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        *(("time", cell) for cell in ["", "0", "-1", "NaT", "--:--:--", "no fix", "9999999999"]),
        *(("time", f"{day}T00:00:00Z") for day in ["0000-00-00", "1970-01-01", "0001-01-01"]),
        *(("time", f"{day} 04:06:00") for day in ["2000-00-00", "30.12.1899", "00/00/00"]),
        ("time", "2087-01-01T00:00:00Z"),
        *((column, cell) for column in ("group", "drop") for cell in ["-1", "0x10", "2.5", "1e99"]),
        *(("drop", cell) for cell in ["x", "overflow"]),
        *(("pressure", cell) for cell in ["NaN", "inf", "ERR", "*****"]),
    ],
)
def test_an_unset_or_unusable_field_costs_only_that_field(read, column, cell):
    drops, source = read(with_cell(column, cell), **TIDE)
    assert (list(drops["gravity"]), source.unreadable) == (list(VALUES), 0)
    assert list(np.flatnonzero(~(drops[column] >= 0))) == [50]
    assert source.notes == [f"1 of its 100 drops are used without a valid {column}"]


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        *(("time", f"2018-{day} 04:06:00") for day in ["400", "366", "000", "02-30"]),
        *(("time", f"2018-02-22 {time}") for time in ["24:59", "15:06 am", "0:06 pm", "4:06+25"]),
        ("time", "58171175787"),
        ("time", "Mean"),
        ("group", "Mean"),
        ("group", "1 Average"),
    ],
)
def test_a_row_that_shows_damage_or_is_no_drop_is_reported(read, column, cell):
    drops, source = read(with_cell(column, cell))
    assert (len(drops), [row.line for row in source.unreadable_rows]) == (99, [52])


@pytest.mark.parametrize("mark", ["0", "-9999", "999999999", "123", "nan"])
@pytest.mark.parametrize("count", [100, 2000])
def test_the_unit_is_found_after_any_number_of_failed_drops(read, mark, count):
    values = [mark] * (3 * count // 2) + [f"{g / 1e8:.10f}" for g in VALUES] * (count // 100)
    drops, source = read("\n".join(values))
    assert (source.unit, drops["gravity"][-100:]) == ("m/s²", pytest.approx(VALUES, abs=1e-3))


def test_a_unit_that_is_assumed_is_said_to_be_and_an_impossible_one_is_asked_for(read):
    assert "µGal is assumed" in read(table("g", "{g:.2f}", VALUES - GRAVITY))[1].notes[0]
    assert read(table("g", "{g}"))[1].notes == []
    relative = table("g", "{g:.4f}", (VALUES - GRAVITY) / 1e3 + 4321)
    with pytest.raises(InputError, match="set --unit"):
        read(relative)
    assert read(relative, unit="mGal")[0]["gravity"].mean() == pytest.approx(4_321_000, abs=5)


@pytest.mark.parametrize("form", [np.array, pd.Series, lambda values: {"gravity": values}])
def test_values_from_python_are_microgal_however_quiet(form):
    values = (VALUES - GRAVITY) / 1e3
    result = gravimeter.replay(form(values))
    assert result.mean == pytest.approx(values.mean(), abs=0.003)
    assert "µGal is assumed" in result.inputs[0].notes[0]


@pytest.mark.parametrize("negative", ["{:.2f}-", "\u2013{:.2f}"])
def test_a_sign_may_come_last_or_be_a_dash(read, negative):
    values = (VALUES - GRAVITY).round(2)
    cells = [negative.format(-value) if value < 0 else value for value in values]
    assert list(read(table("time,g", "{unix},{g}", cells))[0]["gravity"]) == list(values)


@pytest.mark.parametrize(
    ("header", "row"), [("", "{g}"), ("time g", "{unix} {g}"), ("t;g", "{unix};{g}")]
)
def test_a_sign_may_stand_apart(read, header, row):
    values = (VALUES - GRAVITY).round(2)
    cells = [f"{'-' if value < 0 else ' '} {abs(value):8.2f}" for value in values]
    drops, source = read(table(header, row, cells))
    assert (list(drops["gravity"]), source.unreadable) == (list(values), 0)


def test_a_table_without_usable_names_is_answered_with_the_columns_that_work(read):
    title = "/\tCG-5 SURVEY\n/------LINE-----STATION-----GRAV.---SD.-----TIME----DATE"
    values = ((VALUES - GRAVITY) / 1e3 + 4321).round(3)
    text = table(title, " 1.0000000   7.0000000   {g:.3f} 0.010 {t:%T  %Y/%m/%d}", values)
    with pytest.raises(InputError) as refusal:
        read(text)
    drops = read(text, columns=re.search(r"--columns (\S+)$", str(refusal.value))[1])[0]
    assert (drops["gravity"], list(drops["time"])) == (pytest.approx(1000 * values), list(TIMES))


TSOFT = """[TSF-file] v01.0\n\n[UNDETVAL] 9999.999\n\n[TIMEFORMAT] DATETIME\n\n[CHANNELS]
  Site:SG:Baro-1\n  Site:SG:Grav-1\n\n[UNITS]\n  Pa\n  nm/s^2\n\n[COMMENT]\n1 2 3\n\n[DATA]"""
GGP = """Station             : Nowhere\nN Latitude (deg)    :  45.0  0.0001 measured
yyyymmdd hhmmss gravity(nm/s**2) pressure(hPa)\nC***********\n77777777            0.0       0.0"""


@pytest.mark.parametrize(
    ("header", "row", "end"),
    [
        (TSOFT, "{t:%Y %m %d  %H %M %S}  100012.000 {g:10.3f}", ""),
        (TSOFT.replace("DATETIME", "DATETIMEFRAC"), "{t:%Y %m %d %H %M %S} 000 100012 {g:.4f}", ""),
        (GGP, "{t:%Y%m%d} {t.hour:2}{t:%M%S} {g:9.3f}  1000.120", "99999999\n"),
        (GGP, "{t:%Y%m%d} {t.hour:2}{t.minute:2}{t.second:2}{g:10.3f}1000.12000", "99999999"),
    ],
    ids=range(4),
)
def test_continuous_records_bring_their_channels_units_and_marks(read, header, row, end):
    values = (10 * (VALUES - GRAVITY)).round(3)
    values[7] = 9999.999
    drops, source = read(text := table(header, row, values) + end, tide=True, time_zone="+08:00")
    expected = np.where(np.arange(100) == 7, np.nan, values / 10)
    assert (list(drops["time"]), source.unreadable, source.notes) == (list(TIMES), 0, [])
    assert drops["gravity"] == pytest.approx(expected, nan_ok=True)
    assert drops["pressure"] == pytest.approx(1000.12)
    assert list(read_series("a", text.encode(), Input()).times) == list(np.delete(TIMES, 7))


def test_a_tsoft_file_with_two_gravity_channels_asks_for_one(read):
    text = table(TSOFT.replace("Pa", "nm/s^2"), "{t:%Y %m %d %H %M %S} {i}.0 5.0")
    with pytest.raises(InputError, match="--columns gravity=NAME"):
        read(text)
    assert read(text, columns="gravity=baro-1")[0]["gravity"][-1] == pytest.approx(9.9)


def test_a_series_may_be_smooth_and_call_its_values_anything():
    text = table("Zeit,model", "{t:%FT%TZ},{g:.4f}", np.arange(100) / 1000)
    assert read_series("a", text.encode(), Input()).gravity[-1] == 0.099


def test_a_station_column_gives_each_station_its_own_value(tmp_path):
    names = ["P1"] * 30 + [""] * 10 + ["P2"] * 40 + ["P1"] * 20
    cells = [
        f"{name}\t{(g - GRAVITY) / 1e3 + 4321 + (name == 'P2'):.5f}"
        for name, g in zip(names, VALUES, strict=True)
    ]
    header = "/\t\tCG-6 Survey\n/\n/Station\tCorrGrav\tDate\tTime"
    (path := tmp_path / "cg6.dat").write_text(table(header, "{g}\t{t:%F\t%T}", cells))
    result = gravimeter.replay(path, columns="gravity=CorrGrav", unit="mGal")
    assert [(each.station, each.n) for each in result.groups] == [
        ("P1", 40),
        ("P2", 40),
        ("P1", 20),
    ]
    assert result.mean is None
    ignored = gravimeter.replay(path, columns="gravity=CorrGrav,station=-", unit="mGal")
    assert ignored.groups[0].station is None
