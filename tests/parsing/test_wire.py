import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.rig import GRAVITY, START, frame
from gravimeter.parsing.times import Clock
from gravimeter.parsing.wire import FORMATS, LONGEST_LINE, Decoder
from gravimeter.service.lines import TAIL, Splitter
from gravimeter.settings import Input

EXAMPLE = b"$DROP,12,37,100,2018-02-22T04:06:00.000Z,980123456.780,1013.20*276E"
FIELDS = ["group", "drop", "size", "time", "gravity", "pressure"]


def decode(name, *lines, **options):
    return Decoder(name, Input(**options), Clock(None, None, False, print)).decode(lines)


@pytest.mark.parametrize(
    ("name", "line", "options"),
    [
        ("frame", EXAMPLE, {}),
        (
            "json",
            b'{"group":12,"drop":37,"size":100,"time":"2018-02-22T12:06:00+08:00","gravity":980123456.78,"pressure":1013.2,"x":[]}',
            {},
        ),
        (
            "json",
            b'{"group":12,"drop":37,"size":100,"time":1519272360,"gravity":980123456.78,"pressure":1013.2}',
            {},
        ),
        (
            "columns",
            b"12 37  100 x 1519272360000 980123456.78 1013.2",
            {"columns": "group,drop,size,-,time,gravity,pressure"},
        ),
        (
            "columns",
            b"22.02.2018 04:06:00;980123,45678;101320;12;37;100;",
            {"columns": "time,g[mGal],pressure[Pa],set,drop,size", "separator": ";"},
        ),
    ],
)
def test_each_format_gives_the_same_drop(name, line, options):
    assert decode(name, line, **options).drops[FIELDS].item() == pytest.approx(
        (12, 37, 100, START + 360, 980123456.78, 1013.2), abs=1e-6
    )


def test_every_field_but_gravity_may_be_empty():
    assert decode("frame", frame()).drops[FIELDS].item() == pytest.approx(
        (-1, -1, 0, math.nan, GRAVITY, math.nan), nan_ok=True
    )


def test_no_frame_with_one_damaged_or_missing_byte_is_read_otherwise():
    changed = [
        EXAMPLE[:at] + bytes([byte]) + EXAMPLE[at + 1 :]
        for at in range(len(EXAMPLE))
        for byte in range(256)
    ]
    cut = [
        EXAMPLE[:start] + EXAMPLE[stop:]
        for stop in range(len(EXAMPLE) + 1)
        for start in range(stop)
    ]
    assert {line.upper() for line in decode("frame", *changed, *cut).lines} == {EXAMPLE}


def test_a_frame_after_noise_or_a_cut_frame_is_found():
    decoded = decode("frame", b"\xff\x00" + EXAMPLE[:30] + EXAMPLE)
    assert decoded.lines == [EXAMPLE]
    assert len(decoded.bad) == 2


@pytest.mark.parametrize(
    "line",
    [
        b"98012\xff456.7",
        b"980_123",
        b"1,2",
        EXAMPLE,
        b"9" * (LONGEST_LINE + 1),
        b"12 34",
        b"\x009801",
    ],
)
def test_a_damaged_bare_number_is_not_a_number(line):
    decoded = decode("columns", line)
    assert (len(decoded.drops), len(decoded.bad)) == (0, 1)


PIECES = st.sampled_from(
    [
        b"$DROP,",
        b",",
        b"*",
        b"1",
        b"9" * 30,
        b"e999",
        b"-",
        b":",
        b"/",
        b"{",
        b"}",
        b"[" * 2000,
        b'"gravity":',
        b'"time":',
        b'"group":',
        b'"',
        b"2018-",
        b"T",
        b"nan",
        b" ",
    ]
)


@settings(max_examples=500)
@given(
    st.sampled_from(list(FORMATS)),
    st.lists(PIECES | st.binary(max_size=4), max_size=12).map(b"".join),
)
def test_no_line_crashes_a_parser(name, line):
    decoded = decode(name, line, columns="time,gravity")
    assert len(decoded.drops) + len(decoded.bad) >= bool(line.strip())
    assert name != "frame" or not len(decoded.drops)


@settings(max_examples=500)
@given(st.text("0123456789-/.:+ TZEeapmJan", max_size=30))
def test_no_time_crashes_a_parser(text):
    decoded = decode("frame", frame(time=text))
    assert len(decoded.bad) or not abs(decoded.drops["time"][0]) > 1e10


