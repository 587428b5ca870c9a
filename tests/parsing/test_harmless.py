"""Whatever a parser accepts is stored, and is reduced again at each start. It must do no harm."""

import binascii
import contextlib
import json

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gravimeter
from gravimeter.core import drops as make
from gravimeter.core.describing import describe
from gravimeter.core.origin import Origin
from gravimeter.core.pipeline import Pipeline
from gravimeter.core.results import moment
from gravimeter.parsing.counts import COUNTS
from gravimeter.parsing.times import Clock
from gravimeter.parsing.wire import Decoder
from gravimeter.readers.correction_files import prepare
from gravimeter.settings import METHODS, build
from gravimeter_kernels.records import SENT

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SITE = {"latitude": 50, "longitude": 15, "elevation": 500, "tide": True, "pressure": True}
EXTREMES = [0, -1, 1, 2**31 - 1, 2**31, 10**15, 2**63, 1e8, 7.2e9 - 1, 58171175787, 1e308, 5e-324]
NUMBERS = st.sampled_from(EXTREMES) | st.floats() | st.integers(0, 5)
TIMES = (
    NUMBERS
    | st.floats(1.5e9, 1.5e9 + 100)
    | st.floats(4e4, 2e5)
    | st.datetimes().map(str)
    | st.text("0123456789-/.:+ TZ", max_size=25)
)
GRAVITIES = NUMBERS | st.floats(980123400, 980123500)
ROWS = st.lists(st.tuples(NUMBERS, NUMBERS, NUMBERS, TIMES, GRAVITIES, NUMBERS), max_size=25)
OPTIONS = st.fixed_dictionaries(
    {"method": st.sampled_from(list(METHODS)), "group_size": st.sampled_from([3, 100])},
    optional={
        "time_format": st.sampled_from(list(COUNTS)),
        "time_zone": st.just("Pacific/Kiritimati"),
        "unit": st.just("m/s2"),
    },
)


def line(name, row):
    if name == "json":
        return json.dumps(dict(zip(SENT, row, strict=True))).encode()
    body = ",".join(map(str, row)).encode()
    if name == "columns":
        return body
    return b"$DROP,%s*%04X" % (body, binascii.crc_hqx(b"DROP," + body, 0xFFFF))


@settings(max_examples=200)
@given(st.sampled_from(["frame", "json", "columns"]), ROWS, OPTIONS, st.booleans())
def test_on_a_link(name, rows, options, corrects):
    chosen = build(options | {"columns": ",".join(SENT)} | (SITE if corrects else {}))
    clock = Clock(chosen.input.time_zone, None, corrects, lambda objection: None)
    drops = Decoder(name, chosen.input, clock).decode([line(name, row) for row in rows]).drops
    drops["row"] = np.arange(1, len(drops) + 1)
    pipeline, groups = Pipeline(prepare(chosen, Origin(), {})), []
    for batch in drops, make.silence():
        if closed := pipeline.feed(batch):
            groups += describe(closed.groups, closed.rejected, pipeline.setups)
        if batch is drops:
            assert len(pipeline.provisional(drops)) == len(drops)
    text = msgspec.json.encode([groups, [*map(moment, drops["time"].tolist())]])
    assert sum(group["n"] for group in json.loads(text)[0]) <= len(drops)
    assert bool(groups) == bool(len(drops))


@settings(max_examples=40)
@given(st.sampled_from(["frame", "json", "columns"]), ROWS, OPTIONS, st.booleans())
def test_in_a_file(tmp_path_factory, name, rows, options, corrects):
    path = tmp_path_factory.getbasetemp() / "harmless.txt"
    sound = [(1, i, 9, 1.5e9 + i, 980123456 + i % 7, 990) for i in range(1, 30)]
    header = [",".join(SENT).encode()] * (name == "columns")
    path.write_bytes(b"\n".join(header + [line(name, row) for row in sound + rows]))
    with contextlib.suppress(gravimeter.InputError):
        result = gravimeter.replay(path, **options, **(SITE if corrects else {}))
        assert json.loads(msgspec.json.encode([result.campaign, result.groups, result.inputs]))
