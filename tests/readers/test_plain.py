"""The plain reader gives the row reader's drops to the bit, or declines."""

from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gravimeter.core import drops as make
from gravimeter.parsing import columns
from gravimeter.parsing.times import Clock
from gravimeter.readers.layout import Layout
from gravimeter.readers.plain import PlainReader
from gravimeter.readers.stream import Block

HEADERS = ["group", "note", "time", "gravity", "pressure"]


def read_both(cells, end="\n"):
    rows = columns.reader_for(
        HEADERS, columns.assign(HEADERS), None, Clock(None, None, False, pytest.fail)
    )
    block = Block.of(2 * (",".join(cells) + end).encode(), 1)
    plain = PlainReader(Layout(",", HEADERS, [], 1, [HEADERS]), rows).read(block)
    if plain is not None:
        assert repr(plain.tolist()) == repr(make.from_readings([rows.read(cells)] * 2).tolist())
    return plain


def spelt(*patterns):
    return st.one_of(st.from_regex(pattern, fullmatch=True) for pattern in patterns)


DECIMALS = spelt(r"-?[0-9]{1,5}(\.[0-9]{1,9})?", r"9[0-9]{8}\.[0-9]{1,9}")
TIMES = st.builds(
    lambda time, gap, digits, zone: time.isoformat(gap, digits) + zone,
    st.datetimes(datetime(1974, 1, 1), datetime(2099, 12, 31)),
    st.sampled_from("T "),
    st.sampled_from(["seconds", "milliseconds", "microseconds"]),
    st.sampled_from(["", "Z", "+00:00"]),
)
UNIX = spelt(r"1[0-9]{9}(\.[0-9]{1,6})?")


@settings(max_examples=500)
@given(st.integers(0, 10**9), TIMES | UNIX, DECIMALS, DECIMALS, st.sampled_from(["\n", "\r\n"]))
def test_plain_rows_are_taken(group, time, gravity, pressure, end):
    assert read_both([str(group), "fine", time, gravity, pressure], end) is not None


ODD = spelt(
    r"-?[0-9]{0,22}\.?[0-9]{0,22}",
    r"[0-9 .+eE_-]{0,8}",
    r"(19|20|21)[0-9]{2}-[01][0-3]-[0-3][019][T ][0-2][034]:[056]0:[056]0(\.[0-9]{0,9})?"
    r"(Z|[+-]0[08]:[03]0)?",
)


@settings(max_examples=1000)
@given(st.sampled_from([0, 2, 3, 4]), ODD)
def test_an_odd_cell_is_never_misread(column, cell):
    cells = ["1", "", "2018-02-22T04:00:00Z", "980123456.7", "1000"]
    cells[column] = cell
    plain = read_both(cells)
    assert plain is None or len(plain) == 2


@pytest.mark.parametrize("day", ["2023-02-29", "2024-02-30", "2024-04-31", "2100-02-29"])
def test_a_day_that_never_was_is_declined(day):
    assert read_both(["1", "", f"{day}T00:00:00Z", "1", "1"]) is None