@given(
    st.lists(
        st.binary(min_size=1, max_size=9).map(
            lambda chunk: bytes(b"ab\r\n"[byte % 4] for byte in chunk)
        )
    )
)
def test_lines_are_the_same_however_they_are_split(chunks):
    splitter = Splitter(may_start_midway=False)
    lines = [line for chunk in [*chunks, b"\n"] for line in splitter.split(chunk)[0] if line]
    assert lines == b"".join(chunks).split()


def test_a_possible_tail_is_not_used():
    assert Splitter(may_start_midway=True).split(b"456.7\r\n980123456.7\r\n")[0] == [b"980123456.7"]


def test_an_endless_line_takes_bounded_memory_and_spares_the_frame_after_it():
    splitter = Splitter(may_start_midway=False)
    for _ in range(100):
        splitter.split(b"9" * 50_000)
    splitter.split(EXAMPLE[:40])
    assert len(splitter.unended) <= LONGEST_LINE + TAIL + 1
    decoded = decode("frame", *splitter.split(EXAMPLE[40:] + b"\n")[0])
    assert decoded.lines == [EXAMPLE]
    assert "longer than" in decoded.bad[0].reason


@pytest.mark.parametrize(
    ("cell", "count"), [("980123,456", 1), ("980123.456 mGal", 1), ("980123.456 Gal", 0)]
)
def test_a_value_may_have_a_decimal_comma_or_its_own_unit(cell, count):
    drops = decode("columns", f"04:06:00;{cell}".encode(), columns="time,g", unit="mgal").drops
    assert list(drops["gravity"]) == [pytest.approx(GRAVITY, abs=1e-6)] * count


@pytest.mark.parametrize(
    "line", [b"04:06:00,980123456.5,", b"04:06:00;980123456,5;", b"04:06:00 980123456.5"]
)
def test_a_trailing_separator_is_no_column_and_no_decimal_comma(line):
    assert list(decode("columns", line, columns="time,g").drops["gravity"]) == [GRAVITY + 0.5]


@pytest.mark.parametrize(
    ("name", "line", "field"),
    [
        ("json", b'{"gravity": 980123456, "pressure": NaN}', "pressure"),
        ("json", b'{"gravity": 980123456, "pressure": [1], "other": -Infinity}', "pressure"),
        ("json", b'{"gravity": 980123456, "time": "0000-00-00T00:00:00"}', "time"),
        ("json", b'{"gravity": 980123456, "time": 1e999}', "time"),
        ("json", b'{"gravity": 980123456, "time": "24:59"}', "time"),
        ("json", b'{"gravity": 980123456, "group": "A"}', "group"),
        ("json", b'{"gravity": 980123456, "size": -1}', "size"),
        ("frame", frame(time="2018-400 04:06:00"), "time"),
        ("frame", frame(drop=-1), "drop"),
        ("frame", frame(pressure="ERR"), "pressure"),
        ("columns", b"0.0,980123456", "time"),
    ],
)
def test_a_bad_optional_field_costs_only_that_field_and_is_told_of(name, line, field):
    decoded = decode(name, line, columns="mjd,gravity")
    assert decoded.drops[FIELDS].item() == pytest.approx(
        (-1, -1, 0, math.nan, GRAVITY, math.nan), nan_ok=True
    )
    assert ([doubt.field for doubt in decoded.doubts], decoded.bad) == ([field], [])


def test_a_line_without_a_checksum_is_bad_if_its_time_shows_damage():
    decoded = decode("columns", b"58171175787,980123456.10", columns="mjd,gravity")
    assert (len(decoded.drops), decoded.bad[0].reason) == (0, "'58171175787' is not a time")


def test_a_bare_number_beside_a_date_is_hhmmss_or_is_asked_about():
    objections = []
    decoder = Decoder(
        "columns", Input(columns="date,time,g"), Clock("UTC", None, True, objections.append)
    )
    drops = decoder.decode([b"20180222 040600 980123456", b"20180222 14760 980123456"]).drops
    assert list(drops["time"]) == pytest.approx([START + 360, math.nan], nan_ok=True, abs=0)
    assert "--time-format" in objections[0]
