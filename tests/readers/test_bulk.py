"""The row reader is the definition. With Arrow, any text must give the very same."""

import binascii
import math
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.rig import GRAVITY, START, iso
from gravimeter.errors import InputError
from gravimeter.readers import bulk, inputs, rows_in_blocks
from gravimeter.readers.batches import Source

ODD_CELLS = [
    *("", " ", "N/A", " NA", "nan", "NaN(1)", "-inf", "Infinity", "null", "#DIV/0!", "ERR", "Mean"),
    *("0", "-0", "-1", "+3", "3.0", "2.5", "1,5", ".5", "5.", " 7 ", "\t7", "1e2", "1e999", "1D2"),
    *("0x10", "0b1", "1_0", "1e", "٣", "- 4", "1,234.5", "9" * 10, "9" * 30, "2147483648"),
    *("20180222", "201802220406", "040600", "246000", "58171.5", "58171175787", "1519272360123"),
    *("2018-02-22", "2018-02-22T04", "2018-02-22 04:06", "2018-02-22T04:06:00.1234567Z"),
    *("2018-02-22T04:06:00+08", "2018-02-22T04:06:00+0800", "2018-02-22T04:06:00+24:00"),
    *("2018-02-30T04:06:00Z", "2018-02-22T24:00:00", "2018-02-22T23:59:60Z", "24:00:00"),
    *("1970-01-01T00:00:00Z", "1970-01-01T00:00:07", "1969-12-31T23:00:00Z"),
    *("7\0", "4:06", "04:06", "00:00:00", "2087-01-01T00:00:00Z", "7\xa08", "é", "Total"),
    *("0000-00-00T00:00:00", "9999-01-01T00:00:00Z", "04:06:00.25", "04:06:00Z", " 04:06:00"),
    *('"7"', ' "7"', '"7', '7"', '"a""b"', '"7\n8"', "#7", "/7", "7\r8", "\r#", "(7)"),
]  # fmt: skip
ODD_LINES = ["", " ", "\r", ",,,", "# note", '""', "\x1a", "1,2", "\0\0"]
TIMES = {
    "time": lambda i: [iso(START + i)],
    "Time": lambda i: [iso(START + i)[:19].replace("T", " ")],
    "datetime": lambda i: [iso(START + i)[:19] + ".123456789+02:00"],
    "t": lambda i: [str(START + i)],
    "mjd": lambda i: [f"{58171 + i / 1000:.3f}"],
    "date|time": lambda i: ["2018-02-22", f"04:06:{i:02}"],
    "date|hhmmss": lambda i: ["20180222", f"0406{i:02}"],
    "year|month|day|hour|minute|second": lambda i: ["2018", "2", "22", "4", "6", str(i)],
}
CHANGES = st.lists(
    st.tuples(st.integers(12, 39), st.integers(0, 12), st.sampled_from(ODD_CELLS + ODD_LINES)),
    max_size=6,
)


def outcome(path, given, few_lines):
    source = Source("")
    with mock.patch.multiple(rows_in_blocks, FEW_LINES=few_lines, SMALLEST_PART=0):
        try:
            batches = list(inputs.read(path, given, source, abs))
        except InputError as error:
            return str(error)
    return [
        (repr(each), batch.origin) for batch in batches for each in batch.drops.tolist()
    ], source


def assert_same_both_ways(path, lines, given):
    path.write_bytes("".join(lines).encode())
    assert outcome(path, given, 0) == outcome(path, given, math.inf)


def changed(rows, changes):
    for row, column, cell in changes:
        if column < len(rows[row]):
            rows[row][column] = cell
        elif column == 12:
            rows[row] = [cell]
    return rows


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("bulk") / "a.txt"


def table_rows(time, group=""):
    return [
        [
            f"P{i // 20}",
            f"{group}{i // 9}",
            str(i),
            *TIMES[time](i),
            f"{GRAVITY + i % 7}",
            "990.5",
            "17.5",
        ]
        for i in range(40)
    ]


def table_lines(time, rows, separator=",", end="\n"):
    header = ["station", "group", "drop", *time.split("|"), "gravity", "pressure", "sigma"]
    return [separator.join(row) + end for row in [header, *rows]]


@settings(max_examples=60)
@given(
    time=st.sampled_from(list(TIMES)),
    separator=st.sampled_from(",;\t "),
    end=st.sampled_from(["\n", "\r\n"]),
    group=st.sampled_from(["", "S"]),
    require=st.sampled_from([None, "sigma<1.2*median", "drop>3,sigma=17.5", "gravity!=0"]),
    tide=st.booleans(),
    changes=CHANGES,
)
def test_tables(path, time, separator, end, group, require, tide, changes):
    lines = table_lines(time, changed(table_rows(time, group), changes), separator, end)
    lines = [line.replace(".", ",") for line in lines] if separator == ";" else lines
    assert_same_both_ways(path, lines, {"require": require, "tide": tide, "time_zone": "+01:00"})


@pytest.mark.parametrize("time", TIMES)
def test_each_odd_cell_in_each_column(path, time):
    for column in (
        range(len(table_rows(time)[0])) if time == "time" else range(3, 4 + time.count("|"))
    ):
        rows = table_rows(time) * 3
        rows += [[*rows[0][:column], cell, *rows[0][column + 1 :]] for cell in ODD_CELLS]
        assert_same_both_ways(path, table_lines(time, rows), {})


@settings(max_examples=30)
@given(
    changes=CHANGES,
    damaged=st.sets(st.integers(0, 39), max_size=2),
    end=st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_frames(path, changes, damaged, end):
    rows = [
        ["DROP", "1", str(i), "40", iso(START + i), f"{GRAVITY + i % 7}", ""] for i in range(40)
    ]
    bodies = [",".join(row) for row in changed(rows, changes)]
    lines = [
        f"${body}*{binascii.crc_hqx(body.encode(), 0xFFFF) ^ (i in damaged):04X}{end}"
        for i, body in enumerate(bodies)
    ]
    assert_same_both_ways(path, lines, {})


@pytest.mark.parametrize("time", TIMES)
def test_arrow_takes_well_formed_rows_whole(path, time):
    path.write_text("".join(table_lines(time, table_rows(time))) + "\n# the end\n")
    convert = bulk.BulkReader.convert
    with mock.patch.object(bulk.BulkReader, "convert", side_effect=convert, autospec=True) as spy:
        assert len(outcome(path, {}, 0)[0]) == 40
    assert spy.call_count == 1
