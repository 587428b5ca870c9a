"""Each form is tried with each reader: row by row, and with Arrow."""

import gzip
import math
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest

import gravimeter
from bench.rig import GRAVITY
from gravimeter.readers import rows_in_blocks, stream

FIRST = datetime(2018, 2, 12, 23, 50, tzinfo=UTC)
PLAIN = "{group},{t:%Y-%m-%dT%H:%M:%SZ},{g:.3f}"
HEADER = "group,time,gravity"


@pytest.fixture(params=["by row", "in bulk"])
def write(request, tmp_path, monkeypatch):
    monkeypatch.setattr(rows_in_blocks, "FEW_LINES", math.inf if request.param == "by row" else 0)
    if request.param != "by row":
        monkeypatch.setattr(stream, "BLOCK", 9_000)

    def file(header=HEADER, row=PLAIN, change=lambda text: text, encoding="utf-8"):
        values = (GRAVITY + np.random.default_rng(0).normal(0, 10, 1200)).round(3)
        lines = [header] if header else []
        for i, g in enumerate(values.tolist()):
            t = FIRST + timedelta(seconds=10 * i)
            local, unix = t.astimezone(timezone(timedelta(hours=8))), t.timestamp()
            lines.append(
                row.format(
                    i=i,
                    group=i // 100 + 1,
                    t=t,
                    local=local,
                    unix=unix,
                    ms=1000 * unix,
                    days=unix / 86400 + 25569,
                    mjd=unix / 86400 + 40587,
                    day=int(unix // 86400 + 40587),
                    doy=(unix - 1514678400) / 86400,
                    of_day=int(unix % 86400),
                    g=g,
                    mgal=g / 1e3,
                    si=g / 1e8,
                    nm=g * 10,
                )
            )
        path = tmp_path / "campaign.csv"
        path.write_bytes(change("\n".join(lines) + "\n").encode(encoding))
        return path

    return file


def outcome(path, **options):
    result = gravimeter.replay(path, **options)
    assert result.inputs[0].unreadable_rows == []
    return [
        (group.n, group.n_kept, round(group.mean, 4), group.start, group.end)
        for group in result.groups
    ]


def comma(text):
    return text.replace(",", ";").replace(".", ",")


FORMS = {
    "tabs": {"change": lambda text: text.replace(",", "\t")},
    "spaces": {"change": lambda text: text.replace(",", "   ")},
    "spaces within times": {
        "header": "group time gravity (uGal)",
        "row": " {group} {t:%Y-%m-%d %H:%M:%S}  {g:.3f}",
    },
    "padding": {"change": lambda text: text.replace(",", " , ")},
    "decimal commas": {"change": comma},
    "quoted decimal commas": {
        "row": '{group},{t:%FT%TZ},"{g:.3f}"',
        "change": lambda text: text.replace(".", ","),
    },
    "thousands": {"row": '{group},{t:%FT%TZ},"{g:,.3f}"'},
    "European thousands": {
        "header": "set;time;g",
        "row": "{group};{t:%FT%TZ};{g:,.3f}",
        "change": lambda text: text.translate({44: 46, 46: 44}),
    },
    "BOM and CRLF": {"change": lambda text: text.replace("\n", "\r\n"), "encoding": "utf-8-sig"},
    "CR": {"change": lambda text: text.replace("\n", "\r")},
    "no last line end": {"change": str.rstrip},
    "titles": {"header": f"Absolute gravity, 2018\nLatitude,49.9,\n\n# g = gravity\n{HEADER}"},
    "commented header": {"header": f"# {HEADER}"},
    "comments and empty rows": {
        "change": lambda text: text.replace("\n3,", "\n,,\n\n# pause, 5 min\n3,") + "\n\n"
    },
    "thousands of empty rows": {
        "change": lambda text: text.replace("\n", "\n" * 9000 + ",,\r\n" * 900, 3)
    },
    "joined files": {"change": lambda text: text.replace("\n7,", f"\n{HEADER}\n7,", 1)},
    "order and case": {
        "header": ",G,Note,TIME,Set",
        "row": "{i},{g:.3f},fine,{t:%FT%TZ},{group}.0",
    },
    "quotes": {
        "header": '"group","time","gravity","note"',
        "row": '"{group}","{t:%FT%TZ}","{g:.3f}","a, ""b"""',
    },
    "a line end in a cell": {
        "header": f"{HEADER},note",
        "row": PLAIN + ",x",
        "change": lambda text: text.replace(",x", ',"two\nlines"', 1),
    },
    "full-width marks": {"change": lambda text: text.replace(".", "\uff0e", 3)},
    "trailing separators": {"row": PLAIN + ","},
    "named groups": {"row": "S{group},{t:%FT%TZ},{g:.3f}"},
    "no groups": {"header": "time,gravity", "row": "{t:%FT%TZ},{g:.3f}"},
    "no header": {"header": "", "row": "{t:%FT%TZ},{g:.3f}"},
    "unknown time header": {"header": "group,Zeit,gravity"},
    "units row": {"header": f"{HEADER}\n,UTC,mGal", "row": "{group},{t:%FT%T},{mgal:.6f}"},
    **{
        f"unit {name}": {
            "header": f"group,time,{name}",
            "row": "{group},{t:%FT%TZ},{" + value + "}",
        }
        for name, value in [
            ("g [mGal]", "mgal:.6f"),
            ("gravity_nm_s2", "nm:.2f"),
            ("g (m/s²)", "si:.11f"),
            ("Gravity/µGal", "g:.11e"),
            ("g", "mgal:.6f"),
            ("gravity", "si:.11f"),
        ]
    },
    **{
        f"time {time}": {"row": '{group},"{' + time + '}",{g:.3f}'}
        for time in [
            "t:%Y-%m-%d %H:%M:%S",
            "t:%Y/%m/%d %H:%M:%S.000",
            "t:%d.%m.%Y %H:%M:%S",
            "t:%d/%m/%Y %H:%M:%S",
            "t:%m/%d/%Y %I:%M:%S %p",
            "t:%d-%b-%y %H:%M:%S",
            "t:%a, %d %b %Y %H:%M:%S GMT",
            "t:%B %d, %Y %H:%M:%S",
            "t:%Y%m%d%H%M%S",
            "t:%Y%m%dT%H%M%SZ",
            "t:%Y-%j %H:%M:%S",
            "local:%FT%T%z",
            "local:%d.%m.%Y %T +08:00",
            "unix:.0f",
            "unix:.3f",
            "ms:.0f",
            "days:.10f",
        ]
    },
    "time in Chinese": {"row": "{group},{t:%Y}年{t:%m}月{t:%d}日 {t:%T},{g:.3f}"},
    "zone in the header": {"header": "set,time (UTC+8),g", "row": "{group},{local:%F %T},{g:.3f}"},
    "date and time": {
        "header": "group,date,time,gravity",
        "row": "{group},{t:%d/%m/%Y,%H:%M:%S},{g:.3f}",
    },
    "year and day": {
        "header": "group,year,doy,time,gravity",
        "row": "{group},{t:%Y,%j,%H:%M:%S},{g:.3f}",
    },
    **{
        f"columns {header}": {"header": f"group,{header},g", "row": "{group}," + row + ",{g:.3f}"}
        for header, row in [
            ("date,time", "{t:%Y%m%d,%H%M%S}"),
            ("Date,UT", "{t:%F},{t.hour}{t:%M%S}.0"),
            ("date,time (s)", "{t:%F},{of_day}"),
            ("date,sod", "{t:%F},{of_day}"),
            ("date,second", "{t:%F},{of_day}"),
            ("mjd,time", "{day},{t:%T}"),
            ("date,time (hh:mm:ss)", "{day},{t:%T}"),
            ("MJD,Time", "{mjd:.10f},{t:%T}"),
            ("date,timestamp", "{t:%d/%m/%y},{unix}"),
            ("date,t", "{t:%F %T},{i}"),
            ("date,time,note", "{t:%F},{unix},x"),
            ("date", "{unix:.0f}"),
            ("time", "{mjd:.10f}"),
            ("year,month,day,hour,minute,second", "{t:%Y,%m,%d,%H,%M,%S}"),
            ("YY,MM,DD,hh,mm,ss", "{t:%y},{t.month},{t.day},{t.hour},{t.minute},{t.second}.0"),
            ("year,month,day,time", "{t:%Y,%m,%d,%T}"),
            ("year,day,hr,min,sec", "{t:%Y,%j,%H,%M,%S}"),
            ("year,doy", "{t:%Y},{doy:.10f}"),
        ]
    },
    "year to second, no header": {"header": "", "row": "{t:%Y %m %d %H %M %S} {g:.3f}"},
    "Fortran exponents": {
        "row": "{group},{t:%FT%TZ},{g:.11E}",
        "change": lambda text: text.replace("E+", "D+"),
    },
    "mjd": {"header": "group,MJD,gravity", "row": "{group},{mjd:.10f},{g:.3f}"},
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_gives_the_clean_result(write, form):
    clean = outcome(write())
    assert len(clean) == 12
    assert clean[0][3] == FIRST
    assert outcome(write(**FORMS[form])) == clean


@pytest.mark.parametrize(
    ("form", "options", "words"),
    [
        (
            {"header": "group,time,g_raw,g_corr", "row": "{group},{t:%FT%TZ},0,{g:.3f}"},
            {"columns": "gravity=g_corr"},
            "could each be gravity.*--columns",
        ),
        (
            {"header": "group,time,value"},
            {"columns": "gravity=value"},
            "no column is headed gravity.*'value'",
        ),
        ({"header": ""}, {"columns": "group,time,gravity"}, "no header.*--columns"),
        ({"header": "组,时间,重力(微伽)", "encoding": "gbk"}, {"encoding": "gbk"}, "--encoding"),
        (
            {"header": "group,time,g (µGal)", "encoding": "latin-1"},
            {"encoding": "latin-1"},
            "--encoding",
        ),
        ({"encoding": "utf-16"}, {"encoding": "utf-16"}, "--encoding"),
        (
            {"header": "group,date,time,g", "row": "{group},{t:%F},{of_day:.0f}000,{g:.3f}"},
            {"time_format": "milliseconds"},
            "what is the time.*--time-format",
        ),
        (
            {"header": "group,date,time,g", "row": "{group},{t:%y%m%d,%H%M%S},{g:.3f}"},
            {"date_order": "ymd"},
            "ambiguous.*--date-order",
        ),
        (
            {"row": "{group},{t:%d/%m/%y %T},{g:.3f}"},
            {"date_order": "dmy"},
            "ambiguous.*--date-order",
        ),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(write, form, options, words):
    clean, path = outcome(write()), write(**form)
    with pytest.raises(gravimeter.InputError, match=words):
        gravimeter.replay(path)
    assert outcome(path, **options) == clean


@pytest.mark.parametrize(
    "form",
    [
        {"header": "", "row": "{g:.3f}"},
        {"header": "Readings\n\ngravity", "row": "{g:.3f}", "change": comma},
        {"header": "", "row": "{g:.3f}", "change": comma},
        {"header": "time,g", "row": "{t:%T},{g:.3f}"},
    ],
)
def test_drops_without_dates(write, form):
    clean = outcome(write())
    assert outcome(write(**form)) == [(*group[:3], None, None) for group in clean]


def test_small_values_are_microgal(tmp_path):
    (tmp_path / "small.txt").write_text(
        "\n".join(map(str, np.random.default_rng(0).normal(980, 10, 50)))
    )
    assert gravimeter.replay(tmp_path / "small.txt").mean == pytest.approx(980, abs=5)


def test_local_time_through_the_hour_that_comes_twice(tmp_path):
    times = [f"2023-10-29 0{hour}:{minute}0:00" for hour in (1, 2, 2, 3) for minute in range(6)]
    [group] = gravimeter.replay(
        {"time": times, "g": np.arange(24.0)}, time_zone="Europe/Prague"
    ).groups
    assert (group.n, group.start, group.end) == (
        24,
        datetime(2023, 10, 28, 23, tzinfo=UTC),
        datetime(2023, 10, 29, 2, 50, tzinfo=UTC),
    )


def test_each_unreadable_row_is_reported_with_its_line(write):
    path = write(header=f"Title\n{HEADER}")
    lines = path.read_bytes().split(b"\n")
    lines[2] = lines[2].replace(b"980", b"9x0")
    lines[499] = lines[499].replace(b"980", b"9\xff0")
    lines[500] = b'"' + lines[500]
    lines[799] = lines[799].replace(b"-02-", b"-13-")
    lines[999] += lines[999]
    lines[1099] = lines[1099].rpartition(b",")[0] + b","
    path.write_bytes(b"\n".join(lines))
    [source] = gravimeter.replay(path).inputs
    assert [row.line for row in source.unreadable_rows] == [3, 500, 501, 800, 1000, 1100]
    assert (source.drops, source.unreadable) == (1194, 6)


@pytest.mark.parametrize("cell", ["#N/A", "#DIV/0!", "#VALUE!", "#NAME?"])
def test_a_spreadsheets_error_is_reported_and_not_taken_for_a_comment(write, cell):
    path = write(
        "g,time", "{g:.3f},{t:%FT%TZ}", lambda text: f"{text}{cell},2018-02-14T00:00:00Z\n"
    )
    assert [row.line for row in gravimeter.replay(path).inputs[0].unreadable_rows] == [1202]


@pytest.mark.parametrize(
    "ending",
    [
        lambda text: text[:-2],
        lambda text: text[:-5],
        lambda text: text[:-9],
        lambda text: text[:-20],
        lambda text: text[:-9] + "\0" * 4000,
    ],
)
def test_a_last_line_cut_by_a_power_failure(write, ending):
    [source] = gravimeter.replay(write(change=ending)).inputs
    assert (source.drops, [row.line for row in source.unreadable_rows]) == (1199, [1201])


def test_gzip_whole_and_cut(write):
    path = write()
    clean, packed = outcome(path), gzip.compress(path.read_bytes())
    path.write_bytes(packed)
    assert outcome(path) == clean
    data = gzip.decompress(packed)
    path.write_bytes(gzip.compress(data[:999]) + gzip.compress(data[999:]) + bytes(9))
    assert outcome(path) == clean
    path.write_bytes(packed[:-900])
    [source] = gravimeter.replay(path).inputs
    assert 1000 < source.drops < 1200
    assert "cut short" in source.notes[0]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"time,gravity\n", "no rows"),
        (b"PK\x03\x04\0\0", "spreadsheet"),
        (b"1" * (5 << 20), "longer than"),
        (b"\x1f\x8b" + bytes(50), "gzip"),
        (b"g\na\nb\n1\n", "cannot be read"),
        (b'[\n  {\n    "gravity": 1\n  }\n]\n', "JSON array"),
    ],
    ids=range(7),
)
def test_what_is_no_table_gets_a_clear_error(tmp_path, content, words):
    (tmp_path / "bad.csv").write_bytes(content)
    with pytest.raises(gravimeter.InputError, match=f"bad.csv: .*{words}"):
        gravimeter.replay(tmp_path / "bad.csv")
